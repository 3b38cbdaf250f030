"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

from harness.data.columns import Layout
from harness.data.limits import HEADER_ROWS, MAX_WORKBOOK, MAX_WORKBOOK_ROWS, check_unpacked, check_width
from harness.data.rows import header_names, kept_columns, likeliest_header, row_batches
from harness.data.sheet import Sheet, text_of
from harness.data.source import Source
from harness.errors import InputError
from harness.progress import warn

_SAVE_AS_CSV = "Save the sheet as CSV."


def read_workbook(source: Source, layout: Layout) -> Sheet:
    """The visible sheet whose header fits the layout best."""
    import openpyxl

    with source.seekable() as file, warnings.catch_warnings(action="ignore"):
        try:
            _check_size(source, file)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            return _best_sheet(source, book, layout)
        except InputError:
            raise
        except Exception as error:  # openpyxl lets through whatever its XML and zip readers raise.
            raise InputError(
                f"{source} is empty, damaged, locked or not an xlsx workbook ({error}). Save it again."
            ) from None


def _check_size(source: Source, file: IO[bytes]) -> None:
    parts = zipfile.ZipFile(file).infolist()
    unpacked = sum(part.file_size for part in parts)
    check_unpacked(str(source), unpacked, source.path.stat().st_size)
    if unpacked > MAX_WORKBOOK:
        raise InputError(f"{source} unpacks to more than the limit of {MAX_WORKBOOK:,} bytes. {_SAVE_AS_CSV}")


def _best_sheet(source: Source, book: Any, layout: Layout) -> Sheet:
    tabs = [tab for tab in book.worksheets if tab.sheet_state == "visible"]
    heads = [list(islice(_cells(str(source), tab), HEADER_ROWS)) for tab in tabs]
    fits = [layout.header_of(head) for head in heads]
    best = max(range(len(tabs)), key=lambda at: fits[at][0])
    fit, header_at = fits[best]
    if not fit:
        raise layout.missing(str(source), likeliest_header(chain(*heads), layout))
    place = f"{source}, sheet '{tabs[best].title}'" if len(tabs) > 1 else str(source)
    header = heads[best][header_at]
    for tab, head in zip(tabs, heads, strict=True):
        if tab is not tabs[best] and header in head:
            warn(f"{place} is read, but not '{tab.title}', which has the same header. Join the two.")
    names = header_names(place, header)
    rows = islice(enumerate(_cells(place, tabs[best]), 1), header_at + 1, None)
    padded = ((line, row + [""] * (len(names) - len(row))) for line, row in rows if row)
    return Sheet.gather(place, row_batches(padded, kept_columns(names, layout)), "row", filter(None, names))


def _cells(place: str, tab: Any) -> Iterator[list[str]]:
    # Some programs state a wrong size for the sheet, which would cut its rows off.
    tab.reset_dimensions()
    characters = 0
    for number, cells in enumerate(tab.iter_rows(), 1):
        row = [_shown(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        check_width(place, len(row))
        # Cells share their text, so a small file can stand for any amount of it.
        characters += sum(map(len, row)) + len(cells)
        if number > MAX_WORKBOOK_ROWS or characters > MAX_WORKBOOK:
            raise InputError(
                f"{place} is past the limit of {MAX_WORKBOOK_ROWS:,} rows or {MAX_WORKBOOK:,} characters. "
                f"{_SAVE_AS_CSV}"
            )
        yield row


def _shown(cell: Any) -> str:
    """A cell's value as text. The number 7 in the format `000` is the id `007`."""
    text = text_of(cell.value)
    if type(cell.value) is int and re.fullmatch("0+", cell.number_format):
        return text.zfill(len(cell.number_format))
    return text
