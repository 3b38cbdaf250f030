"""A result folder, read lazily. Reports, gates and exports know a run only through this."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from pydantic import TypeAdapter, ValidationError

from harness.config import Config, load_config
from harness.config.engine import EngineSpec
from harness.config.retrievers import Retriever, Variant
from harness.config.systems import Plan
from harness.errors import EngineError, InputError, suggest
from harness.evaluation.truth import Grading, Truth
from harness.fusion.lists import Lists
from harness.fusion.setting import System, Target
from harness.ranking import Array, Run, positions_in, strings
from harness.store import layout


class StoredResult:
    """Opening reads only the manifest."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / layout.MANIFEST).is_file():
            raise InputError(
                f"{folder} is not a result: it has no {layout.MANIFEST}. Give a folder that a run wrote."
            )
        self.manifest: dict[str, Any] = self._json(layout.MANIFEST)
        version = self.manifest.get("format_version") if isinstance(self.manifest, dict) else None
        if not isinstance(version, int):
            raise InputError(f"{folder} is not a result: its manifest has no format_version.")
        if version > layout.FORMAT_VERSION:
            raise InputError(
                f"{folder} has format version {version}, and this release reads up to "
                f"{layout.FORMAT_VERSION}. Upgrade relevance-harness."
            )
        with self.reading(layout.MANIFEST):
            settings = self.manifest["config"]
            self.name: str = settings["name"]
            self.metrics: list[str] = settings["metrics"]
            self.grading = Grading(settings["gain"], settings["min_grade"])
            self.target = Target(self.manifest["target"]["engine"], tuple(self.manifest["target"]["version"]))
            self.datasets: list[str] = list(self.manifest["datasets"])
            """Those that did not fail."""
            self.is_complete: bool = not self.manifest["failures"]
        self._lists: dict[str, Lists] = {}

    @classmethod
    def open(cls, place: str | PathLike[str]) -> Self:
        """A result folder; or the latest complete run of an experiment, by its name or its folder."""
        path = Path(place).expanduser()
        if path.name == layout.MANIFEST or (path / layout.MANIFEST).is_file():
            return cls(path.parent if path.name == layout.MANIFEST else path)
        for result in reversed(found := cls.history(place)):
            if result.is_complete:
                return result
        raise InputError(
            f"every run of '{place}' has a failed dataset. Give a folder, such as {found[-1].folder}."
        )

    @classmethod
    def history(cls, experiment: str | PathLike[str]) -> list[Self]:
        """Every stored run of an experiment, by its name or its folder, oldest first."""
        for folder in (layout.RESULTS / experiment, Path(experiment).expanduser()):
            if results := [cls(path.parent) for path in folder.glob(f"*/{layout.MANIFEST}")]:
                return sorted(results, key=lambda result: (result.manifest["started"], result.folder.name))
        names = sorted({path.parts[-3] for path in layout.RESULTS.glob(f"*/*/{layout.MANIFEST}")})
        hint = suggest(str(experiment), names) if names else "Give the folder that `harness run` wrote."
        raise InputError(
            f"'{experiment}' is neither a result folder nor an experiment under {layout.RESULTS}/. {hint}"
        )

    def require_complete(self) -> None:
        """Raise the first failure of a dataset, if there was one."""
        for name, failure in self.manifest["failures"].items():
            kind = EngineError if failure["exit_status"] == EngineError.exit_status else InputError
            raise kind(
                f"the dataset '{name}' failed: {failure['message']} The others are stored in {self.folder}."
            )

    @cached_property
    def verdict(self) -> dict[str, Any]:
        return dict(self._json(layout.VERDICT))

    @cached_property
    def plan(self) -> Plan:
        with self.reading(layout.SYSTEMS):
            systems = list(map(layout.system_from_json, self._json(layout.SYSTEMS)))
            return Plan(systems, self.manifest["default_rrf"], self.manifest["baseline"])

    @cached_property
    def systems(self) -> dict[str, System]:
        """By name, in the order of the columns of `scores`."""
        return {system.name: system for system in self.plan.systems}

    def system(self, name: str) -> System:
        if name not in self.systems:
            raise InputError(f"{self.folder} has no system '{name}'. {suggest(name, self.systems)}")
        return self.systems[name]

    def dataset(self, name: str | None) -> str:
        """A dataset's name, checked; it may be left out if there is only one."""
        if name is None and len(self.datasets) > 1:
            raise InputError(f"{self.folder} has several datasets. Name one of: {', '.join(self.datasets)}.")
        if name is not None and name not in self.datasets:
            raise InputError(f"{self.folder} has no dataset '{name}'. {suggest(name, self.datasets)}")
        return name or self.datasets[0]

    @cached_property
    def config(self) -> Config:
        """The config, checked again, so the files that it names must still be there."""
        try:
            return load_config(self.manifest["config"])
        except InputError as error:
            raise InputError(f"{self.folder / layout.MANIFEST}: {error}") from None

    @cached_property
    def engine(self) -> EngineSpec:
        return EngineSpec.model_validate(self.manifest["config"]["engine"])

    @cached_property
    def variants(self) -> list[Variant]:
        """Every distinct retriever. Unlike `config`, this needs no data file."""
        reader: TypeAdapter[Retriever] = TypeAdapter(Retriever)
        try:
            return [
                Variant(**v | {"spec": reader.validate_python(v["spec"])}) for v in self.manifest["variants"]
            ]
        except ValidationError as error:
            causes = [cause["msg"] for cause in error.errors() if cause["msg"].startswith("there is no")]
            raise InputError(
                f"{self.folder}: {causes[0] if causes else 'its retrievers are damaged.'}"
            ) from None

    @cached_property
    def summary(self) -> pa.Table:
        """`summary.csv`: for each dataset, a row per system in the order of `systems`."""
        texts = dict.fromkeys(("dataset", "system", "method", "normalizer", "combiner", "lists"), pa.string())
        numbers = dict.fromkeys(self.metrics, pa.float64())
        numbers |= dict.fromkeys(("rank_constant", "window", "rerank_top_n"), pa.int64())
        numbers |= {f"weight_{name}": pa.float64() for name in self.manifest["config"]["retrievers"]}
        options = pyarrow.csv.ConvertOptions(
            column_types=texts | numbers, null_values=[""], strings_can_be_null=True
        )
        with self.reading(layout.SUMMARY):
            summary = pyarrow.csv.read_csv(self.folder / layout.SUMMARY, convert_options=options)
            if summary["system"].to_pylist() != list(self.systems) * len(self.datasets):
                raise ValueError("its rows were changed")
        return summary

    def means(self, dataset: str, metric: str | None = None) -> dict[str, float]:
        """Each system's mean, by default of the deciding metric. NaN where it was not computed."""
        rows = self.summary.slice(self.datasets.index(dataset) * len(self.systems), len(self.systems))
        return dict(zip(self.systems, np.asarray(rows[metric or self.metrics[0]]).tolist(), strict=True))

    def scores(self, dataset: str, metric: str | None = None) -> Array:
        """`queries(dataset)` x `systems`, by default of the deciding metric."""
        with self.reading(layout.PER_QUERY), pq.ParquetFile(self.folder / layout.PER_QUERY) as file:
            groups = range(file.num_row_groups)
            own = [
                group
                for group in groups
                if file.metadata.row_group(group).column(0).statistics.min == dataset
            ]
            values = file.read_row_groups(own, [metric or self.metrics[0]])[0]
            return np.asarray(values).reshape(self.manifest["datasets"][dataset]["account"]["queries"], -1)

    def queries(self, dataset: str, *, with_dev: bool = False) -> pa.Table:
        """`query_id`, `text` and any further columns of the scored queries, sorted by id."""
        queries = self._table(dataset, "queries")
        return (queries if with_dev else queries.filter(pc.invert(queries["__dev"]))).drop_columns("__dev")

    def judgments(self, dataset: str) -> pa.Table:
        """`query_id`, `doc_id` and `grade`, those of dev queries too."""
        return self._table(dataset, "judgments")

    def truth(self, dataset: str) -> Truth:
        """The judgments of the scored queries."""
        return Truth(self.judgments(dataset), self.queries(dataset)["query_id"], self.grading)

    def documents(self, dataset: str) -> pa.Table:
        """`doc_id`, `title` and `text` of the top hits of each list and each tuned system, where known."""
        return self._table(dataset, "documents")

    def lists(self, dataset: str) -> Lists:
        """What was retrieved for the scored queries. Its `run(system)` is any system's ranking."""
        if dataset not in self._lists:
            ids = strings(self.queries(dataset)["query_id"]), strings(self._table(dataset, "ids")["doc_id"])
            runs = self._runs(
                dataset, "lists", [variant["name"] for variant in self.manifest["variants"]], *ids
            )
            models = list(dict.fromkeys(s.reranking.model for s in self.plan.systems if s.reranking))
            pairs = self._runs(dataset, "pairs", models, *ids) if models else {}
            self._lists[dataset] = Lists(runs, self.target, self.manifest["depth"], pairs)
        return self._lists[dataset]

    def _runs(
        self, dataset: str, table: str, names: list[str], query_ids: pa.Array, doc_ids: pa.Array
    ) -> dict[str, Run]:
        hits = self._table(dataset, table, read_dictionary=["list", "query_id"])
        with self.reading(layout.data_file(dataset, "ids")):
            if len(hits) and pc.max(hits["doc"]).as_py() >= len(doc_ids):
                raise ValueError("a hit has no id")
        return {
            name: _unstacked(hits.filter(_positions(hits["list"], [name]) == 0), query_ids, doc_ids)
            for name in names
        }

    def _table(self, dataset: str, table: str, **options: Any) -> pa.Table:
        name = layout.data_file(self.dataset(dataset), table)
        with self.reading(name), pq.ParquetFile(self.folder / name, **options) as file:
            return file.read()

    def _json(self, name: str) -> Any:
        with self.reading(name):
            return json.loads((self.folder / name).read_bytes())

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        """Turn any failure to read one of the result's files into an error that names it."""
        try:
            yield
        except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
            cause = (
                error.strerror
                if isinstance(error, OSError) and error.strerror
                else "it is damaged or was edited"
            )
            raise InputError(
                f"cannot read {self.folder / name}: {cause}. Restore it, or run again."
            ) from error


def _positions(column: pa.ChunkedArray, among: Any) -> Array:
    """`positions_in` for a dictionary column: each distinct value is looked up once."""
    parts = [positions_in(chunk.dictionary, among)[np.asarray(chunk.indices)] for chunk in column.chunks]
    return np.concatenate([np.empty(0, np.int32), *parts])


def _unstacked(hits: pa.Table, query_ids: pa.Array, doc_ids: pa.Array) -> Run:
    """The hits of these queries; those of dev queries are dropped."""
    queries = _positions(hits["query_id"], query_ids)
    docs, scores, shards = (np.asarray(hits[name])[queries >= 0] for name in ("doc", "score", "shard"))
    scores = scores.astype(np.float32) if pc.all(hits["is_float32"]).as_py() else scores
    return Run.from_codes(
        query_ids, doc_ids, queries[queries >= 0], docs, scores, shards if (shards >= 0).any() else None
    )
