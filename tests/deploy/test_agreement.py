"""Only ties may differ between a cluster's hits and the measured ones."""

import pytest

from harness.deploy.agreement import list_difference, ranking_difference, score_ranges
from harness.fusion.setting import Setting, Target
from harness.ranking import Run
from tests.deploy.recorded import worked_example

MEASURED = [("a", 3.0), ("c", 2.0), ("b", 2.0), ("z", 1.0)]


@pytest.mark.parametrize(
    ("found", "agrees"),
    [
        ([("a", 3.0), ("b", 2.0), ("c", 2.0), ("z", 1.0)], True),
        ([("a", 3.0), ("c", 2.0), ("b", 2.0), ("y", 1.0)], True),
        ([("a", 3.0), ("c", 2.0), ("y", 2.0), ("z", 1.0)], False),
        ([("c", 3.0), ("a", 2.0), ("b", 2.0), ("z", 1.0)], False),
        ([("a", 3.001), ("c", 2.0), ("b", 2.0), ("z", 1.0)], False),
        (MEASURED[:3], False),
    ],
)
def test_lists(found, agrees):
    assert (list_difference(found, MEASURED) is None) == agrees


@pytest.mark.parametrize(
    ("found", "difference"),
    [
        ([("b", 1 / 4 + 1 / 2), ("a", 1 / 2)], None),
        ([("b", 1 / 3 + 1 / 2), ("a", 1 / 2)], None),
        ([("b", 1 / 5 + 1 / 2), ("a", 1 / 2)], "'b' scores 0.7"),
        ([("b", 1 / 4 + 1 / 2), ("c", 1 / 3)], "'a' is missing"),
        ([("a", 1 / 2), ("b", 1 / 4 + 1 / 2)], "scores more than the hit before"),
        ([("b", 1 / 4 + 1 / 2), ("y", 1 / 2)], "in no list's window"),
        ([("b", 1 / 4 + 1 / 2)], "it has 1 hits"),
    ],
)
def test_a_tie_inside_a_list_moves_an_rrf_score_only_that_far(found, difference):
    lists = [Run.from_dict({"q": dict(MEASURED)}), Run.from_dict({"q": {"b": 0.9}})]
    (ranges,) = score_ranges(lists, Setting("rrf", (1, 1), 10, 1), Target("elasticsearch", (9, 5)))

    said = ranking_difference(found, ranges, 2)

    assert said is None if difference is None else difference in said


@pytest.mark.parametrize(("second", "may_swap"), [(0.58791107, True), (0.587910, False)])
def test_scores_a_last_bit_apart_count_as_tied(second, may_swap):
    lists = [Run.from_dict({"q": {}}), Run.from_dict({"q": {"a": 0.5879111, "b": second}})]
    (ranges,) = score_ranges(lists, Setting("rrf", (1, 1), 10, 1), Target("elasticsearch", (9, 5)))

    assert (ranking_difference([("b", 1 / 2), ("a", 1 / 3)], ranges, 2) is None) == may_swap


def test_the_answer_of_a_hybrid_query_without_a_pipeline_is_recognised(data):
    hits = worked_example(data)["no pipeline"]["response"]["hits"]["hits"]

    assert "no search pipeline" in ranking_difference([(hit["_id"], hit["_score"]) for hit in hits], {}, 10)
