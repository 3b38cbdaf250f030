"""Each shape of judgments, and the rules for grades and repeats."""

import pytest

from tests.data.files import GRADES, JUDGMENTS, grades, judged, own, refused, rows, table, told, write
from tests.support import ROOT

BY_TEXT = {("wood desk", "d1"): 3, ("wood desk", "d2"): 0}
DESK = {"placeholders": {"$query": "wood desk"}}
RANK_EVAL = {
    "requests": [
        {
            "id": "q1",
            "request": {"query": {"match": {"text": "wood desk"}}},
            "ratings": [{"_index": "shop", "_id": "d1", "rating": 3}],
        }
    ],
    "metric": {"dcg": {"k": 10}},
}


def rre(**group):
    return {
        "index": "shop",
        "topics": [{"description": "desks", "query_groups": [{"name": "wood", **group}]}],
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("qrels", "q1 0 d1 2\nq1 0 d2 0\nq2 0 d2 1\n"),
        ("qrels.txt.gz", "# a comment\nq1\tQ0  d1 2.0\n\n  q1 0\td2\t0\r\nq2 4.5 d2 1"),
        ("test.tsv", "query-id\tcorpus-id\tscore\nq1\td1\t2\nq1\td2\t0\nq2\td2\t1\n"),
        ("test.tsv", "q1\td1\t2\nq1\td2\t0\nq2\td2\t1\n"),
        ("qrels.json", {"q1": {"d1": 2, "d2": 0}, "q3": {}, "q2": {"d2": 1}}),
    ],
)
def test_trec_beir_and_ranx(name, content):
    assert judged(write(name, content)) == GRADES


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("case.csv", "query,docid,rating\nwood desk,d1,3.0\nwood desk,d2,0.0\nbrass lamp,,"),
        ("browser.csv", "query,doc_id,rating\r\nwood desk,d1,3\r\nwood desk,d2,0\r\n"),
        (
            "detailed.csv",
            "Team Name,Case Name,Case ID,Query Text,Doc ID,Doc Position,Title,Rating,id,rating\n"
            "A,Shop,4,wood desk,d1,1,Oak desk,3,x1,4.5\nA,Shop,4,wood desk,d2,2,Lamp,0,x2,3.5\n",
        ),
        ("ratings.json", {"queries": [{"query": "wood desk", "ratings": {"d1": 3.0, "d2": 0.0}}]}),
        ("rre.json", rre(queries=[DESK], relevant_documents={"d1": {"gain": 3}, "d2": {"rating": 0}})),
        ("rre-by-grade.json", rre(queries=[DESK], relevant_documents={"3": ["d1"], "0": ["d2"]})),
        (
            "rre-query-wins.json",
            rre(
                queries=[DESK | {"relevant_documents": {"3": ["d1"], "0": ["d2"]}}],
                relevant_documents={"d9": {"gain": 1}},
            ),
        ),
        ("quepid-rre.json", {"queries": [DESK | {"relevant_documents": {"3": ["d1"], "0": ["d2"]}}]}),
        (
            "workbench.json",
            {
                "type": "IMPORT_JUDGMENT",
                "judgmentRatings": [
                    {
                        "query": "wood desk",
                        "ratings": [{"docId": "d1", "rating": "3.000"}, {"docId": "d2", "rating": "0.000"}],
                    },
                    {"query": "brass lamp", "ratings": []},
                ],
            },
        ),
    ],
)
def test_exports_keyed_by_text_need_no_queries_file(name, content):
    dataset = own(queries=None, judgments=write(name, content))
    assert grades(dataset.judgments) == BY_TEXT
    assert rows(dataset.queries) == [("wood desk", "wood desk")]


def test_quepids_space_before_a_formula_sign_is_dropped():
    assert judged(write("case.csv", "query,docid,rating\n -red desk,d1,1")) == {("-red desk", "d1"): 1}


def test_a_books_judges_combine_as_in_quepid():
    book = (
        "query,docid,Judge A,Judge B,Judge C,Judge D\nq,one,,1,,\nq,two,3,,,2\nq,four,0,3,2,3\nq,none,,,,\n"
    )
    assert judged(write("book.csv", book)) == {("q", "one"): 1, ("q", "two"): 2.5, ("q", "four"): 2}


def test_the_columns_taken_for_judges_are_told():
    book = "query,docid,Judge A,b@example.com,Position,Notes,Blank\nlamp,d1,3,2,9,sure,\n"
    dataset = own(queries=None, judgments=book)
    assert grades(dataset.judgments) == {("lamp", "d1"): 2.5}
    assert told(dataset).split("\n  ")[2] == "grades combine the ratings in the columns Judge A, b"


def test_a_json_book_skips_unusable_ratings_and_keeps_judges_private():
    ratings = [
        {"rating": 3.0, "user_email": "judge@example.com"},
        {"rating": 2.0},
        {"rating": 0.0, "unrateable": True},
        {"rating": 0.0, "judge_later": True},
        {"rating": None},
    ]
    pairs = [
        {"query_text": "wood desk", "doc_id": "d1", "judgements": ratings},
        {"query_text": "wood desk", "doc_id": "d2", "judgements": []},
    ]
    dataset = own(queries=None, judgments=write("book.json", {"scale": [0, 3], "query_doc_pairs": pairs}))
    assert grades(dataset.judgments) == {("wood desk", "d1"): 2.5}
    assert "example.com" not in told(dataset)


def test_rank_eval_text_is_read_from_a_given_path_and_never_guessed():
    path = write("eval.json", RANK_EVAL)
    assert judged(path) == {("q1", "d1"): 3}
    dataset = own(queries=None, judgments=path, columns={"query": "request.query.match.text"})
    assert rows(dataset.queries) == [("q1", "wood desk")]
    with refused("no text to search for", "columns: {query: NAME}"):
        own(queries=None, judgments=path)
    with refused("Did you mean 'request.query.match.text'"):
        own(queries=None, judgments=path, columns={"query": "request.query.match.title"})


def test_wands_is_tab_separated_with_labels_and_a_row_number():
    path = write("label.csv", "id\tquery_id\tproduct_id\tlabel\n0\t0\t17\tExact\n1\t0\t0\tirrelevant\n")
    assert judged(path, labels={"Exact": 2, "Irrelevant": 0}) == {("0", "17"): 2, ("0", "0"): 0}
    with refused("line 2", "'Exact'", "'labels'"):
        judged(path)
    with refused("line 3", "'irrelevant' is not in 'labels'"):
        judged(path, labels={"Exact": 2})


def test_esci_is_joined_within_a_locale_and_prints_its_gains():
    products = table(
        "products.parquet",
        ["product_id", "product_title", "product_description", "product_locale"],
        [["B0X", "Escritorio", "Roble", "es"], ["B0X", "Desk", None, "us"]],
    )
    examples = table(
        "examples.parquet",
        ["example_id", "query", "query_id", "product_id", "product_locale", "esci_label"],
        [[1, "wood desk", 5, "B0X", "us", "S"], [2, "mesa", 6, "B0X", "es", "E"]],
    )
    dataset = own(products, None, examples, where={"product_locale": "us"}, labels={"E": 1, "S": 0.1})
    assert rows(dataset.corpus.table) == [("B0X", "Desk", "")]
    assert grades(dataset.judgments) == {("5", "B0X"): 0.1}
    assert "labels: E = 1, S = 0.1" in told(dataset)
    with refused("no row is left", "us, es"):
        own(products, None, examples, where={"product_locale": "uk"})


def test_fractional_and_negative_grades_are_kept():
    assert judged(write("qrels", "q1 0 a 0.7\nq1 0 b -2\n")) == {("q1", "a"): 0.7, ("q1", "b"): -2}


@pytest.mark.parametrize("grade", ["NaN", "inf", "-Infinity", "1e999", "1,234", "#N/A"])
def test_a_grade_that_is_no_finite_number_is_refused(grade):
    with refused("line 2", repr(grade), "not a finite number"):
        judged(write("qrels", f"q1 0 a 1\nq1 0 b {grade}\n"))


def test_a_map_of_numbers_must_cover_every_grade():
    path = write("qrels", "q1 0 a 1.0\nq1 0 b 4\n")
    assert judged(path, labels={"1": 0, "4": 3}) == {("q1", "a"): 0, ("q1", "b"): 3}
    with refused("line 2", "'4' is not in 'labels'"):
        judged(path, labels={"1": 0})


def test_a_space_in_a_trec_id_needs_tabs():
    assert judged(write("qrels", "q 1\t0\tred shoe\t1\n")) == {("q 1", "red shoe"): 1}
    with refused("line 2", "5 field(s)", "tabs"):
        judged(write("qrels", "q1 0 d1 1\nq1 0 red shoe 1\n"))


def test_exact_repeats_collapse_and_conflicts_name_both_lines():
    assert judged(write("j.csv", JUDGMENTS + "q1,d1,2.0\n")) == GRADES
    with refused("j.csv, line 2 and line 5", "'d1'", "2 and 0"):
        judged(write("j.csv", JUDGMENTS + "q1,d1,0\n"))
    with refused("j.csv, line 4 and more.qrels, line 1"):
        judged(write("j.csv", JUDGMENTS), write("more.qrels", "q2 0 d2 3\n"))


def test_a_file_with_no_grade_at_all_is_refused():
    with refused("no row has a grade"):
        judged(write("j.csv", "query_id,doc_id,grade\nq1,d1,\n"))


def test_the_packaged_judgments_are_the_published_ones():
    assert (ROOT / "judgments/sample.csv").read_bytes() == (
        ROOT / "harness/sample/judgments.csv"
    ).read_bytes()
