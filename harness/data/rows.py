"""Rows of cells under a header, as CSV files and workbooks hold them, made into columns."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

from harness.data.columns import Layout
from harness.data.limits import check_width
from harness.data.sheet import BATCH, Batch, text_column


def header_names(source: str, header: Sequence[str]) -> list[str]:
    """A name for each cell of a header: empty if it has none, and a repeated one marked by `_`."""
    check_width(source, sum(map(bool, header)))
    names: list[str] = []
    for cell in header:
        name = cell.strip()
        while name and name in names:
            name += "_"
        names.append(name)
    return names


def kept_columns(names: Sequence[str], layout: Layout) -> dict[str, int]:
    """The position of each column that is read."""
    return {name: at for at, name in enumerate(names) if name and layout.keeps(name)}


def row_batches(rows: Iterable[tuple[int, Sequence[str]]], kept: dict[str, int]) -> Iterator[Batch]:
    """Numbered rows, each as wide as the header, a batch at a time."""
    for batch in batched(rows, BATCH, strict=False):
        columns = {name: text_column([row[at] for _, row in batch]) for name, at in kept.items()}
        yield columns, [line for line, _ in batch]


def likeliest_header(rows: Iterable[Sequence[str]], layout: Layout) -> Sequence[str]:
    """The row to show when none is a usable header."""
    return max(rows, key=lambda row: (len(layout.roles_in(row)), sum(map(bool, row))), default=[])
