"""The tables and the verdict, within 80 columns. Text wraps and wide tables split; nothing is cut."""

import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, chop_cells

from harness.report.model import Block, Cell, Table, printable
from harness.report.outline import Outline
from harness.store.result import StoredResult

WIDTH = 80
GAP = 2
LABEL_WIDTH = 26
"""What long labels keep before a table is split."""
WORD_WIDTH = WIDTH - LABEL_WIDTH - GAP


def print_result(result: StoredResult) -> None:
    """On standard output."""
    print_blocks(Outline(result).brief())


def print_blocks(blocks: Iterable[Block]) -> None:
    print(as_text(blocks, styled=sys.stdout.isatty() and not os.environ.get("NO_COLOR")))


def as_text(blocks: Iterable[Block], *, styled: bool = False) -> str:
    """`styled` makes headings and the best figures bold."""
    return "\n\n".join("\n".join(_Writer(styled).lines(block)) for block in blocks)


def wrap(text: str, width: int) -> list[str]:
    """Lines of at most `width` terminal cells. Only a word that is wider than that is broken."""
    lines: list[str] = []
    for word in printable(text).split():
        if lines and cell_len(joined := f"{lines[-1]} {word}") <= width:
            lines[-1] = joined
        else:
            lines += chop_cells(word, width)
    return lines


class _Writer:
    def __init__(self, styled: bool) -> None:
        self._styled = styled

    def lines(self, block: Block) -> Iterator[str]:
        yield from map(self._bold, wrap(block.title, WIDTH))
        if not isinstance(block, Table):
            for sentence in block.lines:
                for number, line in enumerate(wrap(sentence, WIDTH - 2)):
                    yield f"{' ' if number else '-'} {line}"
            return
        for number, (label_width, widths) in enumerate(_parts(block)):
            yield from [""] if number else []
            yield from self._part(block, label_width, widths)
        for note in block.notes:
            yield from wrap(note, WIDTH)

    def _part(self, table: Table, label_width: int, widths: dict[int, int]) -> Iterator[str]:
        def lines(label: str, cells: Sequence[Cell], indent: int = 0) -> Iterator[str]:
            columns = [[" " * indent + line for line in wrap(label, label_width - indent)]]
            columns += [self._cell(cells[column], width) for column, width in widths.items()]
            for first, *rest in itertools.zip_longest(*columns, fillvalue=""):
                padded = (text or " " * width for text, width in zip(rest, widths.values(), strict=True))
                yield (" " * GAP).join([first + " " * (label_width - cell_len(first)), *padded]).rstrip()

        rule = "-" * (label_width + sum(widths.values()) + GAP * len(widths))
        yield from lines(table.corner, list(map(Cell, table.columns)))
        yield rule
        for group, rows in table.groups():
            yield from map(self._bold, wrap(group, WIDTH))
            for row in rows:
                yield from lines(row.label, row.cells, _indent(group))
        yield rule

    def _cell(self, cell: Cell, width: int) -> list[str]:
        texts = wrap(cell.text, width)
        return [
            " " * (width - cell_len(line)) + (self._bold(line) if cell.is_best and line in texts else line)
            for line in texts + wrap(cell.note, width)
        ]

    def _bold(self, text: str) -> str:
        return f"\x1b[1m{text}\x1b[0m" if self._styled else text


def _parts(table: Table) -> Iterator[tuple[int, dict[int, int]]]:
    """The table in as few parts as fit: each with the width of its labels, and of each of its columns."""
    label = max(_length(table.corner), *(_length(row.label) + _indent(row.group) for row in table.rows))
    room = WIDTH - min(label, LABEL_WIDTH)
    parts: list[dict[int, int]] = [{}]
    wanted = []
    for column, heading in enumerate(table.columns):
        cells = [row.cells[column] for row in table.rows]
        texts = [heading, *(text for cell in cells for text in (cell.text, cell.note))]
        unbroken = [word for text in texts for word in printable(text).split()]
        unbroken += [cell.text for cell in cells if cell.value is not None or cell.interval]
        least = min(max(map(cell_len, unbroken)), WORD_WIDTH)
        wanted.append(max(map(_length, texts)))
        if sum(parts[-1].values()) + least + GAP * (len(parts[-1]) + 1) > room:
            parts.append({})
        parts[-1][column] = least
    for widths in parts:
        left = WIDTH - sum(widths.values()) - GAP * len(widths)
        for _ in range(left - label):
            if cramped := [column for column, width in widths.items() if width < wanted[column]]:
                widths[min(cramped, key=widths.__getitem__)] += 1
        yield min(label, left), widths


def _length(text: str) -> int:
    return cell_len(printable(text))


def _indent(group: str) -> int:
    return 2 if group else 0
