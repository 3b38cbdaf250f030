"""Writing small files into the current folder, and reading them back as plain values."""

import csv
import gzip
import io
import json
import re
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from harness.config.datasets import Columns, DatasetSpec
from harness.data.account import account, describe_account
from harness.data.judgments import read_judgments
from harness.data.load import load_dataset
from harness.errors import InputError

TABLES = ["csv", "tsv", "jsonl", "json", "parquet", "xlsx", "csv.gz", "tsv.gz", "jsonl.gz", "parquet.gz"]
CORPUS = "id,title,text\nd1,Oak desk,Solid oak\nd2,Brass lamp,Warm light\nd3,Rug,Grey wool\n"
QUERIES = "id,query\nq1,wood desk\nq2,lamp\n"
JUDGMENTS = "query_id,doc_id,grade\nq1,d1,2\nq1,d2,0\nq2,d2,1\n"
GRADES = {("q1", "d1"): 2, ("q1", "d2"): 0, ("q2", "d2"): 1}


def write(name, content):
    """Text, bytes or a JSON value as a file, gzipped if its name says so."""
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    content = content.encode() if isinstance(content, str) else content
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return path


def table(name, header, rows, **dialect):
    """Rows in the format that the name's ending stands for."""
    kind = name.split(".")[1]
    records = [dict(zip(header, row, strict=True)) for row in rows]
    if kind == "json":
        return write(name, records)
    if kind == "jsonl":
        return write(name, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))
    if kind == "xlsx":
        return workbook(name, Sheet=[header, *rows])
    if kind == "parquet":
        packed = io.BytesIO()
        pyarrow.parquet.write_table(pa.Table.from_pylist(records), packed)
        return write(name, packed.getvalue())
    text = io.StringIO()
    csv.writer(text, **{"delimiter": "\t" if kind == "tsv" else ","} | dialect).writerows([header, *rows])
    return write(name, text.getvalue())


def workbook(name, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"
    book.save(name)
    return Path(name)


def grades(judgments):
    return {(row["query_id"], row["doc_id"]): row["grade"] for row in judgments.to_pylist()}


def judged(*paths, labels=None, **columns):
    return grades(read_judgments(paths, columns=Columns(**columns), labels=labels))


def load(spec, **needs):
    return load_dataset(
        DatasetSpec.model_validate(spec),
        **{"need_corpus": True, "need_query_text": "need_vectors" not in needs} | needs,
    )


def own(corpus=CORPUS, queries=QUERIES, judgments=JUDGMENTS, needs=None, **keys):
    """A dataset of three files, each given as a path or as CSV text."""
    files = {"corpus": corpus, "queries": queries, "judgments": judgments}
    paths = {key: write(f"{key}.csv", file) if isinstance(file, str) else file for key, file in files.items()}
    return load(paths | keys, **needs or {})


def rows(arrow):
    return [tuple(row.values()) for row in arrow.to_pylist()]


def told(dataset, **runs):
    return "\n".join(describe_account(dataset.name, account(dataset, runs)))


def refused(*parts):
    """Expect an error whose message has these parts, in this order."""
    return pytest.raises(InputError, match=".*".join(map(re.escape, parts)))
