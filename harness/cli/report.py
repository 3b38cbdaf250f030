"""The commands that make something for people out of a stored result."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.cli.options import Result
from harness.errors import InputError
from harness.progress import note

app = typer.Typer()


@app.command()
def report(
    result: Result,
    form: Annotated[
        Literal["markdown", "csv", "latex"] | None,
        typer.Option("--format", help="Print the tables in this format, and redraw nothing."),
    ] = None,
    table: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Print only tables of this kind, such as scores. Repeat for more."),
    ] = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Print only this dataset's own tables.")
    ] = None,
) -> None:
    """Redraw report.html and report.md, or print the tables as Markdown, CSV or LaTeX."""
    from harness.report import HTML, MARKDOWN, write_reports
    from harness.report.formats import FORMATS
    from harness.report.outline import Outline
    from harness.report.terminal import print_blocks, print_result
    from harness.store.result import StoredResult

    stored = StoredResult.open(result)
    if form:
        print(FORMATS[form](Outline(stored).chosen(table or (), dataset)), end="")
    elif table or dataset:
        print_blocks(Outline(stored).chosen(table or (), dataset))
    else:
        write_reports(stored)
        print_result(stored)
        print(f"\nRedrew {stored.folder / HTML} and {MARKDOWN}")


@app.command()
def pool(
    result: Result,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .csv or .xlsx file.")] = Path("pool.csv"),
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="Needed if there are several.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N rows.")] = None,
    depth: Annotated[int, typer.Option(min=1, max=20, metavar="N", help="Hits of each contender.")] = 10,
) -> None:
    """Write the unjudged top hits as a sheet to grade, those that most affect the verdict first."""
    from harness.pool import check_destination, unjudged, write_sheet
    from harness.store.result import StoredResult

    stored, out = StoredResult.open(result), out.expanduser()
    if dataset is None and len(stored.datasets) > 1:
        raise InputError(f"a pool is for one dataset. Give --dataset one of: {', '.join(stored.datasets)}.")
    check_destination(out)
    rows = unjudged(stored, stored.dataset(dataset), depth)
    if not len(rows):
        print(f"Every document in the contenders' top {depth} has a grade. Nothing was written.")
        return
    kept = rows[:limit]
    write_sheet(kept, out)
    if not any(kept["title"].to_pylist() + kept["text"].to_pylist()):
        note("The sheet has no text to judge by. Give the dataset a `corpus` file, and run again.")
    print(f"Wrote {len(kept):,} of {len(rows):,} unjudged documents to {out}.")
    print("Fill in `grade`, add the file to the dataset's `judgments`, and run again.")
