"""A dataset in memory, whatever it was read from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.cache import digest_table, key_of
from harness.ranking import Array, codes_of, positions_in, strings


@dataclass(frozen=True, eq=False)
class Vectors:
    """Given vectors. Row `i` of their table has `matrix[rows[i]]`, so a mapped file is never copied."""

    matrix: Array
    rows: Array

    @cached_property
    def digest(self) -> str:
        """A digest of the values, in the order of their table."""
        digest = hashlib.sha256(str(self.matrix.shape[1]).encode())
        for start in range(0, len(self.rows), 4096):
            digest.update(np.ascontiguousarray(self.matrix[self.rows[start : start + 4096]], np.float32).data)
        return digest.hexdigest()[:32]

    def keep(self, mask: Array) -> Self:
        """The vectors of the rows where `mask` is true."""
        return replace(self, rows=self.rows[mask])


@dataclass(frozen=True, eq=False)
class Corpus:
    """Documents, sorted by id in byte order, so that nothing depends on the order of a file."""

    table: pa.Table
    """`doc_id`, then a column of text without nulls per field."""
    default_fields: tuple[str, ...]
    """The fields searched when a retriever names none, usually title and text."""
    vectors: Vectors | None = None

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def doc_ids(self) -> pa.Array:
        return strings(self.table["doc_id"])

    @cached_property
    def digest(self) -> str:
        """A digest of the ids and the text."""
        return key_of(digest_table(self.table), self.default_fields)

    def keep(self, mask: Array) -> Self:
        """The documents where `mask` is true."""
        return replace(self, table=self.table.filter(mask), vectors=self.vectors and self.vectors.keep(mask))

    def joined(self, fields: Sequence[str] | None = None, rows: Array | slice = slice(None)) -> pa.Array:
        """The fields of the given rows, joined by a space."""
        table = self.table.select(list(fields or self.default_fields))
        table = table[rows] if isinstance(rows, slice) else table.take(rows)
        columns = [strings(column) for column in table.columns]
        return pc.ascii_trim_whitespace(pc.binary_join_element_wise(*columns, strings([" "])[0]))

    def describe(self, doc_ids: pa.Array) -> pa.Table:
        """`doc_id`, `title` and `text` of those of the documents that the corpus has."""
        rows = codes_of(doc_ids, self.doc_ids)
        rows = rows[rows >= 0]
        first, *rest = self.default_fields
        title = self.joined([first], rows) if rest else strings([""] * len(rows))
        return pa.table({"doc_id": self.doc_ids.take(rows), "title": title, "text": self.joined(rest, rows)})


@dataclass(frozen=True, eq=False)
class Dataset:
    """Judged queries, their judgments, and the documents if a retriever needs them."""

    name: str
    queries: pa.Table
    """`query_id`, `text` (empty if unknown) and further text columns: each judged query, sorted by id."""
    judgments: pa.Table
    """`query_id`, `doc_id`, `grade` (float64), sorted by the ids; no pair repeats."""
    corpus: Corpus | None = None
    query_vectors: Vectors | None = None
    dev_ids: frozenset[str] = frozenset()
    """The queries that only tune; the others are scored."""
    drop_self_match: bool = False
    corpus_is_subset: bool = False
    unjudged_queries: int = 0
    """How many queries were left out because they have no judgment."""
    unsearchable: tuple[str, ...] = ()
    """The judged queries that were left out because they have no text, or no vector."""
    published: bool = False
    """Whether it was named by an id, so that its scale of grades is not the user's to correct."""
    notes: tuple[str, ...] = ()
    """How the files were understood, where there was a choice."""

    @cached_property
    def query_ids(self) -> pa.Array:
        return strings(self.queries["query_id"])

    @cached_property
    def is_dev(self) -> Array:
        """For each query, whether it only tunes."""
        return positions_in(self.query_ids, sorted(self.dev_ids)) >= 0

    @cached_property
    def queries_digest(self) -> str:
        """A digest of the queries' ids and text."""
        return digest_table(self.queries.select(["query_id", "text"]))

    def keep_queries(self, mask: Array) -> Self:
        """The queries where `mask` is true, with their judgments."""
        ids = self.query_ids.filter(mask)
        return replace(
            self,
            queries=self.queries.filter(mask),
            judgments=self.judgments.filter(positions_in(self.judgments["query_id"], ids) >= 0),
            query_vectors=self.query_vectors and self.query_vectors.keep(mask),
            dev_ids=self.dev_ids.intersection(ids.to_pylist()),
        )
