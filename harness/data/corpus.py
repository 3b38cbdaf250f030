"""Documents."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.columns import CORPUS, Layout, named, unknown_column
from harness.data.dataset import Corpus, Vectors
from harness.data.entries import distinct_rows
from harness.data.sheet import Column, Sheet, is_blank, mask
from harness.data.tables import Origin, Reading
from harness.data.text import tidied
from harness.data.vectors import read_vectors, vector_names
from harness.ranking import strings

ROLES = ("title", "text")


def read_corpus(
    source: Origin,
    reading: Reading,
    fields: Sequence[str] = (),
    need_text: bool = True,
    need_vectors: bool = False,
    vectors: str | None = None,
) -> Corpus:
    """The documents with their title, their text and the `fields`; `vectors` says where those are."""
    vector_columns = vector_names(vectors) if need_vectors else ()
    layout = replace(CORPUS.using(reading.columns), others=tuple(fields), vectors=vector_columns)
    if reading.verbatim:
        layout = layout.preferring(doc_id="_id")
    sheet = reading.read(source, layout)
    matrix = read_vectors(sheet, vectors, "corpus") if need_vectors else None
    selected = reading.selected(sheet)
    sheet, positions = sheet.keep(selected), np.flatnonzero(selected)

    origins = _origins(sheet, layout, fields)
    if not origins and need_text:
        raise layout.missing(sheet.source, sheet.names, "text")
    defaults = tuple(role for role in ROLES if role in origins) or tuple(origins) or ("text",)
    if not (by_id := layout.find("doc_id", list(sheet.columns), sheet.source)):
        raise layout.missing(sheet.source, sheet.names, "doc_id")
    id_name = by_id[0]
    if need_text:
        reading.notes += _choices(origins, [name for name in sheet.names if name != id_name])
    ids = sheet.ids(id_name, "document id")
    columns = {name: _joined(sheet, names) for name, names in origins.items()}
    columns = columns or {"text": strings([""] * len(ids))}
    if origins:
        total = mask(pc.match_substring_regex(ids, "(?i)^(grand )?total:?$")) & is_blank(
            columns[defaults[-1]]
        )
        sheet.refuse(total, id_name, "{} looks like a row of totals, not a document. Delete the row.")
    sheet.columns.clear()

    vector_rows = None if matrix is None else lambda rows: matrix[positions[rows]]
    rows = distinct_rows(ids, list(columns.values()), vector_rows, sheet.place)
    table = {"doc_id": ids.take(rows)}
    for name in list(columns):
        # A column at a time, each copy freed before the next is made: at most two are ever held.
        if not reading.verbatim:
            columns[name] = tidied(columns[name])
        columns[name] = strings(columns[name])
        pa.default_memory_pool().release_unused()
        table[name] = columns.pop(name).take(rows)
    pa.default_memory_pool().release_unused()
    return Corpus(pa.table(table), defaults, None if matrix is None else Vectors(matrix, positions[rows]))


def _origins(sheet: Sheet, layout: Layout, fields: Sequence[str]) -> dict[str, list[str]]:
    """For each field, the file's columns that make it."""
    origins = {}
    for role in ROLES:
        for name in layout.given.get(role, ()):
            if not named(name, sheet.columns):
                raise unknown_column(sheet.source, f"columns.{role}", name, sheet.names)
        if found := layout.find(role, list(sheet.columns), sheet.source):
            origins[role] = found
    for name in fields:
        if name not in origins and name != "doc_id":
            if not (found := named(name, sheet.columns)[:1]):
                raise unknown_column(sheet.source, "a retriever's fields", name, [*origins, *sheet.names])
            origins[name] = found
    return origins


def _choices(origins: dict[str, list[str]], names: Sequence[str]) -> list[str]:
    """Which columns became the title and the text, unless their names say so."""
    notes = [
        f"{role} is {' + '.join(origins[role])}" for role in ROLES if origins.get(role, [role]) != [role]
    ]
    used = {name for columns in origins.values() for name in columns}
    if "text" not in origins and (others := [name for name in names if name not in used]):
        notes.append(f"no column is the text; 'columns: {{text: ...}}' can add {', '.join(others[:8])}")
    return ["; ".join(notes)] if notes else []


def _joined(sheet: Sheet, names: Sequence[str]) -> Column:
    columns = [sheet.columns[name] for name in names]
    return columns[0] if len(columns) == 1 else pc.binary_join_element_wise(*columns, strings([" "])[0])
