"""Every system of a plan on every query."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from harness.errors import InputError
from harness.evaluation.measure import measure
from harness.evaluation.metrics import Metric
from harness.evaluation.sweep import sweep
from harness.evaluation.truth import Truth
from harness.fusion.lists import Lists
from harness.fusion.setting import Setting, System
from harness.ranking import Array

MAX_SCORES = 500_000_000
"""Queries x systems x metrics: 4 GB."""


def check_size(queries: int, systems: int, metrics: int) -> None:
    if (size := queries * systems * metrics) > MAX_SCORES:
        raise InputError(
            f"{queries:,} queries x {systems:,} systems x {metrics} metrics make {size:,} scores, and the "
            f"limit is {MAX_SCORES:,}. Use a smaller grid, fewer metrics or a `subset` of the queries."
        )


def score_systems(
    systems: Sequence[System], lists: Lists, truth: Truth, metrics: Sequence[Metric]
) -> dict[str, Array]:
    """For each metric, queries x systems. A metric that needs ranx is left NaN."""
    scores = {str(metric): np.full((len(truth), len(systems)), np.nan) for metric in metrics}
    own = [metric for metric in metrics if not metric.needs_ranx]
    stacks: dict[tuple[str, ...], dict[int, Setting]] = defaultdict(dict)
    others = []
    for column, system in enumerate(systems):
        if system.setting and not system.reranking:
            stacks[system.lists][column] = system.setting
        else:
            others.append((column, system))
    for stack, settings in stacks.items():
        sweep([lists.runs[name] for name in stack], settings, lists.target, truth, own, scores)
    for _, group in itertools.groupby(others, lambda entry: (entry[1].lists, entry[1].setting)):
        first_stage = None
        for column, system in group:
            first_stage = lists.first_stage(system) if first_stage is None else first_stage
            for name, values in measure(lists.reranked(first_stage, system), truth, own).items():
                scores[name][:, column] = values
    return scores
