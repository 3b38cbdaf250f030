"""Putting two results on one footing: the same queries, judgments and metric."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from harness.config.gate import RECOMMENDED, RETRIEVERS, Rules
from harness.errors import InputError
from harness.evaluation.measure import measure
from harness.evaluation.metrics import NO_CUTOFF, Metric
from harness.evaluation.truth import Truth
from harness.ranking import Array, Run, positions_in
from harness.store.result import StoredResult

INDEPENDENT_SETTINGS = 10
"""What a grid counts as: its settings fuse the same lists, so they rise and fall mostly together."""
RESCORE = "To score both alike, give `--rescore new` to compare, or `rescore: new` to the gate."


class IncomparableError(InputError):
    """Two results whose scores do not mean the same."""


def systems_named(names: Iterable[str], result: StoredResult, dataset: str) -> dict[str, str]:
    """The systems that the names stand for, by their role: `recommended`, or the system's own name."""
    systems = {}
    for name in names:
        variants = [v["name"] for v in result.manifest["variants"] if name in (RETRIEVERS, v["retriever"])]
        if name == RECOMMENDED and not variants:
            systems[name] = result.verdict["datasets"][dataset]["recommended"]
        else:
            systems |= {system: system for system in variants or [name]}
    return systems


def best_of(role: str, result: StoredResult, dataset: str) -> int:
    """Of how many independent candidates the system in this role was the best, on the scored queries."""
    was_picked = role == RECOMMENDED and not result.manifest["datasets"][dataset]["account"]["dev_queries"]
    return min(len(result.systems), INDEPENDENT_SETTINGS) if was_picked else 1


def shared_metric(old: Mapping[str, Any], new: Mapping[str, Any], rules: Rules) -> str:
    """The metric to compare by, from two configs as manifests hold them."""
    if rules.rescore:
        return rules.metric or str((old if rules.rescore == "old" else new)["metrics"][0])
    values = {key: (old[key], new[key]) for key in ("gain", "min_grade")}
    if rules.metric is None:
        values["the deciding metric"] = old["metrics"][0], new["metrics"][0]
    for key, (before, after) in values.items():
        if before != after:
            raise IncomparableError(
                f"the metric settings differ: {key} was {before or 'unset'} and is {after or 'unset'}. "
                + RESCORE
            )
    return rules.metric or str(new["metrics"][0])


class Footing:
    """One dataset that two results both have."""

    def __init__(self, old: StoredResult, new: StoredResult, dataset: str, metric: str, rules: Rules) -> None:
        self.dataset, self.metric = dataset, Metric.parse(metric)
        self._judge = old if rules.rescore == "old" else new
        self._matrices: dict[StoredResult, Array] = {}
        before, after = old.queries(dataset), new.queries(dataset)
        self.queries = after.filter(positions_in(after["query_id"], before["query_id"]) >= 0)
        """Those that both results ran."""
        self.left_out = len(before) + len(after) - 2 * len(self.queries)
        hashes = {result.manifest["datasets"][dataset]["hashes"]["judgments"] for result in (old, new)}
        self.is_rescored = len(hashes) > 1 or self.left_out > 0 or old.grading != new.grading
        if self.is_rescored and not rules.rescore:
            what = "judgments" if len(hashes) > 1 else "scored queries"
            raise IncomparableError(f"the {what} of '{dataset}' differ between the two results. {RESCORE}")
        if not len(self.queries):
            raise IncomparableError(f"the two results share no query of '{dataset}'. Check its query ids.")
        for result in (old, new):
            depth = result.manifest["depth"]
            if metric not in result.metrics and depth < self.metric.cutoff < NO_CUTOFF:
                raise IncomparableError(
                    f"{metric} looks past the {depth} hits a query that one result kept. "
                    "Choose a lower cutoff."
                )

    def scores(self, result: StoredResult, system: str) -> Array:
        """A score for each of `queries`: the stored ones where they apply."""
        if not self.is_rescored and str(self.metric) in result.metrics:
            if result not in self._matrices:
                self._matrices[result] = result.scores(self.dataset, str(self.metric))
            stored = self._matrices[result][:, result.plan.columns[system]]
            if not np.isnan(stored).any():
                return stored
        return self.measure(ranking(result, self.dataset, system))

    def measure(self, run: Run) -> Array:
        return measure(run, self._truth, [self.metric])[str(self.metric)]

    @cached_property
    def _truth(self) -> Truth:
        return Truth(self._judge.judgments(self.dataset), self.queries["query_id"], self._judge.grading)


def ranking(result: StoredResult, dataset: str, system: str) -> Run:
    return result.lists(dataset).run(result.system(system))
