"""Judgments prepared once for scoring many rankings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from harness.errors import InputError
from harness.ranking import Array, Run, codes_of, offsets_of, pair_keys, positions_in, strings

MAX_EXPONENTIAL_GRADE = 1000


@dataclass(frozen=True)
class Grading:
    """What a grade is worth."""

    gain: Literal["linear", "exponential"] = "linear"
    min_grade: float | None = None
    """The least grade that is relevant to metrics without gains. Default: any above 0."""

    def gains(self, grades: Array) -> Array:
        positive = np.where(grades > 0, grades, 0)
        return positive if self.gain == "linear" else np.exp2(positive) - 1

    def relevant(self, grades: Array) -> Array:
        return grades > 0 if self.min_grade is None else grades >= self.min_grade


def discounts(k: int) -> Array:
    """1 / log2(rank + 1), indexed by rank. Rank 0 is unused."""
    return np.concatenate([[0], 1 / np.log2(np.arange(2, k + 2))])


class Truth:
    """The judgments of some queries. Judgments of other queries are ignored."""

    def __init__(
        self, judgments: pa.Table, query_ids: pa.Array | None = None, grading: Grading | None = None
    ) -> None:
        self.grading = grading or Grading()
        self.query_ids = strings(judgments["query_id"]).unique() if query_ids is None else strings(query_ids)
        queries = positions_in(judgments["query_id"], self.query_ids)
        grades = np.asarray(judgments["grade"], np.float64)
        order = np.lexsort((-grades, queries))[np.count_nonzero(queries < 0) :]
        self.queries, self.grades = queries[order], grades[order]
        self.doc_ids = strings(judgments["doc_id"]).take(order)
        if self.grading.gain == "exponential" and self.grades.max(initial=0) > MAX_EXPONENTIAL_GRADE:
            raise InputError(
                f"exponential gain takes grades up to {MAX_EXPONENTIAL_GRADE}, and one is "
                f"{self.grades.max():g}. Use linear gain, or map the grades with `labels`."
            )
        self._ideals: dict[int, Array] = {}

    def __len__(self) -> int:
        return len(self.query_ids)

    @cached_property
    def relevant_counts(self) -> Array:
        return np.bincount(self.queries[self.grading.relevant(self.grades)], minlength=len(self))

    def adding(self, pairs: pa.Table, grade: float) -> Truth:
        """With one grade for each `query_id` and `doc_id` that has none yet."""
        kept = self.grades >= 0
        known = [self.query_ids.take(self.queries[kept]), self.doc_ids.filter(kept), self.grades[kept]]
        added = [strings(pairs["query_id"]), strings(pairs["doc_id"]), np.full(len(pairs), grade)]
        tables = [pa.table(columns, ["query_id", "doc_id", "grade"]) for columns in (known, added)]
        return Truth(pa.concat_tables(tables), self.query_ids, self.grading)

    def ideal_dcg(self, k: int) -> Array:
        """Each query's DCG for the best order of all its judgments."""
        if k not in self._ideals:
            ranks = np.arange(1, len(self.queries) + 1) - offsets_of(self.queries, len(self))[self.queries]
            top = ranks <= k
            worth = self.grading.gains(self.grades[top]) * discounts(int(ranks.max(initial=0)))[ranks[top]]
            self._ideals[k] = np.bincount(self.queries[top], worth, len(self))
        return self._ideals[k]

    def index(self, doc_ids: pa.Array) -> GradeIndex:
        """A look-up of grades for documents given as positions in `doc_ids`."""
        docs = codes_of(self.doc_ids, doc_ids)
        known = docs >= 0
        keys = pair_keys(self.queries[known], docs[known])
        order = np.argsort(keys)
        is_judged = np.zeros(len(doc_ids), bool)
        is_judged[docs[known]] = True
        return GradeIndex(
            np.append(keys[order], np.iinfo(np.int64).max), self.grades[known][order], is_judged
        )

    def grades_of(self, run: Run) -> Array:
        """The grade of each hit of a run with these very queries; NaN if it has none."""
        return self.index(run.doc_ids).grades_of(run.queries, run.docs)


@dataclass(frozen=True)
class GradeIndex:
    """Grades by query number and document code."""

    keys: Array
    grades: Array
    is_judged: Array

    def grades_of(self, queries: Array, docs: Array) -> Array:
        """NaN where the pair has no judgment."""
        rows = np.flatnonzero(self.is_judged[docs])
        keys = pair_keys(queries[rows], docs[rows])
        at = np.searchsorted(self.keys, keys)
        found = self.keys[at] == keys
        grades = np.full(len(docs), np.nan)
        grades[rows[found]] = self.grades[at[found]]
        return grades
