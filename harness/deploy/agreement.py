"""Whether a cluster's hits are the ones that were measured. Only equal scores may change places."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.fusion.candidates import Hits
from harness.fusion.formulas import RANK_METHODS, values_of
from harness.fusion.fuse import fuse
from harness.fusion.setting import Setting, Target
from harness.ranking import Run
from harness.retrieval.cluster.search import Hit

RELATIVE_TOLERANCE = 1e-5
ABSOLUTE_TOLERANCE = 1e-7
TIE_TOLERANCE = 3e-7
"""A server's vector scores can differ in their last bit between searches, so hits this close can swap."""

type Ranges = dict[str, tuple[float, float]]
"""For each document, the lowest and the highest score that an order of tied hits can give it."""


def list_difference(found: Sequence[Hit], measured: Sequence[Hit]) -> str | None:
    """How a list differs from the measured one, which was cut at the same window; None if only in ties."""
    if len(found) != len(measured):
        return f"it has {len(found)} hits, and {len(measured)} were measured"
    scores = dict(measured)
    for rank, ((doc, score), (other, wanted)) in enumerate(zip(found, measured, strict=True), 1):
        # A document that was not measured may only have tied with the last one that was.
        if not (_is_near(score, wanted) and _is_near(score, scores.get(doc, measured[-1][1]))):
            return f"rank {rank} is {doc!r} at {score:.7g}, and was measured as {other!r} at {wanted:.7g}"
    return None


def hits_by_shard(run: Run, query: int) -> dict[int, list[Hit]]:
    """One query's hits, apart for each shard that has its own window."""
    part = run.part(query, query + 1)
    docs = part.doc_ids.take(part.docs).to_pylist()
    shards = [0] * len(docs) if part.shards is None else part.shards.tolist()
    lists: dict[int, list[Hit]] = {}
    for shard, doc, score in zip(shards, docs, part.scores.tolist(), strict=True):
        lists.setdefault(shard, []).append((doc, score))
    return lists


def score_ranges(lists: Sequence[Run], setting: Setting | None, target: Target) -> Iterator[Ranges]:
    """For each query, what fusing these lists can give. They share queries, and are cut to the window."""
    if setting is None or setting.method not in RANK_METHODS:
        # A window without end, so that no candidate is cut by the tie rule.
        run = lists[0] if setting is None else fuse(lists, replace(setting, window=2**31 - 1), target)
        for hits in run.to_dict().values():
            yield {doc: (score, score) for doc, score in hits.items()}
        return
    values = [values_of(Hits(run), setting, place, target) for place, run in enumerate(lists)]
    for query in range(len(lists[0])):
        ranges: Ranges = {}
        for run, worth, weight in zip(lists, values, setting.weights, strict=True):
            part = run.part(query, query + 1)
            docs = part.doc_ids.take(part.docs).to_pylist()
            is_first = -np.diff(part.scores, prepend=np.inf) > TIE_TOLERANCE * np.abs(part.scores)
            starts, groups = np.flatnonzero(is_first), np.cumsum(is_first) - 1
            weighted = weight * worth[query, : len(docs)]
            lows, highs = (
                edge.reduceat(weighted, starts)[groups].tolist() for edge in (np.minimum, np.maximum)
            )
            for doc, low, high in zip(docs, lows, highs, strict=True):
                before = ranges.get(doc, (0.0, 0.0))
                ranges[doc] = (before[0] + low, before[1] + high)
        yield ranges


def ranking_difference(found: Sequence[Hit], ranges: Ranges, size: int) -> str | None:
    """How an answer of `size` hits differs from every ranking that the ranges allow; None if it does not."""
    returned = dict(found)
    if len(returned) < len(found):
        return "it repeats a document, as OpenSearch does when no search pipeline ran"
    if len(found) != min(size, len(ranges)):
        return f"it has {len(found)} hits, and fusion gives {min(size, len(ranges))}"
    least = math.inf
    for rank, (doc, score) in enumerate(found, 1):
        if doc not in ranges:
            return f"rank {rank} is {doc!r}, which is in no list's window"
        low, high = ranges[doc]
        if not _is_near(score, min(max(score, low), high)):
            wanted = f"{low:.7g}" if low == high else f"{low:.7g} to {high:.7g}"
            return f"{doc!r} scores {score:.7g} at rank {rank}, and fusion gives {wanted}"
        if score > least:
            return f"{doc!r} at rank {rank} scores more than the hit before it"
        least = score
    for doc, (low, _) in ranges.items():
        if doc not in returned and low > least and not _is_near(low, least):
            return f"{doc!r} is missing, though fusion gives it {low:.7g}"
    return None


def _is_near(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
