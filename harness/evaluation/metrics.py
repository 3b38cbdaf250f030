"""The metrics, as trec_eval defines them. Each reads only the ranks of judged documents.

To add one, write a function of `Found` and enter it in FORMULAS.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from harness.errors import InputError, suggest
from harness.evaluation.truth import Truth, discounts
from harness.ranking import Array, offsets_of

NO_CUTOFF = 1_000_000_000
DEFAULT_METRICS = ("ndcg@10", "recall@100", "mrr@10")


@dataclass(frozen=True)
class Found:
    """Where some systems put the judged documents of a span of queries."""

    truth: Truth
    span: slice
    queries: Array
    """For each document, in ascending order, its query's number within the span."""
    grades: Array
    ranks: Array
    """Documents x systems, from 1. Past `depth`, a rank says only that the document was missed."""
    depth: int
    """The cutoff, or less if no list is that long."""
    returned: Array
    """Hits per query."""

    @cached_property
    def hit(self) -> Array:
        return self.ranks <= self.depth

    @cached_property
    def offsets(self) -> Array:
        return offsets_of(self.queries, len(self.returned))

    @property
    def relevant(self) -> Array:
        return self.truth.grading.relevant(self.grades)

    def total(self, values: Array, weights: Array) -> Array:
        """Queries x systems: the weighted sum of a value per document and system."""
        shape = (len(self.returned), len(self.queries))
        return np.asarray(
            sparse.csr_array((weights.astype(float), np.arange(shape[1]), self.offsets), shape) @ values
        )

    def by_rank(self, worth: Array) -> Array:
        """Documents x systems: `worth[rank]` for a hit, and 0 for a miss."""
        return np.asarray(np.append(worth[: self.depth + 1], 0).take(self.ranks, mode="clip"))

    @cached_property
    def relevant_above(self) -> tuple[Array, Array]:
        """Per system, each query's relevant ranks in ascending order; and each row's place in that order."""
        stride = self.depth + 2
        base = (self.queries * stride)[:, None]
        ranks = np.where(self.relevant[:, None] & self.hit, self.ranks, stride - 1)
        return np.sort(base + ranks, axis=0) - base, np.arange(1, len(base) + 1) - self.offsets[self.queries]


def _share(top: Array, bottom: Array) -> Array:
    return np.asarray(top / np.where(bottom > 0, bottom, 1)[:, None])


def ndcg(found: Found, k: int) -> Array:
    dcg = found.total(found.by_rank(discounts(found.depth)), found.truth.grading.gains(found.grades))
    return np.minimum(_share(dcg, found.truth.ideal_dcg(k)[found.span]), 1)


def recall(found: Found, _k: int) -> Array:
    return _share(found.total(found.hit, found.relevant), found.truth.relevant_counts[found.span])


def precision(found: Found, k: int) -> Array:
    hits = found.total(found.hit, found.relevant)
    return _share(hits, found.returned) if k == NO_CUTOFF else hits / k


def hit_rate(found: Found, _k: int) -> Array:
    return np.minimum(found.total(found.hit, found.relevant), 1)


def judged(found: Found, k: int) -> Array:
    """The share of the hits that have a grade. A negative grade means pooled but not judged."""
    return _share(found.total(found.hit, found.grades >= 0), np.minimum(found.returned, k))


def _reciprocals(found: Found, ranks: Array) -> Array:
    return np.where(ranks <= found.depth, 1 / ranks, 0)


def reciprocal_rank(found: Found, _k: int) -> Array:
    ranks, places = found.relevant_above
    return found.total(_reciprocals(found, ranks), places == 1)


def average_precision(found: Found, _k: int) -> Array:
    ranks, places = found.relevant_above
    return _share(found.total(_reciprocals(found, ranks), places), found.truth.relevant_counts[found.span])


@dataclass(frozen=True)
class Formula:
    """A metric's function, and what lets the sweep skip work for it."""

    score: Callable[[Found, int], Array]
    reads_order: bool = True
    """False if it asks only which documents are within the cutoff."""
    reads_irrelevant: bool = False


FORMULAS = {
    "ndcg": Formula(ndcg),
    "recall": Formula(recall, reads_order=False),
    "precision": Formula(precision, reads_order=False),
    "mrr": Formula(reciprocal_rank),
    "map": Formula(average_precision),
    "hit_rate": Formula(hit_rate, reads_order=False),
    "judged": Formula(judged, reads_order=False, reads_irrelevant=True),
}
RANX_METRICS = ("bpref", "rbp.8", "r-precision", "f1")
"""Computed by ranx, for the headline systems only. `rbp.8` has persistence 0.8; any digits will do."""

ALIASES = {
    "p": "precision",
    "r": "recall",
    "rr": "mrr",
    "ap": "map",
    "success": "hit_rate",
    "hit-rate": "hit_rate",
}


@dataclass(frozen=True)
class Metric:
    """A measure with its cutoff: the request, the key and the column heading."""

    name: str
    cutoff: int = NO_CUTOFF

    @classmethod
    def parse(cls, text: str) -> Metric:
        name, at, cutoff = text.strip().lower().partition("@")
        name = ALIASES.get(name, name)
        if name not in FORMULAS and name not in RANX_METRICS and not re.fullmatch(r"rbp\.\d+", name):
            raise InputError(f"unknown metric '{text}'. {suggest(name, [*FORMULAS, *RANX_METRICS])}")
        if at and not re.fullmatch(r"[1-9][0-9]{0,5}", cutoff):
            raise InputError(
                f"the cutoff of '{text}' must be a whole number from 1 to 999999, as in '{name}@10'."
            )
        if at and name not in FORMULAS and name != "f1":
            raise InputError(f"'{name}' takes no cutoff. Remove '@{cutoff}'.")
        return cls(name, int(cutoff) if at else NO_CUTOFF)

    @property
    def needs_ranx(self) -> bool:
        return self.name not in FORMULAS

    @property
    def formula(self) -> Formula:
        return FORMULAS[self.name]

    def __str__(self) -> str:
        return self.name if self.cutoff == NO_CUTOFF else f"{self.name}@{self.cutoff}"
