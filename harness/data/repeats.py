"""The one rule for a key that a file repeats: exact repeats collapse, conflicting ones are refused."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from harness.ranking import Array


def first_rows(
    keys: Array, differ: Callable[[Array, Array], Array], refuse: Callable[[int, int], NoReturn]
) -> Array:
    """The first row of each distinct key, in the order of the keys.

    `differ` compares rows pairwise; `refuse` is given the earliest pair that has one key and differs.
    """
    order = np.argsort(keys, kind="stable")
    repeat = keys[order[1:]] == keys[order[:-1]]
    if not repeat.any():
        return order
    earlier, later = order[:-1][repeat], order[1:][repeat]
    if (conflicts := np.flatnonzero(differ(earlier, later))).size:
        at = conflicts[later[conflicts].argmin()]
        refuse(int(earlier[at]), int(later[at]))
    return np.delete(order, np.flatnonzero(repeat) + 1)


def both(first: str, second: str) -> str:
    """Two places, with the file named once if it is the same."""
    file, _, line = second.rpartition(", ")
    return f"{first} and {line if first.rpartition(', ')[0] == file else second}"
