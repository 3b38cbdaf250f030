"""The sizes past which a file is refused. Each is far above real use; docs/data.md lists them."""

MAX_LINE = 16_000_000
"""Characters in a line of a text file, and in a cell."""
MAX_COLUMNS = 2_000
MAX_DEPTH = 1_024
"""Levels of nesting in JSON."""
MAX_JSON = 500_000_000
"""Characters in a file that is one JSON value. JSON Lines has no such limit."""
MAX_WORKBOOK = 500_000_000
"""Bytes of an xlsx file once unpacked, and characters in the cells of one sheet."""
MAX_WORKBOOK_RATIO = 200
"""How many times its own size an xlsx file may unpack to."""
MAX_WORKBOOK_ROWS = 1_048_576
HEADER_ROWS = 30
"""How far down a table its header is looked for."""
