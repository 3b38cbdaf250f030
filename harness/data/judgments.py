"""Judgments, from any number of files, keyed by query id or by query text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.config.datasets import Columns
from harness.data import pools
from harness.data.columns import JUDGMENTS, plain
from harness.data.grades import judge_columns, read_grades
from harness.data.keys import QueryKeys, query_columns
from harness.data.repeats import both, first_rows
from harness.data.sheet import Sheet, is_blank, quoted
from harness.data.source import Source
from harness.data.tables import Origin, Reading
from harness.data.text import one_line
from harness.errors import InputError
from harness.ranking import Array, encode_sorted, pair_keys


@dataclass(frozen=True, eq=False)
class JudgmentFile:
    """The graded rows of one file."""

    sheet: Sheet
    query_ids: pa.Array | None
    """None if the file has only the queries' text."""
    texts: pa.Array | None
    doc_ids: pa.Array
    grades: Array
    ungraded: frozenset[str]
    """The queries, by id or else by text, of the rows that have no grade."""
    is_pool: bool

    def ids(self, keys: QueryKeys) -> pa.Array:
        """The query id of each row."""
        return keys.ids_of(self.texts, self.sheet) if self.query_ids is None else self.query_ids


def read_judgments(
    paths: Sequence[Path], *, columns: Columns | None = None, labels: Mapping[str, float] | None = None
) -> pa.Table:
    """`query_id`, `doc_id` and `grade`, sorted by the ids. A query that has no id goes by its text."""
    reading = Reading(columns or Columns(), labels=labels or {})
    files = [read_judgment_file(Source(path), reading) for path in paths]
    reading.check_names(corpus_read=False)
    return merge(files, QueryKeys((file.query_ids, file.texts) for file in files))


def read_judgment_file(source: Origin, reading: Reading) -> JudgmentFile:
    layout = JUDGMENTS.using(reading.columns)
    sheet = reading.read(source, layout)
    sheet = sheet.keep(reading.selected(sheet))
    if is_pool := pools.is_pool(sheet.names):
        # A pool's `text` is the document's, whatever the config calls the query's.
        layout = JUDGMENTS.using(reading.columns.model_copy(update={"query": None}))
    by_id, by_text, docs, graded = (layout.find(role, sheet.names, sheet.source) for role in layout.usual)
    # Among further columns, a bare 'id' is more often the number of the row.
    numbers_rows = docs and plain(docs[0]) == "id" and len(sheet.names) > 3 and "doc_id" not in layout.given
    if not docs or numbers_rows:
        raise layout.missing(sheet.source, sheet.names, "doc_id")
    if not by_id and not by_text:
        raise layout.missing(sheet.source, sheet.names, "query")
    if not (graded := graded or judge_columns(sheet)):
        raise layout.missing(sheet.source, sheet.names, "grade")
    if len(graded) > 1:
        # A judge's e-mail address stays out of reports.
        judges = ", ".join(name.partition("@")[0] for name in graded)
        reading.notes.append(f"grades combine the ratings in the columns {judges}")
    elif sum(layout.roles_in([name]) == {"grade"} for name in sheet.names) != 1:
        reading.notes.append(f"grades are from the column '{graded[0].partition('@')[0]}'")

    if is_pool:
        for name in (*by_id, *by_text, *docs, *graded):
            sheet.columns[name] = pools.unescaped(sheet.cells(name))
    for name in by_text:
        sheet.columns[name] = one_line(sheet.columns[name])
    if by_id and by_text and is_blank(sheet.cells(by_id[0])).all():
        by_id = []
    grades = read_grades(sheet, graded, reading.labels)
    judged = ~np.isnan(grades)
    ungraded = frozenset(pc.unique(sheet.cells((by_id or by_text)[0]).filter(~judged)).to_pylist()) - {""}
    if blank := int((~judged & ~is_blank(sheet.cells(docs[0]))).sum()):
        reading.notes.append(f"{Path(sheet.source).name}: rows left out, having no grade: {blank:,}")
    sheet = sheet.keep(judged)
    query_ids, texts = query_columns(sheet, by_id, by_text)
    doc_ids = sheet.ids(docs[0], "document id")
    return JudgmentFile(sheet, query_ids, texts, doc_ids, grades[judged], ungraded, is_pool)


def merge(files: Sequence[JudgmentFile], keys: QueryKeys) -> pa.Table:
    """One table of all the files, in which no pair repeats."""
    grades = np.concatenate([file.grades for file in files])
    if not len(grades):
        sources = " and ".join(file.sheet.source for file in files)
        raise InputError(f"{sources}: no row has a grade. Fill in the grades.")
    query_ids, queries = encode_sorted(pa.concat_arrays([file.ids(keys) for file in files]))
    doc_ids, docs = encode_sorted(pa.concat_arrays([file.doc_ids for file in files]))
    starts = np.cumsum([0, *(len(file.sheet) for file in files)])

    def place(row: int) -> str:
        at = int(np.searchsorted(starts, row, side="right")) - 1
        return files[at].sheet.place(row - starts[at])

    def refuse(first: int, second: int) -> NoReturn:
        raise InputError(
            f"{both(place(first), place(second))}: the document {quoted(doc_ids[docs[first]].as_py())} has "
            f"the grades {grades[first]:g} and {grades[second]:g} for the query "
            f"{quoted(query_ids[queries[first]].as_py())}. Keep one, or give each judge a column."
        )

    pairs = pair_keys(queries, docs)
    rows = first_rows(pairs, lambda one, other: grades[one] != grades[other], refuse)
    return pa.table(
        {"query_id": query_ids.take(queries[rows]), "doc_id": doc_ids.take(docs[rows]), "grade": grades[rows]}
    )
