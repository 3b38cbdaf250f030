"""Fusion and the sweep on generated lists: ties, empty lists and lone hits among them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.fusion.formulas import COMBINERS, NORMALIZERS
from harness.fusion.fuse import fuse, shares
from harness.fusion.setting import Setting
from harness.ranking import Run
from tests.fusion import plain
from tests.fusion.cases import ELASTICSEARCH, OPENSEARCH, swept, truth_of

METRICS = [
    "ndcg@3",
    "ndcg@10",
    "recall@2",
    "recall@100",
    "precision@5",
    "mrr@4",
    "map@20",
    "hit_rate@1",
    "judged@3",
]
QUERIES = ["q1", "q2", "q3"]
DOCS = st.sampled_from(["a", "B", "b", "10", "9", "é", "d 1", *"cdefghijk"])
# Multiples of a quarter are exact in float32, and tie often.
LISTS = st.fixed_dictionaries(
    {q: st.dictionaries(DOCS, st.integers(0, 24).map(lambda n: n / 4)) for q in QUERIES}
)
GRADES = st.dictionaries(DOCS, st.sampled_from([-1, 0, 0.5, 1, 2, 3]), min_size=1)
TARGETS = st.sampled_from([ELASTICSEARCH, OPENSEARCH])


def settings_of(lists):
    weights = st.tuples(*[st.sampled_from([0.0, 0.1, 0.25, 0.5, 1.0, 3.0])] * lists).filter(any)
    common = {"weights": weights, "window": st.sampled_from([1, 3, 100])}
    normalizers, combiners = st.sampled_from(list(NORMALIZERS)), st.sampled_from(list(COMBINERS))
    return st.builds(Setting, st.just("rrf"), rank_constant=st.sampled_from([1, 60]), **common) | st.builds(
        Setting, st.just("linear"), normalizer=normalizers, combiner=combiners, **common
    )


@st.composite
def cases(draw):
    lists = draw(st.lists(LISTS, min_size=2, max_size=3))
    return lists, draw(st.lists(settings_of(len(lists)), min_size=1, max_size=6)), draw(TARGETS)


@settings(max_examples=200)
@given(cases())
def test_fused_scores_are_those_of_the_plain_version(case):
    lists, chosen, target = case
    for setting in chosen:
        fused = fuse([Run.from_dict(one) for one in lists], setting, target).to_dict()
        for query, hits in fused.items():
            wanted = plain.fused_scores([one[query] for one in lists], setting, target.is_opensearch)
            kept = len(wanted) if target.is_opensearch else setting.window
            assert hits == pytest.approx({doc: wanted[doc] for doc in hits}, rel=2e-5, abs=1e-6)
            assert list(hits.values()) == pytest.approx(
                sorted(wanted.values())[::-1][:kept], rel=2e-5, abs=1e-6
            )
            assert list(hits) == plain.ranked(hits)


@settings(max_examples=200)
@given(cases(), st.fixed_dictionaries(dict.fromkeys(QUERIES, GRADES)))
def test_the_sweep_scores_each_setting_as_if_it_sorted_the_fused_list(case, grades):
    lists, chosen, target = case
    runs = [Run.from_dict(one) for one in lists]
    scores = swept(runs, chosen, target, truth_of(grades), METRICS)
    for column, setting in enumerate(chosen):
        fused = fuse(runs, setting, target).to_dict()
        for name in METRICS:
            wanted = [plain.metric(name, list(fused[query]), grades[query]) for query in QUERIES]
            assert scores[name][:, column] == pytest.approx(wanted, abs=1e-12)


@pytest.mark.parametrize("target", [ELASTICSEARCH, OPENSEARCH], ids=str)
@pytest.mark.parametrize("lists", [2, 3])
def test_pruning_long_lists_with_near_ties_changes_no_score(target, lists):
    rng = np.random.default_rng(lists)
    queries = [f"q{number:02}" for number in range(12)]

    def hits(scale):
        docs = rng.choice(260, rng.integers(0, 200), replace=False)
        return {f"d{doc}": float(np.float32(1 + scale * rng.integers(1, 80))) for doc in docs}

    runs = [Run.from_dict({query: hits(scale) for query in queries}) for scale in (0.25, 2e-7, 1e-3)[:lists]]
    grades = {query: {f"d{doc}": int(rng.integers(3)) for doc in rng.choice(260, 60)} for query in queries}
    weights = [tuple(row) for row in rng.dirichlet(np.ones(lists), 6).round(3).tolist()] + [(1.0,) * lists]
    chosen = [Setting("rrf", w, n, k) for w in weights for n in (20, 150) for k in (1, 60)]
    chosen += [Setting("linear", w, 150, None, name, "sum") for w in weights for name in NORMALIZERS]
    scores = swept(runs, chosen, target, truth_of(grades), METRICS)
    for column, setting in enumerate(chosen):
        fused = fuse(runs, setting, target).to_dict()
        for name in METRICS:
            wanted = [plain.metric(name, list(fused[query]), grades[query]) for query in queries]
            assert scores[name][:, column] == pytest.approx(wanted, abs=1e-12), (setting.name, name)


def test_ranks_start_at_one_and_absence_adds_nothing():
    runs = [Run.from_dict({"q": dict(zip(docs, (3, 2, 1), strict=True))}) for docs in ("xay", "bcy")]
    fused = fuse(runs, Setting("rrf", (1, 1), 100, 60), ELASTICSEARCH).to_dict()["q"]
    assert list(fused) == ["y", "x", "b", "c", "a"]
    assert fused["y"] == pytest.approx(2 / 63)


def test_shares_say_which_list_earned_a_score():
    runs = [Run.from_dict({"q": {"a": 2, "b": 1}}), Run.from_dict({"q": {"b": 1}})]
    setting = Setting("rrf", (1, 1), 100, 1)
    fused = fuse(runs, setting, ELASTICSEARCH)
    assert shares(runs, setting, ELASTICSEARCH, fused) == pytest.approx(np.array([[0.4, 0.6], [1, 0]]))
