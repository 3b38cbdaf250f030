"""Tables and hits as pandas frames."""

from typing import Any

import numpy as np
import pandas as pd

from harness.errors import InputError, suggest
from harness.ranking import strings
from harness.report.explain import reference_of, side_by_side, subject_of, top_hits
from harness.report.model import Cell, Table
from harness.report.view import View


def table_frame(table: Table) -> pd.DataFrame:
    """Unrounded. A column whose cells have notes, such as settings, is followed by one of those."""
    columns: list[tuple[str, list[Any]]] = []
    for place, name in enumerate(table.columns):
        cells = [row.cells[place] for row in table.rows]
        columns.append((name, list(map(_value, cells))))
        if any(cell.note for cell in cells):
            columns.append((f"{name} note", [cell.note for cell in cells]))
    index = pd.MultiIndex.from_tuples(
        [(row.group, row.label) for row in table.rows], names=["group", table.corner]
    )
    frame = pd.DataFrame(dict(enumerate(values for _, values in columns)), index)
    frame.columns = [name for name, _ in columns]
    frame.attrs = {"title": table.title, "notes": list(table.notes)}
    return frame if any(row.group for row in table.rows) else frame.droplevel("group")


def hits_frame(view: View, dataset: str, query: str, system: str | None, depth: int) -> pd.DataFrame:
    """A row per hit of a system, of each of its lists and of the reference."""
    if depth < 1:
        raise InputError(f"depth is {depth}. Give 1 or more.")
    result = view.result
    query_id, text = _find_query(view, dataset, query)
    subject = subject_of(view, dataset) if system is None else result.system(system)
    systems = side_by_side(subject, view.plan, reference_of(view, dataset))
    documents = result.documents(dataset).to_pandas().set_index("doc_id")
    frames = {}
    for top in top_hits(result, dataset, systems, strings([query_id]), depth):
        ids = top.run.doc_ids.take(top.run.docs).to_pylist()
        frame = documents.reindex(ids).reset_index().set_index(top.run.ranks)
        frame = frame.assign(grade=top.grades, score=top.run.scores.astype(float))
        if top.shares is not None:
            frame[[f"share {name}" for name in top.system.lists]] = top.shares
        frames[top.system.name] = frame
    hits = pd.concat(frames, names=["system", "rank"])
    hits.attrs = {"query_id": query_id, "query": text}
    return hits


def _find_query(view: View, dataset: str, query: str) -> tuple[str, str]:
    """By its id, or else by its text."""
    queries = view.result.queries(dataset)
    texts: dict[str, str] = dict(
        zip(queries["query_id"].to_pylist(), queries["text"].to_pylist(), strict=True)
    )
    words = query.casefold().split()
    found = (
        [query]
        if query in texts
        else [id_ for id_, text in texts.items() if words and text.casefold().split() == words]
    )
    if len(found) > 1:
        raise InputError(f"several queries have the text '{query}'. Give an id: {', '.join(found[:20])}.")
    if not found:
        known = [*texts, *(text for text in texts.values() if text)]
        raise InputError(f"the dataset '{dataset}' has no scored query '{query}'. {suggest(query, known)}")
    return found[0], texts[found[0]]


def _value(cell: Cell) -> Any:
    if cell.value is not None:
        return cell.value
    return cell.interval or (np.nan if cell.text == Cell().text else cell.text)
