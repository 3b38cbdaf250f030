"""Small datasets with given vectors, and the ways in which the tests run them."""

import csv
import json

import numpy as np
import pytest

import harness
from harness.config.load import load_config
from harness.data.load import load_dataset
from harness.retrieval.cluster import ClusterEngine
from harness.retrieval.vectors import Encoders
from harness.store.result import StoredResult
from tests.support import harness as command

WORDS = ["red", "blue", "green", "shoe", "sock", "hat", "running", "trail", "coat", "winter", "wool", "kids"]
HOSTILE = 'red "shoe"}} \\ {{query}} {{vector}} %s \n AND (hat'
BM25 = {"type": "bm25", "analyzer": "standard"}
KNN = {"type": "knn"}
MINILM = {"type": "knn", "model": "sentence-transformers/all-MiniLM-L6-v2", "precision": "float32"}
RRF = {"method": "rrf", "window": 20}


def write_dataset(folder, documents, queries, judgments):
    """The config entry of `{id: columns}` documents and queries, and (query, document, grade) rows."""
    folder.mkdir(exist_ok=True)
    for name, rows in (("corpus", documents), ("queries", queries)):
        lines = (json.dumps({"_id": key} | columns) + "\n" for key, columns in rows.items())
        (folder / f"{name}.jsonl").write_text("".join(lines), "utf-8")
    (folder / "judgments.qrels").write_text("".join(f"{q} 0 {d} {grade}\n" for q, d, grade in judgments))
    files = {"corpus": "corpus.jsonl", "queries": "queries.jsonl", "judgments": "judgments.qrels"}
    return {"name": "shop"} | {key: str(folder / name) for key, name in files.items()}


class Shop:
    """Few words, so BM25 ties often. Each query has the id and the vector of a document."""

    def __init__(self, folder, size=240, dimensions=8):
        rng = np.random.default_rng(0)
        vectors = rng.normal(size=(size, dimensions))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        self.documents = {
            f"D-{row}": {
                "title": str(rng.choice(WORDS)),
                "text": " ".join(rng.choice(WORDS, rng.integers(2, 7))),
                "vector": vector.tolist(),
            }
            for row, vector in enumerate(vectors)
        }
        texts = [HOSTILE, "unheard", *(" ".join(rng.choice(WORDS, 2)) for _ in range(10))]
        self.queries = {
            f"D-{row}": {"text": text, "vector": vectors[row].tolist()} for row, text in enumerate(texts)
        }
        nearest = np.argsort(-vectors[: len(texts)] @ vectors.T)[:, :30:3]
        judgments = [
            (f"D-{query}", f"D-{doc}", 1 + doc % 2) for query, docs in enumerate(nearest) for doc in docs
        ]
        self.dataset = write_dataset(folder, self.documents, self.queries, judgments)

    def config(self, engine, **keys):
        return {
            "name": "shop",
            "datasets": [self.dataset],
            "engine": engine,
            "retrievers": {"bm25": BM25, "knn": KNN},
            "fusion": [RRF],
            "metrics": ["ndcg@10"],
        } | keys

    def index_on(self, server, shards=1, knn=KNN):
        """Make an index with its owner's field names; return the config that reads it."""
        name = f"{server.prefix}-catalogue"
        config, dataset, _ = opened(self.config(server.engine(), retrievers={"bm25": BM25, "knn": knn}))
        given = Encoders().documents(config.variants[1].spec, dataset.corpus)
        vectors = dict(
            zip(dataset.corpus.doc_ids.to_pylist(), given.matrix[given.rows].tolist(), strict=True)
        )
        vector = {"type": "dense_vector", "dims": given.matrix.shape[1], "index_options": {"type": "flat"}}
        if server.is_opensearch:
            vector = {"type": "knn_vector", "dimension": given.matrix.shape[1]}
        sources = {
            f"row{row}": {
                "sku": key,
                "info": {"name": document["title"]},
                "body": document["text"],
                "emb": vectors[key],
                "stocked": row % 3 > 0,
            }
            for row, (key, document) in enumerate(self.documents.items())
        }
        settings = {"number_of_shards": shards, "number_of_replicas": 0}
        server.create(name, {"settings": settings, "mappings": {"properties": {"emb": vector}}}, sources)
        return self.config(
            server.engine(index=name, id_field="sku", title_field="info.name", text_field="body"),
            datasets=[{key: value for key, value in self.dataset.items() if key != "corpus"}],
            retrievers={
                "bm25": {"type": "bm25", "fields": ["info.name", "body"]},
                "knn": knn | {"vector_field": "emb"},
            },
        )


def run(config, out):
    harness.run(config, out=out)
    return StoredResult.open(out)


def run_as_process(config, folder, **env):
    (folder / "config.yaml").write_text(json.dumps(config))
    return command("run", folder / "config.yaml", "--out", folder / "result", **env)


def lists_of(config, out):
    """Each retriever's `{query: {document: score}}`."""
    return {name: found.to_dict() for name, found in run(config, out).lists("shop").runs.items()}


def figures(out, dataset="shop"):
    """NDCG@10 by system."""
    with (out / "summary.csv").open(encoding="utf-8", newline="") as file:
        return {
            row["system"]: float(row["ndcg@10"]) for row in csv.DictReader(file) if row["dataset"] == dataset
        }


def opened(config):
    """The checked config, its dataset, and its engine."""
    config = load_config(config)
    own = config.engine.index is None
    dataset = load_dataset(config.datasets[0], need_corpus=own, need_query_text=True, need_vectors=True)
    return config, dataset, ClusterEngine(config.engine, Encoders())


def retrieve(config):
    """What the engine alone gives."""
    config, dataset, engine = opened(config)
    return engine.retrieve(dataset, config.variants, config.depth)


def assert_same(found, wanted):
    """The same documents in the same order, with scores equal to six digits."""
    assert list(found) == list(wanted)
    assert found == pytest.approx(wanted, rel=2e-6, abs=1e-6)


def assert_one_error(process, status, *phrases):
    assert process.returncode == status, process.stderr
    assert "Traceback" not in process.stderr
    errors = [line for line in process.stderr.splitlines() if line.startswith("error: ")]
    assert len(errors) == 1
    for phrase in phrases:
        assert phrase in errors[0]
