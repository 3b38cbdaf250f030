"""Whole runs at the largest sizes, each against the same run at a tenth of its size."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.inputs import WORK, made
from benchmarks.timing import Timed, harness, row

QUERIES = 1000


def _json_lines(name: str, texts: list[str]) -> Path:
    lines = (json.dumps({"id": str(number), "text": text}) + "\n" for number, text in enumerate(texts))
    return made(name, lambda path: path.write_text("".join(lines)))


def _run(name: str, config: dict[str, Any]) -> Timed:
    (WORK / f"{name}.yaml").write_text(json.dumps(config, default=str))
    shutil.rmtree(WORK / "empty-cache", ignore_errors=True)
    return harness("run", f"{name}.yaml", "--out", name, env={"HARNESS_CACHE": WORK / "empty-cache"})


def many_documents(count: int) -> Timed:
    judgments = "".join(f"{query} 0 {97 * query} 1\n" for query in range(QUERIES))
    dataset = {
        "corpus": _json_lines(f"corpus-{count}.jsonl", inputs.documents(count)),
        "queries": _json_lines("queries.jsonl", inputs.queries(QUERIES)),
        "judgments": made("many.qrels", lambda path: path.write_text(judgments)),
        "vectors": {"corpus": inputs.vectors(count, 0), "queries": inputs.vectors(QUERIES, 1)},
    }
    return _run(
        "documents", {"datasets": [dataset], "retrievers": {"bm25": {"type": "bm25"}, "knn": {"type": "knn"}}}
    )


def many_queries(count: int) -> Timed:
    """Leaves its result in `queries-<count>`."""
    shared = {"weights": {"step": 0.01}, "window": 1000}
    fusion = [
        {"method": "rrf", "rank_constant": list(range(5, 95, 5))} | shared,
        {"method": "linear", "normalizer": ["min_max", "l2"]} | shared,
    ]
    retrievers = {f"run{seed}": {"type": "run", "path": inputs.deep_run(count, seed)} for seed in (1, 2)}
    datasets = [{"judgments": inputs.deep_judgments(count)}]
    return _run(f"queries-{count}", {"datasets": datasets, "retrievers": retrievers, "fusion": fusion})


def rows() -> Iterator[str]:
    against = "ten runs of a tenth the size"
    case = f"`harness run`, 1,000,000 documents with vectors, {QUERIES:,} queries"
    yield row(case, against, many_documents(1_000_000), many_documents(100_000), 10)
    case = "`harness run`, 7,000 queries x 2,020 settings, window 1,000"
    yield row(case, against, many_queries(7000), many_queries(700), 10)
