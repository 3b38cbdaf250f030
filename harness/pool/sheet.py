"""A pool as a file for a spreadsheet, which `harness.data.pools` reads back."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from harness.data.limits import MAX_WORKBOOK_ROWS
from harness.errors import InputError
from harness.report.formats import spreadsheet_csv

WIDTHS = {"query_id": 12, "query": 36, "doc_id": 14, "title": 36, "text": 80}
"""Of the columns of text."""
MAX_CELL = 32_767


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{path}: a pool is written as CSV or xlsx. End --out in .csv or .xlsx.")
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists, and may hold grades. Give --out another name.")


def write_sheet(pool: pa.Table, path: Path) -> None:
    """Into a new file only."""
    check_destination(path)
    content = _csv(pool) if path.suffix.lower() == ".csv" else _workbook(pool, path)
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()
        raise


def _rows(pool: pa.Table) -> Iterator[list[Any]]:
    """Without the control characters that a workbook cannot hold, and cut to what a cell can."""
    for row in zip(*(column.to_pylist() for column in pool.columns), strict=True):
        yield [
            re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", " ", cell[:MAX_CELL])
            if isinstance(cell, str)
            else cell
            for cell in row
        ]


def _csv(pool: pa.Table) -> bytes:
    text = spreadsheet_csv([pool.column_names, *_rows(pool)])
    # Without a byte order mark, Excel reads the file in the machine's legacy encoding.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _workbook(pool: pa.Table, path: Path) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    if len(pool) >= MAX_WORKBOOK_ROWS:
        raise InputError(f"{path}: {len(pool):,} rows are too many for a workbook. Use --limit, or CSV.")
    book = openpyxl.Workbook(write_only=True)
    tab = book.create_sheet("pool")
    tab.freeze_panes = "A2"
    for number, width in enumerate(WIDTHS.values(), 1):
        tab.column_dimensions[get_column_letter(number)].width = width
    wrapped = Alignment(vertical="top", wrap_text=True)

    def text_cell(name: str, text: str) -> Any:
        # The reader takes one apostrophe from such a key, whatever the format.
        is_escaped = name not in ("title", "text") and re.match(r"'+[=+@-]", text)
        cell = WriteOnlyCell(tab, f"'{text}" if is_escaped else text)
        cell.data_type, cell.quotePrefix, cell.alignment = "s", True, wrapped
        return cell

    tab.append(pool.column_names)
    for row in _rows(pool):
        cells = zip(pool.column_names, row, strict=True)
        tab.append([text_cell(name, cell) if name in WIDTHS else cell for name, cell in cells])
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()
