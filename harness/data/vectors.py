"""Vectors that come with the data: a column, or an .npy file that is mapped and never copied."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.config.datasets import is_npy
from harness.data.columns import VECTOR_NAMES, named, unknown_column
from harness.data.records import VECTOR, vector_column
from harness.data.sheet import BATCH, Column, Sheet
from harness.errors import InputError
from harness.ranking import Array


def vector_names(given: str | None) -> tuple[str, ...]:
    """The names under which the column of vectors is looked for."""
    return VECTOR_NAMES if given is None else () if is_npy(given) else (given,)


def read_vectors(sheet: Sheet, given: str | None, key: str) -> Array:
    """A matrix with a row for each row of the sheet, which gives up its column. `key` is under `vectors`."""
    if given and is_npy(given):
        matrix = _mapped(given, sheet)
    else:
        found = [column for name in vector_names(given) for column in named(name, sheet.columns)]
        if given and not found:
            raise unknown_column(sheet.source, f"vectors.{key}", given, sheet.names)
        if not found:
            raise InputError(
                f"{sheet.source}: there are no vectors, and the kNN retriever has no 'model'. Name a model, "
                f"add a column 'vector', or set 'vectors: {{{key}: COLUMN or FILE.npy}}'."
            )
        matrix = _stacked(sheet, found[0])
    for start in range(0, len(matrix), BATCH):
        finite = np.isfinite(matrix[start : start + BATCH]).all(axis=1)
        if not finite.all():
            row = start + int(finite.argmin())
            place = f"{given}, row {row} (from 0)" if given and is_npy(given) else sheet.place(row)
            raise InputError(f"{place}: the vector holds NaN or infinity. Encode it again.")
    return matrix


def _mapped(path: str, sheet: Sheet) -> Array:
    try:
        matrix = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path} cannot be read ({error}). Write one matrix with numpy.save.") from None
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiu" or not matrix.size:
        raise InputError(
            f"{path} holds {matrix.dtype} of shape {matrix.shape}. Save a 2-D matrix of numbers."
        )
    if len(matrix) != len(sheet):
        raise InputError(
            f"{path} has {len(matrix):,} vectors, but {sheet.source} has {len(sheet):,} rows. "
            "Save one vector for each row, in the same order."
        )
    return matrix


def _stacked(sheet: Sheet, name: str) -> Array:
    column = sheet.columns.pop(name)
    chunks = [chunk if chunk.type == VECTOR else _parsed(chunk) for chunk in pa.chunked_array(column).chunks]
    sizes = np.asarray(pc.list_value_length(pa.chunked_array(chunks, VECTOR)).fill_null(0))
    if (odd := np.flatnonzero((sizes != sizes[0]) | (sizes == 0))).size:
        row = int(odd[0])
        problem = (
            f"has {sizes[row]} numbers, but the first has {sizes[0]}"
            if sizes[row]
            else "is no list of numbers"
        )
        raise InputError(f"{sheet.place(row)}, column '{name}': the vector {problem}. Encode it again.")
    return np.concatenate([np.asarray(chunk.flatten()) for chunk in chunks]).reshape(len(sheet), -1)


def _parsed(cells: Column) -> pa.Array:
    """Cells such as `[0.1, 0.2]` or `0.1 0.2`."""
    numbers = pc.replace_substring(pc.ascii_trim(cells, "[](){} \n"), ",", " ")
    try:
        return pc.ascii_split_whitespace(numbers).cast(VECTOR)
    except pa.ArrowInvalid:
        return vector_column(cells.to_pylist())
