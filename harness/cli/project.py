"""The command that starts a project."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from harness.errors import InputError
from harness.progress import warn

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The project's folder; made if it is absent.")
    ],
    corpus: Annotated[Path | None, typer.Option(help="Your documents.")] = None,
    queries: Annotated[
        Path | None, typer.Option(help="Your queries, unless the judgments hold them.")
    ] = None,
    judgments: Annotated[
        list[Path] | None, typer.Option(help="Your judgments; repeat for more files.")
    ] = None,
) -> None:
    """Write a working project: a commented config for your files, or for a sample."""
    from harness.project.create import CONFIG, check_project, create_project

    for path in create_project(folder, corpus, queries, judgments or ()):
        print(f"wrote {path}")
    try:
        print(*check_project(folder), sep="\n")
    except InputError as error:
        warn(f"the data does not load yet: {error}")
        print(f"Correct the data or {folder / CONFIG}.")
    print(f"Next: harness run {shlex.quote(str(folder / CONFIG))}")
