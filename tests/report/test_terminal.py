"""What a run prints."""

import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from harness.report.model import Cell, Row, Table, figure
from harness.report.outline import Outline
from harness.report.terminal import as_text


def printed(result):
    return as_text(Outline(result.stored).brief())


def prose(result):
    return " ".join(printed(result).split())


def row(text, label):
    return re.search(rf"(?m)^ *{re.escape(label)}  +(.*)$", text)[1].split()


def test_every_shape_fits_80_columns_with_each_figure_and_setting_whole(any_result):
    outline = Outline(any_result.stored)
    for block in [*outline.brief(), *outline.full()]:
        text = as_text([block])
        assert max(map(cell_len, text.splitlines())) <= 80
        for cell in (cell for line in getattr(block, "rows", ()) for cell in line.cells):
            assert cell.value is None or cell.text in text
            assert all(word in text for word in cell.note.split() if len(word) < 50)


words = st.text("ab 日=/", min_size=1, max_size=120).filter(str.strip)


@given(st.lists(words, min_size=1, max_size=9), words, words)
def test_a_table_of_any_names_fits_and_loses_nothing(columns, label, note):
    cells = [figure(place + 0.12345, note=note) for place in range(len(columns))]
    text = as_text([Table("t", "T", "x", columns, [Row(label, cells, "G"), Row("y", [Cell()] * len(cells))])])
    assert max(map(cell_len, text.splitlines())) <= 80
    assert all(cell.text in text for cell in cells)
    parts = text.count("G")
    assert text.count("日") == "".join([*columns, label * parts, note * len(cells)]).count("日")


def test_the_first_table_has_the_stored_figures(pair):
    text, means, verdict = printed(pair), pair.stored.means("shop"), pair.verdict["datasets"]["shop"]
    assert text.startswith("NDCG@10, linear gain\n")
    assert row(text, "lex") == [f"{means['lex']:.4f}"]
    assert row(text, "default RRF") == [f"{means['rrf k=60 n=20']:.4f}"]
    for family, label in {"rrf": "RRF", "min_max": "min-max", "l2": "L2"}.items():
        best = max((name for name in means if name.startswith(family)), key=means.get)
        assert row(text, label) == [f"{verdict['tuned'][family]['held_out']:.4f}"]
        assert re.search(rf"best {label} +{means[best]:.4f}\n +{re.escape(best)}\n", text)
    assert row(text, "rank vs score, held out") == [f"{verdict['rank_vs_score']['percent']:+.2f}%"]


def test_the_verdict_follows_the_first_table_and_precedes_the_grid(pair):
    text, sentences = prose(pair), pair.verdict["datasets"]["shop"]["sentences"]
    places = [text.index(part) for part in ["Best setting, in-sample", *sentences, "rank_constant"]]
    assert places == sorted(places)


def test_the_grid_puts_each_setting_in_its_cell(pair):
    text, means = printed(pair), pair.stored.means("shop")
    window = re.search(r"at window (\d+)", text)[1]
    assert row(text, "0.25/0.75") == [f"{means[f'rrf k={k} w=0.25/0.75 n={window}']:.4f}" for k in (10, 60)]


def test_the_mean_is_unweighted_and_leaves_out_a_failed_dataset(results):
    result = results("several")
    scores = [result.stored.means(name)["lex"] for name in result.datasets]
    assert result.tables()["scores"].loc[("Untuned", "lex"), "mean"] == pytest.approx(sum(scores) / 7)
    assert "Failed datasets, which no figure includes - broken: " in prose(result)


def test_a_subset_and_a_client_side_method_are_marked_only_where_they_are(results, pair):
    assert "(subset)" in prose(results("several"))
    assert "not comparable with published figures" in prose(results("several"))
    assert "z-score*" in prose(results("stack"))
    assert "* Client-side only" in prose(results("stack"))
    assert not re.search("subset|Client-side", prose(pair))


def test_a_reranker_shows_its_gain_beside_its_cost(results):
    result = results("stack")
    text, means = printed(result), result.stored.means("shop")
    score = means["mine > model top 5"]
    wanted = [f"{score:.4f}", f"{score - means['mine']:+.4f}", "10.0"]
    assert row(text[text.index("Reranking") :], "mine > model top 5") == wanted
    assert row(text, "baseline: mine") == [f"{means['mine']:.4f}"]
    assert re.search(r"p50 ms +p95 ms.*\n-+\nmine +\d", text)


def test_the_gain_and_the_dev_split_are_named(results):
    assert prose(results("dev split")).startswith("NDCG@10, exponential gain")
    assert "(dev split)" in prose(results("dev split"))


def test_one_retriever_has_no_rows_of_fusion(results):
    text = prose(results("alone"))
    assert "Nothing is fused" in text
    assert not re.search("RRF|Tuned", text)


def test_text_cannot_steer_the_terminal(pair):
    assert "\x1b" not in printed(pair)
    assert r"red\x1b[31m" in printed(pair)


def test_reports_import_no_heavy_library(pair, tmp_path):
    code = """
import shutil, sys, pathlib
from harness.report import write_reports, terminal
from harness.store.result import StoredResult
result = StoredResult(pathlib.Path(shutil.copytree(*sys.argv[1:])))
write_reports(result), terminal.print_result(result)
sys.exit(" ".join(sys.modules.keys() & {"plotly", "ranx", "scipy.stats", "torch"}) or 0)
"""
    command = [sys.executable, "-c", code, pair.folder, tmp_path / "copy"]
    outcome = subprocess.run(command, capture_output=True, text=True, check=False)
    assert outcome.returncode == 0, outcome.stderr
