"""A short account of the data, and what in it may make a figure mislead."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.dataset import Corpus, Dataset
from harness.data.matching import near_miss, require_overlap, samples
from harness.data.sheet import is_blank, mask
from harness.ranking import Run, positions_in, strings

MAX_GRADES = 12
"""More distinct grades than this are counted in ranges."""
EXAMPLES = 5


def check_match(judgments: pa.Table, run: Run, source: str) -> None:
    """Refuse a run whose queries or documents are almost all unknown to the judgments."""
    fix = "Check that the run was made for these judgments, and with the same ids."
    require_overlap("query ids", ("the judgments", judgments["query_id"]), (source, run.query_ids), fix)
    # A poor run finds few judged documents, so only a far smaller share is a sign of other ids.
    require_overlap("document ids", ("the judgments", judgments["doc_id"]), (source, run.doc_ids), fix, 0.002)


def account(dataset: Dataset, runs: Mapping[str, Run]) -> dict[str, Any]:
    """Counts as JSON values. A count of faults has some of their ids under the same key in `examples`."""
    judgments = dataset.judgments
    grades = np.asarray(judgments["grade"])
    relevant = judgments.filter(grades > 0)
    self_matches = relevant.filter(pc.equal(relevant["query_id"], relevant["doc_id"]))["query_id"]
    faults = {
        "queries_without_relevant": _absent(dataset.query_ids, relevant["query_id"]),
        "queries_without_text": strings(dataset.unsearchable),
        "relevant_self_matches": self_matches if dataset.drop_self_match else strings([]),
    }
    hint = ""
    if (corpus := dataset.corpus) is not None:
        faults["empty_documents"] = _empty_documents(corpus)
        missing = faults["missing_documents"] = _absent(pc.unique(judgments["doc_id"]), corpus.doc_ids)
        hint = near_miss(missing, corpus.doc_ids) if len(missing) else ""
    return {
        "documents": None if corpus is None else len(corpus),
        "queries": int((~dataset.is_dev).sum()),
        "dev_queries": int(dataset.is_dev.sum()),
        "judgments": len(judgments),
        "grades": _histogram(grades),
        "lowest_grade": float(grades.min()),
        "highest_grade": float(grades.max()),
        "negative_grades": int((grades < 0).sum()),
        "unjudged_queries": dataset.unjudged_queries,
        "drop_self_match": dataset.drop_self_match,
        "corpus_is_subset": dataset.corpus_is_subset,
        "published": dataset.published,
        "notes": list(dataset.notes),
        "missing_hint": hint,
        **_counted(faults),
        "runs": {name: _run_account(dataset, run) for name, run in runs.items()},
    }


def _absent(ids: pa.Array, among: Any) -> pa.Array:
    return ids.filter(positions_in(ids, among) < 0)


def _counted(faults: Mapping[str, Any]) -> dict[str, Any]:
    examples = {key: ids[:EXAMPLES].to_pylist() for key, ids in faults.items() if len(ids)}
    return {key: len(ids) for key, ids in faults.items()} | {"examples": examples}


def _empty_documents(corpus: Corpus) -> pa.Array:
    empty = np.full(len(corpus), corpus.vectors is None)
    for name in corpus.default_fields:
        empty &= is_blank(corpus.table[name]) | mask(pc.utf8_is_space(corpus.table[name]))
    return corpus.doc_ids.filter(empty)


def _histogram(grades: Any) -> dict[str, int]:
    values, counts = np.unique(grades + 0.0, return_counts=True)
    labels = [f"{value:.12g}" for value in values]
    if len(values) > MAX_GRADES:
        edges = np.linspace(values[0], values[-1], 6)
        counts, _ = np.histogram(grades, edges)
        labels = [f"{edges[at]:.6g} to {edges[at + 1]:.6g}" for at in range(len(counts))]
    return dict(zip(labels, counts.tolist(), strict=True))


def _run_account(dataset: Dataset, run: Run) -> dict[str, Any]:
    answered = run.query_ids.filter(run.lengths > 0)
    return _counted(
        {
            "queries_without_hits": _absent(dataset.query_ids, answered),
            "unjudged_queries": _absent(answered, dataset.query_ids),
        }
    )


_FAULTS = {
    "empty_documents": "empty documents: {}",
    "missing_documents": "judged documents that the corpus lacks, which stay in the ideal ranking: {}",
    "queries_without_text": "judged queries left out, having no text or no vector: {}",
    "queries_without_relevant": "queries with no relevant document, which score 0 for every system: {}",
    "relevant_self_matches": "relevant documents that 'drop_self_match' removes from every list: {}",
}
_RUN_FAULTS = {
    "queries_without_hits": "queries with no hits, which score 0: {}",
    "unjudged_queries": "queries that are not scored, having no judgment in this dataset: {}",
}


def describe_account(name: str, account: Mapping[str, Any]) -> list[str]:
    """A line of counts, then an indented line for each thing worth knowing."""
    counts = [
        f"{account[key]:,} {key.replace('_', ' ')}"
        for key in ("documents", "queries", "dev_queries", "judgments")
        if account[key]
    ]
    grades = ", ".join(f"{grade}: {count:,}" for grade, count in account["grades"].items())
    lines = [f"grades {grades}", *account["notes"], *_remarks(account), *_faults(account, _FAULTS)]
    if account["missing_hint"]:
        lines.append(account["missing_hint"])
    for retriever, counted in account["runs"].items():
        lines += [f"{retriever}: {line}" for line in _faults(counted, _RUN_FAULTS)]
    return [f"{name}: {', '.join(counts)}", *(f"  {line}" for line in lines)]


def _faults(counted: Mapping[str, Any], sentences: Mapping[str, str]) -> Iterator[str]:
    for key, sentence in sentences.items():
        if counted.get(key):
            yield sentence.format(f"{counted[key]:,} ({samples(counted['examples'][key])})")


def _remarks(account: Mapping[str, Any]) -> Iterator[str]:
    if account["corpus_is_subset"]:
        yield "the corpus is a subset: figures are not comparable with published ones"
    if account["drop_self_match"]:
        yield "each query's own document is dropped from its hits"
    if account["lowest_grade"] > 0 and not account["published"]:
        lowest = f"{account['lowest_grade']:g}"
        yield f"no grade is 0: if {lowest} means irrelevant, give it the gain 0 under 'labels'"
    if account["negative_grades"]:
        yield f"negative grades, which count as judged and earn no gain: {account['negative_grades']:,}"
    if account["unjudged_queries"]:
        yield f"queries left out, having no judgment: {account['unjudged_queries']:,}"
