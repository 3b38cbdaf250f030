"""The whole job again, with verdict and reports, when both sides have their runs cached."""

from collections.abc import Iterator

from benchmarks.inputs import BEIR
from benchmarks.timing import command, row
from benchmarks.whole import CACHES, both

CASE = "`configs/sweep.yaml`, cached"


def rows() -> Iterator[str]:
    if not all((CACHES / "peer" / f"{name}.json").exists() for name in BEIR):
        both(CASE, 1)
    ours, theirs = both(CASE, 3)
    yield row(CASE, "the peer script", ours, theirs)
    yield row(
        CASE, "`import sentence_transformers`", ours, command("-c", "import sentence_transformers", rounds=3)
    )
