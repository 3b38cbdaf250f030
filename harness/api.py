"""Running and opening experiments from Python."""

from os import PathLike
from pathlib import Path

from harness.config.load import ConfigSource, load_config
from harness.results import Results
from harness.store.result import StoredResult


def run(config: ConfigSource, out: str | PathLike[str] | None = None) -> Results:
    """Run a config file, or a dict of the same shape, and store the result as `harness run` does.

    If a dataset fails, the others are stored and a `HarnessError` names the folder.
    """
    from harness.experiment import run_experiment

    result = run_experiment(load_config(config), None if out is None else Path(out))
    result.require_complete()
    return Results(result)


def load(result: str | PathLike[str]) -> Results:
    """Open a result folder, or the latest complete run of the experiment with this name."""
    return Results(StoredResult.open(result))
