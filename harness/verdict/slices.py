"""Held-out results by a column of the queries, and by query length."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from harness.ranking import Array
from harness.verdict.statistics import Difference

MAX_SLICES = 20
LENGTH = "query length"


def slice_results(
    queries: pa.Table,
    columns: Sequence[str],
    retrievers: Mapping[str, Array],
    held_out: Mapping[str, Array],
    alpha: float,
) -> dict[str, list[dict[str, Any]]]:
    """For each slice, the mean of each retriever and each tuned pool. Its intervals are not corrected."""

    def describe(label: str, rows: Array) -> dict[str, Any]:
        described = {
            "slice": label,
            "queries": int(rows.sum()),
            "retrievers": {name: float(scores[rows].mean()) for name, scores in retrievers.items()},
            "held_out": {name: float(scores[rows].mean()) for name, scores in held_out.items()},
        }
        for first, second in (("fusion", "single"), ("rank", "score")):
            if first in held_out and second in held_out:
                lead = Difference.of(held_out[first][rows] - held_out[second][rows])
                described[f"{first}_vs_{second}"] = {"delta": lead.delta, "interval": lead.interval(alpha)}
        return described

    cuts = {column: list(_by_value(queries[column].to_pylist())) for column in columns}
    if len(lengths := list(_by_length(queries["text"].to_pylist()))) > 1:
        cuts[LENGTH] = lengths
    return {name: list(itertools.starmap(describe, slices)) for name, slices in cuts.items()}


def _by_value(values: list[str]) -> Iterator[tuple[str, Array]]:
    """The commonest values, then all others together."""
    column, rest = np.array(values, object), np.ones(len(values), bool)
    for value, _ in Counter(sorted(values)).most_common(MAX_SLICES):
        rest &= column != value
        yield value or "(blank)", column == value
    if rest.any():
        yield "(others)", rest


def _by_length(texts: list[str]) -> Iterator[tuple[str, Array]]:
    """Quarters by the count of words, or fewer where many queries are equally long."""
    words = np.array([len(text.split()) for text in texts])
    ends = np.unique(np.quantile(words, [0.25, 0.5, 0.75, 1], method="inverted_cdf"))
    for before, end in itertools.pairwise([-1, *ends]):
        rows = (words > before) & (words <= end)
        start = words[rows].min()
        yield (f"{start} to {end} words" if start < end else f"{end} word{'s' * int(end != 1)}"), rows
