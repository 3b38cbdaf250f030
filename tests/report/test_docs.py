"""The pages on reports, pools and Python, and the notebook, run on the quickstart."""

import re
import shlex
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from harness.report.outline import Outline
from tests.support import ROOT


@pytest.fixture
def checkout(tmp_path, monkeypatch, lasting_cache):
    monkeypatch.setenv("HARNESS_CACHE", str(lasting_cache))
    for name in ("configs", "harness", "judgments"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(name, language):
    found = re.findall(rf"(?s)```{language}\n(.*?)```", page(name))
    assert found
    return found


def test_the_commands_of_the_pages_run(checkout, command):
    lines = "".join(blocks("reports.md", "sh") + blocks("pool.md", "sh")).splitlines()
    printed = [command(*shlex.split(line, comments=True)[1:]) for line in dict.fromkeys(lines)]
    assert any(text.startswith(r"\begin{table}") for text in printed)
    assert Path("pool.xlsx").is_file()

    Path("graded.yaml").write_text(*blocks("pool.md", "yaml"))
    assert "Verdict on shop" in command("run", "graded.yaml")


def test_the_page_names_every_table(results):
    kinds = {table.name for shape in ("several", "stack") for table in Outline(results(shape).stored).tables}
    section = page("reports.md").partition("## Tables")[2].partition("\n## ")[0]
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", section)) == kinds


def test_the_code_of_the_python_page_runs(checkout):
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["score"] == pytest.approx(names["results"].per_query()["knn"].mean())


def test_the_notebook_is_stored_bare_and_runs(checkout):
    notebook = nbformat.read(ROOT / "notebooks/review.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    (checkout / "notebooks").mkdir()
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": checkout / "notebooks"}}).execute()
    shown = [output.data for cell in cells for output in cell.outputs if "data" in output]
    assert len(shown) >= len(cells)
    assert "Verdict on shop" in shown[0]["text/html"]
    assert any("application/vnd.plotly.v1+json" in data for data in shown)
