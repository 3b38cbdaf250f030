"""CSV and TSV, whatever the separator, with or without rows above the header."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from harness.data.columns import Layout
from harness.data.limits import HEADER_ROWS, MAX_LINE
from harness.data.rows import header_names, kept_columns, likeliest_header, row_batches
from harness.data.sheet import NUMBER, Batch, Sheet, quoted
from harness.data.source import Block, Source
from harness.errors import InputError

SEPARATORS = "\t,;|"


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: Sequence[str]
    skip: int
    """The lines before the first row of data."""
    quotes: bool = True


class _BadQuote(InputError):
    pass


def find_header(source: Source, layout: Layout) -> Dialect | None:
    """The separator and the header that together name the most of the layout's columns."""
    best, found = 0, None
    for separator in SEPARATORS:
        rows, ends = _first_rows(source, separator)
        fit, at = layout.header_of(rows)
        if fit > best or (fit and fit == best and found and len(rows[at]) > len(found.header)):
            best, found = fit, Dialect(separator, rows[at], ends[at])
    return found


def assume_header(source: Source, layout: Layout) -> Dialect:
    """The dialect of a file that starts with data, such as `id<TAB>text`."""
    next(source.blocks())  # One endless line is better refused as such than as a header.
    tables = {separator: _first_rows(source, separator)[0] for separator in SEPARATORS}
    for separator, rows in tables.items():
        first = next((row for row in rows if row), [])
        width = len(layout.bare)
        if layout.given or not 0 < width <= len(first) or any(first[width:]):
            continue
        graded = layout.bare[-1] == "grade"
        if re.fullmatch(NUMBER, first[width - 1].strip()) if graded else re.search(r"\d", first[0]):
            return Dialect(separator, layout.bare, 0)
    rows = [row for rows in tables.values() for row in rows]
    raise layout.missing(str(source), likeliest_header(rows, layout))


def read_delimited(source: Source, layout: Layout, dialect: Dialect) -> Sheet:
    names = header_names(str(source), dialect.header)
    try:
        batches = _batches(source, dialect, kept_columns(names, layout))
        return Sheet.gather(str(source), batches, "line", filter(None, names))
    except _BadQuote:
        if dialect.separator != "\t":
            raise
    # Programs write TSV with no quoting at all, so a quote that does not pair up is part of the text.
    return read_delimited(source, layout, replace(dialect, quotes=False))


def parse_block(block: Block, separator: str, width: int, quotes: bool) -> list[pa.Array]:
    """The columns of lines that each have `width` cells; raises ArrowInvalid if one has not."""
    names = [str(at) for at in range(width)]
    table = pyarrow.csv.read_csv(
        pa.py_buffer(block.data),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(block.data) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=separator, quote_char='"' if quotes else False, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )
    return [column.chunk(0) for column in table.combine_chunks().columns]


def _first_rows(source: Source, separator: str) -> tuple[list[list[str]], list[int]]:
    csv.field_size_limit(MAX_LINE)
    reader = csv.reader(io.StringIO(source.head), delimiter=separator, skipinitialspace=True)
    rows = [(row, reader.line_num) for _, row in zip(range(HEADER_ROWS), reader, strict=False)]
    return [row for row, _ in rows], [end for _, end in rows]


def _batches(source: Source, dialect: Dialect, kept: dict[str, int]) -> Iterator[Batch]:
    """Arrow parses each tidy block. It forgives a stray quote and counts no lines, so `csv` gets the rest."""
    blocks = source.blocks(dialect.skip)
    for block in blocks:
        if (columns := _tidy_columns(block, dialect)) is None:
            yield from row_batches(_rows(source, chain([block], blocks), block.first_line, dialect), kept)
            return
        yield {name: columns[at] for name, at in kept.items()}, block.first_line + np.arange(block.count)


def _tidy_columns(block: Block, dialect: Dialect) -> list[pa.Array] | None:
    end = re.escape(dialect.separator) + r"\n"
    if dialect.quotes and b'"' in block.data:
        cell = rf'"([^"\n]|"")*"| *([^" {end}][^{end}]*)?'
        if not pc.match_substring_regex(pa.scalar(block.data), rf"\A(({cell})[{end}])*\z").as_py():
            return None
    try:
        return parse_block(block, dialect.separator, len(dialect.header), dialect.quotes)
    except pa.ArrowInvalid:
        return None


def _rows(
    source: Source, blocks: Iterable[Block], first_line: int, dialect: Dialect
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        chain.from_iterable(io.StringIO(block.data.decode()) for block in blocks),
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    width, line = len(dialect.header), first_line
    named = max(at for at, name in enumerate(dialect.header, 1) if name.strip())
    try:
        for row in reader:
            if dialect.separator == "\t" and _swallows_rows(row, first_line + reader.line_num - 1 - line):
                raise csv.Error("it runs over whole rows")
            if len(row) == width:
                yield line, row
            elif "".join(row).strip():
                if len(row) < named or "".join(row[width:]).strip():
                    raise InputError(
                        f"{source}, line {line}: {quoted(dialect.separator.join(row))} has {len(row)} "
                        f"cell(s), not {width}. Complete or delete the row, and put double quotes around "
                        f"a value that holds {dialect.separator!r} or a line break."
                    )
                yield line, row[:width] + [""] * (width - len(row))
            line = first_line + reader.line_num
    except csv.Error as error:
        raise _BadQuote(
            f"{source}, line {line}: a quoted value does not end where its cell does ({error}). "
            'Close it, and write a quote inside it twice: "24"" screen".'
        ) from None


def _swallows_rows(row: Sequence[str], breaks: int) -> bool:
    """Whether each line of a TSV row is a whole row: two quotes in the text have paired up by chance."""
    return breaks > 0 and "".join(row).count("\t") == breaks * (len(row) - 1) > 0
