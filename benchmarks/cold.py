"""The whole job with empty caches. Models are downloaded and ranx is compiled beforehand."""

import shutil
from collections.abc import Iterator

from benchmarks.inputs import MODEL
from benchmarks.timing import command, row
from benchmarks.whole import CACHES, both

CASE = "`configs/sweep.yaml` from cold"


def rows() -> Iterator[str]:
    shutil.rmtree(CACHES, ignore_errors=True)
    command("-c", f"import sentence_transformers as s; s.SentenceTransformer({MODEL!r})")
    yield row(CASE, "the peer script", *both(CASE, 1))
