"""The commands that run an experiment."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.options import DropSelfMatch, Gain, Judgments, Metrics, MinGrade
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.config import Config

app = typer.Typer()

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Default: results/<name>/<UTC time>/.")]


@app.command()
def run(
    config: Annotated[
        Path, typer.Argument(metavar="CONFIG", help="A YAML config, or a result's manifest.json.")
    ],
    out: Out = None,
) -> None:
    """Retrieve, sweep every fusion, print the tables and the verdict, and store the result."""
    from harness.config import load_config

    _run(load_config(config), out)


@app.command()
def fuse(
    judgments: Judgments,
    runs: Annotated[list[Path], typer.Argument(metavar="RUN RUN...", help="Two run files or more.")],
    out: Out = None,
    metric: Metrics = None,
    gain: Gain = "linear",
    min_grade: MinGrade = None,
    drop_self_match: DropSelfMatch = None,
    target: Annotated[
        str, typer.Option(help="Whose fusion rules apply: elasticsearch or opensearch.")
    ] = "elasticsearch",
) -> None:
    """The default sweep and its verdict over run files, with no config."""
    from harness.config.files import config_of_files

    if len(runs) < 2:
        raise InputError("fusion needs two run files or more. To score one, use `harness eval`.")
    settings = {"metrics": metric, "gain": gain, "min_grade": min_grade, "target": target}
    _run(config_of_files(judgments, runs, drop_self_match, settings), out)


def _run(config: Config, out: Path | None) -> None:
    from harness.experiment import run_experiment
    from harness.report.terminal import print_result

    result = run_experiment(config, out)
    print_result(result)
    print(f"\nStored in {result.folder}")
    result.require_complete()
