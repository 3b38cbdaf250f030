"""A filled pool, with what its writer and a spreadsheet did to it undone."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.columns import plain
from harness.data.sheet import Column, Sheet, mask, quoted
from harness.errors import InputError
from harness.ranking import positions_in, strings


def is_pool(names: Iterable[str]) -> bool:
    return set(map(plain, names)) >= {"queryid", "query", "docid", "grade"}


def unescaped(cells: Column) -> Column:
    """Without the ' that a pool's CSV puts before what a spreadsheet would run as a formula."""
    return pc.replace_substring_regex(cells, r"^'('*[=+@-])", r"\1")


def restored(ids: pa.Array, known: pa.Array, sheet: Sheet) -> pa.Array:
    """The ids with their leading zeros back. A pool names only `known` ids, so an unknown 7 was 007."""
    numeric = mask(pc.match_substring_regex(ids, r"^(\d+|\d([.,]\d+)?E\+\d+)$"))
    rows = np.flatnonzero(numeric & (positions_in(ids, known) < 0))
    if not rows.size:
        return ids
    padded = defaultdict(list)
    for one in pc.unique(known.filter(pc.starts_with(known, "0"))).to_pylist():
        padded[one.lstrip("0") or "0"].append(one)
    values = ids.to_pylist()
    for row in rows.tolist():
        originals = padded[values[row]]
        if len(originals) > 1 or "E" in values[row]:
            raise InputError(
                f"{sheet.place(row)}: a spreadsheet has turned an id into the number {quoted(values[row])}. "
                "Type the id again in a cell formatted as text, or write the pool as xlsx."
            )
        values[row] = originals[0] if originals else values[row]
    return strings(values)
