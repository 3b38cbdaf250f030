import contextlib
import functools

import numpy as np
import pytest
from typer.testing import CliRunner

import harness
from harness.cli import app
from harness.retrieval.reranker import Reranker
from tests.report import cases

LONG = "a-very-long-name-that-goes-on-and-on-until-it-is-as-long-as-a-name-may-be"


def _several(folder):
    names = ["first", "second", LONG, *(f"collection-{n}" for n in range(4))]
    datasets = [cases.dataset(folder, name, queries=12, seed=seed) for seed, name in enumerate(names)]
    datasets[1]["subset"] = {"documents": 58}
    datasets[1]["judgments"] = str(
        cases.write_csv(
            folder / "few.csv", [("query_id", "doc_id", "grade"), *((f"q{n}", "000", 1) for n in range(12))]
        )
    )
    broken = cases.dataset(folder, "broken", queries=2)
    (folder / "broken.lex.json").write_text("{")
    with contextlib.suppress(harness.InputError):
        harness.run(cases.config(folder, [*datasets, broken]), folder / "result")
    return harness.load(folder / "result")


def _stack(folder):
    """Swept BM25 settings, a function, a baseline, a client-side method and a reranker of 2 ms a pair."""

    def score(_self, _queries, _documents, _query_rows, doc_rows):
        return np.cos(doc_rows).astype(np.float32), {"ms_per_pair": 2.0}

    retrievers = {
        "bm25": {"type": "bm25", "k1": [0.9, 1.2]},
        "mine": {"type": "python", "function": lambda query, _: {"000": 2.0, f"{len(query) % 50:03}": 1.0}},
    }
    settings = {
        "retrievers": retrievers,
        "fusion": [*cases.FUSION, {"method": "linear", "normalizer": "z_score"}],
        "rerank": {"model": "some/model", "top_n": [3, 5]},
        "baseline": "mine",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Reranker, "score", score)
        return cases.run(folder, settings=settings)


SHAPES = {
    "pair": lambda folder: cases.run(folder, settings={"slices": "kind"}),
    "several": _several,
    "stack": _stack,
    "alone": lambda folder: cases.run(folder, ["lex"]),
    "four lists": lambda folder: cases.run(folder, ["lex", "vec", LONG, "third"]),
    "dev split": lambda folder: cases.run(folder, dev=15, settings={"gain": "exponential"}),
    "one query": lambda folder: cases.run(folder, queries=1),
    "no text": lambda folder: cases.run(folder, text=False, settings={"metrics": ["map", "judged@5"]}),
    "one setting": lambda folder: cases.run(folder, settings={"fusion": {"method": "rrf"}}),
}


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    """The result of a shape, by its name. Each is made once, so tests must not change it."""
    return functools.cache(lambda shape: SHAPES[shape](tmp_path_factory.mktemp("case")))


@pytest.fixture(params=SHAPES)
def any_result(request, results):
    return results(request.param)


@pytest.fixture
def pair(results):
    return results("pair")


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run a command in a folder of its own, and give what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        outcome = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
        return outcome.stdout

    return run
