"""`harness report`, and the tables as Markdown, CSV and LaTeX."""

import csv
import io
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import harness
from harness.report.formats import as_latex, as_markdown
from harness.report.model import Cell, Passage, Row, Table, figure
from tests.report import cases
from tests.support import harness as process

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_reports_are_redrawn_the_same_from_the_result_alone(pair, command, tmp_path):
    shutil.copytree(pair.folder, "moved", ignore=shutil.ignore_patterns("report.*", "runs"))
    assert "Verdict on shop" in command("report", "moved")
    for name in ("report.md", "report.html"):
        content = (tmp_path / "moved" / name).read_bytes()
        assert content == (pair.folder / name).read_bytes()
        assert b"harness-partial" not in content


def test_every_shape_has_each_table_in_each_format(any_result, command):
    markdown, latex, tidy = (
        command("report", any_result.folder, "--format", name) for name in ("markdown", "latex", "csv")
    )
    tables = {(row["table"], row["dataset"]) for row in csv.DictReader(io.StringIO(tidy))}
    assert len(tables) == latex.count(r"\begin{tabular}") == MARKDOWN.render(markdown).count("<table>") > 2
    assert not re.search(r"\b(nan|inf|None)\b", markdown + tidy)


def test_csv_is_unrounded_and_holds_no_formula(pair, command):
    rows = list(csv.DictReader(io.StringIO(command("report", pair.folder, "--format", "csv"))))
    cells = {(row["table"], row["row"], row["column"]): row for row in rows}
    assert float(cells["scores", "lex", "shop"]["value"]) == pair.stored.means("shop")["lex"]
    interval = cells["comparisons", "rank fusion vs score fusion", "95% interval"]
    wanted = pair.verdict["datasets"]["shop"]["rank_vs_score"]["interval"]
    assert [float(interval["low"]), float(interval["high"])] == wanted
    assert ("slices", "'=1+1", "queries") in cells


@given(st.text(r"a1 \`*_[]()<>|&#~!+-.=:;/", min_size=1).map(str.strip).filter(bool) | st.just(cases.MARKUP))
def test_markdown_shows_any_text_as_it_is(text):
    blocks = [Table("t", text, text, [text], [Row(text, [Cell(text)])], [text]), Passage(text, [text])]
    inlines = [token.children for token in MARKDOWN.parse(as_markdown(blocks)) if token.type == "inline"]
    assert [[(part.type, part.content) for part in parts] for parts in inlines] == [[("text", text)]] * 8


def test_latex_escapes_text_and_sets_minus_signs():
    rows = [Row(r"[a_b] & 5% \input{x} $#~^<", [figure(-0.5, "+.1f", note="k--1", is_best=True)])]
    lines = as_latex([Table("t", "T", "x", ["y"], rows)]).splitlines()
    assert lines[7:9] == [
        r"{[}a\_b{]} \& 5\% \textbackslash{}input\{x\} \$\#\textasciitilde{}\textasciicircum{}\textless{}"
        r" & \textbf{$-$0.5} \\",
        r" & {\tiny k-{}-1} \\",
    ]


def test_tables_are_chosen_by_kind_and_dataset(results, command):
    folder = results("several").folder
    text = command("report", folder, "--format", "markdown", "--table", "grid", "--dataset", "first")
    assert re.findall(r"## .*: (\S+)", text) == ["first"]
    assert command("report", folder, "--table", "ties").count("Ties: ") == 7


def test_a_failed_gate_is_in_the_reports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(harness.HarnessError, match="gate"):
        cases.run(tmp_path, settings={"gate": {"floors": {"at_least": 0.999}}})
    for name in ("report.md", "report.html"):
        assert "The gate failed" in (tmp_path / "result" / name).read_text(encoding="utf-8")


def test_an_unknown_table_is_one_clear_error(pair):
    outcome = process("report", pair.folder, "--format", "csv", "--table", "score")
    assert (outcome.returncode, outcome.stdout) == (2, "")
    assert outcome.stderr == "error: this result has no table 'score'. Did you mean 'scores'?\n"


def test_a_damaged_result_keeps_its_old_page(pair, command, tmp_path):
    shutil.copytree(pair.folder, "copy")
    (tmp_path / "copy/data/shop.lists.parquet").write_bytes(b"broken")
    with pytest.raises(harness.InputError, match=r"shop\.lists\.parquet"):
        command("report", "copy")
    assert (tmp_path / "copy/report.html").read_bytes() == (pair.folder / "report.html").read_bytes()
