"""What a job leaves for programs and logs."""

import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path
from signal import SIGKILL
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from harness import progress
from tests.monitor.forked import Job

FILES = ("--junit", "ci/junit.xml", "--markdown", "ci/summary.md")
STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ "
AWKWARD = '<img src=x> | **b** [a](b) ]]> & "é" \x1b[31m'


def suite():
    return ElementTree.parse("ci/junit.xml").find("testsuite")


def counts():
    return [int(suite().get(name)) for name in ("tests", "failures", "errors", "skipped")]


def summary():
    return Path("ci/summary.md").read_text(encoding="utf-8")


def test_a_run_gives_json_junit_and_markdown(lists, cli):
    config = lists.config(gate={"watch": "retrievers"})
    passed = cli("run", config, "--json", *FILES)
    assert (json.loads(passed.out)["passed"], counts()) == (True, [1, 0, 0, 0])
    assert summary().startswith("# nightly: passed")
    lists.retrieve(spoiled=40)

    failed = cli("run", config, "--json", *FILES)

    told = json.loads(failed.out)
    assert (failed.status, told["exit_status"], told["passed"], counts()) == (1, 1, False, [3, 1, 0, 0])
    assert told["gate"] == json.loads((Path(told["folder"]) / "gate.json").read_bytes())
    assert told["scores"]["shop"]["a"]["ndcg@10"] == pytest.approx(told["gate"]["checks"][0]["new"])
    assert [suite().find("*/failure").get("message")] == told["gate"]["failures"]
    assert summary().startswith("# nightly: failed")
    assert told["gate"]["failures"][0] in summary()
    assert (cli("run", config, "--accept", *FILES).status, counts()) == (0, [3, 0, 0, 1])


def test_fuse_gives_them_too(lists, cli):
    done = cli("fuse", "shop.qrels", "shop.a.trec", "shop.b.trec", "--json", *FILES)

    recommended = json.loads(done.out)["verdict"]["datasets"]["shop"]["recommended"]
    assert (done.status, counts()) == (0, [1, 0, 0, 0])
    assert recommended in summary().replace("\\", "")


def test_users_text_stays_text(lists, cli):
    rows = (json.dumps({"id": f"q{query:03}", "text": AWKWARD}) for query in range(300))
    Path("queries.jsonl").write_text("\n".join(rows), encoding="utf-8")
    datasets = [{"name": "shop", "judgments": "shop.qrels", "queries": "queries.jsonl"}]
    lists.run("old", datasets=datasets)
    lists.retrieve(spoiled=40)
    lists.run("new", datasets=datasets)

    done = cli("compare", "old", "new", *FILES)

    assert done.status == 1
    assert "\x1b" not in done.out
    assert AWKWARD.replace("\x1b", "\N{REPLACEMENT CHARACTER}") in suite().find("*/failure").text
    page = ElementTree.fromstring(f"<p>{MarkdownIt().enable('table').render(summary())}</p>")
    cells = [cell for cell in page.iter("td") if cell.text and cell.text.startswith("q0")]
    assert {cell.text.partition(": ")[2] for cell in cells} == {AWKWARD.replace("\x1b", r"\x1b")}


def test_an_error_replaces_last_nights_files(lists, cli):
    cli("run", lists.config(), *FILES)
    Path("shop.qrels").unlink()

    done = cli("run", "nightly.yaml", "--json", *FILES)

    told = json.loads(done.out)
    assert (done.status, told["passed"], told["exit_status"], counts()) == (2, False, 2, [1, 0, 1, 0])
    assert done.err == f"error: {told['error']}\n"
    assert summary().startswith("# nightly: failed")


def test_a_killed_job_leaves_no_file_that_says_passed(lists, cli):
    cli("run", lists.config(), *FILES)

    assert Job(lists.folder, "run", "nightly.yaml", *FILES, stop=(3, SIGKILL)).wait().status == -SIGKILL
    assert counts() == [1, 0, 1, 0]
    assert "stopped before it ended" in summary()


@pytest.mark.parametrize(
    "options", [("--junit", "shop.qrels/j.xml"), ("--out", "out", "--junit", "out/j.xml")]
)
def test_a_bad_place_for_a_file_is_refused_before_any_work(lists, cli, options):
    done = cli("run", lists.config(), *options)

    assert (done.status, len(done.err.splitlines())) == (2, 1)
    assert not [*Path().glob("results"), *Path().glob("out")]


def test_a_crash_is_not_taken_for_a_failed_gate(lists, cli, monkeypatch):
    monkeypatch.setattr("harness.experiment.whole.write_reports", lambda result: 1 / 0)

    done = cli("run", lists.config(), *FILES)

    assert (done.status, counts()) == (3, [1, 0, 1, 0])
    assert "ZeroDivisionError" in done.err


def test_without_a_terminal_the_log_is_plain_lines_with_times(clean):
    log, _, tables = clean.job.log.partition("\n\n")
    lines = [line for line in log.splitlines() if re.match(STAMP, line)]

    assert any("encoding 1,000 texts" in line for line in lines)
    assert log.splitlines()[: len(lines)] == lines
    assert "Stored in" in tables
    assert not re.search(r"[\x1b\r━]", clean.job.log)


def test_a_long_stage_logs_its_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)

    with progress.track("documents", 4) as advance:
        advance(1)
    progress.note("two\nlines")

    assert re.fullmatch(
        f"{STAMP}documents: 25%, \\S+ left\n{STAMP}two\n{STAMP}lines\n", capsys.readouterr().err
    )


def test_a_terminal_gets_a_bar_and_no_times(tmp_path):
    (tmp_path / "search.py").write_text("def search(query, k):\n    return [('d1', 1.0)]\n")
    (tmp_path / "judged.csv").write_text("query,doc_id,grade\ntent,d1,1\nstove,d2,1\n")
    config = (
        "datasets: {judgments: judged.csv}\nretrievers: {mine: {type: python, function: 'search.py:search'}}"
    )
    (tmp_path / "own.yaml").write_text(config)
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "harness", "run", "own.yaml", "--json"]
    environment = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"}

    done = subprocess.run(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=terminal)

    shown = os.read(reader, 65_536).decode()
    os.close(reader)
    os.close(terminal)
    assert json.loads(done.stdout)["passed"]
    assert re.search(r"mine .*━", shown)
    assert not re.search(STAMP, shown)
