"""What only a cluster has: shards, approximate search, and a cost for each search."""

import numpy as np
import pytest

from tests.cluster.proxy import proxied
from tests.cluster.shop import BM25, KNN, Shop, figures, retrieve, run, write_dataset


def test_500_settings_cost_as_many_searches_as_one(server, shop, tmp_path, monkeypatch):
    wide = {"method": "rrf", "rank_constant": list(range(1, 26)), "weights": {"step": 0.05}, "window": 20}
    retrieve(shop.config(server.engine()))
    costs = []
    for name, keys in (("one", {}), ("many", {"fusion": [wide]})):
        monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / f"cache-{name}"))
        before = server.searches()
        run(shop.config(server.engine(), **keys), tmp_path / name)
        costs.append(server.searches() - before)

    assert len(figures(tmp_path / "one")) == 2 + 1
    assert len(figures(tmp_path / "many")) > 500
    assert costs[0] == costs[1]
    # Elasticsearch counts a kNN search once. One more search counts the index's documents.
    assert costs[0] == 2 * len(shop.queries) + 1


def test_lists_of_an_unchanged_index_come_from_the_cache(server, shop):
    first = retrieve(shop.config(server.engine()))
    before = server.searches()

    second = retrieve(shop.config(server.engine()))

    assert server.searches() - before == 1
    assert second["bm25"].run.to_dict() == first["bm25"].run.to_dict()
    assert second["bm25"].facts == first["bm25"].facts


def test_shards_are_swept_and_only_opensearch_has_a_window_for_each(server, shop):
    found = retrieve(shop.config(server.engine(shards=[1, 3])))

    assert len(server.indices()) == 2
    assert set(found["knn[shards=1]"].run.lengths) == {20}
    assert set(found["knn[shards=3]"].run.lengths) == {60 if server.is_opensearch else 20}
    assert found["knn[shards=3]"].run.top(20).to_dict() == found["knn[shards=1]"].run.to_dict()
    assert found["bm25[shards=3]"].run.top(20).to_dict() != found["bm25[shards=1]"].run.to_dict()


def test_approximate_search_reports_its_recall_and_each_retriever_its_latency(server, tmp_path):
    shop = Shop(tmp_path, size=1500, dimensions=64)
    kinds = ["none", "int8"] if server.is_opensearch else ["none", "int8", "int4", "bbq"]
    retrievers = {"exact": KNN, "graph": KNN | {"num_candidates": [20, 1500], "quantization": kinds}}

    found = retrieve(shop.config(server.engine(), retrievers=retrievers))
    alone = retrieve(shop.config(server.engine(), retrievers=retrievers | {"exact": BM25}))

    exact = found.pop("exact")
    assert "recall_vs_exact" not in exact.facts
    for name, retrieved in [*found.items(), *(item for item in alone.items() if item[0] != "exact")]:
        hits = retrieved.run.to_dict()
        shared = [len(hits[query].keys() & wanted) / 20 for query, wanted in exact.run.to_dict().items()]
        assert retrieved.facts["recall_vs_exact"] == pytest.approx(np.mean(shared)), name
        assert list(retrieved.facts["latency_ms"]) == ["p50", "p95"]
    recall = {name: retrieved.facts["recall_vs_exact"] for name, retrieved in found.items()}
    assert recall["graph[num_candidates=1500,quantization=none]"] == 1
    assert recall["graph[num_candidates=1500,quantization=int8]"] < 1


def test_num_candidates_reaches_the_server(server, shop):
    seen = []
    with proxied(server, seen.append) as proxy:
        retrieve(shop.config(proxy.engine(), retrievers={"bm25": BM25, "knn": KNN | {"num_candidates": 77}}))

    key = b'"ef_search":77' if server.is_opensearch else b'"num_candidates":77'
    assert sum(request.content.count(key) for request in seen) == len(shop.queries)


def test_empty_documents_and_zero_vectors_match_nothing(server, shop, tmp_path):
    documents = {"a": {"text": "red", "vector": [1, 0]}, "b": {"text": "", "vector": [0, 0]}}
    queries = {"q": {"text": "red", "vector": [1, 1]}, "zero": {"text": "red", "vector": [0, 0]}}
    dataset = write_dataset(tmp_path, documents, queries, [("q", "a", 1), ("zero", "a", 1)])

    found = retrieve(shop.config(server.engine(), datasets=[dataset]))

    assert {query: list(hits) for query, hits in found["knn"].run.to_dict().items()} == {
        "q": ["a"],
        "zero": [],
    }
    assert [list(hits) for hits in found["bm25"].run.to_dict().values()] == [["a"], ["a"]]
