"""Parquet files."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from harness.data.columns import Layout
from harness.data.limits import ANY_PARQUET_RATIO, check_unpacked, check_width
from harness.data.records import VECTOR, WRAPPERS, vector_column
from harness.data.sheet import Batch, Column, Sheet, text_column
from harness.data.source import Source
from harness.errors import InputError
from harness.ranking import strings

ROWS = 1024
"""Rows unpacked at a time: few, because each may repeat one long value that the file holds once."""


def read_parquet(source: Source, layout: Layout) -> Sheet:
    with source.seekable() as file:
        try:
            parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            names = list(_flat(parquet.schema_arrow.empty_table()))
            check_width(str(source), len(names))
            return Sheet.gather(str(source), _batches(source, parquet, layout), "row", names)
        except pa.ArrowException as error:
            raise InputError(f"{source} cannot be read as Parquet ({error}). Export it again.") from None


def _batches(source: Source, parquet: Any, layout: Layout) -> Iterator[Batch]:
    fields = parquet.schema_arrow
    wanted = [field.name for field in fields if layout.keeps(field.name) or pa.types.is_struct(field.type)]
    done, unpacked, packed = 0, 0, source.path.stat().st_size
    for batch in parquet.iter_batches(ROWS, columns=wanted):
        unpacked += batch.nbytes + 8 * len(batch)
        check_unpacked(str(source), unpacked, packed, ANY_PARQUET_RATIO)
        columns = {
            name: _vectors(column) if layout.is_vector(name) else _text(column)
            for name, column in _flat(pa.table(batch)).items()
            if layout.keeps(name)
        }
        yield columns, np.arange(done + 1, done + len(batch) + 1)
        done += len(batch)


def _flat(table: pa.Table) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    table = table.flatten()
    for name, column in zip(table.column_names, table.columns, strict=True):
        outer, _, inner = name.partition(".")
        own = inner and outer in WRAPPERS and inner not in table.column_names
        columns[inner if own else name] = column
    return columns


def _text(column: Column) -> pa.Array:
    if pa.types.is_floating(column.type):
        # pandas keeps whole numbers as floats once one is missing, and Arrow would print 1e+15.
        return text_column(pc.if_else(pc.is_nan(column), None, column).to_pylist())
    try:
        return strings(column).fill_null("")
    except pa.ArrowException:
        return text_column(column.to_pylist())


def _vectors(column: Column) -> pa.Array:
    try:
        return column.cast(VECTOR).combine_chunks()
    except pa.ArrowException:
        return vector_column(column.to_pylist())
