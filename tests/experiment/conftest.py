import json

import pytest

import harness
from tests.support import ROOT

SAMPLE = ROOT / "harness" / "sample"


@pytest.fixture(autouse=True)
def _own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shop():
    """A config of the sample that needs no model."""
    files = {"corpus": "products.csv", "queries": "queries.csv", "judgments": "judgments.csv"}
    return {
        "datasets": [{"name": "shop"} | {key: SAMPLE / name for key, name in files.items()}],
        "retrievers": {"text": {"type": "bm25"}, "title": {"type": "bm25", "fields": "title"}},
    }


@pytest.fixture
def run_tiny(tmp_path):
    """Run `{id: (text, vector)}` documents and queries; the first document is every query's relevant one."""

    def run(documents, queries, dataset=None, **config):
        for name, rows in (("corpus", documents), ("queries", queries)):
            lines = (
                json.dumps({"id": key, "text": text, "vector": vector})
                for key, (text, vector) in rows.items()
            )
            (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
        (tmp_path / "tiny.qrels").write_text(
            "".join(f"{query} 0 {next(iter(documents))} 1\n" for query in queries)
        )
        files = {"corpus": "corpus.jsonl", "queries": "queries.jsonl", "judgments": "tiny.qrels"}
        return harness.run({"datasets": [files | (dataset or {})]} | config).stored

    return run
