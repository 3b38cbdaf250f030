"""The commands that run an experiment."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.monitor import AsJson, Junit, Markdown
from harness.cli.options import DropSelfMatch, Gain, Judgments, Metrics, MinGrade
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.config.load import ConfigSource
    from harness.monitor.outputs import Outputs

app = typer.Typer()

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Default: results/<name>/<UTC time>/.")]


@app.command()
def run(
    config: Annotated[
        Path, typer.Argument(metavar="CONFIG", help="A YAML config, or a result's manifest.json.")
    ],
    out: Out = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Make this run a good one, whatever its gate finds.")
    ] = False,
    as_json: AsJson = False,
    junit: Junit = None,
    markdown: Markdown = None,
) -> None:
    """Retrieve, sweep every fusion, print the tables and the verdict, and store the result."""
    from harness.monitor.outputs import Outputs

    _run(config.stem, lambda: config, out, Outputs(as_json, junit, markdown), accept)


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
    as_json: AsJson = False,
    junit: Junit = None,
    markdown: Markdown = None,
) -> None:
    """The default sweep and its verdict over run files, with no config."""
    from harness.config.files import config_of_files
    from harness.monitor.outputs import Outputs

    if len(runs) < 2:
        raise InputError("fusion needs two run files or more. To score one, use `harness eval`.")
    settings = {"metrics": metric, "gain": gain, "min_grade": min_grade, "target": target}
    outputs = Outputs(as_json, junit, markdown)
    _run("fuse", lambda: config_of_files(judgments, runs, drop_self_match, settings), out, outputs)


def _run(
    title: str, source: Callable[[], ConfigSource], out: Path | None, outputs: Outputs, accept: bool = False
) -> None:
    from harness.experiment import run_experiment
    from harness.monitor.gate import require_good
    from harness.monitor.outcome import Outcome

    outputs.keep_out_of(out)
    outcome = outputs.deliver(title, lambda: Outcome.of_run(run_experiment(source(), out, accept)))
    if outcome.result:
        require_good(outcome.result)
