"""Functions as retrievers, and reranking."""

from pathlib import Path

import pytest
import yaml

import harness
from harness.evaluation.measure import measure
from harness.evaluation.metrics import Metric
from harness.fusion.lists import Lists
from harness.fusion.setting import Reranking, System
from harness.ranking import Run
from tests.fusion.cases import ELASTICSEARCH
from tests.support import ROOT

DOCUMENTS = {"7": ("red shoe", [1]), "b": ("blue shoe", [1])}


def with_function(run_tiny, function):
    retrievers = {"bm25": {"type": "bm25"}, "mine": {"type": "python", "function": function}}
    return run_tiny(DOCUMENTS, {"q": ("shoe", [1])}, retrievers=retrievers)


@pytest.mark.parametrize(
    "answer", [[("b", 1), (7, 2.5)], {"7": 2.5, "b": 1}, [("7", 2.5), ("b", 1), ("7", 0)]]
)
def test_a_function_is_one_of_the_lists(run_tiny, answer):
    calls = []
    result = with_function(run_tiny, lambda *args: calls.append(args) or answer)
    assert calls == [("shoe", 100)]
    assert result.lists("tiny").runs["mine"].to_dict() == {"q": {"7": 2.5, "b": 1}}


def test_a_function_in_a_file_is_called_again_on_each_run(run_tiny):
    for doc, score in (("7", 1), ("b", 0)):
        Path("service.py").write_text(f"def search(query, k):\n    yield {doc!r}, 1.0\n")
        assert with_function(run_tiny, "service.py:search").means("tiny")["mine"] == score


@pytest.mark.parametrize(
    "answer", [None, ["ab"], [("a", float("nan"))], [{"id": "a", "score": 1}], [(None, 1)]]
)
def test_an_answer_of_another_shape_is_refused(run_tiny, answer):
    with pytest.raises(harness.InputError, match="'mine', on the query 'q', did not return"):
        with_function(run_tiny, lambda *_: answer)


def test_a_failing_service_is_named_without_its_secrets(run_tiny):
    def search(query, k):
        raise ConnectionError("no answer from https://me:hunter2@search.invalid/find?key=hunter2")

    with pytest.raises(harness.EngineError, match=r"'q', raised ConnectionError: .*search.invalid/find$"):
        with_function(run_tiny, search)


def test_reranking_orders_the_top_and_leaves_the_rest():
    run, pairs = (
        Run.from_dict({"q": {"a": 4, "b": 3, "c": 2, "d": 1}}),
        Run.from_dict({"q": {"a": -9, "b": -2, "d": 5}}),
    )
    lists = Lists({"x": run}, ELASTICSEARCH, 100, {"model": pairs})
    assert list(lists.run(System("x > 2", ("x",), None, Reranking("model", 2))).to_dict()["q"]) == list(
        "bacd"
    )


def test_a_reranker_is_swept_with_each_pair_scored_once(shop, capsys):
    shop["datasets"][0]["subset"] = {"queries": 12}
    config = shop | {"rerank": {"model": "cross-encoder/ms-marco-MiniLM-L6-v2", "top_n": [2, 5]}}
    result = harness.run(config).stored
    lists, [facts] = result.lists("shop"), result.manifest["datasets"]["shop"]["rerankers"].values()
    reranked = [system for system in result.systems.values() if system.reranking]
    tops = [lists.first_stage(system).top(5).to_dict() for system in reranked]
    assert len(reranked) == 3 * 2
    assert facts["pairs"] == len(
        {(query, doc) for top in tops for query, hits in top.items() for doc in hits}
    )
    assert facts["ms_per_pair"] > 0
    for system in reranked:
        scores = measure(lists.run(system), result.truth("shop"), [Metric("ndcg", 10)])["ndcg@10"]
        assert scores.mean() == pytest.approx(result.means("shop")[system.name])
    assert "scoring" in capsys.readouterr().err
    harness.run(config)
    assert "scoring" not in capsys.readouterr().err


def test_one_config_names_a_whole_stack_on_cranfield(data, lasting_cache, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(lasting_cache))
    config = yaml.safe_load((ROOT / "configs" / "stack.yaml").read_text())
    result = harness.run(config | {"datasets": [{"path": data / "cranfield"}]}).stored
    verdict = result.verdict["datasets"]["cranfield"]
    assert len(result.variants) == 4
    assert result.means("cranfield")["bm25[k1=1.2]"] == pytest.approx(0.3675, abs=0.0005)
    assert [name.partition("[")[0] for name in result.system(verdict["recommended"]).lists] == ["bm25", "knn"]
    assert f"rerank_vs_{verdict['fused_stage']}" in verdict["comparisons"]
