"""The `gate` of a config."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from harness.config.base import Many, Model, beside_config, refusal
from harness.errors import InputError, suggest
from harness.evaluation.metrics import Metric

LAST_GOOD = "last_good"
RETRIEVERS = "retrievers"
RECOMMENDED = "recommended"


def _metric(text: str) -> str:
    try:
        return str(Metric.parse(text))
    except InputError as error:
        raise refusal(str(error)) from None


type MetricName = Annotated[str, AfterValidator(_metric)]


class Rules(Model):
    """When a drop from one result to another is a failure."""

    margin: float = Field(0.01, ge=0, lt=1)
    """A watched system may fall by this much, in points of the metric."""
    alpha: float = Field(0.05, gt=0, le=0.5)
    """The highest chance of a false alarm per run, over all watched systems and datasets together."""
    watch: Many[str] = (RETRIEVERS, RECOMMENDED)
    """`retrievers`, `recommended` (the baseline's), or names of retrievers and systems."""
    metric: MetricName | None = None
    """Default: the one that decides."""
    rescore: Literal["old", "new"] | None = None
    """Score both results by this one's judgments and metric settings. Default: refuse if they differ."""


class Floor(Model):
    """A score that a system must reach, whatever the baseline."""

    at_least: float = Field(gt=0, le=1)
    system: str = RECOMMENDED
    """`recommended` (this run's), `retrievers`, or the name of a retriever or a system."""
    dataset: str | None = None
    """Default: each one."""
    metric: MetricName | None = None
    """Default: the gate's."""


class GateSpec(Rules):
    """Fails a run whose relevance dropped."""

    baseline: str = Field(LAST_GOOD, min_length=1)
    """`last_good`, or a result folder."""
    floors: Many[Floor] | None = None

    @field_validator("baseline")
    @classmethod
    def _located(cls, baseline: str, info: ValidationInfo) -> str:
        return baseline if baseline == LAST_GOOD else str(beside_config(baseline, info))

    @property
    def pinned(self) -> Path | None:
        return None if self.baseline == LAST_GOOD else Path(self.baseline)

    def check(self, datasets: Sequence[str], metrics: Sequence[str], systems: Sequence[str]) -> None:
        """Refuse a name that the experiment lacks: what is never looked at could never fail."""
        for place, name, known in self._names(datasets, metrics, [RETRIEVERS, RECOMMENDED, *systems]):
            if name is not None and name not in known:
                raise refusal(f"this experiment has no '{name}'. {suggest(name, known)}", "gate", *place)

    def _names(
        self, datasets: Sequence[str], metrics: Sequence[str], systems: Sequence[str]
    ) -> Iterator[tuple[tuple[str | int, ...], str | None, Sequence[str]]]:
        yield ("metric",), self.metric, metrics
        for number, name in enumerate(self.watch):
            yield ("watch", number), name, systems
        for number, floor in enumerate(self.floors or ()):
            for key, known in (("dataset", datasets), ("metric", metrics), ("system", systems)):
                yield ("floors", number, key), getattr(floor, key), known
