"""docs/own-data.md, followed as a new user would, with the sample as the three spreadsheets."""

import csv
import json
import re
import shlex
from pathlib import Path

import openpyxl
from typer.testing import CliRunner

from harness.cli import app
from tests.data.files import workbook
from tests.support import ROOT

PAGE = (ROOT / "docs/own-data.md").read_text(encoding="utf-8")


def write_spreadsheets():
    """The sample's rows, under the headings that the page shows."""
    for name, header in re.findall(r"(?ms)^`(\w+)\.xlsx` .*?^\| (.*?) \|$", PAGE):
        with (ROOT / f"harness/sample/{name}.csv").open(encoding="utf-8", newline="") as file:
            workbook(f"{name}.xlsx", Sheet=[header.split(" | "), *list(csv.reader(file))[1:]])


def fill_in(path, count):
    book = openpyxl.load_workbook(path)
    header, *rows = book.active.iter_rows()
    column = [cell.value for cell in header].index("grade")
    for row in rows[:count]:
        row[column].value = 0
    book.save(path)


def stored(folder, name):
    return json.loads(Path(folder, name).read_text(encoding="utf-8"))["datasets"]["shop"]


def test_the_page_leads_to_a_verdict_and_then_to_more_judgments(tmp_path, monkeypatch, lasting_cache):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_CACHE", str(lasting_cache))
    write_spreadsheets()
    config, printed = Path("shop/config.yaml"), ""
    for language, block in re.findall(r"(?s)```(\w+)\n(.*?)```", PAGE):
        if language == "sh":
            result = CliRunner().invoke(app, shlex.split(block)[1:], catch_exceptions=False)
            assert result.exit_code == 0, result.output
            printed = result.stdout
        elif language == "text":
            assert block in printed
        else:
            fill_in("pool.xlsx", 50)
            config.write_text(re.sub(r"(?m)^ +judgments: .*\n", block, config.read_text()))

    assert stored("first", "verdict.json")["recommended"]
    assert Path("first/report.md").is_file()
    before, after = (
        stored(folder, "manifest.json")["account"]["judgments"] for folder in ("first", "second")
    )
    assert after == before + 50
