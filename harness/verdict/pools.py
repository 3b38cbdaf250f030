"""The groups of systems that are tuned, each to one pick."""

from collections import defaultdict

import numpy as np

from harness.config.systems import Plan
from harness.fusion.setting import Target
from harness.fusion.support import obstacle
from harness.ranking import Array


def families_of(plan: Plan) -> dict[str, Array]:
    """The columns of each family: `single`, a method or a normalizer, and `rerank`."""
    families = defaultdict(list)
    for column, system in enumerate(plan.systems):
        families[system.family].append(column)
    return {family: np.array(columns) for family, columns in families.items()}


def pools_of(plan: Plan, target: Target) -> dict[str, Array]:
    """The families, the two sides of rank against score fusion, and the references.

    `fusion` and `rerank` may be recommended, so they hold only what the target can run. No pool holds a
    fusion that gives all its weight to one list, unless it has nothing else.
    """
    settings = [system.setting for system in plan.systems]
    families = families_of(plan)
    fused = np.array([bool(system.setting and not system.reranking) for system in plan.systems])
    by_score = np.array([bool(setting and setting.normalizer) for setting in settings])
    real = np.array([not setting or setting.lists_used > 1 for setting in settings])
    native = np.array([not setting or not obstacle(setting, target) for setting in settings])

    pools = families | {
        name: np.flatnonzero(fused & members)
        for name, members in {"rank": ~by_score, "score": by_score, "fusion": fused}.items()
    }
    pools = {name: _preferring(pool, real) for name, pool in pools.items() if len(pool)}
    for name in pools.keys() & {"fusion", "rerank"}:
        pools[name] = _preferring(pools[name], native)
    for name, system in (("default_rrf", plan.default_rrf), ("baseline", plan.baseline)):
        if system:
            pools[name] = np.array([plan.columns[system]])
    return pools


def _preferring(pool: Array, wanted: Array) -> Array:
    return pool[wanted[pool]] if wanted[pool].any() else pool
