"""The scores of an experiment's runs over time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from harness.config.gate import RECOMMENDED, RETRIEVERS
from harness.errors import InputError, suggest
from harness.evaluation.metrics import Metric
from harness.monitor.baseline import Status, is_good, status_of
from harness.monitor.changes import changes
from harness.monitor.footing import systems_named
from harness.store.result import StoredResult


@dataclass(frozen=True)
class Point:
    """One run."""

    started: str
    folder: str
    status: Status
    gain: str
    scores: dict[str, dict[str, float | None]]
    """By dataset and system; None where the run has no such figure."""
    changes: list[str]
    """Since the run before."""

    @property
    def time(self) -> str:
        return self.started[:19].replace("T", " ")


@dataclass(frozen=True)
class History:
    name: str
    metric: str
    systems: dict[str, list[str]]
    """By dataset."""
    runs: list[Point]
    """Oldest first."""


def history(experiment: str, watch: Sequence[str] | None, metric: str | None, last: int) -> History:
    """The last runs. `recommended` stands for the one setting that the latest good run recommends."""
    results = StoredResult.history(experiment)[-last - 1 :]
    changed = [[], *(changes(*pair) for pair in pairwise(results))][-last:]
    results = results[-last:]
    metric = str(Metric.parse(metric)) if metric else results[-1].metrics[0]
    _require(metric, [name for result in results for name in result.metrics])
    systems = {}
    for dataset in dict.fromkeys(name for result in results for name in result.datasets):
        having = [result for result in results if dataset in result.datasets]
        latest = next(filter(is_good, reversed(having)), having[-1])
        named = systems_named(watch or (RETRIEVERS, RECOMMENDED), latest, dataset)
        systems[dataset] = list(dict.fromkeys(named.values()))
        for system in systems[dataset]:
            if system not in latest.systems:
                _require(system, [name for result in results for name in result.systems])
    runs = [
        Point(
            result.manifest["started"],
            str(result.folder),
            status_of(result),
            result.grading.gain,
            {dataset: _means(result, dataset, metric, names) for dataset, names in systems.items()},
            lines,
        )
        for result, lines in zip(results, changed, strict=True)
    ]
    return History(results[-1].name, metric, systems, runs)


def _require(name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise InputError(f"none of these runs has '{name}'. {suggest(name, known)}")


def _means(
    result: StoredResult, dataset: str, metric: str, systems: Sequence[str]
) -> dict[str, float | None]:
    means = result.means(dataset, metric) if dataset in result.datasets and metric in result.metrics else {}
    return {name: None if math.isnan(mean := means.get(name, math.nan)) else mean for name in systems}
