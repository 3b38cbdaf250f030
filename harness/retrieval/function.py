"""A user's Python function as a retriever. Its lists are never cached: what it searches may have changed."""

import importlib
import math
import re
import runpy
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from harness.config.retrievers import SearchFunction
from harness.data.dataset import Dataset
from harness.errors import EngineError, InputError
from harness.progress import track
from harness.ranking import Run
from harness.retrieval.protocol import Retrieved


def call_function(name: str, place: str | SearchFunction, dataset: Dataset, depth: int) -> Retrieved:
    """`f(query, depth)` for each query, one after the other."""
    function = _imported(name, place) if isinstance(place, str) else place
    hits, seconds = {}, []
    with track(name, len(dataset.queries)) as advance:
        for query in dataset.queries.select(["query_id", "text"]).to_pylist():
            where, start = f"the retriever '{name}', on the query '{query['query_id']}',", time.perf_counter()
            try:
                answer = function(query["text"], depth)
                is_lazy = hasattr(answer, "__next__")
                answer = list(answer) if is_lazy else answer
            except Exception as error:
                raise EngineError(f"{where} raised {_described(error)}") from error
            seconds.append(time.perf_counter() - start)
            hits[query["query_id"]] = _scores(answer, where)
            advance(1)
    p50, p95 = np.percentile(seconds, [50, 95]) * 1000
    return Retrieved(Run.from_dict(hits).top(depth), {"latency_ms": {"p50": float(p50), "p95": float(p95)}})


def _imported(name: str, place: str) -> SearchFunction:
    source, _, attribute = place.rpartition(":")
    try:
        names = runpy.run_path(source) if source.endswith(".py") else vars(importlib.import_module(source))
    except Exception as error:
        raise InputError(f"the retriever '{name}' cannot load {source}: {_described(error)}") from error
    function: SearchFunction | None = names.get(attribute)
    if not callable(function):
        raise InputError(f"the retriever '{name}': {source} has no function '{attribute}'. Check its name.")
    return function


def _scores(answer: Any, where: str) -> dict[str, float]:
    """A document that is returned twice keeps its higher score."""
    scores: dict[str, float] = {}
    try:
        for pair in answer.items() if isinstance(answer, Mapping) else answer:
            doc, score = pair
            if (
                isinstance(pair, str | Mapping)
                or not math.isfinite(score)
                or not isinstance(doc, str | int | np.integer)
            ):
                raise ValueError
            scores[str(doc)] = max(float(score), scores.get(str(doc), -math.inf))
    except TypeError, ValueError:
        raise InputError(
            f"{where} did not return (id, finite score) pairs. Return [('doc7', 1.5), ...]."
        ) from None
    return scores


def _described(error: Exception) -> str:
    """Its type and first line, without the parts of a URL that may hold a secret."""
    line = next(iter(str(error).splitlines()), "")[:300]
    return f"{type(error).__name__}: " + re.sub(r"(?<=://)\S*@|\?\S+", "", line)
