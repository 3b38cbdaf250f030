"""The top hits of some queries under a system and under each list that it fuses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pyarrow as pa

from harness.config.systems import Plan
from harness.evaluation.truth import Truth
from harness.fusion.fuse import shares
from harness.fusion.setting import System
from harness.ranking import Array, Run
from harness.report.view import View
from harness.store.result import StoredResult

DEPTH = 10


@dataclass(frozen=True, eq=False)
class TopHits:
    system: System
    run: Run
    grades: Array
    """NaN where a hit is unjudged."""
    shares: Array | None
    """Hits x the system's lists, if it is a fusion: each list's share of the score before any reranking."""


def subject_of(view: View, dataset: str) -> System:
    """The system worth explaining: the recommendation, or else the fusion that was turned down."""
    verdict = view.verdict(dataset)
    turned_down = verdict["fused_stage"] or ("rerank" if "rerank" in verdict["tuned"] else "single")
    return view.pick(dataset, turned_down if verdict["stage"] == "single" else verdict["stage"])


def reference_of(view: View, dataset: str) -> System | None:
    """What the subject's gains are counted from: the baseline, or else the better retriever."""
    names = (view.plan.baseline, view.pick(dataset, "single").name)
    subject = subject_of(view, dataset).name
    return next((view.plan.system(name) for name in names if name and name != subject), None)


def side_by_side(system: System, plan: Plan, reference: System | None) -> list[System]:
    """The system's own lists, the reference, and last the system."""
    others = [*map(plan.system, system.lists), reference]
    return [*(other for other in dict.fromkeys(others) if other and other != system), system]


def top_hits(
    result: StoredResult, dataset: str, systems: list[System], query_ids: pa.Array, depth: int = DEPTH
) -> Iterator[TopHits]:
    """Only these queries are fused. All the runs share their `doc_ids`."""
    lists = result.lists(dataset)
    needed = {name for system in systems for name in system.lists}
    lists = replace(lists, runs={name: lists.runs[name].select(query_ids) for name in needed})
    truth = Truth(result.judgments(dataset), query_ids, result.grading)
    for system in systems:
        run = lists.run(system).top(depth)
        parts = shares(lists.inputs(system), system.setting, lists.target, run) if system.setting else None
        yield TopHits(system, run, truth.grades_of(run), parts)
