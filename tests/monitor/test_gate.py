import json
import shutil
from pathlib import Path

import pytest

import harness
from harness.errors import GateError
from harness.monitor.baseline import status_of
from harness.monitor.gate import findings_of
from harness.store.result import StoredResult
from tests.monitor.forked import scores_in
from tests.monitor.invented import Lists


def test_a_failed_run_never_becomes_the_baseline(lists, cli):
    config = lists.config(gate={})
    first = cli("run", config)
    lists.retrieve(spoiled=40)
    second, third = cli("run", config), cli("run", config)
    lists.retrieve()
    fourth = cli("run", config)

    assert [done.status for done in (first, second, third, fourth)] == [0, 1, 1, 0]
    assert "no earlier good run" in first.err
    assert third.err.splitlines()[-1].startswith("error: the gate failed: a on shop: ndcg@10 fell from")
    results = StoredResult.history("nightly")
    assert list(map(status_of, results)) == ["passed", "failed", "failed", "passed"]
    assert [findings_of(result).old for result in results] == [None, *[str(results[0].folder.resolve())] * 3]


def test_a_python_job_learns_that_the_gate_failed(lists):
    config = lists.config(gate={})
    harness.run(config)
    lists.retrieve(spoiled=40)

    with pytest.raises(GateError, match="a on shop") as raised:
        harness.run(config)

    assert status_of(StoredResult(raised.value.folder)) == "failed"
    assert status_of(StoredResult(harness.run(config, accept=True).folder)) == "accepted"


def test_accepting_a_drop_starts_afresh(lists, cli):
    config = lists.config(gate={})
    lists.run(gate={}), lists.run(gate={})
    lists.retrieve(spoiled=40)
    statuses = [cli("run", config, *options).status for options in ([], ["--accept"], [], [])]
    lists.retrieve(spoiled=80)

    assert [*statuses, cli("run", config).status] == [1, 0, 0, 0, 1]


@pytest.mark.parametrize("out", [None, "latest"])
def test_a_slow_slide_is_caught_though_old_results_are_deleted(lists, out):
    gate = {"watch": "a"}
    lists.retrieve(spoiled=60)
    lists.run(out, gate=gate)
    for night in range(20):
        # The slide starts from a run that is better than the first, and stays above the first.
        lists.retrieve(spoiled=2 * night)
        result = lists.run(out, gate=gate)
        if not (findings := findings_of(result)).passed:
            break
        for folder in Path().glob("results/nightly/*"):
            if folder.resolve() != result.folder:
                shutil.rmtree(folder)

    step, slide = findings.checks
    assert (step.against, step.outcome, slide.against, slide.outcome) == ("baseline", "ok", "peak", "fell")
    assert step.delta > -0.01 > slide.delta > -0.04
    assert "slid from" in slide.sentence


def test_a_slide_is_caught_while_judgments_grow(lists):
    for night in range(20):
        lists.judge(extra="".join(f"q{299 - query} 0 d1 1\n" for query in range(night)))
        lists.retrieve(spoiled=2 * night)
        if failures := findings_of(lists.run(gate={"watch": "a", "rescore": "new"})).failures:
            break

    assert [check.against for check in failures] == ["peak"]


def test_out_keeps_the_last_good_run_when_a_run_fails(lists, cli):
    good = scores_in(lists.run("latest", gate={}).folder)
    lists.retrieve(spoiled=40)

    runs = [cli("run", lists.config(gate={}), "--out", "latest", "--json") for _ in range(2)]

    assert [done.status for done in runs] == [1, 1]
    assert scores_in(Path("latest")) == good
    folders = {Path(json.loads(done.out)["folder"]) for done in runs}
    assert folders == set(lists.folder.glob("latest-failed-*"))
    assert len(folders) == 2


@pytest.mark.parametrize(("first", "second"), [(None, "elsewhere"), ("nights/1", "nights/2")])
def test_the_last_good_run_is_found_with_out(lists, first, second):
    good = lists.run(first)
    lists.run("nights/other", name="other")

    assert findings_of(lists.run(second, gate={})).old == str(good.folder)


def test_a_pinned_baseline_does_not_move_and_is_never_replaced(lists, cli):
    config = lists.config(gate={"baseline": "pinned", "margin": 0.1, "watch": "a"})
    absent = cli("run", config)
    assert (absent.status, cli("run", config, "--out", "pinned", "--accept").status) == (2, 0)
    assert "gate.baseline" in absent.err
    before = scores_in(Path("pinned"))
    statuses = []
    for spoiled in (30, 60):
        lists.retrieve(spoiled)
        statuses.append(cli("run", config, "--out", "latest").status)

    replacing = cli("run", config, "--out", "pinned")

    assert statuses == [0, 1]
    assert (replacing.status, scores_in(Path("pinned"))) == (2, before)
    assert "pinned baseline" in replacing.err
    assert "is a run that failed" in cli("run", lists.config(gate={"baseline": "latest"})).err


def test_floors_hold_from_the_first_run(lists):
    means = lists.run("plain", name="plain").means("shop", "mrr@10")
    floors = [
        {"system": "a", "metric": "mrr@10", "at_least": means["a"]},
        {"system": "b", "metric": "mrr@10", "at_least": means["b"] + 0.001},
        {"dataset": "shop", "at_least": 0.99},
    ]

    findings = findings_of(lists.run(gate={"floors": floors}))

    assert (findings.old, findings.passed) == (None, False)
    assert [check.outcome for check in findings.checks] == ["ok", "fell", "fell"]


def test_changed_judgments_end_with_2_and_keep_the_run(lists, cli):
    good = lists.run(gate={})
    lists.judge(extra="q000 0 d1 1\n")

    refused = cli("run", lists.config(gate={}))
    rescored = lists.run(gate={"rescore": "new"})

    assert refused.status == 2
    assert "judgments of 'shop' differ" in refused.err
    assert list(map(status_of, StoredResult.history("nightly"))) == ["passed", "failed", "passed"]
    assert findings_of(rescored).old == str(good.folder)


def test_changed_metric_settings_are_refused_before_any_work(lists, cli):
    lists.run()

    done = cli("run", lists.config(gate={}, gain="exponential"))

    assert (done.status, len(done.err.splitlines()), len(StoredResult.history("nightly"))) == (2, 1, 1)


def test_a_run_with_a_failed_dataset_is_never_good(lists, cli):
    both = Lists(lists.folder, datasets=("shop", "blog"))
    good = both.run("latest", gate={})
    (lists.folder / "blog.a.trec").write_text("not a run\n")

    done = cli("run", both.config(gate={}), "--out", "latest", "--accept", "--json")

    assert (done.status, json.loads(done.out)["gate"]["passed"]) == (2, False)
    assert StoredResult(good.folder).manifest == good.manifest


def test_a_damaged_baseline_does_not_switch_the_gate_off(lists, cli):
    good = lists.run(gate={})
    (good.folder / "per_query.parquet").write_bytes(b"PAR1")
    assert cli("run", lists.config(gate={})).status == 2

    (good.folder / "manifest.json").write_text("{")
    done = cli("run", lists.config(gate={}))

    assert done.status == 2
    assert str(good.folder) in done.err


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"watch": ["a", "bb"]}, "gate.watch[1]: this experiment has no 'bb'. Did you mean 'b'?"),
        ({"floors": [{"at_least": 0.5, "dataset": "shops"}]}, "gate.floors[0].dataset"),
        ({"floors": [{"at_least": 50}]}, "gate.floors[0].at_least"),
        ({"metric": "map"}, "gate.metric"),
        ({"margins": 0.1}, "Did you mean 'margin'?"),
    ],
)
def test_a_bad_gate_is_refused(lists, cli, gate, message):
    done = cli("run", lists.config(gate=gate))

    assert done.status == 2
    assert message in done.err
    assert not Path("results").exists()
