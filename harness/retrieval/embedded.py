"""The engine that needs no server. Its lists are cached by content."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from harness.cache import Shelf, key_of
from harness.config.retrievers import Bm25, Knn, Variant
from harness.data.dataset import Corpus, Dataset
from harness.errors import InputError
from harness.fusion.setting import Target
from harness.ranking import Run
from harness.retrieval import knn
from harness.retrieval.bm25 import Bm25Index
from harness.retrieval.protocol import Retrieved
from harness.retrieval.vectors import Encoders

SCORING_VERSION = 1
"""Part of each key: raise it with any change to analysis or scoring."""

MIN_CACHED_DEPTH = 101
"""Lists are kept this deep at least, so that a grid with the usual windows never retrieves again."""


class EmbeddedEngine:
    """Lucene's BM25 and exact kNN, in this process."""

    def __init__(self, target: Target, encoders: Encoders) -> None:
        self._target, self._encoders = target, encoders

    def version(self) -> str | None:
        return None

    def retrieve(self, dataset: Dataset, variants: Sequence[Variant], depth: int) -> dict[str, Retrieved]:
        corpus = dataset.corpus
        if corpus is None:
            raise InputError(f"dataset '{dataset.name}' has no documents to search. Give it a `corpus`.")
        shelf = Shelf("lists")
        indexes: dict[str, Bm25Index] = {}
        retrieved = {}
        for variant in variants:
            spec = variant.spec
            assert isinstance(spec, Bm25 | Knn)
            key = self._key(spec, dataset, corpus)
            entry = shelf.get(key)
            if entry is None or int(entry.schema.metadata[b"depth"]) < depth:
                deep = max(depth, MIN_CACHED_DEPTH)
                if isinstance(spec, Bm25):
                    found = self._bm25(spec, dataset, corpus, deep, indexes)
                else:
                    indexes.clear()  # Frees the postings before the vectors are read.
                    found = self._knn(spec, dataset, corpus, deep)
                entry = _entry(found, deep)
                shelf.put(key, entry)
            columns = (np.asarray(entry[name]) for name in ("query", "doc", "score"))
            run = Run.from_codes(dataset.query_ids, corpus.doc_ids, *columns).top(depth)
            retrieved[variant.name] = Retrieved(run, json.loads(entry.schema.metadata[b"facts"]))
        return retrieved

    def describe(self, dataset: Dataset, doc_ids: pa.Array) -> pa.Table:
        assert dataset.corpus is not None
        return dataset.corpus.describe(doc_ids)

    def _key(self, spec: Bm25 | Knn, dataset: Dataset, corpus: Corpus) -> str:
        settings: Any = spec.model_dump(mode="json")
        if isinstance(spec, Knn):
            settings = [spec.similarity, self._encoders.identity(spec, dataset)]
        scale = [self._target.engine, self._target.is_opensearch and self._target.version >= (3, 0)]
        return key_of(SCORING_VERSION, settings, scale, corpus.digest, dataset.queries_digest)

    def _bm25(
        self, spec: Bm25, dataset: Dataset, corpus: Corpus, depth: int, indexes: dict[str, Bm25Index]
    ) -> Retrieved:
        if spec.analyzer not in indexes:
            texts = dataset.queries["text"].to_pylist()
            indexes[spec.analyzer] = Bm25Index(corpus, dataset.query_ids, texts, spec.analyzer)
        return Retrieved(indexes[spec.analyzer].search(spec, depth, self._target))

    def _knn(self, spec: Knn, dataset: Dataset, corpus: Corpus, depth: int) -> Retrieved:
        documents, queries = self._encoders.documents(spec, corpus), self._encoders.queries(spec, dataset)
        run = knn.search(
            documents, queries, corpus.doc_ids, dataset.query_ids, spec.similarity, depth, self._target
        )
        return Retrieved(run, self._encoders.facts(spec, dataset))


def _entry(found: Retrieved, depth: int) -> pa.Table:
    columns = {"query": found.run.queries, "doc": found.run.docs, "score": found.run.scores}
    return pa.table(columns, metadata={"depth": str(depth), "facts": json.dumps(found.facts)})
