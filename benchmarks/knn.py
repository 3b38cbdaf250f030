"""Exact top 100 by cosine. faiss is timed for its search alone."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks import inputs
from benchmarks.sweep import TARGET
from benchmarks.timing import in_process, require, row
from harness.data.dataset import Vectors
from harness.ranking import strings
from harness.retrieval.knn import search

DOCUMENTS, QUERIES, DEPTH = 1_000_000, 1000, 100


def _matrices() -> list[Any]:
    return [
        np.load(inputs.vectors(count, seed), mmap_mode="r") for seed, count in enumerate((DOCUMENTS, QUERIES))
    ]


def ours() -> Callable[[], Any]:
    sides = [Vectors(matrix, np.arange(len(matrix))) for matrix in _matrices()]
    ids = [strings([f"{number:07}" for number in range(count)]) for count in (DOCUMENTS, QUERIES)]
    return lambda: search(*sides, *ids, "cosine", DEPTH, TARGET).docs.reshape(QUERIES, DEPTH)


def theirs() -> Callable[[], Any]:
    import faiss

    (documents, queries), index = _matrices(), faiss.IndexFlatIP(inputs.DIMENSIONS)
    index.add(documents)
    return lambda: index.search(queries, DEPTH)[1]


def rows() -> Iterator[str]:
    case = f"Exact kNN, {QUERIES:,} queries x {DOCUMENTS:,} x {inputs.DIMENSIONS}"
    mine, other = in_process(ours, rounds=5), in_process(theirs, rounds=5)
    same = np.mean(mine.answer == other.answer)
    require(same > 0.99, case, same)
    yield row(case, "faiss flat", mine, other)
