"""ranx as a second implementation. It has no tie rule, so these lists have no ties."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from harness.config import load_config
from harness.fusion.fuse import fuse
from harness.fusion.ranx_methods import RANX_METHODS
from harness.fusion.setting import Setting
from harness.ranking import Run
from tests.fusion.cases import ELASTICSEARCH, swept, truth_of

pytestmark = pytest.mark.filterwarnings("ignore:unsafe cast")

METRICS = ["ndcg@10", "recall@5", "precision@5", "mrr@10", "map@100", "hit_rate@3"]


def generate(seed, lists):
    rng = np.random.default_rng(seed)
    queries = [f"q{number}" for number in range(4)]

    def hits():
        return {
            f"d{doc:02}": float(np.float32(rng.uniform(1, 9))) for doc in rng.choice(60, 30, replace=False)
        }

    grades = {
        query: {f"d{doc:02}": int(rng.integers(1, 4)) for doc in rng.choice(60, 9)} for query in queries
    }
    return [{query: hits() for query in queries} for _ in range(lists)], grades, rng


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(2, 3), st.sampled_from(["rrf", "min_max", "none"]))
def test_the_sweep_gives_the_scores_of_ranx(seed, count, family):
    import ranx

    lists, grades, rng = generate(seed, count)
    theirs = [ranx.Run(one) for one in lists]
    if family == "rrf":
        setting = Setting("rrf", (1.0,) * count, 100, int(rng.integers(1, 100)))
        fused = ranx.fuse(theirs, None, "rrf", {"k": setting.rank_constant})
    else:
        setting = Setting("linear", tuple(rng.uniform(0.1, 1, count)), 100, None, family, "sum")
        norm = {"min_max": "min-max", "none": None}[family]
        fused = ranx.fuse(theirs, norm, "wsum", {"weights": list(setting.weights)})
    # Fusion makes ties of its own; a trace of the id settles them by the product's rule.
    settled = {q: {d: s + int(d[1:]) * 1e-13 for d, s in hits.items()} for q, hits in fused.to_dict().items()}
    gaps = np.concatenate([np.diff(sorted(hits.values())) for hits in fused.to_dict().values()])
    assume(not np.any((gaps > 0) & (gaps < 1e-7)))
    wanted = ranx.evaluate(ranx.Qrels(grades), ranx.Run(settled), METRICS, return_mean=False)
    scores = swept([Run.from_dict(one) for one in lists], [setting], ELASTICSEARCH, truth_of(grades), METRICS)
    for name in METRICS:
        assert scores[name][:, 0] == pytest.approx(wanted[name], abs=1e-9)


@pytest.mark.parametrize("method", RANX_METHODS)
def test_each_method_of_ranx_runs_by_name(method):
    import ranx

    lists, grades, _ = generate(7, 2)
    retrievers = {"a": {"type": "bm25"}, "b": {"type": "knn"}}
    config = load_config(
        {"datasets": "beir/scifact/test", "retrievers": retrievers, "fusion": {"method": method}}
    )
    [setting] = config.grids[0].settings(2, ELASTICSEARCH)
    known = RANX_METHODS[method]
    params = dict([known.parameter] if known.parameter else []) | (
        {"weights": [1.0, 1.0]} if known.takes_weights else {}
    )
    wanted = ranx.fuse(
        [ranx.Run(one) for one in lists], "min-max" if known.reads_scores else None, method, params
    )
    runs = [Run.from_dict(one) for one in lists]
    for query, hits in fuse(runs, setting, ELASTICSEARCH).to_dict().items():
        assert hits == pytest.approx(wanted.to_dict()[query], rel=1e-5, abs=1e-6)
    assert swept(runs, [setting], ELASTICSEARCH, truth_of(grades), ["recall@100"])["recall@100"].min() > 0


def test_a_method_of_ranx_takes_empty_lists():
    runs = [
        Run.from_dict({"q1": {"a": 2.0}, "q2": {}, "q3": {}}),
        Run.from_dict({"q1": {}, "q2": {"b": 1.0}}),
    ]
    fused = fuse(runs, Setting("isr", (1.0, 1.0), 100), ELASTICSEARCH).to_dict()
    assert fused == {"q1": {"a": 1}, "q2": {"b": 1}, "q3": {}}
