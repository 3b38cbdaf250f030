"""Tables as Markdown, LaTeX and CSV. In each, users' text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from harness.report.model import Block, Cell, Table, printable

CSV_COLUMNS = ("table", "dataset", "group", "row", "column", "value", "low", "high", "note")

# An underscore inside a word is no emphasis. The last two stop a bare address from becoming a link.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?= |$|-)")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def as_markdown(blocks: Iterable[Block], title: str = "") -> str:
    parts = [f"# {_markdown(title)}"] if title else []
    for block in blocks:
        parts.append(f"## {_markdown(block.title)}")
        if isinstance(block, Table):
            parts += ["\n".join(_markdown_table(block)), *map(_markdown, block.notes)]
        else:
            parts.append("\n".join(f"- {_markdown(line)}" for line in block.lines))
    return "\n\n".join(parts) + "\n"


def as_latex(tables: Iterable[Table]) -> str:
    """A `table` for each, which needs the booktabs package."""
    return "\n\n".join("\n".join(_latex_table(table)) for table in tables) + "\n"


def as_csv(tables: Iterable[Table]) -> str:
    """A row per cell, with unrounded figures."""
    rows: list[Sequence[object]] = [CSV_COLUMNS]
    for table in tables:
        for row in table.rows:
            for column, cell in zip(table.columns, row.cells, strict=True):
                if cell != Cell():
                    value = cell.text if cell.value is None and not cell.interval else cell.value
                    place = (table.name, table.dataset, row.group, row.label, column)
                    rows.append([*place, value, *(cell.interval or (None, None)), cell.note])
    return spreadsheet_csv(rows)


def spreadsheet_csv(rows: Iterable[Iterable[object]]) -> str:
    """CSV with an apostrophe before each text that a spreadsheet would run as a formula."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and re.match(r"(\s+|'*)[=+@-]", cell) else cell for cell in row]
        for row in rows
    )
    return out.getvalue()


FORMATS: dict[str, Callable[[Iterable[Table]], str]] = {
    "markdown": as_markdown,
    "csv": as_csv,
    "latex": as_latex,
}


def _markdown(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", printable(text).strip()))


def _markdown_table(table: Table) -> Iterator[str]:
    def line(*cells: str) -> str:
        return f"| {' | '.join(cells)} |"

    def shown(cell: Cell) -> str:
        text = f"**{_markdown(cell.text)}**" if cell.is_best else _markdown(cell.text)
        return f"{text} ({_markdown(cell.note)})" if cell.note else text

    yield line(*map(_markdown, (table.corner, *table.columns)))
    yield line(":--", *["--:"] * len(table.columns))
    for group, rows in table.groups():
        if group:
            yield line(f"**{_markdown(group)}**", *[""] * len(table.columns))
        for row in rows:
            yield line(_markdown(row.label), *map(shown, row.cells))


def _latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", printable(text).translate(_LATEX))


def _latex_table(table: Table) -> Iterator[str]:
    def line(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    def shown(cell: Cell) -> str:
        text = _latex(cell.text)
        text = re.sub(r"-(?=\d)", "$-$", text) if cell.value is not None or cell.interval else text
        return rf"\textbf{{{text}}}" if cell.is_best else text

    yield from (r"\begin{table}[htbp]", r"\centering", rf"\caption{{{_latex(table.title)}}}")
    yield from (rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}", r"\toprule")
    yield line(*map(_latex, (table.corner, *table.columns)))
    for group, rows in table.groups():
        yield r"\midrule"
        if group:
            yield line(rf"\multicolumn{{{len(table.columns) + 1}}}{{l}}{{\emph{{{_latex(group)}}}}}")
        for row in rows:
            yield line(_latex(row.label), *map(shown, row.cells))
            if any(cell.note for cell in row.cells):
                yield line("", *(cell.note and rf"{{\tiny {_latex(cell.note)}}}" for cell in row.cells))
    yield from (r"\bottomrule", r"\end{tabular}")
    yield from (rf"\par{{\footnotesize {_latex(note)}}}" for note in table.notes)
    yield r"\end{table}"
