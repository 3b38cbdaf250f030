"""Filling a result folder, one dataset at a time."""

import csv
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from harness.config.root import Config
from harness.config.systems import Plan
from harness.data.dataset import Dataset
from harness.fusion.lists import Lists
from harness.fusion.setting import System, number
from harness.fusion.support import obstacle
from harness.ranking import Array, Run
from harness.store import layout
from harness.store.trec import write_run
from harness.threads import in_threads

ROWS_PER_GROUP = 1_000_000
REPETITIVE = ["list", "query_id", "shard"]


@dataclass(frozen=True, eq=False)
class Outcome:
    """All that is stored of one dataset."""

    dataset: Dataset
    lists: Lists
    scores: dict[str, Array]
    """For each metric, queries x systems. NaN where it was not computed."""
    headline: list[System]
    documents: pa.Table


class Writer:
    """Use `opened`, and `add` each dataset."""

    def __init__(self, folder: Path, config: Config, plan: Plan, per_query: pq.ParquetWriter) -> None:
        self._folder, self._config, self._plan, self._per_query = folder, config, plan, per_query
        self._rows: list[dict[str, Any]] = []
        self._variants = {variant.name: variant for variant in config.variants}

    @classmethod
    @contextmanager
    def opened(cls, folder: Path, config: Config, plan: Plan) -> Iterator[Self]:
        for part in ("data", "runs"):
            (folder / part).mkdir()
        (folder / layout.SYSTEMS).write_bytes(orjson.dumps(plan.systems))
        keys = [(name, pa.dictionary(pa.int32(), pa.string())) for name in ("dataset", "system", "query_id")]
        schema = pa.schema([*keys, *((metric, pa.float64()) for metric in config.metrics)])
        # Without Arrow's own schema, readers see plain text columns.
        options = {"compression": "zstd", "store_schema": False, "write_statistics": ["dataset"]}
        with pq.ParquetWriter(folder / layout.PER_QUERY, schema, **options) as per_query:
            writer = cls(folder, config, plan, per_query)
            yield writer
        with (folder / layout.SUMMARY).open("w", encoding="utf-8", newline="") as file:
            table = csv.DictWriter(file, list(writer._rows[0]), lineterminator="\n")
            table.writeheader()
            table.writerows(writer._rows)

    def add(self, outcome: Outcome) -> dict[str, str]:
        """Store a dataset; return the file of each headline system's run."""
        dataset, lists = outcome.dataset, outcome.lists
        tags = {system: layout.run_tag(system.name) for system in outcome.headline}
        files = {system: f"runs/{dataset.name}.{tag}.trec" for system, tag in tags.items()}
        tables = {
            "queries": dataset.queries.append_column("__dev", pa.array(dataset.is_dev)),
            "judgments": dataset.judgments,
            "documents": outcome.documents,
        } | _hit_tables(lists)

        def store(item: str | System | None) -> None:
            if isinstance(item, System):
                write_run(lists.run(item), self._folder / files[item], tags[item].rpartition(".")[2])
            elif item:
                path = self._folder / layout.data_file(dataset.name, item)
                pq.write_table(
                    tables[item], path, compression="zstd", store_schema=False, use_dictionary=REPETITIVE
                )
            else:
                self._add_scores(outcome)

        list(in_threads(store, [None, *tables, *files]))
        return {system.name: file for system, file in files.items()}

    def _add_scores(self, outcome: Outcome) -> None:
        dataset, systems = outcome.dataset, self._plan.systems
        scored = np.flatnonzero(~dataset.is_dev)
        names, ids = pa.array([system.name for system in systems]), dataset.query_ids.cast(pa.string())
        sums = {metric: np.zeros(len(systems)) for metric in outcome.scores}
        for rows in np.array_split(
            scored, min(len(scored), 1 + len(scored) * len(systems) // ROWS_PER_GROUP)
        ):
            queries, columns = np.indices((len(rows), len(systems)), np.int32).reshape(2, -1)
            keys = [
                (np.zeros_like(columns), pa.array([dataset.name])),
                (columns, names),
                (queries, ids.take(rows)),
            ]
            arrays = [pa.DictionaryArray.from_arrays(*key) for key in keys]
            for metric, scores in outcome.scores.items():
                arrays.append(pa.array((part := scores[rows]).ravel()))
                sums[metric] += part.sum(axis=0)
            self._per_query.write_table(pa.table(arrays, schema=self._per_query.schema), len(columns))
        means = {metric: (total / len(scored)).tolist() for metric, total in sums.items()}
        for column, system in enumerate(systems):
            figures = {metric: "" if np.isnan(row[column]) else row[column] for metric, row in means.items()}
            self._rows.append({"dataset": dataset.name} | self._settings(system, outcome.lists) | figures)

    def _settings(self, system: System, lists: Lists) -> dict[str, Any]:
        setting, reranking, retrievers = system.setting, system.reranking, self._config.retrievers
        first_stage = setting.method if setting else self._variants[system.lists[0]].spec.type
        weights = map(number, setting.weights) if setting else [""] * len(retrievers)
        row: dict[str, Any] = {"system": system.name, "method": "rerank" if reranking else first_stage}
        row |= {
            key: getattr(setting, key, None) for key in ("normalizer", "combiner", "rank_constant", "window")
        }
        row |= {f"weight_{name}": weight for name, weight in zip(retrievers, weights, strict=True)}
        return row | {
            "lists": " + ".join(system.lists),
            "rerank_top_n": reranking and reranking.top_n,
            "client_side_only": bool(setting and obstacle(setting, lists.target)),
        }


def write_json(path: Path, values: Mapping[str, Any]) -> None:
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    path.write_bytes(orjson.dumps(values, option=options))


def _hit_tables(lists: Lists) -> dict[str, pa.Table]:
    """`ids` holds each retrieved document's id once, in byte order, and a hit's `doc` is its row there."""
    doc_ids = next(iter(lists.runs.values())).doc_ids
    used = np.zeros(len(doc_ids), bool)
    for run in lists.runs.values():
        used[run.docs] = True
    rows = np.cumsum(used, dtype=np.int32) - 1
    stacks = {"lists": lists.runs, "pairs": lists.pair_scores}
    hits = {name: _stacked(runs, rows) for name, runs in stacks.items() if runs}
    return hits | {"ids": pa.table({"doc_id": doc_ids.filter(used)})}


def _stacked(runs: Mapping[str, Run], rows: Array) -> pa.Table:
    """A row per hit of each run. `is_float32` marks an engine's score; a shard of -1 is none."""
    tables = []
    for name, run in runs.items():
        hits = len(run.docs)
        columns = {
            "list": pa.DictionaryArray.from_arrays(np.zeros(hits, np.int32), pa.array([name])),
            "query_id": pa.DictionaryArray.from_arrays(run.queries, run.query_ids),
            "doc": rows[run.docs],
            "score": run.scores.astype(np.float64),
            "is_float32": np.full(hits, run.scores.dtype == np.float32),
            "shard": np.full(hits, -1, np.int32) if run.shards is None else run.shards.astype(np.int32),
        }
        tables.append(pa.table(columns))
    return pa.concat_tables(tables)
