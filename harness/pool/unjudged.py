"""Which documents lack a grade, and how much each could move the verdict."""

import numpy as np
import pyarrow as pa

from harness.evaluation.truth import discounts
from harness.ranking import Array, pair_keys, positions_in, strings
from harness.report.view import comparisons
from harness.store.result import StoredResult

OPEN_QUESTION = 2
"""How many times a comparison counts if it is still undecided."""


def unjudged(result: StoredResult, dataset: str, depth: int) -> pa.Table:
    """The ungraded hits in the top `depth` of each retriever and each tuned pick, by falling impact."""
    verdict, lists, truth = result.verdict["datasets"][dataset], result.lists(dataset), result.truth(dataset)
    contenders = dict.fromkeys([*lists.runs, *(pool["system"] for pool in verdict["tuned"].values())])
    runs = {name: lists.run(result.system(name)).top(depth) for name in contenders}
    keys = [pair_keys(run.queries, run.docs)[np.isnan(truth.grades_of(run))] for run in runs.values()]
    queries, docs = np.divmod(np.unique(np.concatenate(keys)), 2**32)
    ranks = {name: np.append(run.ranks, [depth + 1])[run.find(queries, docs)] for name, run in runs.items()}

    # What a top grade would add to each system's NDCG, as long as the ideal ranking stays as it is.
    gain = float(truth.grading.gains(truth.grades).max(initial=0)) or 1.0
    scale = gain / np.maximum(truth.ideal_dcg(depth), gain)[queries]
    worth = np.append(discounts(depth), [0])
    impact: Array = np.zeros(len(docs))
    for comparison in comparisons(verdict).values():
        first, second = (worth[ranks[name]] for name in comparison["systems"])
        impact += (
            np.abs(first - second) * scale * (OPEN_QUESTION if comparison["outcome"] == "unknown" else 1)
        )
    impact, best_rank = impact.round(4), np.min(list(ranks.values()), axis=0)

    order = np.lexsort((docs, queries, best_rank, -impact))
    asked = result.queries(dataset).take(queries[order])
    doc_ids = next(iter(runs.values())).doc_ids.take(docs[order])
    documents = result.documents(dataset)
    rows = positions_in(doc_ids, documents["doc_id"])
    described = documents.take(pa.array(rows, mask=rows < 0))
    return pa.table(
        {"query_id": asked["query_id"], "query": asked["text"], "doc_id": doc_ids}
        | {name: strings(described[name]).fill_null("") for name in ("title", "text")}
        | {
            "grade": pa.nulls(len(order), pa.float64()),
            "impact": impact[order],
            "best_rank": best_rank[order],
        }
    )
