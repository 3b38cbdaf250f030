"""How far ties and unjudged documents could move a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from harness.config.systems import Plan
from harness.evaluation.measure import measure
from harness.evaluation.metrics import Metric
from harness.evaluation.truth import Truth
from harness.fusion.lists import Lists
from harness.fusion.setting import System
from harness.ranking import Run, positions_in
from harness.threads import in_threads


def sensitivity(
    verdict: Mapping[str, Any],
    plan: Plan,
    headline: Sequence[System],
    lists: Lists,
    truth: Truth,
    metric: Metric,
) -> dict[str, Any]:
    """The judged share of each headline system, and the range of ties of those that are compared."""
    picks = {pool: plan.system(tuned["system"]) for pool, tuned in verdict["tuned"].items()}
    stage, fused = verdict["stage"], verdict["fused_stage"]
    compared = [picks[pool] for pool in (stage, "single", fused, "default_rrf", "baseline") if pool in picks]
    systems = list(dict.fromkeys([*compared, *headline]))

    def describe(system: System) -> dict[str, Any]:
        judged = {"judged": _mean(lists.run(system), truth, Metric("judged", metric.cutoff))}
        return judged | ({"ties": tie_range(system, lists, truth, metric)} if system in compared else {})

    described = dict(zip((system.name for system in systems), in_threads(describe, systems), strict=True))
    first, second = picks.get(fused if stage == "single" else stage), picks["single"]
    if first is None:
        return {"systems": described, "unjudged": None}
    effect = unjudged_effect(lists.run(first), lists.run(second), truth, metric)
    return {"systems": described, "unjudged": {"first": first.name, "second": second.name} | effect}


def tie_range(system: System, lists: Lists, truth: Truth, metric: Metric) -> list[float]:
    """The mean when equal scores, in each list and then in the fused one, go worst or best first."""
    index = truth.index(lists.inputs(system)[0].doc_ids)

    def mean(sign: int) -> float:
        def settle(run: Run) -> Run:
            is_first = (run.ranks == 1) | (run.scores != np.roll(run.scores, 1))
            tied = np.flatnonzero(~(is_first & np.roll(is_first, -1)))
            queries = positions_in(run.query_ids, truth.query_ids)[run.queries[tied]]
            grades = sign * np.nan_to_num(index.grades_of(queries, run.docs[tied])).clip(min=0)
            order = np.arange(len(is_first), dtype=np.int32)
            order[tied] = tied[np.lexsort((-grades, np.cumsum(is_first[tied])))]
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
    tops = [run.top(metric.cutoff) for run in runs]
    holes = [top.keep(~(truth.grades_of(top) >= 0)).to_table().select(["query_id", "doc_id"]) for top in tops]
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
    condensed = [run.keep(truth.grades_of(run) >= 0) for run in runs if has_irrelevant]
    return {
        "delta": lead(tops, truth),
        "judged_only": lead(condensed, truth) if has_irrelevant else None,
        "if_all_relevant": if_relevant(pa.concat_tables([holes[0], own[1]])),
        "range": sorted([if_relevant(own[1]), if_relevant(own[0])]),
        "assumed_grade": grade,
    }


def _mean(run: Run, truth: Truth, metric: Metric) -> float:
    return float(measure(run, truth, [metric])[str(metric)].mean())
