"""A filled pool as one more file of judgments."""

import pytest

from tests.data.files import GRADES, JUDGMENTS, grades, own, refused, table, told, write

HEADER = ["query_id", "query", "doc_id", "title", "text", "grade", "rank", "score"]
PADDED = "id,text\nd1,desk\nd2,lamp\n007,rug\n12,mat\n"


def pool(*cells, name="pool.csv", **dialect):
    lines = [
        [query_id, query, doc, "'=Rug", "Grey,\nwool", grade, 1, 9] for query_id, query, doc, grade in cells
    ]
    return table(name, HEADER, lines, **dialect)


@pytest.mark.parametrize(
    ("name", "grade", "dialect"),
    [
        ("pool.csv", "1.5", {}),
        ("pool.csv", "1,5", {"delimiter": ";"}),
        ("pool.tsv", "1.5", {}),
        ("pool.xlsx", 1.5, {}),
    ],
)
def test_graded_rows_are_added_and_blank_ones_stay_unjudged(name, grade, dialect):
    sheet = pool(("q1", "wood desk", "d3", grade), ("q2", "lamp", "d3", None), name=name, **dialect)
    dataset = own(judgments=[write("j.csv", JUDGMENTS), sheet])
    assert grades(dataset.judgments) == GRADES | {("q1", "d3"): 1.5}
    assert f"{name}: rows left out, having no grade: 1" in told(dataset)


def test_a_pool_that_nobody_has_filled_in_changes_nothing():
    dataset = own(judgments=[write("j.csv", JUDGMENTS), pool(("q1", "wood desk", "d3", ""))])
    assert grades(dataset.judgments) == GRADES


@pytest.mark.parametrize("mark", ["'", ""])
def test_the_apostrophe_before_a_formula_sign_is_not_part_of_an_id(mark):
    first = write("j.csv", "query,docid,rating\n-red desk,d1,1\n")
    sheet = pool((f"{mark}-red desk", f"{mark}-red desk", f"{mark}@d2", 2))
    dataset = own("id,text\nd1,desk\n@d2,lamp\n", None, [first, sheet])
    assert grades(dataset.judgments) == {("-red desk", "d1"): 1, ("-red desk", "@d2"): 2}


def test_a_pool_keeps_its_own_columns_and_numbers_beside_a_teams_names_and_labels():
    first = write("j.csv", "text,sku,verdict\nwood desk,d1,Exact\n")
    sheet = pool(("wood desk", "wood desk", "d2", "exact"), ("wood desk", "wood desk", "d3", 1))
    dataset = own(
        queries=None,
        judgments=[first, sheet],
        columns={"query": "text", "grade": "verdict"},
        labels={"Exact": 2},
    )
    assert dataset.queries["text"].to_pylist() == ["wood desk"]
    assert dataset.judgments["grade"].to_pylist() == [2, 2, 1]


def test_zeros_that_a_spreadsheet_dropped_come_back():
    first = write("j.qrels", "01 0 d1 1\n")
    dataset = own(PADDED, "id,query\n01,desk\n", [first, pool((1, "desk", 7, 2), (1, "desk", 12, 3))])
    assert grades(dataset.judgments) == {("01", "d1"): 1, ("01", "007"): 2, ("01", "12"): 3}


@pytest.mark.parametrize("doc", ["7", "4.00638E+12"])
def test_an_id_that_a_spreadsheet_destroyed_is_refused(doc):
    with refused("pool.csv, line 2", repr(doc), "xlsx"):
        own(PADDED + "07,bin\n", judgments=[write("j.csv", JUDGMENTS), pool(("q1", "wood desk", doc, 1))])


def test_a_pool_may_grade_dev_queries():
    files = [write("j.qrels", "q1 0 d1 1\n"), pool(("q2", "lamp", "d3", 1))]
    dataset = own(judgments=files, dev=str(write("dev.qrels", "q2 0 d2 1\n")))
    assert (dataset.dev_ids, len(dataset.judgments)) == ({"q2"}, 3)
