"""The verdict on one dataset, and on several together, as JSON values."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from harness.config.root import VerdictSpec
from harness.config.systems import Plan
from harness.fusion.setting import Target
from harness.fusion.support import obstacle
from harness.ranking import Array
from harness.verdict.comparisons import Comparison, Finding, find, winner
from harness.verdict.learning import learning_curve
from harness.verdict.pools import families_of, pools_of
from harness.verdict.selection import Selector
from harness.verdict.statistics import TIE, Difference
from harness.verdict.tuning import REPEATS, RESAMPLES, Scores, Tuned, Tuner

LISTED = 10
"""How many equally good settings, frequent picks and worst queries are named."""


@dataclass(frozen=True, eq=False)
class Case:
    """One dataset with every pool tuned."""

    tuner: Tuner
    tuned: dict[str, Tuned]

    def subtract(self, first: str, second: str) -> Difference:
        """A gain over `single` is over the better retriever as it stands.

        Cross-validating a choice between two close retrievers scores below both, which would flatter fusion.
        """
        reference = self.tuned[second]
        if second == "single":
            reference = self.tuner.tune(np.array([reference.pick]))
        return self.tuned[first].minus(reference)


class Judge:
    """Holds what the datasets of one experiment share."""

    def __init__(self, plan: Plan, target: Target, spec: VerdictSpec) -> None:
        self._plan, self._target, self._spec = plan, target, spec
        self._names = [system.name for system in plan.systems]
        self._pools, self._families = pools_of(plan, target), families_of(plan)
        self._selector = Selector(plan.systems, spec.tolerance)

    def tune(self, scores: Scores) -> Case:
        tuner = Tuner(scores, self._selector, self._spec.folds, self._spec.seed)
        return Case(tuner, {name: tuner.tune(pool) for name, pool in self._pools.items()})

    def verdict(self, case: Case, query_ids: pa.Array) -> dict[str, Any]:
        """All that follows from the scores alone."""
        tuner, tuned, scores = case.tuner, case.tuned, case.tuner.scores
        finding = self.find(case.subtract)
        chosen = tuned[finding.recommended]
        held_out = {name: float(pool.held_out.mean()) for name, pool in tuned.items()}
        verdict = self._conclusion(finding, chosen.pick, held_out)
        for pair, comparison in verdict["comparisons"].items():
            picks = [tuned[pool].pick for pool in pair]
            comparison["systems"] = [self._names[pick] for pick in picks]
            comparison |= self._by_query(
                scores.matrix[np.ix_(scores.scored, picks)], query_ids.take(scores.scored)
            )
        verdict |= {
            "queries": len(scores.scored),
            "dev_queries": int(scores.is_dev.sum()),
            "method": "dev split"
            if tuner.has_dev
            else f"{self._spec.folds}-fold cross-validation x {REPEATS}",
            "plateau": self._plateau(scores, chosen),
            "tuned": {name: self._describe(name, pool, scores) for name, pool in tuned.items()},
        }
        if "fusion" in tuned:
            verdict["learning_curve"] = learning_curve(tuner, tuned["fusion"].pool, tuned["default_rrf"].pick)
            verdict["ceiling"] = self._ceiling(scores, tuned["fusion"].pick)
        return _keyed(verdict)

    def overall(self, cases: Mapping[str, Case]) -> dict[str, Any]:
        """Each dataset counts equally: the mean of the tuned pools, and one setting for all."""
        finding = self.find(
            lambda *pair: Difference.mean_of([case.subtract(*pair) for case in cases.values()])
        )
        held_out = {
            name: float(np.mean([case.tuned[name].held_out.mean() for case in cases.values()]))
            for name in self._pools
        }

        def pick_without(left_out: str | None) -> int:
            merits = np.mean([case.tuner.merits for name, case in cases.items() if name != left_out], axis=0)
            return int(self._selector.pick(merits, self._pools[finding.recommended])[0])

        shared, transfer = pick_without(None), {}
        for name, case in cases.items():
            means, own = (
                case.tuner.scores.scored_means,
                float(case.tuned[finding.recommended].held_out.mean()),
            )
            foreign = pick_without(name)
            transfer[name] = {
                "system": self._names[foreign],
                "score": float(means[foreign]),
                "cost": own - float(means[foreign]),
            }
        in_sample = {name: float(case.tuner.scores.scored_means[shared]) for name, case in cases.items()}
        return _keyed(self._conclusion(finding, shared, held_out)) | {
            "tuned": {name: {"held_out": score} for name, score in held_out.items()},
            "in_sample": in_sample,
            "tuned_on_others": transfer,
        }

    def find(self, subtract: Callable[[str, str], Difference]) -> Finding:
        """The planned comparisons, from a function that takes one pool from another."""
        default = self._plan.default_rrf and self._plan.system(self._plan.default_rrf).setting
        return find(
            self._pools,
            subtract,
            self._spec,
            default_runs=bool(default and not obstacle(default, self._target)),
        )

    def _conclusion(self, finding: Finding, pick: int, held_out: Mapping[str, float]) -> dict[str, Any]:
        system = self._plan.systems[pick]
        sides: Comparison | None = finding.comparisons.get(("rank", "score"))
        rank_vs_score: dict[str, Any] = {"winner": "undecided", "delta": None, "interval": None, "p": None}
        if sides:
            percent = 100 * sides.difference.delta / held_out["score"] if held_out["score"] else None
            rank_vs_score = {"winner": winner(sides), "percent": percent}
        comparisons = {
            pair: {"pools": list(pair)} | comparison.to_json()
            for pair, comparison in finding.comparisons.items()
        }
        return {
            "recommended": system.name,
            "fuse": system.setting is not None,
            "decision": finding.decision,
            "stage": finding.recommended,
            "fused_stage": finding.fused if "fusion" in held_out else None,
            "held_out": held_out[finding.recommended],
            "obstacle": system.setting and obstacle(system.setting, self._target),
            "rank_vs_score": rank_vs_score,
            "comparisons": comparisons,
        }

    def _by_query(self, scores: Array, query_ids: pa.Array) -> dict[str, Any]:
        """Wins, ties and losses of the first of two systems, and where it loses most."""
        lead = scores[:, 0] - scores[:, 1]
        wins, losses = int((lead > TIE).sum()), int((lead < -TIE).sum())
        worst = np.argsort(lead, kind="stable")[: min(losses, LISTED)]
        fallen = dict(zip(query_ids.take(worst).to_pylist(), lead[worst].tolist(), strict=True))
        return {"wins": wins, "ties": len(lead) - wins - losses, "losses": losses, "worst_queries": fallen}

    def _describe(self, name: str, tuned: Tuned, scores: Scores) -> dict[str, Any]:
        columns = self._families.get(name, tuned.pool)
        best = columns[scores.scored_means[columns].argmax()]
        low, high = Difference.of(tuned.held_out).interval(self._spec.alpha)
        picked = Counter(tuned.repicks.tolist()).most_common(LISTED)
        return {
            "system": self._names[tuned.pick],
            "is_family": name in self._families,
            "systems": len(columns),
            "held_out": float(tuned.held_out.mean()),
            "interval": [max(low, 0.0), high],
            "in_sample_best": {"system": self._names[best], "score": float(scores.scored_means[best])},
            "picked": {self._names[column]: count / RESAMPLES for column, count in picked},
        }

    def _plateau(self, scores: Scores, chosen: Tuned) -> dict[str, Any]:
        """The pool's other systems that score within the tolerance of the pick, or above it."""
        means = scores.scored_means
        others = chosen.pool[chosen.pool != chosen.pick]
        others = others[means[others] >= means[chosen.pick] - self._spec.tolerance]
        best = others[np.argsort(-means[others], kind="stable")[:LISTED]]
        return {"count": len(others), "systems": [self._names[column] for column in best]}

    def _ceiling(self, scores: Scores, pick: int) -> dict[str, Any]:
        """The mean if each query had its own best weights, which only its judgments could tell."""
        kinds = [
            (s.lists, s.reranking, s.setting and replace(s.setting, weights=())) for s in self._plan.systems
        ]
        columns = [column for column, kind in enumerate(kinds) if kind == kinds[pick]]
        score = scores.matrix[np.ix_(scores.scored, columns)].max(axis=1).mean()
        return {"system": self._names[pick], "weights": len(columns), "score": float(score)}


def _keyed(verdict: dict[str, Any]) -> dict[str, Any]:
    """With comparisons under keys such as `fusion_vs_single`, and rank against score in its own place."""
    comparisons = {"_vs_".join(pair): comparison for pair, comparison in verdict["comparisons"].items()}
    rank_vs_score = verdict["rank_vs_score"] | comparisons.pop("rank_vs_score", {})
    return verdict | {"rank_vs_score": rank_vs_score, "comparisons": comparisons}
