"""The stages of one dataset, in order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.config import Config
from harness.config.datasets import DatasetSpec
from harness.config.systems import Plan
from harness.data.account import account, describe_account
from harness.data.dataset import Dataset
from harness.errors import InputError, suggest
from harness.evaluation.measure import measure
from harness.evaluation.systems import check_size, score_systems
from harness.evaluation.truth import Truth
from harness.fusion.lists import Lists
from harness.fusion.setting import System
from harness.progress import note, warn
from harness.ranking import Array
from harness.retrieval.sources import Sources
from harness.store.manifest import Timings, hashes_of
from harness.store.writer import Outcome, Writer
from harness.verdict.judge import Case, Judge
from harness.verdict.sensitivity import sensitivity
from harness.verdict.sentences import dataset_sentences
from harness.verdict.slices import slice_results
from harness.verdict.tuning import Scores, query_groups

DESCRIBED_HITS = 20
"""The documents of this many hits of each list and each tuned system are stored, for reports and pools."""
STORED_CHARACTERS = 5000

type Json = dict[str, Any]


class Stages:
    """Runs datasets one by one, and keeps what the verdict over all of them needs."""

    def __init__(self, config: Config, plan: Plan, sources: Sources) -> None:
        self._config, self._plan, self._sources = config, plan, sources
        self.judge = Judge(plan, sources.target, config.verdict)
        self.cases: dict[str, Case] = {}
        self.rules = {"metric": config.metrics[0], "gain": config.gain, "target": str(sources.target)}
        self.rules |= config.verdict.model_dump()

    def run(self, spec: DatasetSpec, writer: Writer) -> tuple[Json, Json]:
        """The dataset's entries in the manifest and in the verdict."""
        config, plan, sources, timings = self._config, self._plan, self._sources, Timings()
        with timings.of("load"):
            dataset = sources.load(spec)
            check_size(len(dataset.queries), len(plan.systems), len(config.metrics))
            slices = self._slice_columns(dataset)
            told = _tell(describe_account(spec.name, account(dataset, {})))
        with timings.of("retrieve"):
            retrieved = sources.retrieve(dataset)
            counts = account(dataset, {name: one.run for name, one in retrieved.items()})
            facts = {name: one.facts for name, one in retrieved.items()}
            _tell([line for line in describe_account(spec.name, counts) if line not in told] + _cuts(facts))
            lists = sources.lists(dataset, retrieved)
            del retrieved
        with timings.of("rerank"):
            rerankers = sources.rerank(dataset, lists, plan.systems)
        with timings.of("sweep"):
            truth = Truth(dataset.judgments, dataset.query_ids, config.grading)
            scores = score_systems(plan.systems, lists, truth, config.parsed_metrics)
        with timings.of("verdict"):
            case, verdict = self._decide(dataset, lists, scores[config.metrics[0]], slices)
        with timings.of("store"):
            headline = self._headline(verdict)
            for system in headline:
                by_ranx = measure(
                    lists.run(system), truth, [m for m in config.parsed_metrics if m.needs_ranx]
                )
                for metric, values in by_ranx.items():
                    scores[metric][:, plan.columns[system.name]] = values
            tuned = [plan.system(pool["system"]) for pool in verdict["tuned"].values()]
            documents = self._documents(dataset, lists, [*headline, *tuned])
            files = writer.add(Outcome(dataset, lists, scores, headline, documents))
        self.cases[spec.name] = case
        entry = {"account": counts, "hashes": hashes_of(dataset), "retrievers": facts, "rerankers": rerankers}
        return entry | {"runs": files, "seconds": timings}, verdict

    def _decide(self, dataset: Dataset, lists: Lists, matrix: Array, slices: list[str]) -> tuple[Case, Json]:
        config, plan = self._config, self._plan
        scores = Scores(matrix, dataset.is_dev, query_groups(dataset.queries["text"].to_pylist()))
        case = self.judge.tune(scores)
        verdict = self.judge.verdict(case, dataset.query_ids)
        queries = dataset.queries.take(scores.scored)
        truth = Truth(dataset.judgments, queries["query_id"], config.grading)
        headline, metric = self._headline(verdict), config.parsed_metrics[0]
        verdict["sensitivity"] = sensitivity(verdict, plan, headline, lists, truth, metric)
        retrievers = {name: matrix[scores.scored, plan.columns[name]] for name in lists.runs}
        held_out = {name: pool.held_out for name, pool in case.tuned.items()}
        verdict["slices"] = slice_results(queries, slices, retrievers, held_out, config.verdict.alpha)
        return case, verdict | {"sentences": dataset_sentences(verdict, self.rules)}

    def _headline(self, verdict: Json) -> list[System]:
        """The retrievers, the references, each family's in-sample best, and the recommendation."""
        plan = self._plan
        bests = [pool["in_sample_best"]["system"] for pool in verdict["tuned"].values() if pool["is_family"]]
        names = [*(v.name for v in self._config.variants), plan.default_rrf, plan.baseline, *bests]
        return [plan.system(name) for name in dict.fromkeys([*names, verdict["recommended"]]) if name]

    def _documents(self, dataset: Dataset, lists: Lists, systems: Sequence[System]) -> pa.Table:
        doc_ids = next(iter(lists.runs.values())).doc_ids
        shown = np.zeros(len(doc_ids), bool)
        for run in map(lists.run, systems):
            shown[run.docs[run.ranks <= DESCRIBED_HITS]] = True
        documents = self._sources.describe(dataset, doc_ids.filter(shown))
        texts = {
            name: pc.utf8_slice_codeunits(documents[name], 0, STORED_CHARACTERS) for name in ("title", "text")
        }
        return pa.table({"doc_id": documents["doc_id"]} | texts)

    def _slice_columns(self, dataset: Dataset) -> list[str]:
        columns = {name.casefold(): name for name in dataset.queries.column_names[2:]}
        for name in self._config.slices or ():
            if name.casefold() not in columns:
                hint = suggest(name, columns.values()) if columns else "Add it to the queries file."
                message = f"slices: the queries of '{dataset.name}' have no column '{name}'. {hint}"
                if len(self._config.datasets) == 1:
                    raise InputError(message)
                warn(message)
        return [columns[name.casefold()] for name in self._config.slices or () if name.casefold() in columns]


def _cuts(facts: dict[str, Json]) -> list[str]:
    return [
        f"  {name}: documents cut at the model's limit of {one['model']['max_length']} tokens: {cut:,}"
        for name, one in facts.items()
        if (cut := one.get("documents_cut"))
    ]


def _tell(lines: list[str]) -> list[str]:
    for line in lines:
        note(line)
    return lines
