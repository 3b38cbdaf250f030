"""Building the product's types from plain values."""

import numpy as np
import pyarrow as pa

from harness.evaluation.metrics import Metric
from harness.evaluation.sweep import sweep
from harness.evaluation.truth import Truth
from harness.fusion.setting import NEWEST, Target

ELASTICSEARCH, OPENSEARCH = (Target(engine, version) for engine, version in NEWEST.items())


def truth_of(grades, grading=None):
    """From `{query: {document: grade}}`."""
    rows = [
        {"query_id": q, "doc_id": d, "grade": float(g)} for q, docs in grades.items() for d, g in docs.items()
    ]
    return Truth(pa.Table.from_pylist(rows), sorted(grades), grading)


def swept(runs, settings, target, truth, metrics):
    """For each metric, queries x settings."""
    scores = {name: np.full((len(truth), len(settings)), np.nan) for name in metrics}
    sweep(runs, dict(enumerate(settings)), target, truth, [Metric.parse(name) for name in metrics], scores)
    return scores
