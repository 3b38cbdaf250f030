"""Where the documents, queries and judgments of a dataset come from."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.data.tables import Origin


@dataclass(frozen=True)
class Collection:
    """The parts of a dataset, none of them read yet."""

    judgments: Sequence[Origin] = ()
    dev: Sequence[Origin] = ()
    queries: Origin | None = None
    corpus: Origin | None = None
    has_other_splits: bool = False
    """Whether the queries include those of other splits, so that unjudged ones are to be expected."""
