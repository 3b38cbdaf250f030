"""Fetches lists from an index by multi-search."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
import pyarrow as pa

from harness.errors import EngineError
from harness.progress import track
from harness.ranking import Run, encode_sorted, strings
from harness.retrieval.cluster.clients import encode
from harness.retrieval.cluster.connection import Connection, path_of
from harness.retrieval.cluster.failures import failure_of
from harness.retrieval.cluster.queries import Json, Queries
from harness.threads import in_threads

SEARCHES_PER_REQUEST = 24
ANSWER_PARTS = ("took", "timed_out", "terminated_early", "_shards", "_clusters", "error", "status")
HIT_PARTS = ("_id", "_score", "fields", "sort")

type Hit = tuple[str, float]


def percentiles(took: Sequence[float]) -> dict[str, float]:
    """The median and the 95th percentile of some times."""
    return {f"p{share}": round(float(np.percentile(took, share)), 1) for share in (50, 95)} if took else {}


@dataclass(frozen=True)
class Searcher:
    """One index, ready to be searched."""

    connection: Connection
    index: str
    shards: int
    queries: Queries
    build: str | None = None
    """What tells this index's content from any other's; None if it is not the harness's, and may change."""

    @property
    def is_per_shard(self) -> bool:
        """Whether each shard is asked apart, because the engine applies a window to each."""
        return self.connection.is_opensearch and self.shards > 1

    def fetch(
        self, label: str, query_ids: pa.Array, probes: Sequence[Any], request: Callable[[str, Any], Json]
    ) -> tuple[Run, list[float]]:
        """Send the request made from each query's id and probe. A query without a probe has no hits.

        Also gives each query's milliseconds on the cluster: those of its slowest shard.
        """
        names = query_ids.to_pylist()
        parts = [*ANSWER_PARTS, *(f"hits.hits.{part}" for part in HIT_PARTS)]
        wanted = ",".join(f"responses.{part}" for part in parts)
        # One search at a time in each request, so that `took` holds no time spent waiting for the others.
        path = path_of(
            self.index, "_msearch", max_concurrent_searches="1", filter_path=f"error,status,{wanted}"
        )

        def searches() -> Iterator[tuple[int, int, tuple[str, bytes]]]:
            for query, (name, probe) in enumerate(zip(names, probes, strict=True)):
                if probe is not None:
                    content = encode(request(name, probe) | {"track_total_hits": False})
                    for shard in range(self.shards if self.is_per_shard else 1):
                        lines = b"%b\n%b\n" % (encode(self._header(shard)), content)
                        yield query, shard, (f"searching {label} for query {name!r}", lines)

        def send(batch: Sequence[tuple[int, int, tuple[str, bytes]]]) -> list[tuple[int, int, Any]]:
            answers = self.connection.call_each(path, [item for _, _, item in batch], _outcomes)
            return [(query, shard, answer) for (query, shard, _), answer in zip(batch, answers, strict=True)]

        lists: list[tuple[int, int, list[Hit]]] = []
        took: dict[int, float] = {}
        batches = batched(searches(), SEARCHES_PER_REQUEST, strict=False)
        with track(label, len(names)) as advance:
            for answers in in_threads(send, batches, self.connection.spec.concurrent_searches):
                for query, shard, answer in answers:
                    lists.append((query, shard, self._list_in(answer, names[query])))
                    took[query] = max(took.get(query, 0), answer["took"])
                    advance(shard == 0)
        return self._run_of(query_ids, lists), list(took.values())

    def search(self, body: Json, doing: str) -> dict[str, Any]:
        """The complete answer to one search."""
        path = path_of(self.index, "_search", allow_partial_search_results="false", preference=self._copies)
        return self.connection.call("POST", path, body, doing=doing)

    def hits_in(self, answer: dict[str, Any]) -> list[Hit]:
        """The ids and scores in an answer."""
        hits = answer.get("hits", {}).get("hits", [])
        return [
            (self.id_of(hit), hit["_score"]) if "_id" in hit else (hit["sort"][1], hit["sort"][0])
            for hit in hits
        ]

    def id_of(self, hit: dict[str, Any]) -> str:
        """The id by which the judgments know a hit."""
        field = self.queries.id_field
        values = [hit["_id"]] if field == "_id" else hit.get("fields", {}).get(field, [])
        if len(values) != 1:
            raise EngineError(
                f"{self.connection}: document {hit['_id']!r} of {self.index} has {len(values)} values of "
                f"{field}, and an id is one. Check `engine.id_field`, or leave such documents out with "
                "`engine.filter`."
            )
        return str(values[0])

    @property
    def _copies(self) -> str:
        """The preference that keeps to one copy of each shard. Copies differ in statistics and tie order."""
        # Any fixed word does it, but OpenSearch refuses one after `_shards:N|`.
        return "_primary_first" if self.connection.is_opensearch else "relevance-harness"

    def _header(self, shard: int) -> Json:
        return {"preference": f"_shards:{shard}|{self._copies}" if self.is_per_shard else self._copies}

    def _list_in(self, answer: dict[str, Any], query: str) -> list[Hit]:
        if self.is_per_shard and answer["_shards"]["total"] != 1:
            raise EngineError(
                f"{self.connection}: {self.index} stands for several indices, whose shards cannot be asked "
                f"one by one as OpenSearch's fusion needs (query {query!r}). Name one index."
            )
        hits = self.hits_in(answer)
        if self.queries.drops_self_match and any(doc == query for doc, _ in hits):
            raise EngineError(
                f"{self.connection}: query {query!r} finds its own document, which a filter on "
                f"{self.queries.id_field} should drop. Give `engine.id_field` a keyword field."
            )
        # OpenSearch's hybrid query does not collect hits that score 0.
        return [hit for hit in hits if hit[1] > 0] if self.connection.is_opensearch else hits

    def _run_of(self, query_ids: pa.Array, lists: list[tuple[int, int, list[Hit]]]) -> Run:
        counts = [len(hits) for _, _, hits in lists]
        queries = np.repeat([query for query, _, _ in lists], counts).astype(np.int32)
        shards = np.repeat([shard for _, shard, _ in lists], counts).astype(np.int32)
        doc_ids, docs = encode_sorted(strings([doc for _, _, hits in lists for doc, _ in hits]))
        scores = np.array([score for _, _, hits in lists for _, score in hits], np.float32)
        _, firsts, repeats = np.unique(
            queries.astype(np.int64) << 32 | docs, return_index=True, return_counts=True
        )
        for at in firsts[repeats > 1]:
            raise EngineError(
                f"{self.connection}: query {query_ids[queries[at]].as_py()!r} finds two documents with the "
                f"id {doc_ids[docs[at]].as_py()!r} in {self.index}. Choose an `engine.id_field` or "
                "`engine.filter` that keeps ids unique."
            )
        return Run.from_codes(
            query_ids, doc_ids, queries, docs, scores, shards if self.is_per_shard else None
        )


def _outcomes(answer: Any) -> list[Any]:
    return [failure_of(200, response) or response for response in answer.get("responses", [])]
