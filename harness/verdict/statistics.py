"""The paired t-test, its interval and power, and Holm's correction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from harness.ranking import Array

POWER = 0.8
TIE = 1e-12
"""Scores this close differ only by rounding."""


@dataclass(frozen=True)
class Difference:
    """A mean of per-query differences, with its standard error."""

    delta: float
    error: float
    queries: int
    changed: int
    """Queries whose difference is not 0."""
    freedom: float

    @classmethod
    def of(cls, differences: Array, added_variance: float = 0.0) -> Self:
        """`added_variance` is per query, and allows for error that the differences do not show."""
        differences = np.where(np.abs(differences) > TIE, differences, 0)
        count = len(differences)
        error = math.sqrt((differences.var(ddof=1) + added_variance) / count) if count > 1 else math.inf
        return cls(
            float(differences.mean()), error, count, int(np.count_nonzero(differences)), max(count - 1, 1)
        )

    @classmethod
    def mean_of(cls, parts: Sequence[Self]) -> Self:
        """The unweighted mean over independent sets of queries, with Welch's degrees of freedom."""
        variance = sum(part.error**2 for part in parts)
        spread = sum(part.error**4 / part.freedom for part in parts)
        return cls(
            sum(part.delta for part in parts) / len(parts),
            math.sqrt(variance) / len(parts),
            sum(part.queries for part in parts),
            sum(part.changed for part in parts),
            variance**2 / spread if 0 < spread < math.inf else 1,
        )

    @property
    def p(self) -> float:
        """Two-sided, and never below what a sign-flip test of the changed queries could give."""
        t = abs(self.delta) / self.error if self.error else math.inf
        return min(1.0, max(2 * float(special.stdtr(self.freedom, -t)), 2.0 ** (1 - self.changed)))

    def interval(self, alpha: float) -> list[float]:
        """The 1 - alpha confidence interval. Scores lie from 0 to 1, so it ends at -1 and 1."""
        half = float(special.stdtrit(self.freedom, 1 - alpha / 2)) * self.error
        return [max(self.delta - half, -1.0), min(self.delta + half, 1.0)]

    def queries_to_find(self, gain: float, alpha: float) -> int | None:
        """About how many queries like these find a true difference of `gain` four times in five."""
        if not 0 < self.error < math.inf:
            return None
        z = float(special.ndtri(1 - alpha / 2) + special.ndtri(POWER))
        needed = max(self.queries * (z * self.error / gain) ** 2, 1.25 * self.queries)
        unit = 10 ** max(int(math.log10(needed)) - 1, 0)
        return int(math.ceil(needed / unit) * unit)


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p, adjusted so that the chance of any false finding among them is at most the level used."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return list(np.minimum(adjusted, 1).tolist())
