"""What tables and charts ask of a stored result, worked out once, and the names that they give it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from harness.fusion.setting import System, number
from harness.fusion.support import obstacle
from harness.ranking import Array
from harness.store.result import StoredResult

type Json = Mapping[str, Any]

CLIENT_SIDE = "*"
LABELS = {
    "single": "single retriever",
    "rrf": "RRF",
    "min_max": "min-max",
    "l2": "L2",
    "z_score": "z-score",
    "none": "raw scores",
    "rerank": "reranked",
    "rank": "rank fusion",
    "score": "score fusion",
    "fusion": "tuned fusion",
    "default_rrf": "default RRF",
}
DECISIONS = {"fuse": "Fuse", "do_not_fuse": "Do not fuse", "cannot_tell": "Cannot tell"}


def label(pool: str) -> str:
    """A family or another pool of systems, in words."""
    return LABELS.get(pool, pool)


def comparisons(verdict: Json) -> dict[str, Json]:
    """Every comparison of a verdict, by a name such as `rank fusion vs score fusion`."""
    sides = [verdict["rank_vs_score"]] if verdict["rank_vs_score"]["delta"] is not None else []
    return {" vs ".join(map(label, one["pools"])): one for one in [*verdict["comparisons"].values(), *sides]}


def fusion_lead(verdict: Json) -> Json | None:
    """What stands for fusion, tuned or default RRF, against the better single retriever."""
    lead: Json | None = verdict["comparisons"].get(f"{verdict['fused_stage']}_vs_single")
    return lead


def in_words(system: System) -> str:
    """Such as `RRF with rank constant 60; weights bm25 1, knn 1; window 100`."""
    parts = ["One retriever, with no fusion"]
    if setting := system.setting:
        constant = f" with rank constant {setting.rank_constant}" if setting.rank_constant else ""
        method = f"Score fusion by {label(setting.family)}" if setting.normalizer else label(setting.family)
        weights = (f"{name} {number(w)}" for name, w in zip(system.lists, setting.weights, strict=True))
        parts = [method + constant, f"weights {', '.join(weights)}", f"window {setting.window}"]
    if reranking := system.reranking:
        parts.append(f"top {reranking.top_n} reranked by {reranking.model}")
    return "; ".join(parts)


class View:
    """A dataset of None stands for the unweighted mean over all of them."""

    def __init__(self, result: StoredResult) -> None:
        self.result, self.plan, self.datasets = result, result.plan, result.datasets
        self.metric = result.metrics[0].upper()
        self.measure = f"{self.metric}, {result.grading.gain} gain"
        self.alpha: float = result.verdict["alpha"]
        self.level = f"{100 * (1 - self.alpha):.4g}%"
        self.retrievers: list[str] = [variant["name"] for variant in result.manifest["variants"]]
        self.whole = None if len(self.datasets) > 1 else self.datasets[0]
        """The mean, or the only dataset."""
        self.scopes: list[str | None] = list(dict.fromkeys([*self.datasets, self.whole]))
        self._scores: dict[str, Array] = {}

    def verdict(self, dataset: str | None) -> Json:
        verdict = self.result.verdict
        return dict(verdict["overall"] if dataset is None else verdict["datasets"][dataset])

    def facts(self, dataset: str) -> Json:
        """The dataset's entry in the manifest."""
        return dict(self.result.manifest["datasets"][dataset])

    @cached_property
    def families(self) -> list[str]:
        return list(dict.fromkeys(system.family for system in self.plan.systems))

    def means(self, dataset: str | None, metric: str | None = None) -> Array:
        """Each system's mean, in the order of the plan."""
        return self._means[metric or self.result.metrics[0]][dataset]

    @cached_property
    def _means(self) -> dict[str, dict[str | None, Array]]:
        means: dict[str, dict[str | None, Array]] = {}
        for metric in self.result.metrics:
            rows = np.asarray(self.result.summary[metric]).reshape(len(self.datasets), -1)
            means[metric] = {None: rows.mean(axis=0), **dict(zip(self.datasets, rows, strict=True))}
        return means

    def mean(self, dataset: str | None, system: str, metric: str | None = None) -> float:
        return float(self.means(dataset, metric)[self.plan.columns[system]])

    def scores(self, dataset: str) -> Array:
        """Queries x systems. Only the latest dataset's are kept, since they may be large."""
        if dataset not in self._scores:
            self._scores = {dataset: self.result.scores(dataset)}
        return self._scores[dataset]

    def pick(self, dataset: str, pool: str) -> System:
        """The system that tuning picks from a pool."""
        return self.plan.system(self.verdict(dataset)["tuned"][pool]["system"])

    def heading(self, dataset: str | None) -> str:
        if dataset is None:
            return "mean" if "mean" not in self.datasets else "mean of all"
        return f"{dataset} (subset)" if self.facts(dataset)["account"]["corpus_is_subset"] else dataset

    def titled(self, title: str, dataset: str | None) -> str:
        """A table's title, with its dataset and its measure."""
        scope = f"mean of {len(self.datasets)} datasets" if dataset is None else self.heading(dataset)
        return f"{title}: {scope} ({self.measure})"

    def mark(self, system: str) -> str:
        """The mark of a system that the target cannot run by itself, or nothing."""
        setting = self.plan.system(system).setting
        return CLIENT_SIDE if setting and obstacle(setting, self.result.target) else ""

    def marked(self, system: str) -> str:
        return system + self.mark(system)

    def footnote(self, *systems: str) -> list[str]:
        """What the mark means, if one of the systems has it."""
        note = f"{CLIENT_SIDE} Client-side only: {self.result.target} cannot run this fusion by itself."
        return [note] if any(map(self.mark, systems)) else []
