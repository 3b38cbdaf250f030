"""What every reader returns: columns of text that remember the line of each row."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.limits import check_width
from harness.errors import InputError
from harness.ranking import Array, strings

BATCH = 8192
NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
# In 1,234 the comma may be either mark, so that one stays unread.
_DECIMAL_COMMA = r"^[+-]?(\d+,(\d{1,2}|\d{4,})|0,\d+)([eE][+-]?\d+)?$"

type Column = pa.Array | pa.ChunkedArray
type Batch = tuple[Mapping[str, pa.Array], Sequence[int] | Array]
"""Some rows: their columns, and the line of each."""


def quoted(value: str) -> str:
    """A value from a file, cut short for a message."""
    return repr(value if len(value) <= 60 else value[:57] + "...")


def mask(values: Column) -> Array:
    """An Arrow column of truth values as a NumPy mask."""
    return np.asarray(values, bool)


def is_blank(values: Column) -> Array:
    return ~mask(pc.binary_length(values))


def text_of(value: Any) -> str:
    """A cell or JSON value as text: 7.0 is `7`, and a list is its items."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | dict):
        words: list[str] = []
        pending = [value]
        while pending:
            item = pending.pop()
            if isinstance(item, list | tuple | dict):
                pending.extend(reversed(item.values() if isinstance(item, dict) else item))
            else:
                words.append(text_of(item))
        return " ".join(filter(None, words))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def text_column(values: Sequence[Any]) -> pa.Array:
    """Any values as a column of text without nulls."""
    try:
        return strings(values).fill_null("")
    except pa.ArrowException, UnicodeError:
        # JSON can spell half of a surrogate pair, which UTF-8 cannot.
        return strings([text_of(value).encode(errors="replace") for value in values])


def parse_numbers(text: Column) -> Array:
    """Each text as a float64, or NaN where it is no finite number."""
    try:
        numbers = np.asarray(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        text = pc.utf8_trim_whitespace(pc.replace_substring(text, "\N{MINUS SIGN}", "-"))
        comma = pc.match_substring_regex(text, _DECIMAL_COMMA)
        text = pc.if_else(comma, pc.replace_substring(text, ",", "."), text)
        numeric = pc.if_else(pc.match_substring_regex(text, f"^{NUMBER}$"), text, None)
        numbers = np.asarray(numeric.cast(pa.float64()).fill_null(math.nan))
    return np.where(np.isfinite(numbers), numbers, math.nan)


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of one file."""

    source: str
    columns: dict[str, Column]
    """The columns that were asked for: text without nulls, or lists of numbers for vectors."""
    lines: Array
    unit: str = "line"
    """What `lines` counts: lines, rows or records."""
    names: list[str] = field(default_factory=list)
    """Every column of the file, kept or not."""

    @classmethod
    def gather(cls, source: str, batches: Iterable[Batch], unit: str, names: Iterable[str] = ()) -> Self:
        """Join batches, of which not each need have each column. `names` is read after them."""
        parts: list[tuple[Mapping[str, pa.Array], Array]] = []
        types: dict[str, pa.DataType] = {}
        for batch, lines in batches:
            parts.append((batch, np.asarray(lines, np.int64)))
            types |= {name: column.type for name, column in batch.items()}
            check_width(source, len(types))
        columns = {}
        for name, kind in types.items():
            chunks = [batch[name] if name in batch else _absent(len(lines), kind) for batch, lines in parts]
            columns[name] = pa.chunked_array(chunks, kind)
        all_lines = np.concatenate([np.empty(0, np.int64), *(lines for _, lines in parts)])
        return cls(source, columns, all_lines, unit, list(names) or list(columns))

    @classmethod
    def of_rows(cls, source: str, names: Sequence[str], rows: Sequence[Sequence[Any]], unit: str) -> Self:
        """Rows of Python values, numbered from 1."""
        columns = {name: text_column([row[at] for row in rows]) for at, name in enumerate(names)}
        return cls(source, columns, np.arange(1, len(rows) + 1), unit, list(names))

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"

    def keep(self, rows: Array) -> Self:
        """The rows where a mask is true."""
        if rows.all():
            return self
        columns = {name: column.filter(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def cells(self, name: str) -> Column:
        """A column without the spaces around its values."""
        return pc.utf8_trim_whitespace(self.columns[name])

    def refuse(self, bad: Array, name: str, problem: str) -> None:
        """Stop at the first bad cell of a column, if any. `{}` in `problem` stands for its value."""
        if bad.any():
            row = int(bad.argmax())
            value = quoted(text_of(self.columns[name][row].as_py()))
            raise InputError(f"{self.place(row)}, column '{name}': {problem.replace('{}', value, 1)}")

    def ids(self, name: str, what: str) -> pa.Array:
        """A column of ids, which are text whatever they look like."""
        ids = strings(self.cells(name))
        self.refuse(
            is_blank(ids),
            name,
            f"the {what} is missing. Fill it in, or delete the row if it holds a note, units or a total.",
        )
        # Most files have no such byte anywhere, and one pass over the buffer shows that.
        if np.frombuffer(ids.buffers()[2] or b" ", np.uint8).min() < ord(" "):
            broken = mask(pc.match_substring_regex(ids, r"[\x00-\x1f]"))
            self.refuse(
                broken, name, f"the {what} {{}} holds a tab, a line break or a control code. Remove it."
            )
        return ids


def _absent(count: int, kind: pa.DataType) -> pa.Array:
    return pa.nulls(count, kind) if pa.types.is_large_list(kind) else strings([""] * count)
