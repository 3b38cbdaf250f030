"""Scoring one run."""

from collections.abc import Sequence

import numpy as np

from harness.evaluation.metrics import Found, Metric
from harness.evaluation.truth import Truth
from harness.ranking import Array, Run


def measure(run: Run, truth: Truth, metrics: Sequence[Metric]) -> dict[str, Array]:
    """Each metric's score for each of the truth's queries. A query without hits scores 0."""
    run = run.top(max((metric.cutoff for metric in metrics), default=0)).select(truth.query_ids)
    grades = truth.grades_of(run)
    return {
        str(metric): _by_ranx(run, truth, metric)
        if metric.needs_ranx
        else score_grades(run, grades, truth, metric)
        for metric in metrics
    }


def score_grades(run: Run, grades: Array, truth: Truth, metric: Metric) -> Array:
    """Each query's score if its hits have these grades, in order; NaN is unjudged."""
    rows = np.flatnonzero(~np.isnan(grades))
    depth = min(metric.cutoff, run.lengths.max(initial=0))
    found = Found(
        truth, slice(None), run.queries[rows], grades[rows], run.ranks[rows, None], depth, run.lengths
    )
    return metric.formula.score(found, metric.cutoff)[:, 0]


def _by_ranx(run: Run, truth: Truth, metric: Metric) -> Array:
    """ranx sees binary grades, no negative ones, and scores that fall strictly, since it has no tie rule."""
    scored = np.flatnonzero((truth.relevant_counts > 0) & (run.lengths > 0))
    scores = np.zeros(len(truth))
    if not len(scored):
        return scores
    import ranx

    ids = truth.query_ids.to_pylist()
    qrels: dict[str, dict[str, int]] = {ids[query]: {} for query in scored}
    relevant = truth.grading.relevant(truth.grades)
    for query, doc, grade, good in zip(
        truth.queries, truth.doc_ids.to_pylist(), truth.grades, relevant, strict=True
    ):
        if grade >= 0 and ids[query] in qrels:
            qrels[ids[query]][doc] = int(good)
    for grades in qrels.values():
        if all(grades.values()):
            grades[""] = 0  # Its bpref divides by the count of irrelevant documents. No hit has an empty id.
    hits = run.to_dict()
    lists = ranx.Run({query: {doc: -float(rank) for rank, doc in enumerate(hits[query])} for query in qrels})
    ranx.evaluate(ranx.Qrels(qrels), lists, str(metric))
    scores[scored] = [lists.scores[str(metric)][ids[query]] for query in scored]
    return scores
