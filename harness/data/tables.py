"""The one reader of tables: any supported file, as a sheet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from harness.config.datasets import Columns
from harness.data import trec
from harness.data.columns import Layout, named, unknown_column
from harness.data.delimited import assume_header, find_header, read_delimited
from harness.data.exports import sheet_of_json
from harness.data.records import is_json, is_json_lines, read_json, read_json_lines
from harness.data.sheet import Sheet, is_blank, mask
from harness.data.source import Source
from harness.data.workbook import read_workbook
from harness.errors import InputError
from harness.ranking import Array, strings

type Origin = Source | Callable[[Layout], Sheet]
"""A file, or a function that fetches a table, which may mean a download."""


def read_table(source: Source, layout: Layout) -> Sheet:
    """A file's rows, but for empty ones. Parquet and xlsx are told by name, the rest by content."""
    sheet = _read(source, layout)
    if not len(sheet):
        raise InputError(f"{source} holds no {layout.kind}: it has no rows of data. Export it again.")
    roles = layout.roles_in(sheet.names)
    if any(roles.isdisjoint(group) for group in layout.required):
        raise layout.missing(sheet.source, sheet.names)
    sheet = sheet.keep(~_empty_rows(sheet, layout))
    if not len(sheet):
        raise InputError(f"{source} holds no {layout.kind}: all of its rows are empty. Export it again.")
    return sheet


def _read(source: Source, layout: Layout) -> Sheet:
    if source.suffix in (".parquet", ".pq"):
        from harness.data.parquet import read_parquet

        return read_parquet(source, layout)
    if source.suffix in (".xlsx", ".xlsm"):
        return read_workbook(source, layout)
    if source.suffix in (".xls", ".ods", ".numbers", ".zip"):
        raise InputError(
            f"{source}: a {source.suffix} file cannot be read here. Save the table as xlsx or CSV."
        )
    if is_json(source):
        if is_json_lines(source):
            return read_json_lines(source, layout)
        return sheet_of_json(str(source), read_json(source), layout)
    if layout.kind == "queries" and trec.is_topics(source):
        return trec.read_topics(source)
    dialect = find_header(source, layout)
    form = trec.FORMATS.get(layout.kind)
    if not dialect and form and trec.is_trec(source, form):
        return trec.read_trec(source, form)
    return read_delimited(source, layout, dialect or assume_header(source, layout))


def _empty_rows(sheet: Sheet, layout: Layout) -> Array:
    empty = np.ones(len(sheet), bool)
    for name, column in sheet.columns.items():
        if empty.any() and not layout.is_vector(name):
            empty &= is_blank(column) | mask(pc.utf8_is_space(column))
    return empty


@dataclass
class Reading:
    """How the files of one dataset are read, and what came of it."""

    columns: Columns = field(default_factory=Columns)
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    labels: Mapping[str, float] = field(default_factory=dict)
    verbatim: bool = False
    """Leave text as it is: a published collection must give the published figures."""
    notes: list[str] = field(default_factory=list)
    """Choices made on the user's behalf, for the account."""
    _headers: dict[str, list[str]] = field(default_factory=dict)

    def read(self, source: Origin, layout: Layout) -> Sheet:
        """All rows of a file; `selected` says which of them count."""
        if layout.others is not None:
            layout = replace(layout, others=(*layout.others, *self.where))
        sheet = read_table(source, layout) if isinstance(source, Source) else source(layout)
        self._headers.setdefault(sheet.source, []).extend(sheet.names)
        return sheet

    def selected(self, sheet: Sheet) -> Array:
        """The rows that `where` keeps."""
        rows = np.ones(len(sheet), bool)
        for key, values in self.where.items():
            for name in named(key, sheet.columns):
                rows &= mask(pc.is_in(sheet.cells(name), value_set=strings(values)))
                if not rows.any():
                    found = pc.unique(sheet.cells(name))[:10].to_pylist()
                    raise InputError(
                        f"{sheet.source}: no row is left by 'where: {{{key}: {', '.join(values)}}}'. "
                        f"The column holds: {', '.join(found)}."
                    )
        return rows

    def check_names(self, corpus_read: bool) -> None:
        """Refuse a column that the config names and no file has: a usual one was read in its place."""
        names = [name for header in self._headers.values() for name in header]
        given = {f"columns.{role}": columns or () for role, columns in self.columns}
        given["where"] = list(self.where)
        for key, wanted in given.items():
            if corpus_read or key in ("columns.query_id", "columns.query", "columns.grade"):
                for name in wanted:
                    if not named(name, names):
                        raise unknown_column(" and ".join(self._headers), key, name, names)
