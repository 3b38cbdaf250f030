"""Each query's hits, aligned once into rectangular arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.fusion.setting import Target
from harness.ranking import Array, Run, pair_keys

NO_DOC = np.iinfo(np.int32).max
HITS_PER_PART = 150_000
"""Queries are aligned about this many hits at a time, which bounds memory and stays in the CPU's cache."""


@dataclass(frozen=True, eq=False)
class Hits:
    """One retriever's window as queries x positions. The last position never holds a hit."""

    run: Run

    @cached_property
    def present(self) -> Array:
        return np.asarray(np.arange(self.run.lengths.max(initial=0) + 1) < self.count)

    @cached_property
    def count(self) -> Array:
        """Hits per query, as a column."""
        return self.run.lengths[:, None]

    @cached_property
    def scores(self) -> Array:
        """float32, and 0 where there is no hit."""
        return self.padded(self.run.scores.astype(np.float32))

    @cached_property
    def highest(self) -> Array:
        return self.scores[:, :1]

    @cached_property
    def lowest(self) -> Array:
        return np.take_along_axis(self.scores, self.count - 1, axis=1)

    @cached_property
    def mean_and_deviation(self) -> tuple[Array, Array]:
        """The mean and the sample standard deviation, computed in float64 and given as float32."""
        scores = self.scores.astype(np.float64)
        mean = scores.cumsum(axis=1)[:, -1:] / np.maximum(self.count, 1)
        squares = np.where(self.present, (scores - mean) ** 2, 0).cumsum(axis=1)[:, -1:]
        return mean.astype(np.float32), np.sqrt(squares / np.maximum(self.count - 1, 1)).astype(np.float32)

    def padded(self, per_hit: Array) -> Array:
        """One of the run's hit columns as queries x positions."""
        rectangle = np.zeros(self.present.shape, per_hit.dtype)
        rectangle[self.present] = per_hit
        return rectangle


class Candidates:
    """The union of several lists at one window, as queries x columns, each query's documents in id order."""

    def __init__(self, runs: Sequence[Run], window: int, target: Target) -> None:
        """`runs` share their queries and their `doc_ids`."""
        runs = [run.window(window) for run in runs]
        if target.is_opensearch:
            runs = [run.keep(run.scores != 0) for run in runs]  # It collects no hit whose score is 0.
        self.lists = [Hits(run) for run in runs]
        # Each query's hits side by side, sorted by document; the low half of a key says where the hit was.
        docs = np.hstack([np.where(hits.present, hits.padded(hits.run.docs), NO_DOC) for hits in self.lists])
        keys = np.sort(pair_keys(docs, np.arange(docs.shape[1])), axis=1)
        docs, is_new = keys >> 32, np.ones(docs.shape, bool)
        is_new[:, 1:] = docs[:, 1:] != docs[:, :-1]
        columns = np.empty(docs.shape, np.int64)
        np.put_along_axis(columns, keys & 0xFFFFFFFF, is_new.cumsum(axis=1, dtype=np.int32) - 1, axis=1)
        is_new &= docs != NO_DOC
        self.count = np.count_nonzero(is_new, axis=1)
        self.queries, self.docs = np.repeat(np.arange(len(docs)), self.count), docs[is_new].astype(np.int32)
        self.valid = np.arange(max(self.count.max(initial=0), 1)) < self.count[:, None]
        self.cells: list[Array] = []
        """For each list, queries x columns: the candidate's index into that list's flattened rectangle."""
        widths = [hits.present.shape[1] for hits in self.lists]
        for hits, own in zip(self.lists, np.hsplit(columns, np.cumsum(widths)[:-1]), strict=True):
            filled = np.arange(hits.present.size).reshape(hits.present.shape)
            cells = np.repeat(filled[:, -1:], self.valid.shape[1], axis=1)
            cells[hits.run.queries, own[hits.present]] = filled[hits.present]
            self.cells.append(cells)
        self.returned = self.count if target.is_opensearch else np.minimum(self.count, window)
        """Fused hits per query: Elasticsearch cuts the fused list to the window too."""
