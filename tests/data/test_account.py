"""What a run says about its data before it starts."""

import json

import pytest

from harness.data.account import account, check_match
from harness.ranking import Run
from tests.data.files import CORPUS, JUDGMENTS, QUERIES, grades, own, refused, told, write


def test_clean_data_gets_counts_and_a_histogram_only():
    assert told(own()) == "judgments: 3 documents, 2 queries, 3 judgments\n  grades 0: 1, 1: 1, 2: 1"


def test_each_fault_is_counted_and_named():
    dataset = own(
        CORPUS + "d4,, \n",
        QUERIES + "q3,rug\nq4,never judged\n",
        JUDGMENTS + "q1,ghost,3\nq3,d3,-1\nq5,d1,1\n",
    )
    run = Run.from_dict({"q1": {"d1": 1}, "q2": {}, "q3": {"d3": 1}, "q9": {"d1": 1}})
    assert grades(dataset.judgments)["q1", "ghost"] == 3
    assert json.loads(json.dumps(account(dataset, {"bm25": run})))["missing_documents"] == 1
    assert told(dataset, bm25=run).split("\n  ")[1:] == [
        "grades -1: 1, 0: 1, 1: 1, 2: 1, 3: 1",
        "negative grades, which count as judged and earn no gain: 1",
        "queries left out, having no judgment: 1",
        "empty documents: 1 ('d4')",
        "judged documents that the corpus lacks, which stay in the ideal ranking: 1 ('ghost')",
        "judged queries left out, having no text or no vector: 1 ('q5')",
        "queries with no relevant document, which score 0 for every system: 1 ('q3')",
        "bm25: queries with no hits, which score 0: 1 ('q2')",
        "bm25: queries that are not scored, having no judgment in this dataset: 1 ('q9')",
    ]


def test_an_all_empty_corpus_loads():
    assert "empty documents: 2" in told(own("id,title,text\nd1,,\nd2,,\n"))


def test_a_scale_without_zero_is_pointed_out():
    judgments = "query_id,doc_id,grade\nq1,d1,4\nq2,d2,1\n"
    assert "no grade is 0: if 1 means irrelevant" in told(own(judgments=judgments))
    assert "no grade is 0" not in told(own(judgments=judgments, labels={1: 0, 4: 3}))


def test_many_distinct_grades_are_counted_in_ranges():
    judgments = JUDGMENTS + "".join(f"q1,x{number},{number / 10}\n" for number in range(20))
    histogram = account(own(judgments=judgments), {})["grades"]
    assert (len(histogram), sum(histogram.values())) == (5, 23)


def test_equal_ids_are_a_coincidence_unless_the_dataset_says_otherwise():
    files = ("id,text\n1,desk\n", "id,query\n1,desk\n", "query_id,doc_id,grade\n1,1,1\n")
    assert not own(*files, name="arguana").drop_self_match
    assert "'drop_self_match' removes from every list: 1 ('1')" in told(own(*files, drop_self_match=True))


def test_judgments_of_other_documents_or_queries_show_ids_from_both_sides():
    with refused("no document ids in common", "'SKU-1'", "'d1', 'd2', 'd3'"):
        own(judgments="query_id,doc_id,grade\nq1,SKU-1,1\n")
    with refused("no queries in common", "'901'", "'q1', 'q2'"):
        own(judgments="query_id,doc_id,grade\n901,d1,1\n")


def test_one_good_file_does_not_hide_another_that_matches_nothing():
    with refused("more.qrels", "no document ids in common"):
        own(judgments=[write("j.csv", JUDGMENTS), write("more.qrels", "q1 0 SKU-1 1\n")])


def test_ids_that_lost_their_zeros_are_explained():
    corpus = "id,text\n007,desk\n123,lamp\n"
    with refused("'7' is not '007'", "spreadsheet"):
        own(corpus, judgments="query_id,doc_id,grade\nq1,7,1\n")
    assert "'7' is not '007'" in told(own(corpus, judgments="query_id,doc_id,grade\nq1,7,1\nq2,123,1\n"))


@pytest.mark.parametrize(
    ("hits", "message"),
    [({"Q1": {"d1": 1}}, ["no query ids", "case matters"]), ({"q1": {"x": 1}}, ["no document ids", "'x'"])],
)
def test_a_run_for_other_judgments_is_refused(hits, message):
    judgments = own().judgments
    check_match(judgments, Run.from_dict({"q1": {"d1": 1}, "q3": {"x": 1}}), "run.trec")
    with refused("run.trec", *message):
        check_match(judgments, Run.from_dict(hits), "run.trec")
