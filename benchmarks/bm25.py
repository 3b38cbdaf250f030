"""BM25 from a list of texts to the top 100, against bm25s with its Numba back end already compiled."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks import inputs
from benchmarks.peer import bm25s_search
from benchmarks.sweep import TARGET
from benchmarks.timing import in_process, require, row
from harness.config.retrievers import Bm25
from harness.data.dataset import Corpus
from harness.ranking import strings
from harness.retrieval.bm25 import Bm25Index

QUERIES = 1200
LEAST_OVERLAP = 0.8
"""Of our top 10 in its top 100: bm25s neither tokenizes as Lucene does nor rounds lengths."""


def ours(count: int) -> Callable[[], Any]:
    documents, queries = inputs.documents(count), inputs.queries(QUERIES)
    doc_ids, query_ids = (strings([f"{number:07}" for number in range(size)]) for size in (count, QUERIES))

    def work() -> Any:
        corpus = Corpus(pa.table({"doc_id": doc_ids, "text": strings(documents)}), ("text",))
        run = Bm25Index(corpus, query_ids, queries, "english").search(Bm25(type="bm25"), 100, TARGET).top(10)
        return run.queries, run.docs

    return work


def theirs(count: int) -> Callable[[], Any]:
    documents, queries = inputs.documents(count), inputs.queries(QUERIES)
    bm25s_search(documents[:1000], queries[:10], 100, "numba")
    return lambda: bm25s_search(documents, queries, 100, "numba").documents


def rows() -> Iterator[str]:
    for count in (200_000, 1_000_000):
        case = f"BM25, index {count:,} documents and search {QUERIES:,} queries"
        mine, other = in_process(ours, count), in_process(theirs, count)
        queries, docs = mine.answer
        overlap = np.mean((other.answer[queries] == docs[:, None]).any(axis=1))
        require(overlap > LEAST_OVERLAP, case, overlap)
        yield row(case, "bm25s", mine, other)
