"""The planned comparisons between tuned pools, and the recommendation that follows from them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal

from harness.config.root import VerdictSpec
from harness.verdict.statistics import Difference, holm

type Pair = tuple[str, str]
type Outcome = Literal["better", "worse", "same", "unknown"]

REFERENCES = ("single", "default_rrf", "baseline")
FEWEST_QUERIES_FOR_SAME = 20
"""Fewer queries can all tie by luck, which gives a narrow interval that means nothing."""


@dataclass(frozen=True)
class Comparison:
    """One pool minus another."""

    difference: Difference
    p: float
    """After Holm's correction."""
    tests: int
    spec: VerdictSpec

    @property
    def outcome(self) -> Outcome:
        if self.p < self.spec.alpha:
            return "better" if self.difference.delta > 0 else "worse"
        return "same" if self.is_within(-self.spec.min_gain, self.spec.min_gain) else "unknown"

    @property
    def gains_too_little(self) -> bool:
        """Whether a gain worth deploying is ruled out."""
        return self.outcome == "worse" or self.is_within(-2, self.spec.min_gain)

    @property
    def is_worth_it(self) -> bool:
        return self.outcome == "better" and not self.gains_too_little

    def is_within(self, low: float, high: float) -> bool:
        start, end = self.difference.interval(self.spec.alpha)
        return low < start and end < high and self.difference.queries >= FEWEST_QUERIES_FOR_SAME

    def to_json(self) -> dict[str, Any]:
        difference, spec = self.difference, self.spec
        needed = difference.queries_to_find(
            max(abs(difference.delta), spec.min_gain), spec.alpha / self.tests
        )
        return {
            "outcome": self.outcome,
            "delta": difference.delta,
            "interval": difference.interval(spec.alpha),
            "p": self.p,
            "p_unadjusted": difference.p,
            "queries_needed": needed if self.outcome == "unknown" else None,
        }


@dataclass(frozen=True)
class Finding:
    """What the comparisons say."""

    comparisons: dict[Pair, Comparison]
    fused: str
    """The pool that stands for fusion: `fusion`, or `default_rrf` where tuning gains nothing over it."""
    recommended: str
    """The pool whose pick is recommended: `single`, `fused` or `rerank`."""
    decision: Literal["fuse", "do_not_fuse", "cannot_tell"]
    """On fusion against the better single retriever, before any reranking."""


def find(
    pools: Collection[str],
    subtract: Callable[[str, str], Difference],
    spec: VerdictSpec,
    *,
    default_runs: bool,
) -> Finding:
    """Recommend the simplest stage that is shown to gain, and hold it against each reference.

    `default_runs` says that the target can run default RRF.
    """

    def test(pairs: list[Pair]) -> dict[Pair, Comparison]:
        differences = {pair: subtract(*pair) for pair in pairs if pair[0] in pools and pair[1] in pools}
        adjusted = zip(differences.items(), holm([d.p for d in differences.values()]), strict=True)
        return {pair: Comparison(d, p, len(differences), spec) for (pair, d), p in adjusted}

    untuned = default_runs and "fusion" in pools and subtract("fusion", "default_rrf").delta <= 0
    fused = "default_rrf" if untuned else "fusion"
    planned = [("rank", "score"), (fused, "single"), ("fusion", "default_rrf"), (fused, "baseline")]
    planned += [("rerank", other) for other in (fused, *REFERENCES)]
    comparisons, recommended = test(planned), "single"
    for stage in (fused, "rerank"):
        if (step := comparisons.get((stage, recommended))) and step.is_worth_it:
            recommended = stage
    if recommended == "single":
        # More tests only raise each adjusted p, so the recommendation stands.
        comparisons = test(
            [*planned, ("single", "baseline"), *([] if untuned else [("single", "default_rrf")])]
        )
    lead = comparisons.get((fused, "single"))
    if lead is None or lead.gains_too_little:
        return Finding(comparisons, fused, recommended, "do_not_fuse")
    return Finding(comparisons, fused, recommended, "fuse" if lead.is_worth_it else "cannot_tell")


def winner(rank_vs_score: Comparison) -> str:
    return {"better": "rank", "worse": "score"}.get(rank_vs_score.outcome, "undecided")
