"""Input past a limit is refused before it is held in memory."""

import gzip
import io
import tracemalloc
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest

from harness.config.yaml_file import read_yaml
from harness.data import records
from harness.data.limits import MAX_LINE
from tests.data.files import GRADES, JUDGMENTS, judged, load, own, refused, table, write

MB = 1_000_000


@contextmanager
def refused_within(megabytes, *message):
    tracemalloc.start()
    try:
        with refused(*message):
            yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * MB
    finally:
        tracemalloc.stop()


def rezipped(path, member, change):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in parts.items():
            new.writestr(name, change(content) if name == member else content)
    return path


@pytest.mark.parametrize(
    ("name", "start"), [("j.csv", JUDGMENTS), ("j.qrels", "q1 0 d1 1\n" * 4), ("j.jsonl", "{}\n" * 4)]
)
def test_a_huge_line(name, start):
    path = write(name, start)
    with path.open("ab") as file:
        file.truncate(1000 * MB)
    with refused_within(100, "line 5", f"limit of {MAX_LINE:,} characters"):
        judged(path)


def test_a_long_document_within_the_limit_loads():
    assert len(own(f'id,text\nd1,"{"oak\n" * MB}"\nd2,lamp\n').corpus.table["text"][0].as_py()) == 4 * MB - 1


@pytest.mark.parametrize(("name", "start"), [("j.json", ""), ("j.jsonl", '{"a": ')])
def test_deep_json(name, start):
    path = write(name, start + "[" * MB + "]" * MB)
    with refused_within(100, "nested past the limit"):
        judged(path)


def test_brackets_in_text_are_not_nesting():
    assert judged(write("j.json", {"q": {'\\"' + "[" * 5000: 1}})) == {("q", '\\"' + "[" * 5000): 1}


def test_nesting_just_within_the_limit_is_no_crash():
    nested = "[" * 1000 + '"oak"' + "]" * 1000
    for name, form in [("c.jsonl", "{}"), ("c.json", "[{}]")]:
        corpus = own(write(name, form.format(f'{{"id": "d1", "text": {nested}}}'))).corpus
        assert corpus.table["text"].to_pylist() == ["oak"]


def test_a_huge_json_value(monkeypatch):
    monkeypatch.setattr(records, "MAX_JSON", MB)
    path = write("j.json", "[" + "{}," * 10 * MB + "{}]")
    with refused_within(20, "limit", "Use JSON Lines"):
        judged(path)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "xlsx"])
def test_too_many_columns(kind):
    header = ["query_id", "doc_id", "grade", *(f"c{number}" for number in range(2000))]
    with refused("limit of 2,000 columns"):
        judged(table(f"j.{kind}", header, [["1"] * len(header)]))


@pytest.mark.parametrize(
    ("name", "start", "filling"),
    [("j.qrels.gz", "", "q1 0 d1 1\n"), ("j.json.gz", "[", " "), ("j.parquet.gz", "", "\0")],
)
def test_a_gzip_bomb(name, start, filling):
    path = Path(name)
    path.write_bytes(gzip.compress(start.encode()) + gzip.compress(filling.encode() * MB) * 2000)
    with refused_within(100, name, "200 times its size"):
        judged(path)


def test_a_small_file_may_pack_at_any_ratio():
    assert judged(write("j.csv.gz", JUDGMENTS + "q2,d2,1\n" * 100_000)) == GRADES


def test_a_zip_bomb():
    with zipfile.ZipFile("set.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("qrels/test.tsv", "q1\td1\t1\n" * 4 * MB)
        archive.writestr("corpus.jsonl", "{}")
    with refused_within(10, "test.tsv", "200 times its size"):
        load({"path": "set.zip"})


def test_a_parquet_bomb():
    column = pa.DictionaryArray.from_arrays(pa.repeat(0, MB), ["x" * 10_000])
    bomb = pa.table(dict.fromkeys(["query_id", "doc_id", "grade"], column))
    pyarrow.parquet.write_table(bomb, "j.parquet", store_schema=False)
    with refused("200 times its size"):
        judged(Path("j.parquet"))


def test_workbook_bombs():
    def sheet(change):
        path = table("j.xlsx", ["query_id", "doc_id", "grade"], [["q1", "d1", 12345]])
        return rezipped(path, "xl/worksheets/sheet1.xml", change)

    with refused("200 times its size"):
        judged(sheet(lambda xml: xml + b" " * 30 * MB))
    entities = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 10))
    doctype = f'<!DOCTYPE worksheet [<!ENTITY e0 "1">{entities}]><worksheet'.encode()
    path = sheet(lambda xml: xml.replace(b"<worksheet", doctype).replace(b"12345", b"&e9;"))
    with refused_within(100, "j.xlsx", "amplification"):
        judged(path)


def aliases(first, form):
    levels = (
        f"a{level}: &a{level} {form.format(', '.join([f'*a{level - 1}'] * 9))}" for level in range(1, 12)
    )
    return "\n".join([f"a0: &a0 {first}", *levels])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (aliases("[word]", "[{}]"), "aliases expand"),
        (aliases("{key: word}", "{{<<: [{}]}}"), "aliases expand"),
        (f"a: &a {'x' * 50_000}\nb: [{'*a, ' * 1000}]", "aliases expand"),
        ("a: &a [*a]", "aliases expand"),
        ("a: " + "[" * 50_000, "nested past the limit"),
        ("a: " + "x" * MB, "the limit for a config"),
    ],
    ids=["lists", "merges", "long text", "a loop", "deep", "large"],
)
def test_yaml_bombs(text, message):
    path = write("config.yaml", text)
    with refused_within(100, "config.yaml", message):
        read_yaml(path)
