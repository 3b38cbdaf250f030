"""Lucene's BM25, step for step in float32."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy import sparse

from harness.config.retrievers import Bm25
from harness.data.dataset import Corpus
from harness.fusion.setting import Target
from harness.progress import track
from harness.ranking import Array, Run, rank_keys
from harness.retrieval.analysis import ANALYZERS
from harness.retrieval.postings import Postings, count_terms
from harness.threads import in_threads

DOCUMENTS_PER_BATCH = 10_000
QUERIES_PER_BATCH = 32
f32 = np.float32


class Bm25Index:
    """A corpus and its queries under one analyzer. Each field is tokenized once for any k1, b and boost."""

    def __init__(self, corpus: Corpus, query_ids: pa.Array, texts: Sequence[str], analyzer: str) -> None:
        self._corpus, self._query_ids, self._analyze = corpus, query_ids, ANALYZERS[analyzer]
        self._terms: dict[str, int] = {}
        self._fields: dict[str | None, Postings] = {}
        # A term that a query repeats is one clause with a larger boost, and rounds as one.
        clauses: dict[tuple[int, int], int] = {}
        self._queries = []
        for text in texts:
            repeats = Counter(self._terms.setdefault(term, len(self._terms)) for term in self._analyze(text))
            self._queries.append(
                np.array([clauses.setdefault(pair, len(clauses)) for pair in repeats.items()], int)
            )
        self._clause_terms, self._clause_repeats = np.array(list(clauses), int).reshape(-1, 2).T

    def search(self, spec: Bm25, depth: int, target: Target) -> Run:
        """The top `depth` matches of each query."""
        # Lucene dropped the factor k1 + 1; Elasticsearch keeps it, and OpenSearch did until 3.0.
        factor = f32(1) if target.is_opensearch and target.version >= (3, 0) else f32(1) + f32(spec.k1)
        boosts: list[tuple[str | None, float]] = list(spec.fields.items()) if spec.fields else [(None, 1)]
        impacts = [self._impacts(self._postings(field), spec, boost, factor) for field, boost in boosts]

        def search_batch(first: int) -> list[tuple[Array, Array]]:
            batch = self._queries[first : first + QUERIES_PER_BATCH]
            return [_best(_score(impacts, clauses, spec.tie_breaker), depth) for clauses in batch]

        found: list[tuple[Array, Array]] = []
        with track("BM25 search", len(self._queries)) as advance:
            for batch in in_threads(search_batch, range(0, len(self._queries), QUERIES_PER_BATCH)):
                found += batch
                advance(len(batch))
        queries = np.repeat(np.arange(len(found)), [len(docs) for docs, _ in found])
        docs, scores = map(np.concatenate, zip(*found, strict=True))
        return Run.from_codes(self._query_ids, self._corpus.doc_ids, queries, docs.astype(np.int32), scores)

    def _postings(self, field: str | None) -> Postings:
        if field not in self._fields:
            with track("BM25 index", len(self._corpus)) as advance:

                def batch(start: int) -> pa.Array:
                    texts = self._corpus.joined(
                        [field] if field else None, slice(start, start + DOCUMENTS_PER_BATCH)
                    )
                    advance(len(texts))
                    return texts

                batches = map(batch, range(0, len(self._corpus), DOCUMENTS_PER_BATCH))
                self._fields[field] = count_terms(batches, self._analyze, self._terms)
        return self._fields[field]

    def _impacts(self, postings: Postings, spec: Bm25, boost: float, factor: np.float32) -> sparse.csr_array:
        """Clauses x documents: what each clause adds to each document's score."""
        impacts = postings.frequencies[self._clause_terms]
        documents = max(int(np.count_nonzero(postings.lengths)), 1)
        average_length = f32(max(int(postings.lengths.sum(dtype=np.int64)), 1) / documents)
        matches = np.diff(impacts.indptr)
        idf = np.log(1 + (documents - matches + 0.5) / (matches + 0.5)).astype(f32)
        weights = np.repeat(f32(boost) * self._clause_repeats.astype(f32) * factor * idf, matches)
        k1, b = f32(spec.k1), f32(spec.b)
        with np.errstate(divide="ignore"):
            inverse = 1 / (k1 * ((1 - b) + b * stored_length(postings.lengths).astype(f32) / average_length))
        weights -= weights / (1 + impacts.data.astype(f32) * inverse[impacts.indices])
        return sparse.csr_array((weights.astype(np.float64), impacts.indices, impacts.indptr), impacts.shape)


def stored_length(lengths: Array) -> Array:
    """A length as Lucene's one byte keeps it: past 24, only the four leading binary digits."""
    excess = np.maximum(lengths - 24, 0)
    dropped = np.maximum(np.frexp(excess)[1] - 4, 0)
    return np.asarray(np.minimum(lengths, 24) + (excess >> dropped << dropped))


def _score(impacts: Sequence[sparse.csr_array], clauses: Array, tie_breaker: float) -> Array:
    fields = [(np.ones(len(clauses)) @ field[clauses]).astype(f32) for field in impacts]
    if len(fields) == 1:
        return np.asarray(fields[0])
    best = np.max(fields, axis=0).astype(np.float64)
    return np.asarray(best + (np.sum(fields, axis=0, dtype=np.float64) - best) * f32(tie_breaker), f32)


def _best(scores: Array, depth: int) -> tuple[Array, Array]:
    """The top positive scores and their documents, in the order of the tie rule."""
    # The best of each of `depth` stretches are `depth` documents, so the least of them is a safe floor.
    usable = len(scores) // depth * depth
    floor = scores[:usable].reshape(depth, -1).max(axis=1).min() if usable else 0
    docs = np.flatnonzero(scores >= floor if floor > 0 else scores > 0)
    keys = np.sort(rank_keys(docs, scores[docs]))
    docs = keys[: -depth - 1 : -1] & 0xFFFFFFFF
    return docs, scores[docs]
