"""Queries."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from harness.data.columns import QUERIES, named
from harness.data.dataset import Vectors
from harness.data.entries import distinct_rows
from harness.data.keys import QueryKeys, query_columns
from harness.data.sheet import Column, Sheet
from harness.data.tables import Origin, Reading
from harness.data.text import one_line, tidied
from harness.data.vectors import read_vectors, vector_names


@dataclass(frozen=True, eq=False)
class QueryFile:
    """The rows of a file of queries, judged or not."""

    sheet: Sheet
    query_ids: pa.Array | None
    """None if the file has only text."""
    texts: pa.Array
    others: dict[str, Column]
    vectors: Vectors | None

    def aliases(self) -> dict[str, str]:
        """The texts under which the Search Relevance Workbench judges a query: `text#reference answer`."""
        return {
            " ".join(f"{text}#{answer}".split()): text
            for name in named("referenceAnswer", self.others)
            for text, answer in zip(self.texts.to_pylist(), self.others[name].to_pylist(), strict=True)
            if answer
        }

    def keyed(self, keys: QueryKeys) -> tuple[pa.Table, Vectors | None]:
        """`query_id`, `text` and the other columns, a row per id, and the vectors of those rows."""
        ids = keys.ids_of(self.texts, self.sheet) if self.query_ids is None else self.query_ids
        given = self.vectors
        vector_rows = None if given is None else lambda rows: given.matrix[given.rows[rows]]
        rows = distinct_rows(ids, [self.texts], vector_rows, self.sheet.place)
        table = pa.table({"query_id": ids, "text": self.texts} | self.others).take(rows)
        return table, given and Vectors(given.matrix, given.rows[rows])


def read_queries(
    source: Origin, reading: Reading, need_vectors: bool = False, vectors: str | None = None
) -> QueryFile:
    layout = replace(QUERIES.using(reading.columns), vectors=vector_names(vectors) if need_vectors else ())
    if reading.verbatim:
        # TREC-COVID keeps a shorter `query` in its metadata, beside the `text` that BEIR searches for.
        layout = layout.preferring(query_id="_id", query="text")
    sheet = reading.read(source, layout)
    matrix = read_vectors(sheet, vectors, "queries") if need_vectors else None
    selected = reading.selected(sheet)
    sheet = sheet.keep(selected)
    by_id, by_text = (layout.find(role, list(sheet.columns), sheet.source)[:1] for role in layout.usual)
    if not by_text:
        raise layout.missing(sheet.source, sheet.names, "query")
    if not reading.verbatim:
        if sum(layout.roles_in([name]) == {"query"} for name in sheet.columns) > 1:
            reading.notes.append(f"queries are from the column '{by_text[0]}'")
        sheet.columns[by_text[0]] = one_line(sheet.columns[by_text[0]])
    others = {
        name: tidied(sheet.columns[name])
        for name in sheet.columns
        if name not in (*by_id, *by_text, "query_id", "text") and not layout.is_vector(name)
    }
    given = None if matrix is None else Vectors(matrix, np.flatnonzero(selected))
    return QueryFile(sheet, *query_columns(sheet, by_id, by_text), others, given)
