"""A result of each format version stays readable. `store_sample.py` made them; never edit or remake one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.data.runs import read_run
from harness.evaluation.measure import measure
from harness.evaluation.metrics import Metric
from harness.monitor.gate import findings_of
from harness.monitor.peaks import read_peaks
from harness.store.layout import FORMAT_VERSION
from harness.store.result import StoredResult
from tests.monitor.forked import whole_results
from tests.monitor.store_sample import DOCUMENTS, QUERIES, STORED, write_experiment


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), ids="v{}".format)
def result(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED / f"v{request.param}", "results/stored/first")
    [folder] = whole_results(Path("results/stored"))
    stored = StoredResult(folder)
    assert stored.manifest["format_version"] == request.param
    return stored


def test_its_tables_and_settings_open(result):
    assert (result.name, result.datasets, result.is_complete) == ("stored", ["words"], True)
    assert [(v.name, v.spec.type) for v in result.variants] == [("bm25", "bm25"), ("knn", "knn")]
    assert (result.engine.type, result.target.engine) == ("embedded", "elasticsearch")
    assert result.summary["method"].to_pylist() == ["bm25", "knn", "rrf", "linear"]
    assert result.verdict["datasets"]["words"]["recommended"] in result.systems
    assert result.queries("words").column_names == ["query_id", "text", "kind"]
    assert len(result.judgments("words")) == 3 * QUERIES
    assert result.documents("words")["title"].to_pylist() == ["é"] * DOCUMENTS
    assert harness.load("stored").per_query().shape == (QUERIES, 4)


def test_its_lists_and_runs_still_give_its_scores(result):
    truth, files = result.truth("words"), result.manifest["datasets"]["words"]["runs"]
    for column, (name, system) in enumerate(result.systems.items()):
        for run in (result.lists("words").run(system), read_run(result.folder / files[name])):
            for metric, scores in measure(run, truth, list(map(Metric.parse, result.metrics))).items():
                np.testing.assert_allclose(scores, result.scores("words", metric)[:, column], atol=1e-12)
                assert 0 < scores.mean() == pytest.approx(result.means("words", metric)[name])


def test_its_gate_opens(result):
    assert {check.against for check in findings_of(result).checks} == {"baseline", "floor"}
    peak = read_peaks(result)["words", "knn"]
    hits = [run.to_table()["doc_id"].to_pylist() for run in (peak.run, result.lists("words").runs["knn"])]
    assert hits[0] == hits[1]


@pytest.mark.parametrize(
    "command", ["report stored", "history stored", "compare stored stored", "export stored --system knn"]
)
def test_commands_read_it(result, cli, command):
    done = cli(*command.split())

    assert done.status == 0, done.err
    assert "knn" in done.out


def test_its_manifest_repeats_it_and_it_serves_as_the_baseline(result, cli, tmp_path):
    write_experiment(tmp_path)
    manifest = result.folder / "manifest.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"/example", bytes(tmp_path)))

    done = cli("run", manifest, "--json")

    gate = json.loads(done.out)["gate"]
    assert (done.status, gate["old"]) == (0, str(result.folder.resolve()))
    assert {check["delta"] for check in gate["checks"] if check["against"] != "floor"} == {0}
