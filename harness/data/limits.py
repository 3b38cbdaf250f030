"""The sizes past which a file is refused. Each is far above real use; docs/data.md lists them."""

from harness.errors import InputError

MAX_LINE = 16_000_000
"""Characters in a line of a text file, and in a cell."""
MAX_COLUMNS = 2_000
MAX_DEPTH = 1_024
"""Levels of nesting in JSON."""
MAX_JSON = 500_000_000
"""Characters in a file that is one JSON value. JSON Lines has no such limit."""
MAX_RATIO = 200
"""How many times its own size a gzip, zip, xlsx or Parquet file may unpack to."""
ANY_RATIO = 5_000_000
"""Up to this many unpacked bytes, the ratio is free."""
ANY_PARQUET_RATIO = 200_000_000
"""The same for Parquet, which stores a query's text once however many rows repeat it."""
MAX_WORKBOOK = 500_000_000
"""Bytes of an xlsx file once unpacked, and characters in the cells of one sheet."""
MAX_WORKBOOK_ROWS = 1_048_576
HEADER_ROWS = 30
"""How far down a table its header is looked for."""


def check_width(source: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{source} has more than the limit of {MAX_COLUMNS:,} columns. Export fewer.")


def check_unpacked(source: str, unpacked: int, packed: int, free: int = ANY_RATIO) -> None:
    if unpacked > max(free, MAX_RATIO * packed):
        raise InputError(
            f"{source} unpacks to more than the limit of {MAX_RATIO} times its size. "
            "If it is real data, save it as plain CSV or JSON Lines."
        )
