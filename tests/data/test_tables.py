"""The one reader of tables, on files as people and programs save them."""

from pathlib import Path

import openpyxl
import pytest

from harness.data import source
from tests.data.files import GRADES, JUDGMENTS, TABLES, judged, own, refused, rows, table, workbook, write

HEADER = ["query_id", "doc_id", "grade"]
ROWS = [[*pair, grade] for pair, grade in GRADES.items()]
SAVED = {
    "byte-order mark and CRLF": "\ufeff" + JUDGMENTS.replace("\n", "\r\n"),
    "carriage returns": JUDGMENTS.replace("\n", "\r"),
    "no final newline": JUDGMENTS.strip(),
    "semicolons and decimal commas": "query_id;doc_id;grade\nq1;d1;2,0\nq1;d2;0,00\nq2;d2;1\n",
    "tabs in a .csv": JUDGMENTS.replace(",", "\t"),
    "pipes": JUDGMENTS.replace(",", "|"),
    "spaces after commas": JUDGMENTS.replace(",", ", "),
    "Excel's sep line": "sep=;\n" + JUDGMENTS.replace(",", ";"),
    "a title": "Relevance review,,\nExported in May\n\n" + JUDGMENTS,
    "empty rows": JUDGMENTS.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in JUDGMENTS.split()),
    "a sheet formatted to its last column": JUDGMENTS.replace("\n", "," * 16_381 + "\n"),
    "other names, order and case": "Rating,Notes,Product ID,QID\n2,ok,d1,q1\n0,,d2,q1\n1,,d2,q2\n",
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in JUDGMENTS.split()),
    "no header": JUDGMENTS.partition("\n")[2],
}


@pytest.mark.parametrize("kind", TABLES)
def test_each_format_gives_the_same_dataset(kind):
    documents = [("007", "=1+1", 'A 24" screen,\non two lines'), ("red shoe", "Café", "빨간 신발")]
    dataset = own(
        table(f"c.{kind}", ["ID", "Title", "Body"], documents[::-1]),
        table(f"q.{kind}", ["Query ID", "Query"], [["NA", "null"]]),
        table(f"j.{kind}", HEADER, [["NA", "007", 0.5], ["NA", "red shoe", -1.0]]),
    )
    assert rows(dataset.corpus.table) == documents
    assert rows(dataset.queries) == [("NA", "null")]
    assert rows(dataset.judgments) == [("NA", "007", 0.5), ("NA", "red shoe", -1)]


@pytest.mark.parametrize("form", SAVED)
def test_a_csv_as_people_save_it(form):
    assert judged(write("j.csv", SAVED[form])) == GRADES


@pytest.mark.parametrize("kind", TABLES)
def test_ids_that_look_like_numbers_or_nulls_stay_apart(kind):
    ids = ["007", "7", "7.0", "1e3", "1000", "NA", "None", "null", "true"]
    assert judged(table(f"j.{kind}", HEADER, [[one, one, 1] for one in ids])) == {
        (one, one): 1 for one in ids
    }


@pytest.mark.parametrize("form", ["j.jsonl", "j.json"])
def test_a_json_number_is_the_id_as_written(form):
    ids = ["7", "8.0", "1.10", "1e3", "123456789012345678901234567891"]
    records = [f'{{"query_id": "q", "doc_id": {one}, "grade": 1}}' for one in ids]
    path = write(form, "\n".join(records) if form == "j.jsonl" else f"[{','.join(records)}]")
    assert {doc for _, doc in judged(path)} == {"7", "8", *ids[2:]}


@pytest.mark.parametrize("kind", ["parquet", "xlsx"])
def test_whole_numbers_in_typed_cells_are_plain_ids(kind):
    assert judged(table(f"j.{kind}", HEADER, [[1, 1e15, 2], [1, 7.0, 1]])) == {
        ("1", "1000000000000000"): 2,
        ("1", "7"): 1,
    }


def test_a_zero_padded_number_in_a_workbook_is_read_as_shown():
    book = openpyxl.load_workbook(table("j.xlsx", HEADER, [["q1", 7, 1]]))
    book.active["B2"].number_format = "000"
    book.save("j.xlsx")
    assert judged(Path("j.xlsx")) == {("q1", "007"): 1}


def test_the_sheet_with_the_table_is_found_in_a_workbook():
    path = workbook("j.xlsx", Notes=[["Graded in May"]], Grades=[["Review"], [], HEADER, [], *ROWS])
    assert judged(path) == GRADES


def test_a_second_sheet_with_the_same_header_is_not_dropped_silently(capsys):
    assert judged(workbook("j.xlsx", May=[HEADER, *ROWS], June=[HEADER, ["q3", "d1", 1]])) == GRADES
    assert "not 'June'" in capsys.readouterr().err


@pytest.mark.parametrize("texts", [['"Oak" desk', "lamp"], ['"Oak desk', 'a screen of 24"']])
def test_quotes_in_an_unquoted_tsv_are_text(texts):
    corpus = write("c.tsv", f"id\ttext\nd1\t{texts[0]}\nd2\t{texts[1]}\n")
    assert rows(own(corpus).corpus.table) == [("d1", texts[0]), ("d2", texts[1])]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_that_is_not_utf8_is_refused_with_its_line(encoding):
    path = write("j.csv", (JUDGMENTS + "q3,café,1\n").encode(encoding))
    with refused("j.csv", "line 5" if encoding == "cp1252" else "line 1", "not UTF-8", "CSV UTF-8"):
        judged(path)


@pytest.mark.parametrize("before", ["", '"q\n\n",d9,1\n'])
def test_lines_are_counted_across_blocks_and_quoted_line_breaks(before, monkeypatch):
    monkeypatch.setattr(source, "BLOCK", 64)
    text = JUDGMENTS + "".join(f"q3,d{number},1\n" for number in range(50)) + before + "q4,d1,high\n"
    with refused(f"j.csv, line {text.count('\n')}, column 'grade'", "'high'"):
        judged(write("j.csv", text))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("j.csv", "", ["is empty"]),
        ("j.csv", "query_id,doc_id,grade\n", ["no rows"]),
        ("j.csv", "query_id,doc_id,grade\n,,\n", ["rows are empty"]),
        ("j.csv", JUDGMENTS + "q3,d1,1,extra\n", ["line 5", "4 cell(s), not 3"]),
        ("j.csv", JUDGMENTS + 'q3,"d1,1\nq4,d1,1\n', ["line 5", "quoted value does not end"]),
        ("j.csv", JUDGMENTS + "Total,,3\n", ["line 5", "document id is missing"]),
        ("j.csv", JUDGMENTS + "q3,d1\0,1\n", ["line 5", "control code"]),
        ("j.csv", "query_id,thing,grade\nq1,d1,1\n", ["document id", "'thing'", "columns: {doc_id: NAME}"]),
        ("j.csv", "query_id,doc_id,grade,Grade\nq1,d1,1,2\n", ["'grade' and 'Grade'"]),
        ("j.jsonl", '{"query_id": "q1"}\n\n{"query_id": \n', ["line 3", "not valid JSON"]),
        ("j.jsonl", '{"query_id": "q1"}\n[1]\n', ["line 2", "no object"]),
        ("j.json", '{"q1": {"d1": 1, "d1": 2}}', ["'d1'", "twice"]),
        ("j.json", '{"name": "demo"}', ["no known shape"]),
        ("j.json", '{"judgmentRatings": [{"ratings": []}]}', ["lacks the key 'query'"]),
        ("j.xlsx", JUDGMENTS, ["not an xlsx workbook"]),
        ("j.parquet", JUDGMENTS, ["cannot be read as Parquet"]),
        ("j.xls", JUDGMENTS, ["Save the table as xlsx or CSV"]),
    ],
)
def test_a_bad_file_gets_its_place_and_cause(name, content, message):
    with refused(name, *message):
        judged(write(name, content))


def test_a_missing_or_cut_off_file_or_a_folder():
    cut = write("j.csv.gz", JUDGMENTS)
    cut.write_bytes(cut.read_bytes()[:-12])
    for path, cause in [(cut, "cannot be read"), (Path("no.csv"), "does not exist"), (Path(), "is a folder")]:
        with refused(cause):
            judged(path)
