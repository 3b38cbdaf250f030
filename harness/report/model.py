"""The one model of tables and prose that every format is written from. It holds plain text only."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

ABSENT = "-"


@dataclass(frozen=True)
class Cell:
    """What is shown, and the unrounded figures behind it."""

    text: str = ABSENT
    value: float | None = None
    interval: tuple[float, float] | None = None
    note: str = ""
    """Shown under the text: usually the setting that scored it."""
    is_best: bool = False


@dataclass(frozen=True)
class Row:
    label: str
    cells: Sequence[Cell]
    group: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    """Its kind, by which users ask for it."""
    title: str
    corner: str
    columns: Sequence[str]
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    dataset: str | None = None
    """None if it covers all datasets."""

    def groups(self) -> Iterator[tuple[str, list[Row]]]:
        for group, rows in itertools.groupby(self.rows, lambda row: row.group):
            yield group, list(rows)


@dataclass(frozen=True)
class Passage:
    """A heading and some sentences."""

    title: str
    lines: Sequence[str]


type Block = Table | Passage


def figure(value: float | None, style: str = ".4f", *, note: str = "", is_best: bool = False) -> Cell:
    """A number in a format such as `+.4f`; a dash if it is None or NaN."""
    if value is None or math.isnan(value):
        return Cell(note=note)
    return Cell(format(value, re.sub(r"^\+?", r"\g<0>z", style)), value, note=note, is_best=is_best)


def span(ends: Sequence[float] | None, style: str = "+.4f") -> Cell:
    """An interval or a range."""
    if ends is None:
        return Cell()
    low, high = ends
    return Cell(f"{figure(low, style).text} to {figure(high, style).text}", interval=(low, high))


def printable(text: str) -> str:
    """On one line, with each character that steers a terminal or the direction of text spelled out."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]",
        lambda match: match[0].encode("unicode_escape").decode(),
        re.sub(r"[\t\n\r\u2028\u2029]+", " ", text),
    )
