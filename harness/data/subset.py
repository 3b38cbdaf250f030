"""Seeded subsets. They are drawn from sorted ids, so the order of a file does not matter."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from harness.config.datasets import Subset
from harness.data.dataset import Dataset
from harness.ranking import Array, positions_in


def draw_subset(dataset: Dataset, subset: Subset) -> Dataset:
    if subset.queries:
        keep = _drawn(~dataset.is_dev, subset.queries, subset.seed)
        dataset = dataset.keep_queries(keep | _drawn(dataset.is_dev, subset.queries, subset.seed))
    if subset.documents and (corpus := dataset.corpus) is not None:
        judged = positions_in(corpus.doc_ids, pc.unique(dataset.judgments["doc_id"])) >= 0
        keep = judged | _drawn(~judged, subset.documents - int(judged.sum()), subset.seed)
        if not keep.all():
            return replace(dataset, corpus=corpus.keep(keep), corpus_is_subset=True)
    return dataset


def _drawn(among: Array, count: int, seed: int) -> Array:
    """A mask of `count` of the rows in `among`; a larger count keeps those of a smaller one."""
    drawn = np.zeros(len(among), bool)
    drawn[np.random.default_rng(seed).permutation(np.flatnonzero(among))[: max(count, 0)]] = True
    return drawn
