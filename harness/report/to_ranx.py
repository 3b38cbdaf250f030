"""Judgments and rankings as ranx's own types, such that ranx gives the figures of the tables."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import ranx

from harness.ranking import Run
from harness.store.result import StoredResult

FRACTION_SCALE = 1_000_000


def ranx_qrels(result: StoredResult, dataset: str) -> ranx.Qrels:
    truth = result.truth(dataset)
    grades = truth.grades
    if (grades != grades.round()).any():
        warnings.warn(
            f"ranx takes whole grades only, so these were multiplied by {FRACTION_SCALE:,}. "
            "That keeps linear-gain NDCG, but not exponential gain or a relevance level.",
            stacklevel=3,
        )
        grades = (grades * FRACTION_SCALE).round()
    judged: dict[str, dict[str, int]] = {query: {} for query in truth.query_ids.to_pylist()}
    queries = truth.query_ids.take(truth.queries).to_pylist()
    for query, doc, grade in zip(queries, truth.doc_ids.to_pylist(), grades.tolist(), strict=True):
        judged[query][doc] = int(grade)
    return ranx.Qrels(judged, name=dataset)


def ranx_runs(result: StoredResult, dataset: str, systems: Iterable[str]) -> dict[str, ranx.Run]:
    lists = result.lists(dataset)
    return {name: ranx.Run(_untied(lists.run(result.system(name))).to_dict(), name=name) for name in systems}


def _untied(run: Run) -> Run:
    """ranx has no rule for equal scores, so each is lowered by the least amount that keeps its place."""
    scores = run.scores.astype(np.float64)
    hits = np.arange(len(scores))
    starts = np.maximum.accumulate(np.where((run.ranks == 1) | (scores != np.roll(scores, 1)), hits, 0))
    return replace(run, scores=scores - (hits - starts) * 2 * np.abs(np.spacing(scores)))
