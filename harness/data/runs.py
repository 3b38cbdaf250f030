"""Run files: TREC, ranx or BEIR JSON, or any table with a score."""

from pathlib import Path
from typing import NoReturn

import numpy as np
import pyarrow.compute as pc

from harness.data.columns import RUN
from harness.data.repeats import both, first_rows
from harness.data.sheet import parse_numbers, quoted
from harness.data.source import Source
from harness.data.tables import read_table
from harness.data.text import one_line
from harness.errors import InputError
from harness.ranking import Run, encode_sorted


def read_run(path: Path) -> Run:
    """The hits of a file, ranked by their scores; its own ranks are ignored."""
    sheet = read_table(Source(path), RUN)
    by_id, by_text, [doc], [score] = (RUN.find(role, sheet.names, sheet.source) for role in RUN.usual)
    [query] = by_id or by_text
    if not by_id:
        sheet.columns[query] = one_line(sheet.columns[query])
    scores = parse_numbers(sheet.columns[score])
    sheet.refuse(np.isnan(scores), score, "the score {} is not a finite number. Correct or delete the hit.")
    encoded = pc.dictionary_encode(sheet.ids(query, "query id"))
    query_ids, queries = encoded.dictionary, np.asarray(encoded.indices)
    doc_ids, docs = encode_sorted(sheet.ids(doc, "document id"))
    sheet.columns.clear()

    def refuse(first: int, second: int) -> NoReturn:
        raise InputError(
            f"{both(sheet.place(first), sheet.place(second))}: the document "
            f"{quoted(doc_ids[docs[first]].as_py())} has the scores {scores[first]} and {scores[second]} "
            f"for the query {quoted(query_ids[queries[first]].as_py())}. Keep one."
        )

    keys = queries.astype(np.int64) * len(doc_ids) + docs
    # Sorting values is several times faster than sorting rows, and nearly every run repeats nothing.
    if not np.diff(np.sort(keys)).all():
        rows = first_rows(keys, lambda one, other: scores[one] != scores[other], refuse)
        queries, docs, scores = queries[rows], docs[rows], scores[rows]
    return Run.from_codes(query_ids, doc_ids, queries, docs, scores)
