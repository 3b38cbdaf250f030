"""Run files: TREC, ranx or BEIR JSON, or any table with a score."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.columns import RUN
from harness.data.repeats import both, first_rows
from harness.data.sheet import parse_numbers, quoted
from harness.data.source import Source
from harness.data.tables import read_table
from harness.data.text import one_line
from harness.errors import InputError
from harness.ranking import Array, Run, encode_sorted, pair_keys, strings


def read_run(path: Path) -> Run:
    """The hits of a file, ranked by their scores; its own ranks are ignored."""
    sheet = read_table(Source(path), RUN)
    by_id, by_text, [doc], [score] = (RUN.find(role, sheet.names, sheet.source) for role in RUN.usual)
    [query] = by_id or by_text
    if not by_id:
        sheet.columns[query] = one_line(sheet.columns[query])
    with ThreadPoolExecutor(1) as beside:
        documents = beside.submit(lambda: _encoded(sheet.ids(doc, "document id")))
        scores = parse_numbers(sheet.columns[score])
        problem = "the score {} is not a finite number. Correct or delete the hit."
        sheet.refuse(np.isnan(scores), score, problem)
        encoded = pc.dictionary_encode(sheet.ids(query, "query id"))
    query_ids, queries = encoded.dictionary, np.asarray(encoded.indices)
    doc_ids, docs = documents.result()
    sheet.columns.clear()

    def refuse(first: int, second: int) -> NoReturn:
        raise InputError(
            f"{both(sheet.place(first), sheet.place(second))}: the document "
            f"{quoted(doc_ids[docs[first]].as_py())} has the scores {scores[first]} and {scores[second]} "
            f"for the query {quoted(query_ids[queries[first]].as_py())}. Keep one."
        )

    keys = pair_keys(queries, docs)
    # Sorting values is several times faster than sorting rows, and nearly every run repeats nothing.
    if not np.diff(np.sort(keys)).all():
        rows = first_rows(keys, lambda one, other: scores[one] != scores[other], refuse)
        queries, docs, scores = queries[rows], docs[rows], scores[rows]
    return Run.from_codes(query_ids, doc_ids, queries, docs, scores)


def _encoded(ids: pa.Array) -> tuple[pa.Array, Array]:
    """As `encode_sorted`. Ids of up to 8 bytes, such as MS MARCO's, sort far faster as integers."""
    if pc.max(pc.binary_length(ids)).as_py() > 8:
        return encode_sorted(ids)
    keys = np.frombuffer(pc.ascii_rpad(ids, 8, "\0").buffers()[2], ">u8", len(ids)).astype(np.uint64)
    # By the low half, then stably by the high: two sorts of values take half the time of one `argsort`.
    rows = np.arange(len(keys), dtype=np.uint32)
    order = np.sort(keys << 32 | rows).astype(np.uint32)
    order = order[np.sort(keys[order] >> 32 << 32 | rows).astype(np.uint32)]
    keys = keys[order]
    first = np.append(True, keys[1:] != keys[:-1])
    distinct, codes = keys[first], np.empty(len(keys), np.int32)
    codes[order] = np.cumsum(first, dtype=np.int32) - 1
    padded = pa.Array.from_buffers(pa.binary(8), len(distinct), [None, pa.py_buffer(distinct.astype(">u8"))])
    return pc.ascii_rtrim(strings(padded), "\0"), codes
