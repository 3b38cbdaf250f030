"""Which comparisons between candidates depend on the weights, and which are settled for a block of settings.

A candidate that is behind another in no list, and clearly ahead in one, beats it under any positive weights;
one that k others beat cannot reach the top k. "Clearly" is by more than float32 rounding could undo, so the
ranks that come out are exactly those of sorting every fused list.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from harness.fusion.candidates import Candidates
from harness.ranking import Array

ROUNDING_PER_STEP = 2e-7


@dataclass(frozen=True)
class Standing:
    """Tests x queries x columns. A candidate is ahead if its `worst` < the other's `best` in each test.

    There is a test per list, of being behind, and a last one of being clearly ahead in any.
    """

    best: Array
    worst: Array

    @classmethod
    def unknown(cls, candidates: Candidates) -> Standing:
        """Nothing is settled."""
        best = np.where(candidates.valid, 0, np.iinfo(np.int16).max).astype(np.int16)[None]
        return cls(best, best)

    @classmethod
    def of(cls, candidates: Candidates, values: Sequence[Array], weights: Array) -> Standing:
        """From each list's variants x queries x positions values, and lists x settings weights."""
        used = np.flatnonzero(weights[:, 0] > 0).tolist()
        scale = sum(np.abs(values[place]).max(axis=2, keepdims=True) for place in used)
        spread = (weights.max(axis=0) / weights[used].min(axis=0)).max()
        margin = np.float32(ROUNDING_PER_STEP * (len(used) + 1) * spread) * scale + np.float32(1e-25)
        dtype = np.int16 if sum(values[place].shape[2] for place in used) < 2**14 - 1 else np.int32
        best, worst = np.zeros((2, len(used) + 1, *candidates.valid.shape), dtype)
        for test, place in enumerate(used):
            levels, clear, is_ordered = _levels(values[place], np.asarray(margin), dtype)
            worst[test] = levels.take(candidates.cells[place])
            best[test] = worst[test] + is_ordered
            worst[-1] += clear.take(candidates.cells[place])
        best[-1] = worst[-1]
        padding = np.where(candidates.valid, 0, np.iinfo(dtype).max).astype(dtype)
        return cls(np.maximum(best, padding), np.maximum(worst, padding))


def _levels(values: Array, margin: Array, dtype: type[np.integer]) -> tuple[Array, Array, Array]:
    """Queries x positions: the falls above a hit, and those that are clear in every variant; and the queries
    whose values never rise. In any other query only clear falls count, and a shared level says nothing."""
    above, below = values[..., :-1], values[..., 1:]
    is_ordered = (above >= below).all(axis=(0, 2))[:, None]
    falls = (above > below).any(axis=0)
    if not is_ordered.all():
        above = np.minimum.accumulate(above, axis=2)
        below = np.maximum.accumulate(below[..., ::-1], axis=2)[..., ::-1]
    is_clear = (above - below > margin).all(axis=0)
    levels, clear = np.zeros((2, *values.shape[1:]), dtype)
    np.cumsum(np.where(is_ordered, falls, is_clear), axis=1, dtype=dtype, out=levels[:, 1:])
    np.cumsum(is_clear, axis=1, dtype=dtype, out=clear[:, 1:])
    return levels, clear, is_ordered


def _ahead(worst: Array, best: Array) -> Array:
    return np.asarray(reduce(np.logical_and, map(np.less, worst, best, strict=True)))


class Contests:
    """The open comparisons of each wanted candidate that can reach the top k."""

    def __init__(self, standing: Standing, valid: Array, wanted: Array, k: int, *, exact: bool) -> None:
        """Unless `exact`, a rank says only whether the candidate is within the top k."""
        best, worst, columns, alive = _contenders(standing, valid, k)
        queries, places = np.nonzero(np.take_along_axis(wanted, columns, 1) & alive)
        beaten_by = _ahead(worst[:, queries], best[:, queries, places, None])
        settled = np.count_nonzero(beaten_by, axis=1)
        reach = settled < k
        queries, places, settled = queries[reach], places[reach], settled[reach]
        undecided = (
            ~(beaten_by[reach] | _ahead(worst[:, queries, places, None], best[:, queries])) & alive[queries]
        )
        undecided[np.arange(len(places)), places] = False
        if not exact:
            undecided[settled + np.count_nonzero(undecided, axis=1) < k] = False

        width = valid.shape[1]
        self.queries = queries
        self.targets = queries * width + columns[queries, places]
        """Each wanted candidate's index into the flattened queries x columns."""
        rows, rival_places = np.divmod(np.flatnonzero(undecided), undecided.shape[1])
        rivals = (columns + np.arange(len(valid))[:, None] * width)[queries[rows], rival_places]
        is_scored = np.zeros(valid.size, bool)
        is_scored[rivals] = is_scored[self.targets] = True
        self.scored = np.flatnonzero(is_scored)
        """The candidates whose fused scores `ranks` needs, likewise."""
        score_row = np.cumsum(is_scored) - 1
        self._first_ranks = (settled + 1).astype(np.int16 if width < 2**15 - 1 else np.int32)
        # Columns are in id order, so a rival in a later column wins a tie.
        later = rivals > self.targets[rows]
        self._rounds = [
            (beats, *_rounds(rows[side], score_row[rivals[side]], score_row[self.targets]))
            for beats, side in ((np.greater_equal, later), (np.greater, ~later))
        ]

    def ranks(self, scores: Array) -> Array:
        """Wanted candidates x settings, from `scored` x settings fused scores."""
        ranks = np.repeat(self._first_ranks[:, None], scores.shape[1], axis=1)
        for beats, rows, own_rows, rounds in self._rounds:
            own = scores.take(own_rows, axis=0)
            losses = np.zeros(own.shape, np.uint8 if len(rounds) < 256 else ranks.dtype)
            for rivals in rounds:
                losses[: len(rivals)] += beats(scores.take(rivals, axis=0), own[: len(rivals)]).view(np.uint8)
            ranks[rows] += losses
        return ranks


def _contenders(standing: Standing, valid: Array, k: int) -> tuple[Array, Array, Array, Array]:
    """The standing without candidates that k leaders surely beat; their old columns; which are real."""
    best, worst = standing.best, standing.worst
    leaders = max(len(best), 2) * k
    if 2 * leaders > valid.shape[1]:
        return best, worst, np.broadcast_to(np.arange(valid.shape[1]), valid.shape), valid
    leading = np.take_along_axis(
        worst, best[: max(len(best) - 1, 1)].min(axis=0).argsort(axis=1, kind="stable")[None, :, :leaders], 2
    )
    beaten = np.zeros(valid.shape, np.uint8 if leaders < 256 else np.int32)
    for leader in range(leaders):
        beaten += _ahead(leading[:, :, leader, None], best).view(np.uint8)
    alive = valid & (beaten < k)
    columns = (~alive).argsort(axis=1, kind="stable")[:, : max(np.count_nonzero(alive, axis=1).max(), 1)]
    best, worst = (np.take_along_axis(side, columns[None], 2) for side in (best, worst))
    return best, worst, columns, np.take_along_axis(alive, columns, 1)


def _rounds(rows: Array, rivals: Array, own_rows: Array) -> tuple[Array, Array, list[Array]]:
    """Deal sorted (row, rival) pairs into rounds. Rows with most rivals lead, so a round is a prefix."""
    counts = np.bincount(rows, minlength=len(own_rows))
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    starts = (np.cumsum(counts) - counts)[order]
    sizes = np.searchsorted(-counts[order], -np.arange(counts.max(initial=0)))
    return order, own_rows[order], [rivals[starts[:size] + turn] for turn, size in enumerate(sizes)]
