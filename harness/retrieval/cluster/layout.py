"""The fields of an index that the harness makes: one for each way in which a variant reads the documents."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from harness.config.retrievers import Bm25, Knn

ID_FIELD = "doc_id"
JOINED_FIELD = "content"
VECTOR_FIELD = "embedding"
MIN_FIELD_LIMIT = 1000

ELASTICSEARCH_SIMILARITIES = {"l2": "l2_norm"}
OPENSEARCH_SPACES = {
    "cosine": "cosinesimil",
    "dot_product": "innerproduct",
    "max_inner_product": "innerproduct",
    "l2": "l2",
}

OPENSEARCH_INT8 = {"name": "sq", "parameters": {"bits": 7}}
"""Newer versions demand `bits`; older ones take 7 only."""

type Analysis = tuple[str, float, float]


class Layout:
    """Names the fields and defines the index. `renames` gives a field the name it has in another index."""

    def __init__(
        self, specs: Iterable[Bm25 | Knn], is_opensearch: bool, renames: Mapping[str, str] | None = None
    ) -> None:
        self._is_opensearch = is_opensearch
        self._renames = renames or {}
        self._taken = {ID_FIELD}
        self.id_field = self._renames.get(ID_FIELD, ID_FIELD)
        self.texts: dict[str | None, str] = {}
        """The field of each column of the corpus; that of None holds the default columns, joined."""
        self.vectors: dict[str, Knn] = {}
        """Each field of vectors, with a spec that makes them."""
        self._analyses: dict[str | None, list[Analysis]] = {}
        self._vector_fields: dict[Knn, str] = {}
        self._has_graph = False
        for spec in specs:
            if isinstance(spec, Bm25):
                self._add_text(spec)
            else:
                self._add_vectors(spec)

    @property
    def own_names(self) -> list[str]:
        """The names of the fields before any renaming."""
        return sorted(self._taken)

    def text_fields(self, spec: Bm25) -> dict[str, float]:
        """The fields that a BM25 variant searches, with their boosts."""
        fields = {}
        for column, boost in _columns(spec).items():
            place = self._analyses[column].index((spec.analyzer, spec.k1, spec.b))
            fields[self.texts[column] + (f".v{place + 1}" if place else "")] = boost
        return fields

    def vector_field(self, spec: Knn) -> str:
        """The field that a kNN variant searches."""
        return self._vector_fields[self._indexed_as(spec)]

    def definition(self, shards: int, dimensions: Mapping[str, int]) -> dict[str, Any]:
        """The settings and mappings of the index, given the length of each field's vectors."""
        similarities: dict[str, Any] = {}

        def text(analyzer: str, k1: float, b: float) -> dict[str, Any]:
            name = f"bm25_k1_{k1}_b_{b}".replace(".", "_")
            similarities[name] = {"type": "BM25", "k1": k1, "b": b}
            return {"type": "text", "analyzer": analyzer, "similarity": name}

        fields: dict[str, Any] = {self.id_field: {"type": "keyword"}}
        for column, (first, *others) in self._analyses.items():
            more = {f"v{place}": text(*analysis) for place, analysis in enumerate(others, 2)}
            fields[self.texts[column]] = text(*first) | ({"fields": more} if more else {})
        for name, spec in self.vectors.items():
            fields[name] = self._vector_mapping(spec, dimensions[name])
        settings: dict[str, Any] = {"number_of_shards": shards, "similarity": similarities}
        if self._is_opensearch and self._has_graph:
            settings["knn"] = True
        if (count := len(fields) + sum(map(len, self._analyses.values()))) > MIN_FIELD_LIMIT:
            settings["mapping.total_fields.limit"] = count
        return {"settings": settings, "mappings": {"properties": fields}}

    def _vector_mapping(self, spec: Knn, dimensions: int) -> dict[str, Any]:
        if not self._is_opensearch:
            # Always named: the default type quantizes, and differs between versions.
            kind = "hnsw" if spec.num_candidates else "flat"
            return {
                "type": "dense_vector",
                "dims": dimensions,
                "index": True,
                "similarity": ELASTICSEARCH_SIMILARITIES.get(spec.similarity, spec.similarity),
                "index_options": {"type": f"{spec.quantization}_{kind}".removeprefix("none_")},
            }
        mapping: dict[str, Any] = {"type": "knn_vector", "dimension": dimensions}
        if self._has_graph:
            encoder = {"parameters": {"encoder": OPENSEARCH_INT8}} if spec.quantization == "int8" else {}
            mapping["space_type"] = OPENSEARCH_SPACES[spec.similarity]
            mapping["method"] = {"name": "hnsw", "engine": "lucene"} | encoder
        return mapping

    def _add_text(self, spec: Bm25) -> None:
        for column in _columns(spec):
            if column not in self.texts:
                self.texts[column] = self._new_name(column or JOINED_FIELD)
            analyses = self._analyses.setdefault(column, [])
            if (analysis := (spec.analyzer, spec.k1, spec.b)) not in analyses:
                analyses.append(analysis)

    def _add_vectors(self, spec: Knn) -> None:
        self._has_graph |= spec.num_candidates is not None
        if (indexed := self._indexed_as(spec)) not in self._vector_fields:
            name = self._vector_fields[indexed] = self._new_name(VECTOR_FIELD)
            self.vectors[name] = spec

    def _indexed_as(self, spec: Knn) -> Knn:
        """The spec without what matters only when searching. OpenSearch can scan a field that has a graph."""
        needs_own_graph = spec.num_candidates is not None and not self._is_opensearch
        return spec.model_copy(update={"num_candidates": 1 if needs_own_graph else None})

    def _new_name(self, wanted: str) -> str:
        name = stem = re.sub(r"\W", "_", wanted).lstrip("_") or "field"
        count = 1
        while name in self._taken:
            count += 1
            name = f"{stem}_{count}"
        self._taken.add(name)
        return self._renames.get(name, name)


def _columns(spec: Bm25) -> dict[str | None, float]:
    return {None: 1.0} if spec.fields is None else dict(spec.fields.items())
