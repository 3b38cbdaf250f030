"""Runs BM25 and kNN variants on Elasticsearch or OpenSearch."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from harness.cache import Shelf, key_of
from harness.config.engine import QUERY_PLACEHOLDER, EngineSpec
from harness.config.retrievers import Bm25, Knn, Variant
from harness.data.dataset import Corpus, Dataset
from harness.errors import InputError, suggest
from harness.fusion.setting import NEWEST, EngineName, Target
from harness.ranking import Run, share_doc_ids
from harness.retrieval import knn
from harness.retrieval.cluster.connection import Connection
from harness.retrieval.cluster.existing import open_existing, read_documents
from harness.retrieval.cluster.indices import ensure_index
from harness.retrieval.cluster.layout import Layout
from harness.retrieval.cluster.queries import Queries
from harness.retrieval.cluster.search import Searcher, percentiles
from harness.retrieval.protocol import Retrieved
from harness.retrieval.vectors import Encoders


class ClusterEngine:
    """Makes one index for each dataset and shard count, or reads the one that the config names."""

    def __init__(self, spec: EngineSpec, encoders: Encoders) -> None:
        self._spec = spec
        self._encoders = encoders
        self.connection = Connection(spec)

    def version(self) -> str | None:
        """Such as `3.5.0`; None if the account may not ask."""
        return self.connection.version

    def retrieve(self, dataset: Dataset, variants: Sequence[Variant], depth: int) -> dict[str, Retrieved]:
        """The top `depth` real matches of every query, by variant name; of each shard, on OpenSearch."""
        retrieved: dict[str, Retrieved] = {}
        for shards in dict.fromkeys(variant.shards for variant in variants):
            specs = specs_at(variants, shards)
            searcher = self.open(dataset, list(specs.values()), shards, depth)
            found = {name: self._lists(searcher, dataset, name, spec) for name, spec in specs.items()}
            runs = {spec: found[name].run for name, spec in specs.items() if isinstance(spec, Knn)}
            for name, spec in specs.items():
                if isinstance(spec, Knn):
                    found[name].facts.update(self._knn_facts(searcher.queries, dataset, spec, runs))
            retrieved |= found
        return retrieved

    def describe(self, dataset: Dataset, doc_ids: pa.Array) -> pa.Table:
        """`doc_id`, `title` and `text` of those of the documents that it has."""
        if self._spec.index is None:
            return _corpus_of(dataset).describe(doc_ids)
        return read_documents(self.open(dataset, [], None, 1), doc_ids)

    def open(self, dataset: Dataset, specs: Sequence[Bm25 | Knn], shards: int | None, depth: int) -> Searcher:
        """The index that serves these retrievers, made if need be."""
        self.version()
        layout = Layout(specs, self.connection.is_opensearch)
        queries = Queries.of(self._spec, self.connection.is_opensearch, layout, depth)
        queries = replace(queries, drops_self_match=dataset.drop_self_match)
        if self._spec.index is not None:
            return open_existing(self.connection, self._spec.index, queries, specs)
        corpus = _corpus_of(dataset)
        for column in filter(None, layout.texts):
            if column not in (columns := corpus.table.column_names):
                hint = suggest(column, columns)
                raise InputError(f"the documents of '{dataset.name}' have no field '{column}'. {hint}")
        vectors = {field: self._encoders.documents(spec, corpus) for field, spec in layout.vectors.items()}
        index = ensure_index(self.connection, dataset.name, corpus, layout, shards or 1, vectors)
        return Searcher(self.connection, index.name, shards or 1, queries, index.build)

    def _lists(self, searcher: Searcher, dataset: Dataset, name: str, spec: Bm25 | Knn) -> Retrieved:
        queries = searcher.queries
        facts: dict[str, Any] = {"index": searcher.index, "shards": searcher.shards, "depth": queries.depth}

        def request(query_id: str, probe: Any) -> dict[str, Any]:
            return queries.for_query(query_id).measured(spec, probe)

        def fetch() -> pa.Table:
            run, took = searcher.fetch(
                name, dataset.query_ids, probes_of(spec, dataset, self._encoders), request
            )
            latency = json.dumps(percentiles(took))
            return run.to_table().replace_schema_metadata({"latency": latency})

        if searcher.build is None:
            if not len(table := fetch()):
                raise InputError(
                    f"{self.connection}: {name} finds nothing in {searcher.index} for any query. "
                    "Check the names of its fields."
                )
        else:
            vectors = self._encoders.identity(spec, dataset) if isinstance(spec, Knn) else None
            template = request("", QUERY_PLACEHOLDER)
            key = key_of(searcher.build, self.version(), template, dataset.queries_digest, vectors)
            if (table := Shelf("lists").get(key)) is None:
                Shelf("lists").put(key, table := fetch())
        facts["latency_ms"] = json.loads(table.schema.metadata[b"latency"])
        return Retrieved(Run.from_table(table).select(dataset.query_ids), facts)

    def _knn_facts(
        self, queries: Queries, dataset: Dataset, spec: Knn, runs: dict[Knn, Run]
    ) -> dict[str, Any]:
        """The model, and the recall of an approximate search where that takes no further search."""
        facts = self._encoders.facts(spec, dataset)
        twin = spec.model_copy(update={"num_candidates": None, "quantization": "none"})
        if queries.is_exact(spec) or not queries.is_exact(twin):
            return facts
        exact = runs.get(twin)
        if exact is None and self._spec.index is None:
            corpus = _corpus_of(dataset)
            engine: EngineName = "opensearch" if queries.is_opensearch else "elasticsearch"
            sides = self._encoders.documents(spec, corpus), self._encoders.queries(spec, dataset)
            ids, target = (corpus.doc_ids, dataset.query_ids), Target(engine, NEWEST[engine])
            exact = knn.search(*sides, *ids, spec.similarity, queries.depth + 1, target)
            exact = exact.without_self_matches() if dataset.drop_self_match else exact
        return (
            facts if exact is None else facts | {"recall_vs_exact": _recall(runs[spec], exact, queries.depth)}
        )


def specs_at(variants: Sequence[Variant], shards: int | None) -> dict[str, Bm25 | Knn]:
    """By name, the variants that search the index with this many shards."""
    return {v.name: v.spec for v in variants if isinstance(v.spec, Bm25 | Knn) and v.shards == shards}


def probes_of(spec: Bm25 | Knn, dataset: Dataset, encoders: Encoders) -> list[Any]:
    """What each query is searched with: its text or its vector. None for a vector that can match nothing."""
    if isinstance(spec, Bm25):
        return list(dataset.queries["text"].to_pylist())
    vectors = encoders.queries(spec, dataset)
    matrix = np.ascontiguousarray(vectors.matrix[vectors.rows], np.float32)
    return [row if spec.similarity != "cosine" or row.any() else None for row in matrix]


def _corpus_of(dataset: Dataset) -> Corpus:
    if dataset.corpus is None:
        raise InputError(
            f"'{dataset.name}' has no documents to index. Give it a `corpus`, or set `engine.index`."
        )
    return dataset.corpus


def _recall(found: Run, exact: Run, depth: int) -> float:
    """The share of the exact top `depth` that is in the approximate one."""
    runs = share_doc_ids([found.top(depth), exact.top(depth)])
    got, wanted = (run.queries.astype(np.int64) << 32 | run.docs for run in runs)
    return float(np.isin(wanted, got).mean()) if len(wanted) else 1.0
