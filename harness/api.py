"""Running, opening and comparing experiments from Python."""

from os import PathLike
from pathlib import Path
from typing import Any

from harness.config.load import ConfigSource
from harness.monitor import compare as comparing
from harness.monitor.findings import Findings
from harness.monitor.gate import require_good
from harness.results import Results
from harness.store.result import StoredResult

type Place = str | PathLike[str]


def run(config: ConfigSource, out: Place | None = None, *, accept: bool = False) -> Results:
    """Run a config file, or a dict of the same shape, and store the result as `harness run` does.

    If a dataset fails, the others are stored and a `HarnessError` names the folder. If the gate fails, the
    result is stored and a `GateError` holds its folder; `accept` declares the run good instead.
    """
    from harness.experiment import run_experiment

    result = run_experiment(config, None if out is None else Path(out), accept)
    require_good(result)
    return Results(result)


def load(result: Place) -> Results:
    """Open a result folder, or the latest complete run of the experiment with this name."""
    return Results(StoredResult.open(result))


def compare(old: Place, new: Place, **options: Any) -> Findings:
    """`harness compare`, with its options `margin`, `alpha`, `watch`, `metric` and `rescore`."""
    return comparing.compare(StoredResult.open(old), StoredResult.open(new), **options)
