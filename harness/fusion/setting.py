"""What is swept: a fusion setting, a system made of lists and a setting, and the engine it is for."""

from dataclasses import dataclass
from typing import Literal

type EngineName = Literal["elasticsearch", "opensearch"]

NEWEST: dict[EngineName, tuple[int, int]] = {"elasticsearch": (9, 5), "opensearch": (3, 5)}
"""The version assumed when neither the config nor a cluster gives one."""

DEFAULT_RANK_CONSTANT = 60
DEFAULT_WINDOW = 100


@dataclass(frozen=True)
class Target:
    """The engine whose fusion rules and score scales apply."""

    engine: EngineName
    version: tuple[int, int]

    @property
    def is_opensearch(self) -> bool:
        return self.engine == "opensearch"

    def __str__(self) -> str:
        return (
            f"{'OpenSearch' if self.is_opensearch else 'Elasticsearch'} {self.version[0]}.{self.version[1]}"
        )


@dataclass(frozen=True)
class Bound:
    """One of OpenSearch's lower or upper bounds on min-max, for one list."""

    mode: Literal["apply", "clip", "ignore"]
    score: float

    def __str__(self) -> str:
        return "ignore" if self.mode == "ignore" else f"{self.mode}:{number(self.score)}"


@dataclass(frozen=True)
class Setting:
    """One way to fuse lists. Each tuple has an entry per list, or is empty when unused."""

    method: str
    weights: tuple[float, ...]
    window: int
    rank_constant: int | None = None
    normalizer: str | None = None
    combiner: str | None = None
    lower_bounds: tuple[Bound, ...] = ()
    upper_bounds: tuple[Bound, ...] = ()
    floors: tuple[float, ...] = ()
    """The lowest score that each retriever can give, for `tmm`."""
    parameter: float | None = None
    """The one constant of a ranx method that has one: phi, gamma or sigma."""

    @property
    def family(self) -> str:
        """The normalizer of a linear setting; the method of any other."""
        return str(self.normalizer) if self.method == "linear" else self.method

    @property
    def is_weighted(self) -> bool:
        return any(weight != 1 for weight in self.weights)

    @property
    def lists_used(self) -> int:
        return sum(map(bool, self.weights))

    @property
    def name(self) -> str:
        """Such as `rrf k=20 w=0.3/0.7 n=100`; distinct settings have distinct names."""
        parts = list(dict.fromkeys([self.family, self.normalizer or self.family]))
        if self.parameter is not None:
            parts.append(f"p={number(self.parameter)}")
        if self.combiner not in (None, "sum"):
            parts.append(str(self.combiner).removesuffix("_mean"))
        if self.rank_constant is not None:
            parts.append(f"k={self.rank_constant}")
        if self.is_weighted:
            parts.append("w=" + "/".join(map(number, self.weights)))
        for label, bounds in (("lower", self.lower_bounds), ("upper", self.upper_bounds)):
            if bounds:
                parts.append(f"{label}=" + "/".join(map(str, bounds)))
        if self.floors:
            parts.append("floor=" + "/".join(map(number, self.floors)))
        return " ".join([*parts, f"n={self.window}"])


@dataclass(frozen=True)
class Reranking:
    """A cross-encoder over the first hits of a list."""

    model: str
    top_n: int


@dataclass(frozen=True)
class System:
    """A row of the summary: one retriever or a fusion of several, perhaps reranked."""

    name: str
    lists: tuple[str, ...]
    """The names of its retriever variants, in the order of the config's `retrievers`."""
    setting: Setting | None = None
    reranking: Reranking | None = None

    @property
    def family(self) -> str:
        """What it is tuned with: `single`, `rerank`, a normalizer or a method."""
        if self.reranking:
            return "rerank"
        return self.setting.family if self.setting else "single"


def number(value: float) -> str:
    """The shortest text that reads back as the value."""
    return repr(float(value)).removesuffix(".0")
