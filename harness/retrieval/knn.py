"""Exact nearest neighbours, scored on the target engine's scale."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from harness.data.dataset import Vectors
from harness.errors import InputError
from harness.fusion.setting import Target
from harness.progress import track
from harness.ranking import Array, Run
from harness.threads import in_threads

DOCUMENTS_PER_BLOCK = 4096
QUERIES_PER_BLOCK = 1024
# A float32 product errs by less than this share of the two lengths multiplied.
SLACK = 1e-5
UNIT_TOLERANCE = 1e-3

type Hits = tuple[Array, Array, Array]
"""The query, the document and the nearness of each."""


def search(
    documents: Vectors,
    queries: Vectors,
    doc_ids: pa.Array,
    query_ids: pa.Array,
    similarity: str,
    depth: int,
    target: Target,
) -> Run:
    """The nearest `depth` documents of each query. Under cosine a zero vector matches nothing.

    A float32 matrix product picks the candidates. Their scores are then summed in float64 and rounded to
    float32, so that equal vectors tie and nothing depends on the order of the file or on the BLAS in use.
    """
    query_matrix = np.asarray(queries.matrix[queries.rows], np.float32)
    if query_matrix.shape[1] != documents.matrix.shape[1]:
        raise InputError(
            f"queries have vectors of {query_matrix.shape[1]} numbers and documents of "
            f"{documents.matrix.shape[1]}. Make both with one model."
        )
    if similarity == "dot_product" and target.is_opensearch:
        similarity = "max_inner_product"

    def exact(query_rows: Array, docs: Array) -> Run:
        scores = np.empty(len(docs), np.float32)
        for start in range(0, len(docs), 512):
            part = slice(start, start + 512)
            pair = query_matrix[query_rows[part]], documents.matrix[documents.rows[docs[part]]]
            scores[part] = SCORES[similarity](
                *(np.asarray(side, np.float32).astype(np.float64) for side in pair)
            )
        return Run.from_codes(query_ids, doc_ids, query_rows, docs, scores).top(depth)

    probes, _, live = _prepare(query_matrix, similarity)
    pool = _Pool(len(probes), depth, exact)
    pool.floors[~live] = np.inf
    probe_lengths = np.linalg.norm(probes, axis=1)
    in_file_order = np.argsort(documents.rows, kind="stable").astype(np.int32)

    def scan(start: int) -> tuple[int, Array, list[Hits]]:
        docs = in_file_order[start : start + DOCUMENTS_PER_BLOCK]
        block, squares, live = _prepare(
            np.asarray(documents.matrix[documents.rows[docs]], np.float32), similarity
        )
        if not live.all():
            docs, block = docs[live], block[live]
        longest = 1 if similarity == "cosine" else np.sqrt(squares.max())
        slack, hits = (SLACK * (longest * (probe_lengths + longest) + 0.1)).astype(np.float32), []
        for first in range(0, len(probes), QUERIES_PER_BLOCK):
            nearness = probes[first : first + QUERIES_PER_BLOCK] @ block.T
            if similarity == "l2":
                nearness -= squares / 2
            hits.append(pool.promising(first, docs, nearness, slack))
        return len(live), slack, hits

    # A block to each core: with BLAS's own threads, all but one would idle between the products.
    with track("kNN", len(in_file_order)) as advance, threadpool_limits(1, "blas"):
        for count, slack, hits in in_threads(scan, range(0, len(in_file_order), DOCUMENTS_PER_BLOCK)):
            pool.add(hits, slack)
            advance(count)
    return exact(*pool.candidates())


def _prepare(vectors: Array, similarity: str) -> tuple[Array, Array, Array]:
    """The vectors to multiply, their squared lengths, and which of them can match."""
    squares = np.einsum("ij,ij->i", vectors, vectors)
    if similarity == "dot_product" and np.any(np.abs(squares - 1) > UNIT_TOLERANCE):
        raise InputError(
            "Elasticsearch's dot_product takes only vectors of length 1, and these are not. "
            "Use `similarity: max_inner_product` or `cosine`."
        )
    if similarity != "cosine":
        return vectors, squares, np.ones(len(vectors), bool)
    live = squares > 0
    return vectors * (1 / np.sqrt(np.where(live, squares, 1)))[:, None], squares, live


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", a, b))


def _inner_product_score(dot: Array) -> Array:
    return np.where(dot >= 0, dot + 1, 1 / (1 + np.abs(dot)))


SCORES: dict[str, Callable[[Array, Array], Array]] = {
    "cosine": lambda q, d: np.maximum((1 + _dot(q, d) / np.sqrt(_dot(q, q) * _dot(d, d))) / 2, 0),
    "dot_product": lambda q, d: np.maximum((1 + _dot(q, d)) / 2, 0),
    "max_inner_product": lambda q, d: _inner_product_score(_dot(q, d)),
    "l2": lambda q, d: 1 / (1 + _dot(q - d, q - d)),
}


class _Pool:
    """The documents that may still be among each query's nearest."""

    def __init__(self, count: int, depth: int, exact: Callable[[Array, Array], Run]) -> None:
        self.floors = np.full(count, -np.inf, np.float32)
        self._slack = np.zeros(count, np.float32)
        self._depth, self._exact = depth, exact
        self._parts: list[Hits] = [(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))]
        self._size = 0

    def promising(self, first: int, docs: Array, nearness: Array, slack: Array) -> Hits:
        """Safe beside `add`: an outdated floor only lets more through, and slack grows before floors do."""
        rows = slice(first, first + len(nearness))
        floors = self.floors[rows].copy()
        if len(docs) > self._depth and np.isneginf(floors).any():
            np.maximum(floors, np.partition(nearness, -self._depth, axis=1)[:, -self._depth], out=floors)
        at = np.flatnonzero(nearness >= (floors - np.maximum(self._slack[rows], slack[rows]))[:, None])
        queries, columns = np.divmod(at, max(len(docs), 1))
        return queries + first, docs[columns], nearness.ravel()[at]

    def add(self, hits: list[Hits], slack: Array) -> None:
        self._slack = np.maximum(self._slack, slack)
        self._parts += hits
        self._size += sum(len(docs) for _, docs, _ in hits)
        if self._size > 2 * self._depth * len(self.floors):
            self.candidates()

    def candidates(self) -> tuple[Array, Array]:
        """Drop what can no longer win; return the query and the document of what is left."""
        queries, docs, nearness = map(np.concatenate, zip(*self._parts, strict=True))
        order = np.argsort(-nearness)
        order = order[np.argsort(queries[order].astype(np.min_scalar_type(len(self.floors))), kind="stable")]
        counts = np.bincount(queries, minlength=len(self.floors))
        full = counts >= self._depth
        self.floors[full] = nearness[order[(np.cumsum(counts) - counts)[full] + self._depth - 1]]
        kept = order[(nearness >= (self.floors - self._slack)[queries])[order]]
        if len(kept) > 1.5 * self._depth * len(self.floors):
            # Many documents are as near as the last one, so only exact scores and ids can thin them.
            best = self._exact(queries[kept], docs[kept])
            kept = kept[best.find(queries[kept], docs[kept]) >= 0]
        self._parts, self._size = [(queries[kept], docs[kept], nearness[kept])], len(kept)
        return queries[kept], docs[kept]
