"""How many judged queries tuning needs to beat default RRF."""

from typing import Any

import numpy as np

from harness.ranking import Array
from harness.verdict.statistics import POWER, TIE
from harness.verdict.tuning import Tuner

SIZES = (5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
DRAWS = 40
LARGEST_SHARE = 0.8
"""Without a dev split, the rest of the queries must stay to score the pick."""


def learning_curve(tuner: Tuner, pool: Array, default: int) -> dict[str, Any]:
    """For each size, what settings tuned on random draws of that many queries gain on the other queries."""
    scores, rng = tuner.scores, tuner.generator()
    most = len(scores.tuning) * (1 if tuner.has_dev else LARGEST_SHARE)
    points: list[dict[str, Any]] = []
    for size in (size for size in SIZES if size <= most):
        drawn = np.zeros((DRAWS, len(scores.matrix)), bool)
        for row in drawn:
            row[rng.choice(scores.tuning, size, replace=False)] = True
        picks = tuner.selector.pick(tuner.merits_of(drawn), pool)
        differences = scores.matrix[:, picks].T - scores.matrix[:, default]
        gains = differences.mean(axis=1, where=~drawn & ~scores.is_dev)
        points.append(
            {
                "queries": size,
                "gain": float(gains.mean()),
                "range": np.quantile(gains, [0.1, 0.9]).tolist(),
                "share_better": float((gains > TIE).mean()),
            }
        )
    needed = None
    for point in reversed(points):
        if point["share_better"] < POWER:
            break
        needed = point["queries"]
    return {"points": points, "queries_needed": needed}
