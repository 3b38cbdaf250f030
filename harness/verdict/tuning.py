"""Tuning a pool of systems on some queries and scoring the pick on others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.ranking import Array
from harness.verdict.selection import Selector
from harness.verdict.statistics import Difference

REPEATS = 10
RESAMPLES = 100
QUERIES_PER_STEP = 1024

SHARED_PICK_FACTOR = 2.0
"""Folds share their tuning queries, so out-of-fold scores are correlated as far as the pick is unstable.
This many times the variance due to the pick is added; simulations in the tests calibrate it."""

GRAIN = 2.0**-30
"""Scores are summed as multiples of this. Such sums are exact, so no pick depends on the order of adding."""


def query_groups(texts: Sequence[str]) -> Array:
    """A number per query, shared by those that differ only in letter case or spacing."""
    numbers: dict[str | int, int] = {}
    keys = (" ".join(text.casefold().split()) or row for row, text in enumerate(texts))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


@dataclass(frozen=True, eq=False)
class Scores:
    """One dataset's deciding metric."""

    matrix: Array
    """Queries x systems."""
    is_dev: Array
    groups: Array
    """From `query_groups`: each group stays in one fold."""

    @cached_property
    def scored(self) -> Array:
        """The rows that are scored: all but the dev queries."""
        return np.flatnonzero(~self.is_dev)

    @cached_property
    def tuning(self) -> Array:
        """The rows that may tune: the dev queries, or all if there are none."""
        return np.flatnonzero(self.is_dev) if self.is_dev.any() else self.scored

    @cached_property
    def scored_means(self) -> Array:
        return np.asarray(self.means(~self.is_dev[None])[0])

    def means(self, counts: Array) -> Array:
        """Samples x systems, from how often each sample holds each query."""
        sums = np.zeros((len(counts), self.matrix.shape[1]))
        for start in range(0, len(self.matrix), QUERIES_PER_STEP):
            rows = slice(start, start + QUERIES_PER_STEP)
            sums += counts[:, rows].astype(float) @ np.rint(self.matrix[rows] / GRAIN)
        return np.asarray(sums * GRAIN / np.maximum(counts.sum(axis=1, keepdims=True), 1))


@dataclass(frozen=True, eq=False)
class Tuned:
    """A pool of systems after tuning."""

    pool: Array
    pick: int
    """The system that all the tuning queries pick: the one to deploy."""
    held_out: Array
    """Each scored query's score under picks made without it."""
    repicks: Array
    """The picks of bootstrap resamples of the tuning queries."""
    wobble: Array
    """Resamples x scored queries: how far each of those picks moves each score. Zero with a dev split."""

    def minus(self, other: Tuned) -> Difference:
        instability = float((self.wobble - other.wobble).var(axis=1).mean())
        return Difference.of(self.held_out - other.held_out, SHARED_PICK_FACTOR * instability)


class Tuner:
    """Seeded samples of one dataset's queries, shared by every pool so that comparisons are paired."""

    def __init__(self, scores: Scores, selector: Selector, folds: int, seed: int) -> None:
        self.scores, self.selector = scores, selector
        self.has_dev = bool(scores.is_dev.any())
        self._seed = seed
        rng = np.random.default_rng(seed)
        whole = np.zeros((1, len(scores.matrix)), int)
        whole[:, scores.tuning] = 1
        resamples = np.zeros((RESAMPLES, len(scores.matrix)), int)
        for counts in resamples:
            counts += np.bincount(rng.choice(scores.tuning, len(scores.tuning)), minlength=len(counts))
        self.merits = self.merits_of(whole)
        self._resampled = self.merits_of(resamples)
        if self.has_dev:
            self._trained, self._sample_of = self.merits, np.zeros((1, len(scores.scored)), int)
        else:
            group_count = scores.groups.max() + 1
            fold_of = np.array([rng.permutation(group_count)[scores.groups] % folds for _ in range(REPEATS)])
            self._trained = self.merits_of(
                np.array([row != fold for row in fold_of for fold in range(folds)])
            )
            self._sample_of = fold_of + folds * np.arange(REPEATS)[:, None]

    def merits_of(self, counts: Array) -> Array:
        """Samples x systems, from how often each sample holds each query."""
        return self.selector.merits(self.scores.means(counts), counts.sum(axis=1))

    def generator(self) -> np.random.Generator:
        """Seeded random numbers apart from those of the folds."""
        return np.random.default_rng([self._seed, 1])

    def tune(self, pool: Array) -> Tuned:
        matrix, rows = self.scores.matrix, self.scores.scored
        held_out = matrix[rows, self.selector.pick(self._trained, pool)[self._sample_of]].mean(axis=0)
        repicks = self.selector.pick(self._resampled, pool)
        moved = matrix[rows, repicks[:1, None] if self.has_dev else repicks[:, None]]
        pick = int(self.selector.pick(self.merits, pool)[0])
        return Tuned(pool, pick, held_out, repicks, moved - moved.mean(axis=0))
