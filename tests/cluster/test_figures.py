"""Published and recorded figures, on real servers."""

import pytest

from tests.cluster.shop import BM25, KNN, MINILM, assert_same, figures, lists_of, run, write_dataset

SWEEP = [
    {
        "method": "rrf",
        "rank_constant": [1, 5, 10, 20, 60, 100],
        "weights": {"step": 0.05},
        "window": [10, 50, 100],
    },
    {"method": "linear", "normalizer": ["min_max", "l2"], "weights": {"step": 0.05}, "window": [10, 50, 100]},
]
NDCG = {
    "scifact": {"english": 0.6826, "standard": 0.6606, "knn": 0.6451},
    "nfcorpus": {"english": 0.3209, "standard": 0.3064, "knn": 0.3159},
}


@pytest.mark.parametrize("name", NDCG)
def test_beir_gives_the_known_figures_and_the_embedded_sweep(
    server, name, data, lasting_cache, tmp_path, monkeypatch
):
    monkeypatch.setenv("HARNESS_CACHE", str(lasting_cache))
    analyzer = "english" if server.is_opensearch else "standard"  # Elastic's minimal build has no `english`.
    config = {
        "datasets": [{"name": name, "path": str(data / "beir" / f"{name}.zip")}],
        "target": server.type,
        "retrievers": {"bm25": {"type": "bm25", "analyzer": analyzer}, "knn": MINILM},
        "fusion": SWEEP,
        "metrics": ["ndcg@10"],
    }
    run(config | {"engine": server.engine()}, tmp_path / "cluster")
    run(config, tmp_path / "embedded")

    found, embedded = (figures(tmp_path / engine, name) for engine in ("cluster", "embedded"))
    assert found["bm25"] == pytest.approx(NDCG[name][analyzer], abs=5e-5)
    assert found["knn"] == pytest.approx(NDCG[name]["knn"], abs=5e-5)
    assert len(found) > 500
    assert found == pytest.approx(embedded, abs=0.002)


def example(server, folder, documents, query, knn, window, **engine):
    """A function from a system's name to its hits for the one query of a worked example."""
    rows = {str(key): {"text": text, "vector": vector} for key, (text, vector) in enumerate(documents, 1)}
    dataset = write_dataset(folder, rows, {"q": {"text": query[0], "vector": query[1]}}, [("q", "1", 1)])
    config = {
        "datasets": [dataset],
        "engine": server.engine(**engine),
        "retrievers": {"bm25": BM25, "knn": knn},
        "fusion": {
            "method": "rrf",
            "rank_constant": [1, 60],
            "weights": [[1, 1], [0.3, 0.7]],
            "window": window,
        },
        "metrics": ["ndcg@1"],
    }
    result = run(config, folder / "result")
    return lambda system: result.lists("shop").run(result.systems[system]).to_dict()["q"]


def test_worked_example_of_elasticsearch(elasticsearch, tmp_path):
    documents = [
        ("Samsung semiconductor HBM earnings increased", [1, 0, 0]),
        ("Samsung semiconductor market outlook", [0.9, 0.1, 0]),
        ("SK hynix HBM semiconductor earnings report", [0.8, 0.2, 0]),
        ("Hyundai automobile sales report", [0.1, 0.9, 0]),
        ("Samsung semiconductor annual report", [0.7, 0.3, 0.1]),
        ("Battery and energy storage market", [0.1, 0.2, 0.9]),
    ]
    hits = example(elasticsearch, tmp_path, documents, ("HBM earnings", [1, 0, 0]), KNN, 6)

    assert_same(hits("bm25"), {"1": 2.0007746, "3": 1.8437374})
    assert_same(
        hits("knn"),
        {"1": 1, "2": 0.99694186, "3": 0.98507124, "5": 0.9556612, "4": 0.5552158, "6": 0.5539164},
    )
    assert_same(
        hits("rrf k=1 n=6"), {"1": 1, "3": 0.583333, "2": 0.333333, "5": 0.2, "4": 0.166667, "6": 0.142857}
    )
    assert_same(dict(list(hits("rrf k=60 n=6").items())[:2]), {"1": 0.032787, "3": 0.032002})


SHOES = [
    ("kids running shoes", [0.2, 0.8]),
    ("mens lightweight running shoes for road racing", [0.9, 0.1]),
    ("trail runners", [0.8, 0.2]),
    ("athletic socks", [0.5, 0.5]),
    ("winter parka", [0, 1]),
]
SHOES_QUERY = ("running shoes", [0.9, 0.1])
L2 = KNN | {"similarity": "l2"}


@pytest.mark.parametrize("knn", [L2, L2 | {"num_candidates": 100}], ids=["exact", "hnsw"])
def test_worked_example_of_opensearch(opensearch, tmp_path, knn):
    hits = example(opensearch, tmp_path, SHOES, SHOES_QUERY, knn, [1, 3])

    assert_same(hits("bm25"), {"1": 0.8167638, "2": 0.5356597})
    assert_same(hits("knn"), {"2": 1, "3": 0.98039216, "4": 0.7575758})
    assert_same(hits("rrf k=1 n=3"), {"2": 0.8333334, "1": 0.5, "3": 0.33333334, "4": 0.25})
    assert_same(
        hits("rrf k=60 n=3"), {"2": 0.032522473, "1": 0.016393442, "3": 0.016129032, "4": 0.015873017}
    )
    assert_same(hits("rrf k=1 w=0.3/0.7 n=3"), {"2": 0.45, "3": 0.23333333, "4": 0.175, "1": 0.15})
    assert_same(hits("rrf k=1 n=1"), {"2": 0.5, "1": 0.5})


def test_worked_example_of_opensearch_on_three_shards(opensearch, tmp_path):
    hits = example(opensearch, tmp_path, SHOES, SHOES_QUERY, L2, 3, shards=3)

    assert_same(hits("rrf k=1 n=3"), {"2": 1, "1": 0.53333336, "3": 0.33333334, "4": 0.25, "5": 0.16666667})


@pytest.mark.parametrize("drop_self_match", [False, True])
def test_each_kind_of_retriever_gives_the_embedded_lists(server, shop, tmp_path, drop_self_match):
    retrievers = {
        "bm25": BM25 | {"k1": [0.9, 1.2], "b": 0.4},
        "fields": BM25 | {"fields": ["title^2", "text"], "tie_breaker": 0.5},
        "knn": KNN | {"similarity": ["cosine", "dot_product", "max_inner_product", "l2"]},
    }
    datasets = [shop.dataset | {"drop_self_match": drop_self_match}]
    config = shop.config(server.engine(), retrievers=retrievers, datasets=datasets, target=server.type)

    found = lists_of(config, tmp_path / "cluster")
    embedded = lists_of(config | {"engine": "embedded"}, tmp_path / "embedded")

    assert len(found) == 7
    for name, lists in found.items():
        for query, hits in lists.items():
            assert_same(hits, dict(list(embedded[name][query].items())[:20]))
    assert {query in hits for query, hits in found["knn[cosine]"].items()} == {not drop_self_match}
