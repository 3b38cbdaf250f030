"""Fusing lists under one setting."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from harness.fusion.candidates import HITS_PER_PART, Candidates
from harness.fusion.formulas import COMBINERS, values_of
from harness.fusion.ranx_methods import RANX_METHODS, ranx_scores
from harness.fusion.setting import Setting, Target
from harness.ranking import Array, Run, join, pair_keys, share_doc_ids, spans_of, strings


def fuse(
    runs: Sequence[Run], setting: Setting, target: Target, settle_ties: Callable[[Run], Run] | None = None
) -> Run:
    """The list that the target would return, for every query that any run has."""
    runs = [run.window(setting.window) for run in align(runs)]

    def fuse_part(span: tuple[int, int]) -> Run:
        part = [run.part(*span) for run in runs]
        candidates = Candidates(part, setting.window, target)
        if setting.method in RANX_METHODS:
            scores = ranx_scores(candidates, setting, target)
        else:
            scores = COMBINERS[setting.combiner or "sum"](*_values_and_weights(candidates, setting, target))
        fused = Run.from_codes(
            part[0].query_ids, part[0].doc_ids, candidates.queries, candidates.docs, scores
        )
        fused = settle_ties(fused) if settle_ties else fused
        return fused.keep(fused.ranks <= candidates.returned[fused.queries])

    return join(list(map(fuse_part, spans_of(runs, HITS_PER_PART))))


def shares(runs: Sequence[Run], setting: Setting, target: Target, fused: Run) -> Array:
    """Hits of `fused` x lists: each list's share of the weighted values. NaN for a method of ranx."""
    if setting.method in RANX_METHODS:
        return np.full((len(fused.docs), len(runs)), np.nan)
    fused, *runs = share_doc_ids([fused, *(run.select(fused.query_ids) for run in runs)])
    candidates = Candidates(runs, setting.window, target)
    values, weights = _values_and_weights(candidates, setting, target)
    rows = np.searchsorted(
        pair_keys(candidates.queries, candidates.docs), pair_keys(fused.queries, fused.docs)
    )
    parts = np.abs(np.stack([x[rows] * w for x, w in zip(values, weights, strict=True)], axis=1), dtype=float)
    total = parts.sum(axis=1, keepdims=True)
    return np.asarray(parts / np.where(total > 0, total, 1))


def align(runs: Sequence[Run]) -> list[Run]:
    """The same runs with the same queries and the same `doc_ids`."""
    query_ids = pa.concat_arrays([strings(run.query_ids) for run in runs]).unique()
    return share_doc_ids(run.select(query_ids) for run in runs)


def _values_and_weights(
    candidates: Candidates, setting: Setting, target: Target
) -> tuple[list[Array], list[Array]]:
    values = [
        values_of(hits, setting, place, target).take(cells[candidates.valid])
        for place, (hits, cells) in enumerate(zip(candidates.lists, candidates.cells, strict=True))
    ]
    return values, [np.array([weight], np.float32) for weight in setting.weights]
