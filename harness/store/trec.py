"""Writing a run as a TREC file."""

import re
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.ranking import Run, strings

HITS_PER_STEP = 500_000


def write_run(run: Run, path: Path, tag: str) -> None:
    """Separated by tabs, since an id may hold spaces. Each score reads back as the very same number."""
    query_ids, doc_ids = _on_one_line(run.query_ids), _on_one_line(run.doc_ids)
    q0, ending, tab = strings(["Q0", f"{tag}\n", "\t"])
    ranks = strings(pa.array(range(run.lengths.max(initial=0) + 1)))
    with path.open("wb") as file:
        for start in range(0, len(run.docs), HITS_PER_STEP):
            rows = slice(start, start + HITS_PER_STEP)
            ids = query_ids.take(run.queries[rows]), q0, doc_ids.take(run.docs[rows])
            numbers = ranks.take(run.ranks[rows]), strings(pa.array(run.scores[rows]))
            lines = pc.binary_join_element_wise(*ids, *numbers, ending, tab)
            file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def _on_one_line(ids: pa.Array) -> pa.Array:
    """With each tab and line break percent-encoded: the format has no way to hold them."""
    if np.frombuffer(ids.buffers()[2] or b"", np.uint8).min(initial=255) > ord("\r"):
        return strings(ids)
    return strings([re.sub(r"[\t\r\n]", lambda match: quote(match[0]), one) for one in ids.to_pylist()])
