"""The embedded engine against a real OpenSearch's lists and MTEB's figures."""

import numpy as np
import pytest

from harness.config import load_config
from harness.data.runs import read_run
from harness.evaluation.measure import measure
from harness.evaluation.metrics import Metric
from harness.evaluation.truth import Truth
from harness.ranking import share_doc_ids
from harness.retrieval.sources import Sources

SETS = ("scifact", "nfcorpus", "arguana", "cranfield")
BM25 = {
    "english": ({}, (0.6826, 0.3209, 0.4780, 0.3675)),
    "pyserini": ({"k1": 0.9, "b": 0.4}, (0.6789, 0.3206, 0.3970, 0.3508)),
    "fields": ({"fields": ["title", "text"], "tie_breaker": 0.5}, (0.6906, 0.3269, 0.4716, 0.3773)),
    "standard": ({"analyzer": "standard"}, (0.6606, 0.3064, 0.4524, 0.3441)),
}


def retrieve(data, name, retrievers, **settings):
    """The dataset, and each retriever's run."""
    path = data / name if name == "cranfield" else data / "beir" / f"{name}.zip"
    config = load_config({"datasets": [{"path": path}], "retrievers": retrievers} | settings)
    sources = Sources(config)
    dataset = sources.load(config.datasets[0])
    return dataset, {name: found.run for name, found in sources.retrieve(dataset).items()}


def ndcg(dataset, run):
    return measure(run, Truth(dataset.judgments), [Metric("ndcg", 10)])["ndcg@10"].mean()


@pytest.mark.parametrize("name", SETS)
def test_bm25_gives_the_figures_of_lucene(data, name):
    dataset, runs = retrieve(data, name, {key: {"type": "bm25"} | spec for key, (spec, _) in BM25.items()})
    wanted = {key: figures[SETS.index(name)] for key, (_, figures) in BM25.items()}
    assert {key: ndcg(dataset, run) for key, run in runs.items()} == pytest.approx(wanted, abs=0.0005)


@pytest.mark.parametrize("name", SETS[:3])
def test_bm25_gives_the_scores_of_lucene(data, name, record_property):
    # Deeper than the recorded lists, since a server cuts a tie at the end by its own numbering.
    dataset, runs = retrieve(
        data, name, {"bm25": {"type": "bm25"}}, metrics="recall@300", target="opensearch"
    )
    theirs = read_run(data / "runs" / f"{name}.bm25.trec.gz").select(dataset.query_ids)
    ours, theirs = share_doc_ids([runs["bm25"], theirs])
    rows = ours.find(theirs.queries, theirs.docs)
    scale = np.median(theirs.scores / ours.scores[rows]).round(1)
    assert scale in (1, 2.2)
    near = (rows >= 0) & np.isclose(ours.scores[rows] * scale, theirs.scores, rtol=1e-5, atol=0)
    record_property("share", near.mean())
    assert near.mean() >= 0.999


@pytest.mark.parametrize(("name", "figure"), [("scifact", 0.6451), ("nfcorpus", 0.3159), ("arguana", 0.5017)])
def test_knn_gives_the_figures_of_mteb(data, lasting_cache, monkeypatch, name, figure):
    monkeypatch.setenv("HARNESS_CACHE", str(lasting_cache))
    dataset, runs = retrieve(
        data, name, {"knn": {"type": "knn", "model": "sentence-transformers/all-MiniLM-L6-v2"}}
    )
    assert ndcg(dataset, runs["knn"]) == pytest.approx(figure, abs=0.002)
