"""What the page knows of each query, as columns that its script reads."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.ranking import Array, positions_in, strings
from harness.report.explain import reference_of, side_by_side, subject_of, top_hits
from harness.report.view import View

MAX_DETAILED = 2500
"""Queries on one page whose hits are shown. With more, the file grows too large to send or to open."""
QUERY_CHARACTERS, LISTED_CHARACTERS, TITLE_CHARACTERS = 800, 120, 100


def allowances(view: View) -> dict[str, int]:
    """How many of each dataset's queries get their hits: equal numbers, as far as each has so many."""
    sizes = sorted((view.verdict(dataset)["queries"], dataset) for dataset in view.datasets)
    left, allowed = MAX_DETAILED, {}
    for place, (size, dataset) in enumerate(sizes):
        allowed[dataset] = min(size, max(left // (len(sizes) - place), 1))
        left -= allowed[dataset]
    return allowed


def query_order(view: View, dataset: str) -> tuple[Array, Array]:
    """The queries from worst to best, and the subject's gains; without a reference, its scores."""
    scores, columns = view.scores(dataset), view.plan.columns
    gains = scores[:, columns[subject_of(view, dataset).name]]
    if reference := reference_of(view, dataset):
        gains = gains - scores[:, columns[reference.name]]
    order = np.argsort(gains, kind="stable")
    return order, gains[order]


def drilldown(view: View, dataset: str, most: int) -> dict[str, Any]:
    """Every query in `query_order`, with hits for the `most` that change most or else score least."""
    result, reference = view.result, reference_of(view, dataset)
    order, gains = query_order(view, dataset)
    queries = result.queries(dataset).take(order)
    is_detailed = np.zeros(len(order), bool)
    is_detailed[np.argsort(-np.abs(gains) if reference else gains, kind="stable")[:most]] = True
    systems = side_by_side(subject_of(view, dataset), view.plan, reference)
    tops = list(top_hits(result, dataset, systems, strings(queries["query_id"]).filter(is_detailed)))

    used = np.unique(np.concatenate([top.run.docs for top in tops]))
    doc_ids, documents = tops[0].run.doc_ids.take(used), result.documents(dataset)
    titles, texts = (_cut(documents[name], TITLE_CHARACTERS) for name in ("title", "text"))
    rows = positions_in(doc_ids, documents["doc_id"])
    names = pc.if_else(pc.equal(titles, ""), texts, titles).take(pa.array(rows, mask=rows < 0))
    asked = (_cut(queries["text"], characters) for characters in (QUERY_CHARACTERS, LISTED_CHARACTERS))
    return {
        "metric": view.metric,
        "compared": reference is not None,
        "ids": queries["query_id"].to_pylist(),
        "texts": pc.if_else(is_detailed, *asked).to_pylist(),
        "gains": gains.round(6),
        "slots": np.where(is_detailed, is_detailed.cumsum() - 1, -1),
        "docIds": doc_ids.to_pylist(),
        "titles": names.fill_null("").to_pylist(),
        "systems": [
            {
                "name": top.system.name,
                "lists": top.system.lists,
                "metric": view.scores(dataset)[order, view.plan.columns[top.system.name]].round(4),
                "offsets": top.run.offsets,
                "docs": np.searchsorted(used, top.run.docs),
                "grades": {
                    str(hit): float(top.grades[hit]) for hit in np.flatnonzero(~np.isnan(top.grades)).tolist()
                },
                "shares": None
                if top.shares is None or np.isnan(top.shares).any()
                else np.rint(100 * top.shares).astype(np.int8).ravel(),
            }
            for top in tops
        ],
        "leastRelevant": result.grading.min_grade,
    }


def _cut(texts: pa.ChunkedArray, characters: int) -> pa.Array:
    """With an ellipsis in place of the rest."""
    heads = strings(pc.utf8_slice_codeunits(texts, 0, characters + 1))
    cut = pc.utf8_replace_slice(heads, characters, characters + 1, "\N{HORIZONTAL ELLIPSIS}")
    return pc.if_else(pc.greater(pc.utf8_length(heads), characters), cut, heads)
