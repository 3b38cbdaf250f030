"""Where the documents, queries and judgments of a dataset come from."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.data.tables import Origin


@dataclass(frozen=True)
class Collection:
    judgments: Sequence[Origin] = ()
    dev: Sequence[Origin] = ()
    queries: Origin | None = None
    corpus: Origin | None = None
