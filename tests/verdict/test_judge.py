"""What is picked and said, on matrices made to have one right answer."""

import numpy as np
import pyarrow as pa
import pytest

from harness.evaluation.metrics import Metric
from harness.fusion.lists import Lists
from harness.fusion.setting import Setting, System
from harness.ranking import Run, share_doc_ids
from harness.verdict.sensitivity import tie_range, unjudged_effect
from harness.verdict.slices import slice_results
from harness.verdict.tuning import Scores, query_groups
from tests.fusion.cases import ELASTICSEARCH, truth_of
from tests.verdict.worlds import experiment, tune, usual, verdict_of

NDCG = Metric("ndcg", 10)


def world(plan, means, queries=200, noise=0.0, rest=0.4):
    """Each named system has its mean; all others have `rest`."""
    rng = np.random.default_rng(0)
    row = np.array([means.get(system.name, rest) for system in plan.systems])
    return row + rng.uniform(-0.2, 0.2, (queries, 1)) + noise * rng.normal(size=(queries, len(row)))


def test_the_middle_of_the_plateau_beats_a_spike():
    plan, judge = usual()
    plateau = {f"min_max w={weights} n=100": 0.5 for weights in ("0.2/0.8", "0.3/0.7", "0.4/0.6")}
    verdict = verdict_of(judge, world(plan, plateau | {"l2 w=0.8/0.2 n=100": 0.504}))
    assert verdict["recommended"] == "min_max w=0.3/0.7 n=100"
    assert verdict["tuned"]["fusion"]["in_sample_best"]["system"] == "l2 w=0.8/0.2 n=100"
    assert verdict["plateau"]["count"] == 3


def test_a_peak_far_above_its_neighbours_is_taken():
    plan, judge = usual()
    means = {"l2 w=0.1/0.9 n=100": 0.56, "l2 w=0.2/0.8 n=100": 0.53, "l2 w=0.3/0.7 n=100": 0.52}
    assert verdict_of(judge, world(plan, means))["recommended"] == "l2 w=0.1/0.9 n=100"


def test_of_equal_settings_the_cheapest_is_taken():
    plan, judge = experiment(fusion={"method": "linear", "window": [10, 50, 100]})
    means = {"min_max n=10": 0.45, "min_max n=50": 0.5, "min_max n=100": 0.501}
    assert verdict_of(judge, world(plan, means))["recommended"] == "min_max n=50"


def test_only_what_the_target_can_run_is_recommended():
    plan, judge = experiment(fusion={"method": "linear", "normalizer": ["l2", "z_score"]})
    verdict = verdict_of(judge, world(plan, {"z_score n=100": 0.6, "l2 n=100": 0.5}))
    assert (verdict["recommended"], verdict["obstacle"]) == ("l2 n=100", None)
    assert verdict["tuned"]["score"]["system"] == "z_score n=100"


def test_default_rrf_stands_where_tuning_gains_nothing():
    plan, judge = experiment(fusion={"method": "linear", "normalizer": ["l2", "min_max"]})
    matrix = world(plan, {"a": 0.3, "b": 0.3})
    luck = np.resize([0.2, -0.2], len(matrix))
    matrix[:, -2:] += np.column_stack([luck, -luck])
    verdict = verdict_of(judge, matrix)
    assert verdict["comparisons"]["fusion_vs_default_rrf"]["delta"] < 0
    assert (verdict["recommended"], verdict["fuse"]) == (plan.default_rrf, True)


def test_do_not_fuse_and_cannot_tell_are_verdicts():
    plan, judge = usual()
    worse = verdict_of(judge, world(plan, {"b": 0.5}, noise=0.02))
    unsure = verdict_of(judge, world(plan, {"b": 0.4, "a": 0.1}, queries=30, noise=0.1))
    assert (worse["decision"], worse["recommended"], worse["fuse"]) == ("do_not_fuse", "b", False)
    assert (unsure["decision"], unsure["recommended"], unsure["fuse"]) == ("cannot_tell", "b", False)
    assert unsure["comparisons"][f"{unsure['fused_stage']}_vs_single"]["queries_needed"] > 30


def test_a_real_gain_too_small_to_deploy_is_not_fused():
    plan, judge = usual()
    assert verdict_of(judge, world(plan, {"a": 0.397, "b": 0.3}, noise=0.001))["decision"] == "do_not_fuse"


def test_the_held_out_score_has_none_of_the_luck_of_the_best():
    plan, judge = usual()
    tuned = verdict_of(judge, 0.4 + np.random.default_rng(0).normal(0, 0.1, (100, len(plan.systems))))[
        "tuned"
    ]
    assert tuned["fusion"]["in_sample_best"]["score"] > 0.415
    assert tuned["fusion"]["held_out"] < tuned["fusion"]["in_sample_best"]["score"] - 0.01


def test_a_dev_split_alone_picks_and_is_not_scored():
    plan, judge = usual()
    dev, test = (world(plan, {name: 0.6}, 100) for name in ("l2 w=0.2/0.8 n=100", "min_max w=0.7/0.3 n=100"))
    verdict = verdict_of(judge, np.vstack([dev, test]), dev=100)
    assert verdict["tuned"]["score"]["system"] == "l2 w=0.2/0.8 n=100"
    assert verdict["tuned"]["score"]["held_out"] == pytest.approx(test[:, 0].mean())
    assert (verdict["queries"], verdict["dev_queries"], verdict["fuse"]) == (100, 100, False)


def test_a_query_that_is_listed_twice_cannot_tune_for_itself():
    plan, judge = usual()
    once = 0.4 + np.random.default_rng(0).normal(0, 0.1, (15, len(plan.systems)))
    texts = [f"query {number}" for number in range(15)]
    groups = query_groups([*texts, *(text.upper() for text in texts), *(f" {text}" for text in texts)])

    def held_out(groups):
        return (
            judge.tune(Scores(np.vstack([once] * 3), np.zeros(45, bool), groups))
            .tuned["fusion"]
            .held_out.mean()
        )

    assert held_out(groups) < held_out(np.arange(45)) - 0.01


def test_wins_losses_and_the_baseline():
    plan, judge = experiment(baseline="b")
    matrix = world(plan, {"l2 w=0.2/0.8 n=100": 0.5})
    matrix[:3, plan.columns["b"]] += [0.3, 0.2, 0.1]
    lead = verdict_of(judge, matrix)["comparisons"]["fusion_vs_baseline"]
    assert (lead["wins"], lead["ties"], lead["losses"], lead["outcome"]) == (197, 1, 2, "better")
    assert lead["worst_queries"] == pytest.approx({"q0": -0.2, "q1": -0.1})


def test_the_learning_curve_rises_and_the_ceiling_is_above_all():
    plan, judge = usual()
    verdict = verdict_of(judge, world(plan, {"l2 w=0.2/0.8 n=100": 0.45}, queries=400, noise=0.1))
    curve = verdict["learning_curve"]
    assert curve["points"][0]["gain"] < 0.02 < 0.035 < curve["points"][-1]["gain"]
    assert 20 <= curve["queries_needed"] <= 200
    assert verdict["ceiling"]["score"] > verdict["held_out"] + 0.08


def test_each_dataset_counts_once_and_is_left_out_in_turn():
    plan, judge = usual()
    shared, own = "l2 w=0.2/0.8 n=100", "min_max w=0.7/0.3 n=100"
    worlds = {"x": world(plan, {shared: 0.6}, 50), "y": world(plan, {shared: 0.6}, 50)}
    worlds["large"] = world(plan, {own: 0.55, shared: 0.45}, 2000)
    overall = judge.overall({name: tune(judge, matrix) for name, matrix in worlds.items()})
    assert overall["recommended"] == shared
    assert overall["comparisons"]["fusion_vs_single"]["delta"] == pytest.approx((0.2 + 0.2 + 0.15) / 3)
    assert overall["tuned_on_others"]["large"]["cost"] == pytest.approx(0.1)
    assert overall["rank_vs_score"]["winner"] == "score"


@pytest.mark.parametrize("queries", [1, 2, 5])
def test_a_handful_of_queries_tells_nothing(queries):
    plan, judge = usual()
    verdict = verdict_of(judge, world(plan, {"l2 w=0.2/0.8 n=100": 0.7}, queries))
    assert (verdict["decision"], verdict["rank_vs_score"]["winner"]) == ("cannot_tell", "undecided")


def test_ties_in_a_list_and_in_the_fusion_both_move_the_range():
    truth = truth_of({"q": {"a": 1}})
    x, y = share_doc_ids([Run.from_dict({"q": {"a": 1, "b": 1}}), Run.from_dict({"q": {"c": 1}})])
    runs = {"x": x, "y": y}
    fused = System("rrf", ("x", "y"), Setting("rrf", (1, 1), 100, 60))
    assert tie_range(fused, Lists(runs, ELASTICSEARCH, 100), truth, NDCG) == pytest.approx([0.5, 1])


def test_unjudged_documents_can_reverse_a_lead():
    truth = truth_of({"q": {"a": 1, "no": 0}})
    first, second = Run.from_dict({"q": {"new": 2, "a": 1}}), Run.from_dict({"q": {"a": 2, "no": 1}})
    effect = unjudged_effect(first, second, truth, NDCG)
    assert effect["range"] == pytest.approx([0.6309 - 1, 1 - 1 / 1.6309], abs=1e-4)
    assert effect["judged_only"] == 0


def test_slices_by_column_and_by_length():
    queries = pa.table({"text": ["a", "b", "a b c", "a b c d"], "kind": ["code", "code", "", "prose"]})
    held_out = {"fusion": np.array([1, 0.8, 0.5, 0.1]), "single": np.array([0.5, 0.5, 0.5, 0.5])}
    slices = slice_results(queries, ["kind"], {}, held_out, 0.05)
    leads = {
        name: {s["slice"]: s["fusion_vs_single"]["delta"] for s in rows} for name, rows in slices.items()
    }
    assert leads["kind"] == pytest.approx({"code": 0.4, "(blank)": 0, "prose": -0.4})
    assert leads["query length"] == pytest.approx({"1 word": 0.4, "3 words": 0, "4 words": -0.4})
