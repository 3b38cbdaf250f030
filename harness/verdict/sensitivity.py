"""How far ties and unjudged documents could move a result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from harness.evaluation.measure import measure
from harness.evaluation.metrics import Metric
from harness.evaluation.truth import Truth
from harness.fusion.lists import Lists
from harness.fusion.setting import System
from harness.ranking import Run
from harness.threads import in_threads


def sensitivity(
    picks: Mapping[str, System], stage: str, fused: str | None, lists: Lists, truth: Truth, metric: Metric
) -> dict[str, Any]:
    """From each pool's pick, and the pools that are recommended and that stand for fusion."""
    compared = [
        picks[pool] for pool in (stage, "single", "fusion", "default_rrf", "baseline") if pool in picks
    ]
    systems = list(dict.fromkeys(compared))

    def describe(system: System) -> dict[str, Any]:
        judged = _mean(lists.run(system), truth, Metric("judged", metric.cutoff))
        return {"judged": judged, "ties": tie_range(system, lists, truth, metric)}

    described = dict(zip((system.name for system in systems), in_threads(describe, systems), strict=True))
    first, second = picks.get(str(fused)) if stage == "single" else picks[stage], picks["single"]
    if first is None:
        return {"systems": described, "unjudged": None}
    effect = unjudged_effect(lists.run(first), lists.run(second), truth, metric)
    return {"systems": described, "unjudged": {"first": first.name, "second": second.name} | effect}


def tie_range(system: System, lists: Lists, truth: Truth, metric: Metric) -> list[float]:
    """The mean when equal scores, in each list and then in the fused one, go worst or best first."""

    def mean(sign: int) -> float:
        def settle(run: Run) -> Run:
            run = run.select(truth.query_ids)
            stretch = np.cumsum((run.ranks == 1) | (run.scores != np.roll(run.scores, 1)))
            grades = sign * np.nan_to_num(truth.grades_of(run)).clip(min=0)
            graded = np.flatnonzero(np.isin(stretch, stretch[grades != 0]))
            order = np.arange(len(stretch))
            order[graded] = graded[np.lexsort((-grades[graded], stretch[graded]))]
            return replace(
                run, docs=run.docs[order], shards=None if run.shards is None else run.shards[order]
            )

        return _mean(lists.run(system, settle), truth, metric)

    # A reranker may dislike what a lucky tie lets in, so the extremes need not be the ends.
    means = [mean(-1), _mean(lists.run(system), truth, metric), mean(1)]
    return [min(means), max(means)]


def unjudged_effect(first: Run, second: Run, truth: Truth, metric: Metric) -> dict[str, Any]:
    """The first run's lead over the second, under other readings of the unjudged hits."""
    runs = [run.select(truth.query_ids) for run in (first, second)]
    is_judged = [truth.grades_of(run) >= 0 for run in runs]
    tops = [run.top(metric.cutoff) for run in runs]
    holes = [
        run.keep(~judged & (run.ranks <= metric.cutoff)).to_table().select(["query_id", "doc_id"])
        for run, judged in zip(runs, is_judged, strict=True)
    ]
    relevant = truth.grades[truth.grading.relevant(truth.grades)]
    grade = float(relevant.min()) if len(relevant) else 1.0

    def lead(pair: list[Run], by: Truth) -> float:
        return _mean(pair[0], by, metric) - _mean(pair[1], by, metric)

    def if_relevant(pairs: pa.Table) -> float:
        return lead(tops, truth.adding(pairs, grade))

    own = [
        ours.join(theirs, ours.column_names, join_type="left anti") for ours, theirs in (holes, holes[::-1])
    ]
    # Where only relevant documents were judged, dropping the unjudged ones makes every run look perfect.
    has_irrelevant = len(relevant) < np.count_nonzero(truth.grades >= 0)
    condensed = [run.keep(judged) for run, judged in zip(runs, is_judged, strict=True)]
    return {
        "delta": lead(tops, truth),
        "judged_only": lead(condensed, truth) if has_irrelevant else None,
        "if_all_relevant": if_relevant(pa.concat_tables([holes[0], own[1]])),
        "range": sorted([if_relevant(own[1]), if_relevant(own[0])]),
        "assumed_grade": grade,
    }


def _mean(run: Run, truth: Truth, metric: Metric) -> float:
    return float(measure(run, truth, [metric])[str(metric)].mean())
