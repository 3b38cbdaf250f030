"""How the engines turn hits into values and values into a fused score, in their own float32 steps.

To add a score fusion, add a function to NORMALIZERS; to add a rank fusion, add one to RANK_METHODS.
"""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from harness.fusion.candidates import Hits
from harness.fusion.setting import Setting, Target
from harness.ranking import Array

type Formula = Callable[[Hits, Setting, int, Target], Array]
"""From a list, a setting, the list's place among the retrievers and the target, to a value per hit."""

f32 = np.float32
OPENSEARCH_LEAST = f32(0.001)
ELASTICSEARCH_EPSILON = f32(1e-6)


def reciprocal_rank(hits: Hits, setting: Setting, _place: int, target: Target) -> Array:
    """1 / (rank_constant + rank) (Cormack, Clarke and Büttcher, 2009)."""
    n = int(setting.rank_constant or 0) + np.arange(1, hits.present.shape[1] + 1)
    if not target.is_opensearch:
        return f32(1) / n.astype(f32)
    rounded: Array = ((2 * 10**10 + n) // (2 * n) / 10**10).astype(f32)  # Half up, to ten decimal places.
    return rounded[hits.padded(hits.run.shard_ranks - 1)] if target.version < (3, 5) else rounded


def raw(hits: Hits, *_: object) -> Array:
    """The score as it is."""
    return hits.scores


def min_max(hits: Hits, setting: Setting, place: int, target: Target) -> Array:
    """(s - min) / (max - min). A flat list gives 1."""
    s, least, most = hits.scores, hits.lowest, hits.highest
    if not (target.is_opensearch or setting.lower_bounds or setting.upper_bounds):
        return np.where(most - least < ELASTICSEARCH_EPSILON, f32(1), (s - least) / (most - least))
    low, high = least, most
    rules = [(least == most, f32(1))]
    if setting.lower_bounds and (bound := setting.lower_bounds[place]).mode != "ignore":
        limit = f32(bound.score)
        low = np.where(s > limit if bound.mode == "apply" else most >= limit, limit, least)
        rules.append((s < low, OPENSEARCH_LEAST))
    if setting.upper_bounds and (bound := setting.upper_bounds[place]).mode != "ignore":
        limit = f32(bound.score)
        high = np.where(s < limit if bound.mode == "apply" else least <= limit, limit, most)
        rules.append((s > high, f32(1)))
    scaled = (s - low) / (high - low)
    rules += [(high == low, f32(1)), (scaled == 0, OPENSEARCH_LEAST)]
    return _first_match(rules, scaled)


def l2(hits: Hits, _setting: Setting, _place: int, target: Target) -> Array:
    """s / sqrt(sum of s squared)."""
    s = hits.scores
    squares = s * s
    if not target.is_opensearch:
        norm = np.sqrt(squares.cumsum(axis=1, dtype=np.float64)[:, -1:])
        return np.where(norm < 1e-6, s, (s / norm).astype(f32))
    if hits.run.shards is not None:  # A float32 sum depends on its order, which is shard by shard.
        squares = np.take_along_axis(squares, hits.padded(hits.run.shards).argsort(axis=1, kind="stable"), 1)
    norm = np.sqrt(squares.cumsum(axis=1)[:, -1:])
    return np.where(norm == 0, f32(0), s / norm)


def z_score(hits: Hits, *_: object) -> Array:
    """OpenSearch's (s - mean) / deviation. A hit that lands on the mean gets the list's raw maximum."""
    s, (mean, deviation) = hits.scores, hits.mean_and_deviation
    z = (s - mean) / deviation
    return _first_match(
        [(s == mean, hits.highest), (deviation == 0, hits.lowest), (z <= 0, OPENSEARCH_LEAST)], z
    )


def theoretical_min_max(hits: Hits, setting: Setting, place: int, _target: Target) -> Array:
    """(s - floor) / (max - floor), the normalizer of TM2C2 (Bruch, Gai and Ingber, 2023)."""
    floor = f32(setting.floors[place] if setting.floors else 0)
    return np.where(hits.highest > floor, np.maximum(hits.scores - floor, 0) / (hits.highest - floor), f32(0))


def distribution_based(hits: Hits, *_: object) -> Array:
    """Qdrant's DBSF: three deviations each side of the mean span 0 to 1, unclamped. A flat list gives 0.5."""
    mean, deviation = hits.mean_and_deviation
    low, high = mean - 3 * deviation, mean + 3 * deviation
    return np.where(high == low, f32(0.5), (hits.scores - low) / (high - low))


RANK_METHODS: dict[str, Formula] = {"rrf": reciprocal_rank}
NORMALIZERS: dict[str, Formula] = {
    "none": raw,
    "min_max": min_max,
    "l2": l2,
    "z_score": z_score,
    "tmm": theoretical_min_max,
    "dbsf": distribution_based,
}


def values_of(hits: Hits, setting: Setting, place: int, target: Target) -> Array:
    """Queries x positions: what each hit brings to the fusion before weighting; 0 where there is none."""
    formula = NORMALIZERS[setting.normalizer] if setting.normalizer else RANK_METHODS[setting.method]
    with np.errstate(all="ignore"):
        values = formula(hits, setting, place, target)
    return np.where(hits.present & ~np.isnan(values), values, f32(0)).astype(f32, copy=False)


type Combiner = Callable[[Sequence[Array], Sequence[Array]], Array]
"""From each list's values and weights, which broadcast against each other, to fused scores."""


def weighted_sum(values: Sequence[Array], weights: Sequence[Array]) -> Array:
    total: Array = values[0] * weights[0]
    for x, w in zip(values[1:], weights[1:], strict=True):
        total += x * w
    return total


def arithmetic_mean(values: Sequence[Array], weights: Sequence[Array]) -> Array:
    """A list that lacks the document counts as 0; one that gives it a negative value is left out."""
    if any(x.min(initial=0) < 0 for x in values):
        weights = [w * (x >= 0) for x, w in zip(values, weights, strict=True)]
    return _ratio(weighted_sum(values, weights), reduce(np.add, weights))


def geometric_mean(values: Sequence[Array], weights: Sequence[Array]) -> Array:
    """Over the lists that give the document a positive value."""
    logs = np.zeros((), f32)
    for x, w in zip(values, weights, strict=True):
        logs = (logs + w * np.log(np.where(x > 0, x, 1), dtype=np.float64)).astype(f32)
    total = weighted_sum([x > 0 for x in values], weights)
    return np.where(total > 0, np.exp(_ratio(logs, total), dtype=np.float64).astype(f32), f32(0))


def harmonic_mean(values: Sequence[Array], weights: Sequence[Array]) -> Array:
    """Over the lists that give the document a positive value."""
    inverses = reduce(np.add, [w / np.where(x > 0, x, np.inf) for x, w in zip(values, weights, strict=True)])
    return _ratio(weighted_sum([x > 0 for x in values], weights), inverses)


COMBINERS: dict[str, Combiner] = {
    "sum": weighted_sum,
    "arithmetic_mean": arithmetic_mean,
    "geometric_mean": geometric_mean,
    "harmonic_mean": harmonic_mean,
}


def is_monotone(combiner: str | None, values: Sequence[Array]) -> bool:
    """Whether a higher value in a list with weight always raises the fused score, rounding aside."""
    if combiner == "arithmetic_mean":
        return all(x.min(initial=0) >= 0 for x in values)
    return combiner in (None, "sum")


def _ratio(top: Array, bottom: Array) -> Array:
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def _first_match(rules: Sequence[tuple[Array, Array | np.float32]], otherwise: Array) -> Array:
    return np.select([when for when, _ in rules], [value for _, value in rules], otherwise)
