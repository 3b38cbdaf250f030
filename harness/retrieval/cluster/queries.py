"""The query DSL of each retriever. The experiment, `export` and `verify` all build their requests here."""

from dataclasses import dataclass, replace
from typing import Any, Self

from harness.config.engine import MAX_DEPTH, QUERY_PLACEHOLDER, EngineSpec
from harness.config.retrievers import Bm25, Knn
from harness.fusion.setting import number
from harness.retrieval.cluster.layout import OPENSEARCH_SPACES, Layout

TIE_MARGIN = 20
"""Neighbours asked for beyond a list's end, so that the tie rule decides which of equal vectors are in it."""

type Json = dict[str, Any]


@dataclass(frozen=True)
class Queries:
    """Builds requests for one index. A `probe` is the query's text for BM25, and its vector for kNN."""

    is_opensearch: bool
    layout: Layout | None
    """None for an index that the harness did not make."""
    depth: int
    """The length of the measured lists. Approximate kNN always asks for as many: its hits depend on k."""
    filters: tuple[Json, ...] = ()
    id_field: str = "_id"
    drops_self_match: bool = False

    @classmethod
    def of(cls, spec: EngineSpec, is_opensearch: bool, layout: Layout, depth: int) -> Self:
        """For the index that the config names, or else for one with this layout."""
        return cls(is_opensearch, None if spec.index else layout, depth, spec.filter or (), spec.id_field)

    def for_query(self, query_id: str) -> Self:
        """The same, but never matching the query's own document where the dataset drops it."""
        if not self.drops_self_match:
            return self
        clause = {"bool": {"must_not": {"term": {self.id_field: query_id}}}}
        return replace(self, filters=(*self.filters, clause))

    @property
    def id_only(self) -> Json:
        """The part of a request that leaves out all of a hit but its id."""
        return {"_source": False} | ({} if self.id_field == "_id" else {"fields": [self.id_field]})

    def clause(self, spec: Bm25 | Knn, probe: Any, k: int) -> Json:
        """`{"query": ...}`, or `{"knn": ...}` for Elasticsearch's kNN, good for the best `k` hits."""
        if isinstance(spec, Bm25):
            query = self._match(spec, probe)
            return {"query": {"bool": {"must": query, "filter": self.filters}} if self.filters else query}
        field = self.layout.vector_field(spec) if self.layout else spec.vector_field
        narrowed = {"filter": {"bool": {"filter": self.filters}}} if self.filters else {}
        k = k if self.is_exact(spec) else max(k, self.depth)
        if not self.is_opensearch:
            # A flat field is scanned whole. A field of unknown type gets the widest search there is.
            candidates = max(spec.num_candidates or (k if self.layout else MAX_DEPTH), k)
            search = {"field": field, "query_vector": probe, "k": k, "num_candidates": candidates}
            return {"knn": search | narrowed}
        if spec.num_candidates is not None:
            breadth = {"ef_search": max(spec.num_candidates, k)}
            return {
                "query": {"knn": {field: {"vector": probe, "k": k, "method_parameters": breadth} | narrowed}}
            }
        parameters = {"field": field, "query_value": probe, "space_type": OPENSEARCH_SPACES[spec.similarity]}
        among = {"bool": {"filter": [{"exists": {"field": field}}, *self.filters]}}
        script = {"lang": "knn", "source": "knn_score", "params": parameters}
        return {"query": {"script_score": {"query": among, "script": script}}}

    def is_exact(self, spec: Bm25 | Knn) -> bool:
        """Whether a search is sure to find the best hits. Elasticsearch scans only a field mapped for it."""
        if isinstance(spec, Bm25):
            return True
        can_scan = self.is_opensearch or self.layout is not None
        return can_scan and spec.num_candidates is None and spec.quantization == "none"

    def plain(self, spec: Bm25 | Knn, probe: Any, size: int) -> Json:
        """A retriever's search as production sends it: the cluster orders equal scores."""
        return {"size": size} | self.id_only | self.clause(spec, probe, size)

    def ranked(self, spec: Bm25 | Knn, probe: Any, size: int) -> Json:
        """`plain`, but on an index laid out by the harness equal scores go by id, descending."""
        if self.layout is None:
            return self.plain(spec, probe, size)
        k = min(size + TIE_MARGIN, MAX_DEPTH) if self.is_exact(spec) else size
        order = ["_score", {self.layout.id_field: {"order": "desc", "unmapped_type": "keyword"}}]
        return {"size": size, "sort": order} | self.id_only | self.clause(spec, probe, k)

    def measured(self, spec: Bm25 | Knn, probe: Any) -> Json:
        """The search that an experiment sends. Where sort values give score and id, it reads no document."""
        request = self.ranked(spec, probe, self.depth)
        if self.layout is None:
            return request
        return {key: value for key, value in request.items() if key != "_source"} | {
            "stored_fields": "_none_"
        }

    def _match(self, spec: Bm25, text: str) -> Any:
        if spec.query is not None:
            return _fill(spec.query, text)
        boosts = self.layout.text_fields(spec) if self.layout else spec.fields or {}
        fields = [name if boost == 1 else f"{name}^{number(boost)}" for name, boost in boosts.items()]
        if list(boosts.values()) == [1] and "*" not in fields[0]:
            return {"match": {fields[0]: {"query": text}}}
        options = {"type": "best_fields", "fields": fields, "tie_breaker": spec.tie_breaker}
        return {"multi_match": {"query": text} | options}


def _fill(template: Any, text: str) -> Any:
    """The template with the text in its string values, so that no text can change its structure."""
    if isinstance(template, dict):
        return {key: _fill(value, text) for key, value in template.items()}
    if isinstance(template, list):
        return [_fill(value, text) for value in template]
    return template.replace(QUERY_PLACEHOLDER, text) if isinstance(template, str) else template
