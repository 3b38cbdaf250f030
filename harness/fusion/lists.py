"""What was retrieved for one dataset, and the ranking that any system makes of it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from harness.fusion.fuse import fuse
from harness.fusion.setting import System, Target
from harness.ranking import Run, share_doc_ids


@dataclass(frozen=True, eq=False)
class Lists:
    """All `runs` have the dataset's queries, in their order, and the same `doc_ids`."""

    runs: dict[str, Run]
    """By the name of the retriever's variant."""
    target: Target
    depth: int
    pair_scores: dict[str, Run] = field(default_factory=dict)
    """By model: a cross-encoder's score for each pair that some system reranks."""
    _ranked: dict[System, Run] = field(default_factory=dict, init=False)

    def inputs(self, system: System) -> list[Run]:
        return [self.runs[name] for name in system.lists]

    def run(self, system: System, settle_ties: Callable[[Run], Run] | None = None) -> Run:
        """The system's ranking. `settle_ties` puts equal scores in another order than the usual one."""
        if settle_ties:
            return self.reranked(self.first_stage(system, settle_ties), system)
        if system not in self._ranked:
            self._ranked[system] = self.reranked(self.first_stage(system), system)
        return self._ranked[system]

    def first_stage(self, system: System, settle_ties: Callable[[Run], Run] | None = None) -> Run:
        """The system's ranking before any reranking."""
        runs = list(map(settle_ties, self.inputs(system))) if settle_ties else self.inputs(system)
        if system.setting:
            return fuse(runs, system.setting, self.target, settle_ties)
        return runs[0] if runs[0].shards is None else runs[0].top(self.depth)

    def reranked(self, run: Run, system: System) -> Run:
        """The first hits in the cross-encoder's order, then the others as before, with lower scores."""
        if system.reranking is None:
            return run
        run, pairs = share_doc_ids([run, self.pair_scores[system.reranking.model].select(run.query_ids)])
        at = pairs.find(run.queries, run.docs)
        # Only a changed order of ties can bring up a pair that was not scored.
        scored = (run.ranks <= system.reranking.top_n) & (at >= 0)
        scores = np.floor(pairs.scores.min(initial=0)) - run.ranks.astype(np.float64)
        scores[scored] = pairs.scores[at[scored]]
        return Run.from_codes(run.query_ids, run.doc_ids, run.queries, run.docs, scores)
