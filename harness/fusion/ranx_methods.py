"""The untrained fusion methods of ranx, called through it. No engine runs them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.fusion.candidates import Candidates
from harness.fusion.formulas import values_of
from harness.fusion.setting import Setting, Target
from harness.ranking import Array


@dataclass(frozen=True)
class RanxMethod:
    """What a method reads and takes."""

    reads_scores: bool
    takes_weights: bool = False
    parameter: tuple[str, float] | None = None
    """The name and the default of its constant."""


# Condorcet is left out: ranx settles its drawn votes by set order, which changes from run to run.
RANX_METHODS = {
    "mnz": RanxMethod(reads_scores=True),
    "anz": RanxMethod(reads_scores=True),
    "min": RanxMethod(reads_scores=True),
    "max": RanxMethod(reads_scores=True),
    "med": RanxMethod(reads_scores=True),
    "gmnz": RanxMethod(reads_scores=True, parameter=("gamma", 0.5)),
    "wmnz": RanxMethod(reads_scores=True, takes_weights=True),
    "mixed": RanxMethod(reads_scores=True, takes_weights=True),
    "isr": RanxMethod(reads_scores=False),
    "log_isr": RanxMethod(reads_scores=False),
    "logn_isr": RanxMethod(reads_scores=False, parameter=("sigma", 0.01)),
    "rbc": RanxMethod(reads_scores=False, parameter=("phi", 0.8)),
    "bordafuse": RanxMethod(reads_scores=False),
    "w_bordafuse": RanxMethod(reads_scores=False, takes_weights=True),
}
ALIASES = {f"comb{name}": name for name in ("mnz", "anz", "min", "max", "med", "gmnz")} | {
    "borda": "bordafuse"
}


def ranx_scores(candidates: Candidates, setting: Setting, target: Target) -> Array:
    """The fused score of each candidate."""
    if not len(candidates.docs):
        return np.empty(0)
    import ranx

    method = RANX_METHODS[setting.method]
    runs = []
    for place, hits in enumerate(candidates.lists):
        # ranx has no tie rule, so a rank method gets scores that fall strictly.
        values = (
            values_of(hits, setting, place, target)[hits.present] if method.reads_scores else -hits.run.ranks
        )
        pairs = list(zip(map(str, hits.run.docs.tolist()), values.astype(float).tolist(), strict=True))
        spans = zip(hits.run.offsets[:-1], hits.run.offsets[1:], strict=True)
        lists = {str(query): dict(pairs[start:stop]) for query, (start, stop) in enumerate(spans)}
        # It also cannot hold a run without any hit; this query is never read back.
        runs.append(ranx.Run(lists | {"spare": {"spare": 1.0}}))
    params: dict[str, float | Sequence[float] | None] = {}
    if method.takes_weights:
        params["weights"] = list(setting.weights)
    if method.parameter:
        params[method.parameter[0]] = setting.parameter
    fused = ranx.fuse(runs, norm=None, method=setting.method, params=params).to_dict()
    places = zip(candidates.queries.tolist(), candidates.docs.tolist(), strict=True)
    return np.array([fused[str(query)][str(doc)] for query, doc in places])
