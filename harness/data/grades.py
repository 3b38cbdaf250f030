"""Grades from cells: numbers, labels, and the ratings of several judges."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow.compute as pc

from harness.data.columns import JUDGMENTS, plain
from harness.data.sheet import Sheet, is_blank, parse_numbers, quoted
from harness.ranking import Array, strings

_NOT_JUDGES = ("rank", "position", "docposition", "price", "clicks", "impressions", "count")


def judge_columns(sheet: Sheet) -> list[str]:
    """The judges of a Quepid book: beside `query` and `docid`, each column that is mostly numbers."""
    if not {"query", "docid"} <= {name.lower() for name in sheet.names}:
        return []
    judges = []
    for name in sheet.columns:
        if not JUDGMENTS.roles_in([name]) and plain(name) not in _NOT_JUDGES:
            cells = sheet.cells(name)
            if 2 * np.isfinite(parse_numbers(cells)).sum() >= max((~is_blank(cells)).sum(), 1):
                judges.append(name)
    return judges


def read_grades(sheet: Sheet, names: Sequence[str], labels: Mapping[str, float]) -> Array:
    """The grade of each row, or NaN where it is blank.

    Several judges combine as in Quepid: the mean of one or two ratings, else the lowest of the top three.
    """
    ratings = np.column_stack([_column(sheet, name, labels) for name in names])
    if len(names) == 1:
        return ratings[:, 0]
    best = -np.sort(-ratings, axis=1)
    counts = np.isfinite(best).sum(axis=1)
    third = best[:, min(2, len(names) - 1)]
    return np.where(counts > 2, third, np.where(counts == 2, best[:, 0] / 2 + best[:, 1] / 2, best[:, 0]))


def _keys(texts: Sequence[str]) -> list[str | float]:
    """What a label is compared by: `1` equals `1.0`, and `Exact` equals `exact`."""
    numbers = parse_numbers(strings(texts)).tolist()
    pairs = zip(texts, numbers, strict=True)
    return [text.strip().casefold() if math.isnan(number) else number for text, number in pairs]


def _column(sheet: Sheet, name: str, labels: Mapping[str, float]) -> Array:
    encoded = pc.dictionary_encode(strings(sheet.cells(name)))
    texts, codes = encoded.dictionary.to_pylist(), np.asarray(encoded.indices)
    gains = dict(zip(_keys(list(labels)), labels.values(), strict=True))
    # Beside a map of words, numbers are gains already. A map of numbers must cover them all.
    numbers_pass = not any(isinstance(key, float) for key in gains)
    values = [
        gains.get(key, key if numbers_pass and isinstance(key, float) else math.nan) for key in _keys(texts)
    ]
    grades = np.array(values, np.float64)
    unknown = np.isnan(grades) & ~is_blank(encoded.dictionary)
    if labels:
        problem = (
            f"the grade {{}} is not in 'labels' ({', '.join(labels)}). Add it there, or correct the cell."
        )
    else:
        words = ", ".join(quoted(texts[at]) for at in np.flatnonzero(unknown)[:6])
        problem = (
            "the grade {} is not a finite number. Write it like 2 or 0.5, leave it blank if unjudged, "
            f"or give a gain to each of {words} under 'labels' in the config."
        )
    sheet.refuse(unknown[codes], name, problem)
    return grades[codes]
