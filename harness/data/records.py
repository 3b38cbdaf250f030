"""JSON and JSON Lines, and records with named fields made into columns."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from harness.data.columns import Layout
from harness.data.limits import MAX_DEPTH, MAX_JSON, check_width
from harness.data.sheet import BATCH, Batch, Sheet, quoted, text_column
from harness.data.source import BLOCK, Source
from harness.errors import InputError

VECTOR = pa.large_list(pa.float32())
WRAPPERS = ("metadata", "_source")
"""Objects whose fields count as the record's own."""
_FIELD_DEPTH = 4
_NOT_MARKS = bytes(set(range(256)) - set(b'"[]{}\n'))
_STEPS = np.array([(code in b"[{") - (code in b"]}") for code in range(256)], np.int8)

type Records = tuple[Sequence[Any], Sequence[int]]
"""Some records, and the line of each."""


def is_json(source: Source) -> bool:
    start = re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', source.head)
    return source.suffix in (".json", ".jsonl", ".ndjson") or bool(start)


def is_json_lines(source: Source) -> bool:
    if source.suffix in (".jsonl", ".ndjson"):
        return not source.head.lstrip().startswith("[")
    return bool(re.match(r"\s*\{.*\}[ \t]*\n\s*\{", source.head))


def read_json(source: Source) -> Any:
    """A file that is one JSON value."""
    # Measured piece by piece first, so that a file past a limit is never held in memory.
    _check_depth(source, _pieces(source), 1)
    with source.text() as text:
        return _parse(source, text.read(), 1)


def _pieces(source: Source) -> Iterator[bytes]:
    size, line = 0, 1
    with source.text() as text:
        while piece := text.read(BLOCK):
            if (len(piece) - len(piece.rstrip("\\"))) % 2:
                piece += text.read(1)
            if (size := size + len(piece)) > MAX_JSON:
                raise InputError(
                    f"{source} is past the limit of {MAX_JSON:,} characters of JSON. Use JSON Lines."
                )
            yield source.checked(piece, line)
            line += piece.count("\n")


def _parse(source: Source, text: str, first_line: int) -> Any:
    """JSON whose numbers stay as they were written, `7.0` aside, and in which no key has two values."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        for key, value in pairs if len(fields) < len(pairs) else ():
            if value != fields[key]:
                raise InputError(
                    f"{source}: the key {quoted(key)} is in one object twice, as {quoted(str(value))} and "
                    f"as {quoted(str(fields[key]))}. Keep one."
                )
        return fields

    try:
        return json.loads(
            text,
            parse_int=str,
            parse_float=lambda number: number.removesuffix(".0"),
            object_pairs_hook=unique,
        )
    except json.JSONDecodeError as error:
        near = error.doc[max(error.pos - 15, 0) : error.pos + 25].strip()
        raise InputError(
            f"{source}, line {first_line + error.lineno - 1}: this is not valid JSON near {quoted(near)} "
            f"({error.msg}). Correct it: JSON allows no comment, code fence or comma after the last item."
        ) from None


def _check_depth(source: Source, pieces: Iterable[bytes], line: int) -> None:
    """Count the brackets outside strings. No piece may end in the middle of an escape."""
    depth = quotes = 0
    for piece in pieces:
        marks = piece.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_MARKS)
        codes = np.frombuffer(b" " + marks, np.uint8)
        quoting = np.bitwise_xor.accumulate(codes == ord('"')) ^ bool(quotes)
        steps = np.where(quoting, np.int8(0), _STEPS[codes])
        depths = np.cumsum(steps, dtype=np.int32) + depth
        if depths.max() > MAX_DEPTH:
            line += marks.count(b"\n", 0, int((depths > MAX_DEPTH).argmax()))
            raise InputError(
                f"{source}, line {line}: the JSON is nested past the limit of {MAX_DEPTH:,} levels. "
                "Flatten it."
            )
        depth, quotes, line = int(depths[-1]), int(quoting[-1]), line + marks.count(b"\n")


def read_json_lines(source: Source, layout: Layout) -> Sheet:
    return sheet_of_records(str(source), _json_lines(source, layout), layout, "line")


def _json_lines(source: Source, layout: Layout) -> Iterator[Records]:
    for block in source.blocks():
        lines = {
            at: line for at, line in enumerate(block.data.split(b"\n"), block.first_line) if line.strip()
        }
        records = [_record(source, line, number) for number, line in lines.items()]
        if _has_float_ids(records, layout):
            records = [_parse(source, line.decode(), number) for number, line in lines.items()]
        yield records, list(lines)


def _record(source: Source, line: bytes, number: int) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        # Python writes NaN for a missing value, and the slower parser takes it.
        _check_depth(source, [line], number)
        return _parse(source, line.decode(), number)


def _has_float_ids(records: list[Any], layout: Layout) -> bool:
    """Whether the fast parser has changed an id: it rounds `1.10`, `1e3` and integers past 64 bits."""
    objects = [record for record in records if isinstance(record, dict)]
    keys = [
        key for key in set(chain.from_iterable(objects)) if layout.roles_in([key]) & {"doc_id", "query_id"}
    ]
    return any(type(record.get(key)) is float for key in keys for record in objects)


def numbered(records: Iterable[Any]) -> Iterator[Records]:
    """Records that have no lines of their own, counted from 1."""
    for at, batch in enumerate(batched(records, BATCH, strict=False)):
        yield batch, range(at * BATCH + 1, at * BATCH + len(batch) + 1)


def sheet_of_records(source: str, batches: Iterable[Records], layout: Layout, unit: str) -> Sheet:
    """A column for each field that the layout keeps. A nested field is named `outer.inner`."""
    names: dict[str, None] = {}

    def columns(records: Sequence[Any], lines: Sequence[int]) -> Batch:
        for record, line in zip(records, lines, strict=True):
            if not isinstance(record, dict):
                raise InputError(f'{source}, {unit} {line}: this is no object. Write {{"id": ..., ...}}.')
        kept = {}
        for name, values in _fields(source, records, layout):
            names[name] = None
            if name not in kept and layout.keeps(name):
                kept[name] = vector_column(values) if layout.is_vector(name) else _texts(values, layout)
        return kept, lines

    return Sheet.gather(source, (columns(*batch) for batch in batches), unit, names)


def _fields(
    source: str, records: Sequence[dict[str, Any]], layout: Layout, prefix: str = "", depth: int = 0
) -> Iterator[tuple[str, list[Any]]]:
    keys = dict.fromkeys(chain.from_iterable(records))
    if depth:
        # An object keyed by ids, as in SciFact's metadata, holds no fields.
        keys = dict.fromkeys(list(filter(re.compile(r"\D").match, keys))[:100])
    check_width(source, len(keys))
    nested = []
    for key in keys:
        values = [record.get(key) for record in records]
        has_fields = depth < _FIELD_DEPTH and dict in map(type, values)
        if has_fields:
            nested.append((key, [value if isinstance(value, dict) else {} for value in values]))
        if not has_fields or layout.roles_in([prefix + key]):
            yield prefix + key, values
    for key, inner in nested:
        yield from _fields(source, inner, layout, "" if key in WRAPPERS else f"{prefix}{key}.", depth + 1)


def _texts(values: list[Any], layout: Layout) -> pa.Array:
    # NaN is a missing value in a document or a query, but an error as a grade or a score.
    if layout.kind in ("documents", "queries") and float in map(type, values):
        values = [None if value != value else value for value in values]
    return text_column(values)


def vector_column(values: Sequence[Any]) -> pa.Array:
    """Lists of numbers as a column, with a null for anything else."""
    try:
        return pa.array(values, VECTOR)
    except pa.ArrowException, TypeError, OverflowError:
        return pa.array(map(_vector, values), VECTOR)


def _vector(value: Any) -> Any:
    if isinstance(value, str):
        value = value.strip("[](){} \n").replace(",", " ").split()
    try:
        vector = np.asarray(value, np.float32)
    except ValueError, TypeError, OverflowError:
        return None
    return vector if vector.ndim == 1 else None
