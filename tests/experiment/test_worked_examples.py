"""The examples that the two engines publish, through the embedded engine."""

import pytest


def hits(result, system):
    return result.lists("tiny").run(result.system(system)).to_dict()["q"]


def test_elasticsearch(run_tiny):
    documents = {
        "1": ("Samsung semiconductor HBM earnings increased", [1, 0, 0]),
        "2": ("Samsung semiconductor market outlook", [0.9, 0.1, 0]),
        "3": ("SK hynix HBM semiconductor earnings report", [0.8, 0.2, 0]),
        "4": ("Hyundai automobile sales report", [0.1, 0.9, 0]),
        "5": ("Samsung semiconductor annual report", [0.7, 0.3, 0.1]),
        "6": ("Battery and energy storage market", [0.1, 0.2, 0.9]),
    }
    result = run_tiny(
        documents,
        {"q": ("HBM earnings", [1, 0, 0])},
        retrievers={"bm25": {"type": "bm25", "analyzer": "standard"}, "knn": {"type": "knn"}},
        fusion={"method": "rrf", "rank_constant": [1, 60], "window": 6},
    )
    wanted = {
        "bm25": {"1": 2.0007746, "3": 1.8437374},
        "knn": {"1": 1, "2": 0.99694186, "3": 0.98507124, "4": 0.5552158, "5": 0.9556612, "6": 0.5539164},
        "rrf k=1 n=6": {"1": 1, "2": 0.333333, "3": 0.583333, "4": 0.166667, "5": 0.2, "6": 0.142857},
    }
    for system, scores in wanted.items():
        assert hits(result, system) == pytest.approx(scores, abs=1e-6)
    assert list(hits(result, "rrf k=60 n=6").values())[:2] == pytest.approx([0.032787, 0.032002], abs=1e-6)


def test_opensearch(run_tiny):
    documents = {
        "1": ("kids running shoes", [0.2, 0.8]),
        "2": ("mens lightweight running shoes for road racing", [0.9, 0.1]),
        "3": ("trail runners", [0.8, 0.2]),
        "4": ("athletic socks", [0.5, 0.5]),
        "5": ("winter parka", [0, 1]),
    }
    result = run_tiny(
        documents,
        {"q": ("running shoes", [0.9, 0.1])},
        target="opensearch",
        retrievers={
            "bm25": {"type": "bm25", "analyzer": "standard"},
            "knn": {"type": "knn", "similarity": "l2"},
        },
        fusion={"method": "rrf", "rank_constant": [1, 60], "weights": [[1, 1], [0.3, 0.7]], "window": [1, 3]},
    )
    assert hits(result, "bm25") == pytest.approx({"1": 0.81676, "2": 0.53566}, abs=5e-6)
    assert list(hits(result, "knn").values())[:3] == pytest.approx([1, 0.98039, 0.75758], abs=5e-6)
    wanted = {
        "rrf k=1 n=3": {"1": 0.5, "2": 0.8333334, "3": 0.33333334, "4": 0.25},
        "rrf k=60 n=3": {"1": 0.016393442, "2": 0.032522473, "3": 0.016129032, "4": 0.015873017},
        "rrf k=1 w=0.3/0.7 n=3": {"1": 0.15, "2": 0.45, "3": 0.23333333, "4": 0.175},
        "rrf k=1 n=1": {"1": 0.5, "2": 0.5},
    }
    for system, scores in wanted.items():
        assert hits(result, system) == pytest.approx(scores, abs=1e-6)
