"""A whole config."""

import math
import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from harness.config.base import Many, Model, Name, refusal
from harness.config.datasets import DatasetSpec
from harness.config.engine import EngineSpec
from harness.config.fusion import MAX_WINDOW, Grid, default_grids
from harness.config.gate import GateSpec, MetricName
from harness.config.retrievers import Alternatives, Rerank, RunFile, Variant, name_variants
from harness.config.systems import Plan, plan_systems
from harness.evaluation.metrics import DEFAULT_METRICS, NO_CUTOFF, Metric
from harness.evaluation.truth import Grading
from harness.fusion.setting import DEFAULT_WINDOW, NEWEST, EngineName, Target

MAX_RETRIEVERS = 10
MAX_SYSTEMS = 50_000


class VerdictSpec(Model):
    """How settings are tuned and compared."""

    alpha: float = Field(0.05, gt=0, le=0.5)
    """The chance of any false finding per dataset."""
    min_gain: float = Field(0.01, gt=0, le=1)
    """The smallest gain worth deploying."""
    tolerance: float = Field(0.002, ge=0, le=1)
    """Settings this close to the best count as equally good, and the simplest is taken."""
    folds: int = Field(5, ge=2, le=20)
    """Folds of the cross-validation, for datasets without `dev`."""
    seed: int = Field(0, ge=0)


class Config(Model):
    """An experiment: datasets, retrievers, and the fusions to sweep."""

    name: Name = "experiment"
    """Names the folder under `results/`. Default: the config file's name."""
    datasets: Many[DatasetSpec]
    engine: EngineSpec = Field(default_factory=lambda: EngineSpec.model_validate({}))
    target: EngineName | None = None
    """Whose fusion rules and score scales apply. Default: the engine, or `elasticsearch` when embedded."""
    target_version: Annotated[str, Field(pattern=r"^\d+\.\d+(\.\d+)?$")] | None = None
    """Such as `8.19`. Default: the cluster's own, or the newest that the harness knows."""
    retrievers: dict[Name, Alternatives] = Field(min_length=1, max_length=MAX_RETRIEVERS)
    """Each yields one list per query. Weights follow this order."""
    fusion: Many[Grid] | None = None
    """Default: RRF, min-max and L2 over a grid of weights."""
    rerank: Rerank | None = None
    metrics: Many[MetricName] = DEFAULT_METRICS
    """The first one decides."""
    gain: Literal["linear", "exponential"] = "linear"
    """What a grade is worth to NDCG: the grade, or 2^grade - 1."""
    min_grade: float | None = Field(None, gt=0)
    """The least grade that is relevant to the other metrics. Default: any above 0."""
    baseline: str | None = None
    """What runs today: a retriever, or a system as `summary.csv` names it."""
    slices: Many[str] | None = None
    """Columns of the queries file to break results down by. Query length is always one."""
    verdict: VerdictSpec = Field(default_factory=lambda: VerdictSpec.model_validate({}))
    gate: GateSpec | None = None
    """Fail the run if relevance dropped. `gate: {}` holds it against the last good run."""

    @field_validator("metrics")
    @classmethod
    def _first_can_decide(cls, metrics: tuple[str, ...]) -> tuple[str, ...]:
        if Metric.parse(metrics[0]).needs_ranx:
            raise refusal(
                f"'{metrics[0]}' is computed for the headline systems only. Put another metric first."
            )
        return tuple(dict.fromkeys(metrics))

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        names = [dataset.name.casefold() for dataset in self.datasets]
        for number, name in enumerate(names):
            if name in names[:number]:
                raise refusal(
                    f"two datasets are named '{name}'. Give one another `name`.", "datasets", number
                )
        if self.engine.is_cluster and self.target not in (None, self.engine.type):
            raise refusal(
                f"a cluster's lists are on its own scale. Remove it, or say {self.engine.type}.", "target"
            )
        self._check_grid()
        self._check_run_files()
        self.engine.check(self.variants, self.depth)
        if self.baseline or self.rerank or self.gate:
            plan = self.plan(self.target_for())
            if self.gate:
                datasets = [dataset.name for dataset in self.datasets]
                self.gate.check(datasets, self.metrics, [*self.retrievers, *plan.columns])
        return self

    def _check_grid(self) -> None:
        lists = len(self.retrievers)
        if self.fusion and lists == 1:
            raise refusal("fusion needs two retrievers or more. Add one, or remove `fusion`.", "fusion")
        for number, grid in enumerate(self.fusion or ()):
            grid.check(lists, "fusion", number)
        stacks = math.prod(map(len, self.retrievers.values())) * len(self.engine.shards)
        size = stacks * sum(grid.size(lists) for grid in self.grids)
        if self.rerank and "fusion" in self.rerank.over:
            size *= 1 + len(self.rerank.model) * len(self.rerank.top_n)
        if size > MAX_SYSTEMS:
            raise refusal(
                f"the grid has {size:,} settings, and the limit is {MAX_SYSTEMS:,}. "
                "Use a larger weight step or shorter lists.",
                "fusion",
            )

    def _check_run_files(self) -> None:
        for variant in self.variants:
            if not isinstance(variant.spec, RunFile):
                continue
            place = ("retrievers", variant.retriever, "path")
            for dataset in self.datasets:
                if not (path := run_path(variant.spec, dataset.name)).exists():
                    raise refusal(f"there is no file {path}. Paths are relative to the config file.", *place)

    @cached_property
    def variants(self) -> list[Variant]:
        """Every distinct retriever, in order."""
        shards = self.engine.shards if self.engine.is_cluster and not self.engine.index else ()
        return [
            variant
            for name, specs in self.retrievers.items()
            for variant in name_variants(name, specs, shards)
        ]

    @cached_property
    def grids(self) -> tuple[Grid, ...]:
        return self.fusion or (default_grids(len(self.retrievers)) if len(self.retrievers) > 1 else ())

    @cached_property
    def parsed_metrics(self) -> list[Metric]:
        return [Metric.parse(metric) for metric in self.metrics]

    @property
    def grading(self) -> Grading:
        return Grading(self.gain, self.min_grade)

    @property
    def depth(self) -> int:
        """How deep each list is retrieved: the deepest window or cutoff."""
        windows = [window for grid in self.grids for window in grid.window] or [DEFAULT_WINDOW]
        cutoffs = [metric.cutoff for metric in self.parsed_metrics if metric.cutoff != NO_CUTOFF]
        return min(max([*windows, *cutoffs, *(self.rerank.top_n if self.rerank else ())]), MAX_WINDOW)

    def target_for(self, engine_version: str | None = None) -> Target:
        """The target, at the version that the config or else the cluster gives."""
        engine: Any = self.target or (self.engine.type if self.engine.is_cluster else "elasticsearch")
        match = re.match(r"(\d+)\.(\d+)", self.target_version or engine_version or "")
        return Target(engine, (int(match[1]), int(match[2])) if match else NEWEST[engine])

    def plan(self, target: Target) -> Plan:
        """The systems to compare."""
        settings = [setting for grid in self.grids for setting in grid.settings(len(self.retrievers), target)]
        return plan_systems(self.variants, settings, self.rerank, self.baseline)


def run_path(spec: RunFile, dataset: str) -> Path:
    """A run file's path for one dataset."""
    return Path(str(spec.path).replace("{dataset}", dataset))
