"""What an experiment asks of an engine."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pyarrow as pa

from harness.config.retrievers import Variant
from harness.data.dataset import Dataset
from harness.ranking import Run


@dataclass(frozen=True)
class Retrieved:
    """One variant's lists, and what the manifest records about them."""

    run: Run
    facts: dict[str, Any] = field(default_factory=dict)
    """JSON. Reports know `model`, `documents_cut`, `latency_ms` (`p50`, `p95`) and `recall_vs_exact`."""


class Engine(Protocol):
    """Runs BM25 and kNN variants."""

    def version(self) -> str | None:
        """Such as `3.5.0`; None if it has none or will not tell."""

    def retrieve(self, dataset: Dataset, variants: Sequence[Variant], depth: int) -> dict[str, Retrieved]:
        """The top `depth` real matches of every query, by variant name, on the target's score scale."""

    def describe(self, dataset: Dataset, doc_ids: pa.Array) -> pa.Table:
        """`doc_id`, `title` and `text` of those of the documents that it has."""
