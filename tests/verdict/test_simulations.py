"""Honesty and power, in seeded worlds whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from harness.evaluation.metrics import Metric
from harness.evaluation.systems import score_systems
from harness.fusion.lists import Lists
from harness.ranking import Run, strings
from harness.verdict import tuning
from tests.fusion.cases import ELASTICSEARCH, truth_of
from tests.verdict.worlds import finding_of, setting_noise, sides, usual

TRIALS = 400


def false_winners(queries, reach, trials=TRIALS):
    """Every fusion is equally good, and far better than either retriever, so Holm's correction is no help."""
    plan, judge = usual()
    rank, score = sides(plan)
    rng = np.random.default_rng([queries, int(10 * reach)])

    def world():
        noise = 0.08 * setting_noise(rng, plan, queries, reach)
        fused = rng.uniform(0.3, 0.6, (queries, 1)) + noise + 0.15 * (rank | score)
        fused[:, plan.columns[plan.default_rrf]] -= 0.1
        return fused

    return sum(finding_of(judge, world())[0] != "undecided" for _ in range(trials))


@pytest.mark.parametrize("queries", [50, 300])
@pytest.mark.parametrize("reach", [0, 0.2, 0.5])
def test_equally_good_families_rarely_get_a_winner(queries, reach, record_property):
    record_property("share", (named := false_winners(queries, reach)) / TRIALS)
    assert named <= stats.binom.ppf(0.95, TRIALS, 0.05)


def test_a_plain_t_test_on_out_of_fold_scores_would_name_too_many(monkeypatch, record_property):
    monkeypatch.setattr(tuning, "SHARED_PICK_FACTOR", 0)
    record_property("share", (named := false_winners(300, 0.2, 200)) / 200)
    assert named > stats.binom.ppf(0.95, 200, 0.05)


@pytest.mark.parametrize("queries", [50, 300])
def test_a_retriever_of_pure_noise_is_not_fused(queries, record_property):
    plan, judge = usual()
    rng = np.random.default_rng(queries)
    ids, docs = (
        [f"q{number:03}" for number in range(queries)],
        strings([f"d{number:02}" for number in range(40)]),
    )
    truth = truth_of({query: {"d00": 2, "d01": 1, "d02": 1} for query in ids})
    rows, columns = np.indices((queries, len(docs))).reshape(2, -1)

    def retriever(skill):
        scores = 9 + rng.normal(size=len(rows)) + skill * (columns < 3)
        return Run.from_codes(ids, docs, rows, columns, scores).top(20)

    def decision():
        lists = Lists({"a": retriever(1.5), "b": retriever(0)}, ELASTICSEARCH, 100)
        return finding_of(judge, score_systems(plan.systems, lists, truth, [Metric("ndcg", 10)])["ndcg@10"])[
            1
        ]

    record_property("share", fused := np.mean([decision() == "fuse" for _ in range(100)]))
    assert fused <= 0.05


@pytest.mark.parametrize("claim", ["score", "fuse"])
def test_a_true_gain_is_found(claim, record_property):
    """A gain of 0.03 on 300 queries, whose differences have a standard deviation of 0.15."""
    plan, judge = usual()
    rank, score = sides(plan)
    rng = np.random.default_rng(1)
    own = 0.04
    winners = score if claim == "score" else rank | score

    def world():
        gains = rng.normal(0.03, np.sqrt(0.15**2 - 2 * own**2), (300, 1))
        matrix = rng.uniform(0.3, 0.6, (300, 1)) + own * setting_noise(rng, plan, 300, 0.2) + gains * winners
        matrix[:, 1] -= 0.05
        return matrix

    record_property("share", found := np.mean([claim in finding_of(judge, world()) for _ in range(TRIALS)]))
    assert found >= 0.8
