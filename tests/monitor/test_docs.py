"""The recipes of docs/nightly.md are valid, and work as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from harness.config.gate import GateSpec
from harness.monitor.baseline import status_of
from harness.store.result import StoredResult
from tests.support import ROOT, need


def blocks(language):
    page = (ROOT / "docs" / "nightly.md").read_text(encoding="utf-8")
    return re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)


def workflow():
    [text] = [block for block in blocks("yaml") if "jobs:" in block]
    return text


def shell(command, **environment):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    options = {"capture_output": True, "encoding": "utf-8", "check": False}
    return subprocess.run(["sh", "-c", command], env=os.environ | path | environment, **options)


def test_the_workflow_passes_actionlint():
    need(shutil.which("actionlint"), "actionlint is not installed")

    def lint(text):
        return subprocess.run(["actionlint", "-"], input=text, capture_output=True, text=True, check=False)

    done = lint(workflow())

    assert done.returncode == 0, done.stdout
    assert lint(workflow().replace("restore-keys", "restore-key")).returncode == 1


def test_the_workflows_commands_gate_on_the_one_result_that_it_keeps(lists):
    steps = yaml.safe_load(workflow())["jobs"]["gate"]["steps"]
    run, prune = (step["run"] for step in steps if step.get("run", "").startswith("harness"))
    [paths] = {step["with"]["path"] for step in steps if step.get("uses", "").startswith("actions/cache")}
    kept = paths.split()[-1]
    lists.run(kept, gate={})
    lists.retrieve(spoiled=40)

    failed = shell(run, ACCEPT="", GITHUB_STEP_SUMMARY="step.md")

    assert (failed.returncode, status_of(StoredResult(Path(kept)))) == (1, "passed")
    assert Path("step.md").read_text(encoding="utf-8").startswith("# nightly: failed")
    assert shell(f"{run} && {prune}", ACCEPT="yes", GITHUB_STEP_SUMMARY="step.md").returncode == 0
    assert status_of(StoredResult(Path(kept))) == "accepted"


def test_the_cron_line_speaks_only_on_a_failure(lists):
    [line] = blocks("crontab")
    assert "%" not in line, "cron reads it as a line break"
    command = line.split(maxsplit=5)[5].replace("/srv/relevance", str(lists.folder))
    Path(".venv").mkdir()
    Path(".venv/bin").symlink_to(Path(sys.executable).parent)
    lists.config(gate={})

    quiet = shell(command)
    lists.retrieve(spoiled=40)

    assert (quiet.stdout, quiet.stderr) == ("", "")
    assert "the gate failed" in shell(command).stdout


def test_the_gates_are_valid():
    texts = [block for block in blocks("yaml") if block.startswith("gate:")]

    short, full = (GateSpec.model_validate(yaml.safe_load(text)["gate"]) for text in texts)

    assert full.model_copy(update={"floors": None}) == short
