"""`harness pool`, and its sheet as judgments."""

import csv
import json
from pathlib import Path

import openpyxl
import pytest

import harness
from tests.report import cases


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def judged(result):
    verdict = result.verdict["datasets"]["shop"]
    return verdict["sensitivity"]["systems"][verdict["recommended"]]["judged"]


def grade_csv(path):
    """As a European spreadsheet saves it: semicolons, no leading zeros and no apostrophes."""
    rows = [row | {"grade": "0", "doc_id": int(row["doc_id"])} for row in read(path)]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        sheet = csv.writer(file, delimiter=";")
        sheet.writerows([rows[0], *([str(cell).removeprefix("'") for cell in row.values()] for row in rows)])


def grade_workbook(path):
    book = openpyxl.load_workbook(path)
    for row in list(book.active)[1:]:
        row[5].value = 0
    book.save(path)


def tiny(folder, first, second, grades):
    """Two runs, each `{query: documents in order}`, fused by default RRF alone."""
    for name, run in {"lex": first, "vec": second}.items():
        hits = {query: {doc: 99 - rank for rank, doc in enumerate(docs)} for query, docs in run.items()}
        (folder / f"shop.{name}.json").write_text(json.dumps(hits))
    judgments = cases.write_csv(folder / "grades.csv", [("query_id", "doc_id", "grade"), *grades])
    return cases.config(folder, [{"name": "shop", "judgments": judgments}], fusion={"method": "rrf"})


@pytest.mark.parametrize(("name", "grade"), [("pool.csv", grade_csv), ("pool.xlsx", grade_workbook)])
def test_a_filled_pool_raises_the_judged_share(tmp_path, command, name, grade):
    spec = cases.dataset(tmp_path)
    before = harness.run(cases.config(tmp_path, [spec]), "before")
    command("pool", "before", "--out", name)
    grade(tmp_path / name)
    after = harness.run(cases.config(tmp_path, [spec | {"judgments": [spec["judgments"], name]}]), "after")
    assert judged(before) < 0.7
    assert judged(after) == 1
    assert "Nothing was written" in command("pool", "after", "--out", "again.csv")
    assert not Path("again.csv").exists()


def test_the_pool_is_the_unjudged_top_10_of_the_contenders(any_result, command):
    stored, dataset = any_result.stored, any_result.datasets[0]
    command("pool", any_result.folder, "--dataset", dataset)
    rows, lists = read("pool.csv"), stored.lists(dataset)
    picks = [pool["system"] for pool in stored.verdict["datasets"][dataset]["tuned"].values()]
    wanted = {
        (query, doc)
        for name in [*lists.runs, *picks]
        for query, docs in lists.run(stored.system(name)).to_dict().items()
        for doc in list(docs)[:10]
    } - {(row["query_id"], row["doc_id"]) for row in stored.judgments(dataset).to_pylist()}
    assert list(rows[0])[:6] == ["query_id", "query", "doc_id", "title", "text", "grade"]
    assert sorted((row["query_id"], row["doc_id"]) for row in rows) == sorted(wanted)
    assert {row["grade"] for row in rows} == {""}


def test_a_document_that_the_contenders_disagree_on_comes_first(tmp_path, command):
    first = {"agreed": ["top", "good"], "split": ["good", "low"]}
    second = {"agreed": ["top", "good"], "split": ["new", "other", "good"]}
    harness.run(tiny(tmp_path, first, second, [("agreed", "good", 1), ("split", "good", 1)]), "result")
    command("pool", "result")
    rows = read("pool.csv")
    assert (rows[0]["doc_id"], rows[-1]["doc_id"], float(rows[-1]["impact"])) == ("new", "top", 0)
    assert "Wrote 2 of 4" in command("pool", "result", "--limit", 2, "--out", "few.csv")
    assert read("few.csv") == rows[:2]


def test_a_title_that_looks_like_a_formula_stays_text(pair, command):
    for name in ("pool.csv", "pool.xlsx"):
        command("pool", pair.folder, "--out", name)
    assert {row["title"] for row in read("pool.csv") if row["doc_id"] == "001"} == {"'=1+1"}
    assert Path("pool.csv").read_bytes().startswith(b"\xef\xbb\xbfquery_id")
    cells = [row[3] for row in openpyxl.load_workbook("pool.xlsx").active if row[2].value == "001"]
    assert {(cell.value, cell.data_type) for cell in cells} == {("=1+1", "s")}


@pytest.mark.parametrize("name", ["pool.csv", "pool.xlsx"])
def test_awkward_ids_read_back_as_they_were(tmp_path, command, name):
    docs = ["good", "=a", "'=b", "'c", "-1", "1e3", "NA", "d e"]
    config = tiny(tmp_path, {"@q": docs}, {"@q": docs}, [("@q", "good", 1)])
    harness.run(config, "before")
    command("pool", "before", "--out", name)
    if name.endswith("xlsx"):
        grade_workbook(name)
    else:
        rows = [row | {"grade": 0} for row in read(name)]
        cases.write_csv(Path(name), [rows[0], *(row.values() for row in rows)])
    config["datasets"][0]["judgments"] = ["grades.csv", name]
    grades = harness.run(config, "after").stored.judgments("shop").to_pydict()
    assert (set(grades["query_id"]), set(grades["doc_id"])) == ({"@q"}, set(docs))


def test_no_file_is_overwritten(pair, command):
    Path("pool.csv").write_text("grades")
    with pytest.raises(harness.InputError, match=r"pool\.csv exists"):
        command("pool", pair.folder)
    assert Path("pool.csv").read_text() == "grades"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--dataset one of: first, second"),
        (["--dataset", "frist"], "Did you mean 'first'"),
        (["--dataset", "first", "--out", "pool.txt"], r"\.csv or \.xlsx"),
    ],
)
def test_bad_options_are_refused(results, command, options, message):
    with pytest.raises(harness.InputError, match=message):
        command("pool", results("several").folder, *options)
    assert not list(Path().iterdir())
