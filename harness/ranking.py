"""A ranked list per query, held in columns, and the one tie rule."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

type Array = NDArray[Any]


def rank_order(groups: Array, docs: Array, scores: Array) -> Array:
    """Order hits by group, then by score descending, then by document descending, as trec_eval does.

    `docs` are codes that sort as the ids do.
    """
    falls = (scores[:-1] > scores[1:]) | ((scores[:-1] == scores[1:]) & (docs[:-1] > docs[1:]))
    if np.all((groups[:-1] < groups[1:]) | ((groups[:-1] == groups[1:]) & falls)):
        return np.arange(len(groups))
    if scores.dtype == np.float32 and np.all(groups[:-1] <= groups[1:]):
        counts = np.bincount(groups)
        filled = np.arange(counts.max()) < counts[:, None]
        # Sorting short rows of integers is several times faster than one sort by three columns.
        keys = np.full(filled.shape, np.iinfo(np.int64).max)
        keys[filled] = ~rank_keys(docs, scores)
        return np.asarray((keys.argsort(axis=1) + (np.cumsum(counts) - counts)[:, None])[filled])
    table = pa.table({"group": groups, "score": scores, "doc": docs})
    order = [("group", "ascending"), ("score", "descending"), ("doc", "descending")]
    return np.asarray(pc.sort_indices(table, order)).astype(np.int64)


def rank_keys(docs: Array, scores: Array) -> Array:
    """One integer per hit with a float32 score, larger for the better hit. Its low half is the document."""
    bits = (scores + np.float32(0)).view(np.int32)
    return pair_keys(bits ^ (bits >> 31 & 0x7FFFFFFF), docs)


def pair_keys(queries: Array, docs: Array) -> Array:
    """One integer per pair of a query number and a document code, which sorts as the pairs do."""
    return np.asarray(queries.astype(np.int64) << 32 | docs)


def offsets_of(groups: Array, count: int) -> Array:
    """Where each of `count` groups starts in a sorted array of group numbers, and where the last ends."""
    return np.searchsorted(groups, np.arange(count + 1))


def positions_in(values: Any, among: Any) -> Array:
    """The position of each string of `values` in `among`, or -1."""
    found = pc.index_in(strings(values), value_set=strings(among))
    return np.asarray(found.fill_null(-1))


def codes_of(values: Any, doc_ids: pa.Array) -> Array:
    """`positions_in` for ids in byte order, at a cost that hardly grows with their number."""
    values = strings(values)
    if not len(doc_ids):
        return np.full(len(values), -1)
    at = np.minimum(np.asarray(pc.search_sorted(doc_ids, values)).astype(np.int64), len(doc_ids) - 1)
    return np.where(np.asarray(pc.equal(doc_ids.take(at), values)), at, -1)


def strings(values: Any) -> pa.Array:
    """Any sequence or Arrow column of text as one Arrow array."""
    if isinstance(values, pa.ChunkedArray):
        return values.cast(pa.large_string()).combine_chunks()
    if isinstance(values, pa.Array):
        return values.cast(pa.large_string())
    return pa.array(values, pa.large_string())


def encode_sorted(values: Any) -> tuple[pa.Array, Array]:
    """The distinct strings in byte order, and each value's position among them."""
    encoded = pc.dictionary_encode(strings(values))
    order = np.asarray(pc.sort_indices(encoded.dictionary))
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    return encoded.dictionary.take(order), place[np.asarray(encoded.indices)]


@dataclass(frozen=True, eq=False)
class Run:
    """Hits of many queries. Query `i` owns `offsets[i]:offsets[i + 1]` of each hit column, best first."""

    query_ids: pa.Array
    doc_ids: pa.Array
    """Distinct ids in byte order, so that comparing two of `docs` compares their ids."""
    offsets: Array
    docs: Array
    scores: Array
    """float32 from an engine, float64 from a file."""
    shards: Array | None = None
    """The shard of each hit, where the engine applies a window to each shard."""

    @classmethod
    def from_codes(
        cls,
        query_ids: Any,
        doc_ids: pa.Array,
        queries: Array,
        docs: Array,
        scores: Array,
        shards: Array | None = None,
    ) -> Self:
        """Rank hits given as positions in `query_ids` and in the sorted `doc_ids`."""
        order = rank_order(queries, docs, scores)
        offsets = offsets_of(queries[order], len(query_ids))
        shards = None if shards is None else shards[order]
        return cls(strings(query_ids), doc_ids, offsets, docs[order], scores[order], shards)

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        """Rank rows of `query_id`, `doc_id`, `score` and optionally `shard`; no pair may repeat."""
        queries = pc.dictionary_encode(strings(table["query_id"]))
        doc_ids, docs = encode_sorted(table["doc_id"])
        shards = np.asarray(table["shard"]) if "shard" in table.column_names else None
        scores = np.asarray(table["score"])
        return cls.from_codes(queries.dictionary, doc_ids, np.asarray(queries.indices), docs, scores, shards)

    @classmethod
    def from_dict(cls, hits: Mapping[str, Mapping[str, float]]) -> Self:
        """Rank `{query id: {document id: score}}`."""
        columns = {
            "query_id": strings([query for query, docs in hits.items() for _ in docs]),
            "doc_id": strings([doc for docs in hits.values() for doc in docs]),
            "score": np.array([score for docs in hits.values() for score in docs.values()], np.float64),
        }
        return cls.from_table(pa.table(columns)).select(list(hits))

    def __len__(self) -> int:
        return len(self.query_ids)

    @cached_property
    def lengths(self) -> Array:
        """Hits per query."""
        return np.diff(self.offsets)

    @cached_property
    def queries(self) -> Array:
        """The query number of each hit."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @cached_property
    def ranks(self) -> Array:
        """The rank of each hit, from 1."""
        starts = np.repeat(self.offsets[:-1].astype(np.int32), self.lengths)
        return np.arange(1, len(self.docs) + 1, dtype=np.int32) - starts

    @cached_property
    def shard_ranks(self) -> Array:
        """The rank of each hit among those of its own shard, from 1."""
        if self.shards is None or not len(self.shards):
            return self.ranks
        groups = self.queries.astype(np.int64) * (int(self.shards.max()) + 1) + self.shards
        order = np.argsort(groups, kind="stable")
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(1, len(order) + 1) - np.searchsorted(groups[order], groups[order])
        return ranks

    def find(self, queries: Array, docs: Array) -> Array:
        """The row of the hit with each of these query numbers and document codes, or -1."""
        keys, wanted = pair_keys(self.queries, self.docs), pair_keys(queries, docs)
        order = np.append(np.argsort(keys), -1)
        rows = order[np.searchsorted(keys[order[:-1]], wanted)]
        return np.asarray(np.where(np.append(keys, -1)[rows] == wanted, rows, -1))

    def keep(self, mask: Array) -> Self:
        """The hits where `mask` is true."""
        if mask.all():
            return self
        rows = np.flatnonzero(mask)
        return self._take(self.query_ids, np.searchsorted(rows, self.offsets), rows)

    def top(self, k: int) -> Self:
        """The first `k` hits of each query."""
        if self.lengths.max(initial=0) <= k:
            return self
        return self._first(self.query_ids, self.offsets[:-1], np.minimum(self.lengths, k))

    def window(self, size: int) -> Self:
        """The hits that an engine fuses at this window: the first `size`, of each shard if there are any."""
        return self.top(size) if self.shards is None else self.keep(self.shard_ranks <= size)

    def select(self, query_ids: Sequence[str] | pa.Array | pa.ChunkedArray) -> Self:
        """Exactly these queries, in this order; one that the run lacks has no hits."""
        wanted = strings(query_ids)
        if wanted.equals(self.query_ids):
            return self
        at = positions_in(wanted, self.query_ids)
        return self._first(wanted, self.offsets[at], np.append(self.lengths, 0)[at])

    def part(self, start: int, stop: int) -> Self:
        """Queries `start` to `stop`, without a copy."""
        offsets = self.offsets[start : stop + 1]
        return self._take(self.query_ids[start:stop], offsets - offsets[0], slice(offsets[0], offsets[-1]))

    def without_self_matches(self) -> Self:
        """Without each hit whose id is its query's id."""
        return self.keep(self.docs != codes_of(self.query_ids, self.doc_ids)[self.queries])

    def to_table(self) -> pa.Table:
        """A row per hit: `query_id`, `doc_id`, `score`, and `shard` if there are shards."""
        columns = {
            "query_id": self.query_ids.take(self.queries),
            "doc_id": self.doc_ids.take(self.docs),
            "score": self.scores,
        }
        return pa.table(columns if self.shards is None else columns | {"shard": self.shards})

    def to_dict(self) -> dict[str, dict[str, float]]:
        """`{query id: {document id: score}}`, each query's hits in rank order."""
        hits = list(zip(self.doc_ids.take(self.docs).to_pylist(), self.scores.tolist(), strict=True))
        spans = zip(self.query_ids.to_pylist(), self.offsets[:-1], self.offsets[1:], strict=True)
        return {query: dict(hits[start:stop]) for query, start, stop in spans}

    def _first(self, query_ids: pa.Array, starts: Array, lengths: Array) -> Self:
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        return self._take(
            query_ids, offsets, np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
        )

    def _take(self, query_ids: pa.Array, offsets: Array, rows: Array | slice) -> Self:
        shards = None if self.shards is None else self.shards[rows]
        docs, scores = self.docs[rows], self.scores[rows]
        return replace(self, query_ids=query_ids, offsets=offsets, docs=docs, scores=scores, shards=shards)


def spans_of(runs: Sequence[Run], hits: int) -> list[tuple[int, int]]:
    """Stretches of the queries of these runs that hold about `hits` hits each, counting padding."""
    count, width = len(runs[0]), sum(int(run.lengths.max(initial=0)) for run in runs)
    parts = max(min(count, 1 + count * width // hits), 1)
    return list(itertools.pairwise(np.linspace(0, count, parts + 1).astype(int).tolist()))


def join(parts: Sequence[Run]) -> Run:
    """Runs of different queries, with the same `doc_ids` and no shards, as one."""
    columns = ([getattr(part, name) for part in parts] for name in ("lengths", "docs", "scores"))
    lengths, docs, scores = map(np.concatenate, columns)
    query_ids = pa.concat_arrays([part.query_ids for part in parts])
    return Run(query_ids, parts[0].doc_ids, np.concatenate([[0], np.cumsum(lengths)]), docs, scores)


def share_doc_ids(runs: Iterable[Run]) -> list[Run]:
    """The same runs with one `doc_ids`, so that their `docs` can be compared."""
    runs = list(runs)
    if all(run.doc_ids is runs[0].doc_ids for run in runs):
        return runs
    doc_ids, codes = encode_sorted(pa.concat_arrays([strings(run.doc_ids) for run in runs]))
    parts = np.split(codes, np.cumsum([len(run.doc_ids) for run in runs])[:-1])
    return [replace(run, doc_ids=doc_ids, docs=part[run.docs]) for run, part in zip(runs, parts, strict=True)]
