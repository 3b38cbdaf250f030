"""The `fusion` of a config, and the settings that its lists multiply into."""

import itertools
import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from harness.config.base import Many, Model, OrSingle, refusal
from harness.errors import suggest
from harness.fusion.formulas import COMBINERS, NORMALIZERS, RANK_METHODS
from harness.fusion.ranx_methods import ALIASES, RANX_METHODS
from harness.fusion.setting import DEFAULT_RANK_CONSTANT, DEFAULT_WINDOW, Bound, Setting, Target

MAX_WINDOW = 10_000
WEIGHT_RANGE = (1e-6, 1e6)


def _one_of(kind: str, names: list[str], aliases: Mapping[str, str]) -> Any:
    def check(text: str) -> str:
        name = text.lower().replace("-", "_")
        name = aliases.get(name, name)
        if name not in names:
            raise refusal(f"unknown {kind} '{text}'. {suggest(name, [*names, *aliases])}")
        return name

    return Annotated[str, Field(json_schema_extra={"enum": [*names, *aliases]}), AfterValidator(check)]


Method = _one_of("method", [*RANK_METHODS, "linear", *RANX_METHODS], ALIASES)
Normalizer = _one_of("normalizer", list(NORMALIZERS), {"minmax": "min_max", "l2_norm": "l2", "tm2c2": "tmm"})
Combiner = _one_of("combiner", list(COMBINERS), {})


def _rows(value: Any) -> Any:
    """One row, with an entry per retriever, as a list of one row."""
    is_row = isinstance(value, list | tuple) and value and not isinstance(value[0], list | tuple)
    return [value] if is_row else value


type Rows[T] = Annotated[tuple[tuple[T, ...], ...], Field(min_length=1), OrSingle(), BeforeValidator(_rows)]


def _weight(weight: float) -> float:
    if weight < 0:
        raise refusal(f"a weight cannot be negative, and this is {weight:g}. Use 0 or more.")
    if weight and not WEIGHT_RANGE[0] <= weight <= WEIGHT_RANGE[1]:
        raise refusal(
            f"a weight is 0, or from {WEIGHT_RANGE[0]:g} to {WEIGHT_RANGE[1]:g}. Scale the weights."
        )
    return weight


class WeightGrid(Model):
    """All weights that are multiples of a step and sum to 1."""

    step: float = Field(ge=0.0001, le=1)

    @property
    def steps(self) -> int:
        return round(1 / self.step)

    @model_validator(mode="after")
    def _divides_one(self) -> Self:
        if Fraction(self.step).limit_denominator(100_000) != Fraction(1, self.steps):
            raise refusal(f"{self.step:g} does not divide 1. Use a step such as 0.1, 0.05 or 0.01.", "step")
        return self

    def rows(self, lists: int) -> Iterator[tuple[float, ...]]:
        for cuts in itertools.combinations_with_replacement(range(self.steps + 1), lists - 1):
            yield tuple((b - a) / self.steps for a, b in itertools.pairwise((0, *cuts, self.steps)))


type Weights = Annotated[
    Annotated[WeightGrid, Tag("[grid]")]
    | Annotated[Rows[Annotated[float, AfterValidator(_weight)]], Tag("[rows]")],
    Discriminator(lambda value: "[grid]" if isinstance(value, dict | WeightGrid) else "[rows]"),
]


class LowerBound(Model):
    """OpenSearch's lower bound on min-max, for one retriever."""

    mode: Literal["apply", "clip", "ignore"] = "apply"
    min_score: float = 0.0


class UpperBound(Model):
    """OpenSearch's upper bound on min-max, for one retriever."""

    mode: Literal["apply", "clip", "ignore"] = "apply"
    max_score: float = 1.0


class Grid(Model):
    """Settings of one method. Any setting may be a list, and lists multiply."""

    method: Many[Method]  # type: ignore[valid-type]
    """`rrf`, `linear`, or one of ranx's untrained methods."""
    weights: Weights | None = None
    """A weight per retriever, a list of such, or `{step: 0.1}`. Default: 1 each."""
    window: Many[Annotated[int, Field(ge=1, le=MAX_WINDOW)]] = (DEFAULT_WINDOW,)
    """How many hits of each list are fused."""
    rank_constant: Many[Annotated[int, Field(ge=1, le=1_000_000)]] | None = None
    """For `rrf`. Default: 60."""
    normalizer: Many[Normalizer] | None = None  # type: ignore[valid-type]
    """For score fusion. Default: `min_max`."""
    combiner: Many[Combiner] | None = None  # type: ignore[valid-type]
    """For `linear`. Default: the target's own."""
    lower_bounds: Rows[LowerBound] | None = None
    """For `min_max`: a bound per retriever."""
    upper_bounds: Rows[UpperBound] | None = None
    """For `min_max`: a bound per retriever."""
    floors: Rows[float] | None = None
    """For `tmm`: the lowest score that each retriever can give. Default: 0 each."""
    phi: Many[Annotated[float, Field(gt=0, lt=1)]] | None = None
    """For `rbc`."""
    gamma: Many[Annotated[float, Field(ge=0, le=10)]] | None = None
    """For `gmnz`."""
    sigma: Many[Annotated[float, Field(ge=0, le=1)]] | None = None
    """For `logn_isr`."""

    @model_validator(mode="after")
    def _each_key_applies(self) -> Self:
        used = {key for method, normalizer in self._kinds() for key in _keys_of(method, normalizer)}
        for key in type(self).model_fields:
            if key not in used and getattr(self, key) is not None:
                kinds = " or ".join(dict.fromkeys(filter(None, map(_kind_name, self._kinds()))))
                raise refusal(f"it does not apply to {kinds}. Remove it.", key)
        return self

    def check(self, lists: int, *place: str | int) -> None:
        """Refuse a row that has not one entry per retriever."""
        for key in ("weights", "lower_bounds", "upper_bounds", "floors"):
            rows = getattr(self, key)
            for number, row in enumerate(rows if isinstance(rows, tuple) else ()):
                at = (*place, key, *([number] if len(rows) > 1 else []))
                if len(row) != lists:
                    raise refusal(
                        f"there are {lists} retrievers but {len(row)} entries. Give one for each.", *at
                    )
                if key == "weights" and not any(row):
                    raise refusal("all weights are 0. Make one positive.", *at)

    def size(self, lists: int) -> int:
        """How many settings this makes, without making them."""

        def count(key: str) -> int:
            value = getattr(self, key)
            return (
                math.comb(value.steps + lists - 1, lists - 1)
                if isinstance(value, WeightGrid)
                else len(value or [0])
            )

        return sum(
            math.prod(map(count, _keys_of(*kind) - {"method", "normalizer"})) for kind in self._kinds()
        )

    def settings(self, lists: int, target: Target) -> Iterator[Setting]:
        """Each setting, with the target's defaults filled in."""
        weights = list(self.weights.rows(lists)) if isinstance(self.weights, WeightGrid) else self.weights
        for method, normalizer in self._kinds():
            choices: dict[str, Any] = {
                "window": self.window,
                "combiner": self.combiner or ["arithmetic_mean" if target.is_opensearch else "sum"],
                "rank_constant": self.rank_constant or [DEFAULT_RANK_CONSTANT],
                "lower_bounds": [
                    tuple(Bound(b.mode, b.min_score) for b in row) for row in self.lower_bounds or [()]
                ],
                "upper_bounds": [
                    tuple(Bound(b.mode, b.max_score) for b in row) for row in self.upper_bounds or [()]
                ],
                "floors": self.floors or [()],
            }
            keys = _keys_of(method, normalizer)
            choices = {key: values for key, values in choices.items() if key in keys}
            if method in RANX_METHODS and (parameter := RANX_METHODS[method].parameter):
                choices["parameter"] = getattr(self, parameter[0]) or [parameter[1]]
            choices["weights"] = weights if weights and "weights" in keys else [(1.0,) * lists]
            for row in itertools.product(*choices.values()):
                yield Setting(method, normalizer=normalizer, **dict(zip(choices, row, strict=True)))

    def _kinds(self) -> Iterator[tuple[str, str | None]]:
        for method in self.method:
            normalizers = (self.normalizer or ["min_max"]) if reads_scores(method) else [None]
            yield from ((method, normalizer) for normalizer in normalizers)


def reads_scores(method: str) -> bool:
    """Whether a method is score fusion rather than rank fusion."""
    return RANX_METHODS[method].reads_scores if method in RANX_METHODS else method == "linear"


def _kind_name(kind: tuple[str, str | None]) -> str:
    return f"{kind[0]} with {kind[1]}" if kind[1] else kind[0]


def _keys_of(method: str, normalizer: str | None) -> set[str]:
    """The keys of a grid that apply."""
    keys = {"method", "window"}
    if ranx := RANX_METHODS.get(method):
        keys |= ({"weights"} if ranx.takes_weights else set()) | set(
            ranx.parameter[:1] if ranx.parameter else ()
        )
    else:
        keys |= {"weights", "combiner" if method == "linear" else "rank_constant"}
    if normalizer:
        keys |= {
            "normalizer",
            *{"min_max": ("lower_bounds", "upper_bounds"), "tmm": ("floors",)}.get(normalizer, ()),
        }
    return keys


def default_grids(lists: int) -> tuple[Grid, ...]:
    """The sweep of a config without `fusion`. More lists take a coarser step, so that it stays small."""
    weights = {2: WeightGrid(step=0.05), 3: WeightGrid(step=0.1)}.get(lists, WeightGrid(step=0.2))
    rows: Any = [[1.0] * lists]
    return tuple(
        Grid.model_validate(grid | {"weights": choice})
        for grid in (
            {"method": "rrf", "rank_constant": [1, 5, 10, 20, 60, 100]},
            {"method": "linear", "normalizer": ["min_max", "l2"]},
        )
        for choice in ([weights] if lists == 2 else [weights, rows])
    )
