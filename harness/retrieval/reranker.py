"""A cross-encoder's score for pairs of a query and a document, each computed once and cached."""

import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.cache import Shelf, key_of
from harness.errors import InputError
from harness.progress import note, track
from harness.ranking import Array
from harness.retrieval.checkpoints import Outputs, short_digest, text_keys
from harness.retrieval.inference import Runner
from harness.retrieval.models import load_model, revision_of


class Reranker:
    """One model. It is loaded only when a pair is missing from the cache."""

    def __init__(self, name: str) -> None:
        self._name = name

    def score(
        self, queries: pa.Array, documents: pa.Array, query_rows: Array, doc_rows: Array
    ) -> tuple[Array, dict[str, Any]]:
        """The raw score of each pair of rows, and what the manifest records.

        The time that a pair took is kept beside its score, so that a cached run still knows the cost.
        """
        revision = revision_of("CrossEncoder", self._name)
        facts: dict[str, Any] = {"revision": revision, "pairs": len(doc_rows), "ms_per_pair": None}
        if not len(doc_rows):
            return np.empty(0, np.float32), facts

        def fill(missing: Array) -> Iterator[tuple[Array, Array, Array]]:
            note(f"reranking: scoring {len(missing):,} pairs with {self._name}")
            with track("reranking", len(missing)) as advance:
                for rows in self._runner.checkpoints(missing):
                    sides = (
                        queries.take(query_rows[rows]).to_pylist(),
                        documents.take(doc_rows[rows]).to_pylist(),
                    )
                    pairs, start = list(zip(*sides, strict=True)), time.perf_counter()
                    scores, cut = self._runner.run(pairs, "scores", advance)
                    scores = scores.reshape(len(rows), -1)
                    if scores.shape[1] != 1 or not np.isfinite(scores).all():
                        raise InputError(
                            f"'{self._name}' does not give one score per pair. Use a reranking model."
                        )
                    spent = np.full_like(scores, 1000 * (time.perf_counter() - start) / len(rows))
                    yield rows, np.hstack([scores, spent]), cut

        query_keys, doc_keys = text_keys(queries), text_keys(documents)
        keys = [short_digest(query_keys[q] + doc_keys[d]) for q, d in zip(query_rows, doc_rows, strict=True)]
        sizes = (
            np.asarray(pc.binary_length(queries))[query_rows]
            + np.asarray(pc.binary_length(documents))[doc_rows]
        )
        outputs = Outputs(keys, sizes, Shelf("pairs", key_of(self._name, revision)))
        outputs.complete(fill)
        scores, milliseconds = outputs.matrix[outputs.rows].T
        return scores, facts | {"ms_per_pair": float(milliseconds.mean())}

    @cached_property
    def _runner(self) -> Runner:
        return Runner(load_model("CrossEncoder", self._name))
