import json
import re

import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import InputError
from harness.evaluation.measure import measure
from harness.evaluation.metrics import Metric
from harness.evaluation.truth import Grading
from harness.ranking import Run
from tests.fusion.cases import truth_of
from tests.support import harness

WHOLE = {"map": "map", "recip_rank": "mrr", "ndcg": "ndcg", "set_P": "precision", "set_recall": "recall"}
BY_RANX = {"bpref": "bpref", "Rprec": "r-precision", "set_F": "f1"}
CUT = {"P": "precision", "recall": "recall", "ndcg_cut": "ndcg", "map_cut": "map", "success": "hit_rate"}


def our_name(theirs, whole=WHOLE):
    if (match := re.fullmatch(r"(.*)_(\d+)", theirs)) and match[1] in CUT:
        return f"{CUT[match[1]]}@{match[2]}"
    return whole.get(theirs)


def score(hits, grades, name, **grading):
    return measure(Run.from_dict(hits), truth_of(grades, Grading(**grading)), [Metric.parse(name)])[
        name
    ].tolist()


@pytest.mark.parametrize(
    ("output", "qrels", "run", "options"),
    [
        ("out.test.aq", "qrels.test", "results.test", []),
        ("out.test.aq", "qrels.test.with-comments", "results.test", []),
        ("out.test.aqc", "qrels.test", "results.trunc", []),
        ("out.test.aql", "qrels.rel_level", "results.test", ["--min-grade", 2]),
    ],
)
def test_each_query_scores_as_in_the_tests_of_trec_eval(data, output, qrels, run, options):
    folder = data / "trec_eval"
    rows = [line.split() for line in (folder / output).read_text().splitlines()]
    names = {
        theirs: our_name(theirs, WHOLE | BY_RANX if "comments" not in qrels else WHOLE) for theirs, *_ in rows
    }
    wanted = {
        (query, names[theirs]): float(value)
        for theirs, query, value in rows
        if names[theirs] and query != "all"
    }
    flags = [word for name in {name for _, name in wanted} for word in ("-m", name)]
    done = harness("eval", folder / qrels, folder / run, "--per-query", "--json", *flags, *options)
    scores = json.loads(done.stdout)
    assert len(wanted) > 80
    assert {(query, name): scores[query][name] for query, name in wanted} == pytest.approx(wanted, abs=5.1e-5)


@pytest.mark.parametrize(
    ("name", "figure"),
    [
        ("BM25", 0.4795),
        ("BM25RM3", 0.5156),
        ("BM25_docT5q", 0.6308),
        ("ANCE", 0.6537),
        ("prf_rank_beta1", 0.7352),
    ],
)
def test_trec_dl_runs_score_as_published(data, name, figure):
    [run] = (data / "trec-dl-2019" / "runs").glob(f"{name}.*")
    done = harness("eval", data / "trec-dl-2019" / "qrels.dl19-passage.txt", run, "-m", "NDCG@10", "--json")
    assert json.loads(done.stdout) == pytest.approx({"ndcg@10": figure}, abs=5e-5)


DOCS = st.sampled_from(["a", "B", "b", "10", "9", *"cdefghijk"])


@given(
    st.dictionaries(DOCS, st.integers(-3, 4).map(float), min_size=1),
    st.dictionaries(DOCS, st.integers(0, 3), min_size=1),
)
def test_metrics_equal_trec_evals_on_lists_with_ties(hits, grades):
    asked = {*WHOLE, "P.5", "recall.5", "ndcg_cut.5", "map_cut.5", "success.1"}
    wanted = pytrec_eval.RelevanceEvaluator({"q": grades}, asked).evaluate({"q": hits})["q"]
    for theirs, value in wanted.items():
        assert score({"q": hits}, {"q": grades}, our_name(theirs)) == pytest.approx([value])


def test_a_judged_query_without_hits_scores_zero_and_counts():
    assert score({"q1": {"a": 1}, "q3": {"a": 1}}, {"q1": {"a": 1}, "q2": {"a": 1}}, "ndcg@10") == [1, 0]


def test_the_ideal_comes_from_all_judgments():
    assert score({"q": {"a": 1}}, {"q": dict.fromkeys("abcde", 3)}, "ndcg@10") == pytest.approx(
        [0.3392], abs=5e-5
    )


def test_a_query_without_judgments_leaves_the_others_alone():
    hits = {"q1": {"a": 1}, "q2": {"a": 1}, "q3": {"b": 1}}
    assert score(hits, {"q1": {"a": 1}, "q2": {}, "q3": {"b": 1}}, "ndcg@10") == [1, 0, 1]


@pytest.mark.parametrize(("gain", "figure"), [("linear", 0.7967), ("exponential", 0.7098)])
def test_gain(gain, figure):
    assert score({"q": {"a": 2, "b": 1}}, {"q": {"a": 1, "b": 3}}, "ndcg@10", gain=gain) == pytest.approx(
        [figure], abs=5e-5
    )


def test_fractional_grades_are_kept_and_negative_ones_are_unjudged():
    hits, grades = {"q": {"a": 2, "b": 1}}, {"q": {"a": 0.7, "b": -1, "c": 1}}
    assert score(hits, grades, "ndcg@1") == pytest.approx([0.7])
    assert score(hits, grades, "judged@10") == [0.5]


@pytest.mark.filterwarnings("ignore:unsafe cast")
def test_bpref_needs_no_irrelevant_judgment():
    assert score({"q": {"x": 3, "a": 2}}, {"q": {"a": 1, "b": 1}}, "bpref") == [0.5]


@pytest.mark.filterwarnings("ignore:unsafe cast")
def test_rbp_comes_from_ranx():
    assert score({"q": {"a": 3, "b": 2, "c": 1}}, {"q": {"a": 2, "c": 1}}, "rbp.8") == pytest.approx(
        [0.2 * 1.64]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [("ndgc@10", "Did you mean 'ndcg'"), ("ndcg@0", "whole number"), ("bpref@5", "no cutoff")],
)
def test_a_bad_metric_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        Metric.parse(text)
