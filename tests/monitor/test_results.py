"""Result folders: what they may replace, what they hold, and repeating them."""

import base64
import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import harness
from harness.experiment.stages import Stages
from harness.monitor import repeat
from harness.store.result import StoredResult
from tests import support
from tests.monitor.forked import Job, scores_in, whole_results
from tests.monitor.invented import Lists, write_config, write_texts

TURKISH = "tr_TR.ISO-8859-9"
"""It has a decimal comma, a dotless i and no UTF-8."""


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    change(manifest)
    write_config(folder / "manifest.json", manifest)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_order_of_the_corpus_changes_nothing(tmp_path, clean):
    config = write_texts(tmp_path, clean.model, shuffled=True)
    assert (tmp_path / "corpus.csv").read_bytes() != clean.config.with_name("corpus.csv").read_bytes()

    job = Job(tmp_path, "run", config, "--out", "out").wait()

    assert (job.status, job.encoded) == (0, clean.job.encoded)
    assert scores_in(tmp_path / "out") == clean.scores


@pytest.mark.parametrize(("seed", "locale"), [(1, "C"), (2, "C.UTF-8"), (3, TURKISH)])
def test_the_hash_seed_and_the_locale_change_nothing(tmp_path, clean, seed, locale):
    shutil.copytree(clean.cache, tmp_path / "cache", ignore=shutil.ignore_patterns("lists"))
    environment = {"PYTHONHASHSEED": seed, "LC_ALL": locale, "PYTHONUTF8": 0, "TZ": f"UTC-{seed}"}
    if locale == TURKISH:
        support.need(Path("/usr/share/i18n/locales/tr_TR").exists(), "the package `locales` is not installed")
        subprocess.run(["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", tmp_path / locale], check=True)
        environment["LOCPATH"] = tmp_path

    done = support.harness(
        "run", clean.config, "--out", "out", cwd=tmp_path, HARNESS_CACHE="cache", **environment
    )

    assert done.returncode == 0, done.stderr
    assert scores_in(tmp_path / "out") == clean.scores


def test_a_manifest_repeats_its_run(tmp_path, clean):
    job = Job(tmp_path, "run", clean.result / "manifest.json").wait()

    assert job.status == 0
    assert "not as in the run" not in job.log
    assert [scores_in(result) for result in whole_results(tmp_path / "results" / "texts")] == [clean.scores]


def test_a_repeat_keeps_the_old_target_and_says_what_changed(lists, cli):
    lists.run("old")
    edit_manifest(Path("old"), lambda manifest: manifest["target"].update(version=[8, 19]))
    lists.judge(extra="q000 0 d1 1\n")

    done = cli("run", "old/manifest.json", "--out", "new")

    assert (done.status, StoredResult(Path("new")).target.version) == (0, (8, 19))
    assert "not as in the run that this repeats: judgments of shop: changed" in done.err


def test_a_repeat_keeps_the_revision_of_a_downloaded_model(tmp_path, clean, monkeypatch):
    manifest = (clean.result / "manifest.json").read_text(encoding="utf-8")
    (tmp_path / "manifest.json").write_text(
        manifest.replace(str(clean.model), "team/model"), encoding="utf-8"
    )
    monkeypatch.setattr(repeat, "revision_of", lambda *_: "newer")
    original = StoredResult(tmp_path)

    [spec] = repeat.config_of(original).retrievers["knn"]

    assert spec.revision == original.manifest["datasets"]["texts"]["retrievers"]["knn"]["model"]["revision"]


@pytest.mark.parametrize("failing", ["shop", "blog"])
def test_one_failing_dataset_keeps_the_others(lists, cli, failing):
    both = Lists(lists.folder, datasets=("shop", "blog"))
    complete = both.run()
    [other] = {"shop", "blog"} - {failing}
    Path(f"{failing}.a.trec").write_text("not a run\n")

    done = cli("run", "nightly.yaml")

    partial = StoredResult.history("nightly")[-1]
    assert (done.status, partial.datasets) == (2, [other])
    assert f"the dataset '{failing}' failed" in done.err.splitlines()[-1]
    assert partial.means(other) == complete.means(other)
    assert harness.load("nightly").folder.resolve() == complete.folder
    with pytest.raises(harness.InputError, match=failing):
        harness.run("nightly.yaml")


@pytest.mark.parametrize(
    "error", [MemoryError(), RuntimeError("token=hunter2")], ids=lambda e: type(e).__name__
)
def test_any_error_of_one_dataset_keeps_the_others(lists, cli, monkeypatch, error):
    real = Stages.run

    def run(stages, spec, writer):
        if spec.name == "shop":
            raise error
        return real(stages, spec, writer)

    monkeypatch.setattr(Stages, "run", run)

    done = cli("run", Lists(lists.folder, datasets=("shop", "blog")).config(), "--out", "out")

    assert (done.status, StoredResult(Path("out")).datasets) == (3, ["blog"])
    assert not any(b"hunter2" in content for content in contents(Path("out")).values())


def test_out_replaces_a_result_or_an_empty_folder(lists):
    Path("out").mkdir()
    before = lists.run("out").means("shop")["a"]
    lists.retrieve(spoiled=40)

    assert lists.run("out").means("shop")["a"] < before
    assert whole_results(lists.folder) == [lists.folder / "out"]


@pytest.mark.parametrize("out", ["shop.qrels", ".", "..", "notes", "site", "result", "link"])
def test_out_never_overwrites_what_is_not_a_result(lists, cli, out):
    lists.run("result")
    for name in ("notes/ideas.txt", "site/manifest.json", "result/runs/mine.trec"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text('{"files": []}')
    Path("link").symlink_to("notes")
    before = contents(lists.folder)

    done = cli("run", "nightly.yaml", "--out", out)

    assert (done.status, len(done.err.splitlines()), contents(lists.folder)) == (2, 1, before)
    assert "Give --out a new folder" in done.err


def test_a_file_put_in_out_during_the_run_stays_and_so_does_the_result(lists, monkeypatch):
    Path("out").mkdir()
    monkeypatch.setattr(
        "harness.experiment.whole.write_reports", lambda _: Path("out/mine").write_text("mine")
    )

    result = lists.run("out")

    assert contents(Path("out")) == {Path("out/mine"): b"mine"}
    assert result.folder.name.startswith("out-new-")


@pytest.mark.parametrize(
    "command", ["compare nightly nightly", "history nightly", "run {}/manifest.json", "run nightly.yaml"]
)
def test_a_newer_format_is_refused(lists, cli, command):
    folder = lists.run(gate={}).folder
    write_config(folder / "manifest.json", {"format_version": 99, "config": "all new"})

    done = cli(*command.format(folder).split())

    assert (done.status, len(done.err.splitlines())) == (2, 1)
    assert "format version 99" in done.err
    assert "Upgrade" in done.err


@pytest.fixture
def cluster():
    """A local server that only tells its version, and keeps the credentials that it was sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.sent.append(self.headers["authorization"])
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("x-elastic-product", "Elasticsearch")
            self.end_headers()
            self.wfile.write(b'{"version": {"number": "9.1.0"}}')

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.sent = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("place", ["config", "HARNESS_URL", "HARNESS_API_KEY"])
def test_no_secret_is_stored_or_shown(lists, cli, cluster, monkeypatch, place):
    secret, address = "hunter2hunter2", f"127.0.0.1:{cluster.server_port}"
    signed = f"http://nightly:{secret}@{address}"
    urls = {"config": signed, "HARNESS_URL": None, "HARNESS_API_KEY": f"http://{address}"}
    if place != "config":
        monkeypatch.setenv(place, signed if place == "HARNESS_URL" else secret)
    lists.run("results/nightly/embedded")
    config = lists.config(engine={"type": "elasticsearch", "url": urls[place]}, gate={})

    done = cli("run", config, "--json", "--junit", "results/j.xml", "--markdown", "results/s.md")

    token = secret if place == "HARNESS_API_KEY" else base64.b64encode(f"nightly:{secret}".encode()).decode()
    assert done.status == 0, done.err
    assert cluster.sent[0].endswith(token)
    assert "engine version: null -> 9.1.0" in json.loads(done.out)["gate"]["changes"]
    everything = b"".join([done.out.encode(), done.err.encode(), *contents(Path("results")).values()])
    assert secret.encode() not in everything
    assert token.encode() not in everything
