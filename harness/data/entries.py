"""What documents and queries share: rows with an id, some text and perhaps a vector."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.repeats import both, first_rows
from harness.data.sheet import Column, mask, quoted
from harness.errors import InputError
from harness.ranking import Array, encode_sorted


def distinct_rows(
    ids: pa.Array,
    columns: list[Column],
    vectors: Callable[[Array], Array] | None,
    place: Callable[[int], str],
) -> Array:
    """The first row of each id, in the order of the ids. Rows that share an id must agree."""

    def differ(one: Array, other: Array) -> Array:
        different = np.zeros(len(one), bool)
        for column in columns:
            texts = [pc.utf8_trim_whitespace(column.take(rows)) for rows in (one, other)]
            different |= mask(pc.not_equal(*texts))
        return different | (vectors(one) != vectors(other)).any(axis=1) if vectors else different

    def refuse(first: int, second: int) -> NoReturn:
        raise InputError(
            f"{both(place(first), place(second))}: the id {quoted(ids[first].as_py())} is given twice, with "
            "different content. Keep one, or give each an id of its own."
        )

    return first_rows(encode_sorted(ids)[1], differ, refuse)
