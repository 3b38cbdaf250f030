"""A Korean collection, whose ids hold spaces, from its files to runs that read back."""

import csv
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import harness
from harness.cli import app

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
METRICS = ["ndcg@10", "recall@100", "mrr@10"]


def test_autorag_ko_runs_and_its_exported_runs_give_the_same_figures(data, lasting_cache, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(lasting_cache))
    config = {
        "datasets": {"name": "ko", "path": data / "autorag-ko"},
        "retrievers": {"bm25": {"type": "bm25", "analyzer": "cjk"}, "knn": {"type": "knn", "model": MODEL}},
        "metrics": METRICS,
    }
    harness.run(config, out=Path("out"))
    with Path("out/summary.csv").open(encoding="utf-8", newline="") as file:
        summary = {row["system"]: row for row in csv.DictReader(file)}
    stored = json.loads(Path("out/manifest.json").read_text(encoding="utf-8"))["datasets"]["ko"]
    assert (stored["account"]["documents"], stored["account"]["queries"]) == (720, 114)
    assert {"bm25", "knn"} < set(stored["runs"])

    for system, run in stored["runs"].items():
        arguments = ["eval", str(data / "autorag-ko/qrels/test.tsv"), f"out/{run}", "--json"]
        figures = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
        assert figures == pytest.approx(
            {metric: float(summary[system][metric]) for metric in METRICS}, abs=1e-6
        )
        # Ten documents drawn by chance would score about 0.006.
        assert figures["ndcg@10"] > 0.1
