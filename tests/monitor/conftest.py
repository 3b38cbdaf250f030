import signal
import sys
from types import SimpleNamespace

import pytest

from harness.cli import main
from tests.monitor.forked import Job, build_model, scores_in, whole_results
from tests.monitor.invented import Lists, write_texts


@pytest.fixture
def lists(tmp_path, monkeypatch):
    """An experiment over run files, in the current folder."""
    monkeypatch.chdir(tmp_path)
    return Lists(tmp_path)


@pytest.fixture
def cli(capsys, monkeypatch):
    """The command, in this process."""

    def call(*args):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["harness", *map(str, args)])
        with pytest.raises(SystemExit) as end:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=end.value.code or 0, out=out, err=err, words=" ".join(out.split()))

    handler = signal.getsignal(signal.SIGTERM)
    yield call
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """An undisturbed run with a model and an empty cache."""
    folder = tmp_path_factory.mktemp("clean")
    model = build_model(tmp_path_factory.mktemp("model"))
    config = write_texts(folder, model)
    job = Job(folder, "run", config).wait()
    assert job.status == 0, job.log
    [result] = whole_results(folder / "results" / "texts")
    return SimpleNamespace(
        config=config, model=model, job=job, cache=folder / "cache", result=result, scores=scores_in(result)
    )
