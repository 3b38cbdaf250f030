"""Which system some queries pick: the simplest one in the middle of the plateau, not the spike."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from harness.fusion.setting import DEFAULT_RANK_CONSTANT, System
from harness.ranking import Array

# Distances along an axis of the grid: a share of the total weight, or a tenth of log2(rank_constant).
NEIGHBOUR_DISTANCES = (0.02, 0.05)
FARTHEST_NEIGHBOUR = 0.25

NEIGHBOUR_NOISE = 0.2
"""Over the root of the query count, about two standard errors of the gap between neighbours.
A wider gap is a real slope, and pulls no harder."""


class Selector:
    """The grid's geometry, and the order of its systems from simple to costly."""

    def __init__(self, systems: Sequence[System], tolerance: float) -> None:
        self.tolerance = tolerance
        costs = list(map(_cost, systems))
        levels = {cost: level for level, cost in enumerate(sorted(set(costs)))}
        self._costs = np.array([levels[cost] for cost in costs])
        self._own, self._other = _neighbours(systems)
        shares = 1 / np.bincount(self._own)[self._own]
        self._average = sparse.csr_array(
            (shares, (self._own, np.arange(len(shares)))), (len(costs), len(shares))
        )

    def merits(self, means: Array, queries: Array) -> Array:
        """Samples x systems: each mean, moved halfway to those of its neighbours in the grid."""
        limits = NEIGHBOUR_NOISE / np.sqrt(np.maximum(queries, 1))
        pulls = [
            self._average @ np.clip(row[self._other] - row[self._own], -limit, limit)
            for row, limit in zip(means, limits, strict=True)
        ]
        return np.asarray(means + np.array(pulls) / 2)

    def pick(self, merits: Array, pool: Array) -> Array:
        """For each sample: of the pool's systems near its best, the best of the simplest."""
        merits = merits[:, pool]
        near = merits >= merits.max(axis=1, keepdims=True) - self.tolerance
        costs = np.where(near, self._costs[pool], len(self._costs))
        simplest = costs == costs.min(axis=1, keepdims=True)
        return np.asarray(pool[np.where(simplest, merits, -np.inf).argmax(axis=1)])


def _cost(system: System) -> tuple[int, ...]:
    """Pairs to rerank, searches to run, hits to fuse, then departures from the engines' defaults."""
    reranked = system.reranking.top_n if system.reranking else 0
    if (setting := system.setting) is None:
        return reranked, 1, 0, 0
    departures = [
        len(set(setting.weights)) > 1,
        setting.is_weighted,
        setting.rank_constant not in (None, DEFAULT_RANK_CONSTANT),
        setting.combiner in ("geometric_mean", "harmonic_mean"),
        bool(setting.lower_bounds),
        bool(setting.upper_bounds),
    ]
    return reranked, setting.lists_used, setting.window, sum(departures)


def _neighbours(systems: Sequence[System]) -> tuple[Array, Array]:
    """Pairs of systems that differ a little in weights, or in rank constant, and in nothing else."""
    columns, rows, kinds = [], [], dict[object, int]()
    for column, system in enumerate(systems):
        if s := system.setting:
            kind = (s.method, s.normalizer, s.combiner, s.window, s.lower_bounds, s.upper_bounds, s.floors)
            number = kinds.setdefault((system.lists, system.reranking, s.parameter, kind), len(kinds))
            columns.append(column)
            rows.append([number, math.log2(s.rank_constant or 1) / 10, *s.weights])
    if not rows:
        return np.empty(0, int), np.empty(0, int)
    points = np.array(rows)
    points[:, 2:] = np.round(points[:, 2:] / points[:, 2:].sum(axis=1, keepdims=True), 9)
    # Weight moves from one list to another, so two coordinates change together.
    axes = [(1,), *itertools.combinations(range(2, points.shape[1]), 2)]
    pairs = [pair for axis in axes for pair in _along(np.delete(points, axis, 1), points[:, axis[0]])]
    own, other = np.divmod(np.unique(np.concatenate([a * len(rows) + b for a, b in pairs])), len(rows))
    return np.take(columns, own), np.take(columns, other)


def _along(fixed: Array, position: Array) -> Iterator[tuple[Array, Array]]:
    """Each point's neighbours on either side, among the points with the same `fixed` coordinates."""
    line = np.unique(fixed, axis=0, return_inverse=True)[1]
    for direction, distance in itertools.product((1, -1), NEIGHBOUR_DISTANCES):
        place = 10 * line + direction * position
        order = np.argsort(place, kind="stable")
        other = order.take(np.searchsorted(place[order], place + distance - 1e-6), mode="clip")
        gap = place[other] - place
        own = np.flatnonzero((gap > distance - 2e-6) & (gap < FARTHEST_NEIGHBOUR + 1e-6))
        yield own, other[own]
