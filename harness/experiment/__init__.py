"""An experiment, from its config to its result folder."""

from harness.experiment.whole import run_experiment

__all__ = ["run_experiment"]
