"""A filled pool as one more file of judgments."""

import csv
from pathlib import Path

import openpyxl
import pytest
from typer.testing import CliRunner

import harness
from harness.cli import app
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


def judged_share(out, *judgments):
    dataset = {"name": "shop", "corpus": "c.csv", "queries": "q.csv", "judgments": judgments}
    retrievers = {"bm25": {"type": "bm25"}}
    harness.run({"datasets": dataset, "retrievers": retrievers, "metrics": ["ndcg@10", "judged@2"]}, out=out)
    with Path(out, "summary.csv").open(encoding="utf-8") as file:
        return float(next(csv.DictReader(file))["judged@2"])


def fill_in_csv(name):
    """As a German Excel saves it: semicolons, decimal commas, and digits taken for numbers."""
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        header, *lines = csv.reader(file)
    assert "'=SUM(A1)" in [line[3] for line in lines]
    filled = [[cell.lstrip("0") for cell in line[:5]] + ["0,5", *line[6:]] for line in lines]
    write(name, "\ufeff" + table(name, header, filled, delimiter=";").read_text(encoding="utf-8"))


def fill_in_xlsx(name):
    book = openpyxl.load_workbook(name)
    assert ("=SUM(A1)", "s") in [(cell.value, cell.data_type) for cell in book.active["D"]]
    for cell in book.active["F"][1:]:
        cell.value = 0.5
    book.save(name)


@pytest.mark.parametrize(("name", "fill_in"), [("pool.csv", fill_in_csv), ("pool.xlsx", fill_in_xlsx)])
def test_a_written_pool_once_filled_in_raises_the_judged_share(name, fill_in):
    write("c.csv", "id,title,text\nd1,Desk,oak\n007,=SUM(A1),oak\nd2,Lamp,brass\n-d3,Café,brass\n")
    write("q.csv", "id,query\n01,oak\n@2,+brass\n")
    write("j.qrels", "01 0 d1 1\n@2 0 d2 1\n")
    assert judged_share("first", "j.qrels") == 0.5
    CliRunner().invoke(app, ["pool", "first", "--out", name], catch_exceptions=False)
    fill_in(name)
    assert judged_share("second", "j.qrels", name) == 1
