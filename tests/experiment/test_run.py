"""Whole runs, and the folders that they leave."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import pytrec_eval
import yaml

import harness
from harness.retrieval import postings
from harness.retrieval.bm25 import Bm25Index
from tests.support import ROOT
from tests.support import harness as command


def test_the_result_folder_is_as_documented(shop):
    folder = harness.run(shop | {"metrics": ["ndcg@10", "map"]}).folder
    summary = pd.read_csv(folder / "summary.csv").set_index(["dataset", "system"])
    verdict = json.loads((folder / "verdict.json").read_text())["datasets"]["shop"]
    assert folder.parent == Path("results/experiment").resolve()
    assert list(summary)[:7] == [
        "method",
        "normalizer",
        "combiner",
        "rank_constant",
        "window",
        "weight_text",
        "weight_title",
    ]
    assert summary.loc["shop", "l2 w=0.3/0.7 n=100"].iloc[[0, 1, 2, 4, 5, 6]].tolist() == [
        "linear",
        "l2",
        "sum",
        100,
        0.3,
        0.7,
    ]
    assert summary.loc[("shop", "text"), "method"] == "bm25"
    means = (
        pd.read_parquet(folder / "per_query.parquet")
        .groupby(["dataset", "system"])[["ndcg@10", "map"]]
        .mean()
    )
    pd.testing.assert_frame_equal(means, summary[["ndcg@10", "map"]].sort_index())
    assert ("shop", verdict["recommended"]) in summary.index
    assert {"winner", "delta", "interval", "p"} < verdict["rank_vs_score"].keys()
    assert {"report.md", "report.html"} < {path.name for path in folder.iterdir()}


def test_trec_eval_gives_the_tables_figure_for_each_exported_run(shop):
    result = harness.run(shop).stored
    qrels = {}
    for row in result.judgments("shop").to_pylist():
        qrels.setdefault(row["query_id"], {})[row["doc_id"]] = int(row["grade"])
    files = result.manifest["datasets"]["shop"]["runs"]
    assert len(files) >= 6
    for system, file in files.items():
        run = pytrec_eval.parse_run((result.folder / file).read_text().splitlines())
        scores = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10"}).evaluate(run)
        assert sum(row["ndcg_cut_10"] for row in scores.values()) / len(qrels) == pytest.approx(
            result.means("shop")[system]
        )


def test_the_same_input_gives_the_same_verdict_bit_for_bit(shop):
    first = harness.run(shop).folder
    done = command("run", first / "manifest.json", "--out", "again", PYTHONHASHSEED=7, OMP_NUM_THREADS=1)
    assert done.returncode == 0, done.stderr
    assert (first / "verdict.json").read_bytes() == Path("again/verdict.json").read_bytes()


def test_a_changed_grid_retrieves_nothing_again_and_a_changed_retriever_does(shop, monkeypatch):
    harness.run(shop)
    monkeypatch.setattr(Bm25Index, "search", lambda *_: pytest.fail("searched"))
    assert (
        "l2 n=20"
        in harness.run(
            shop | {"fusion": {"method": "linear", "normalizer": "l2", "window": 20}}
        ).stored.systems
    )
    with pytest.raises(pytest.fail.Exception, match="searched"):
        harness.run(shop | {"retrievers": {"text": {"type": "bm25", "k1": 1.21}}})


def test_bm25_is_tokenized_once_per_analyzer(shop, monkeypatch):
    calls, split = [], postings._split
    monkeypatch.setattr(postings, "_split", lambda texts: calls.append(len(texts)) or split(texts))
    swept = {"type": "bm25", "analyzer": ["english", "standard"], "k1": [0.51, 1.51], "b": [0.3, 0.6]}
    assert len(harness.run(shop | {"retrievers": {"bm25": swept}}).stored.systems) == 8
    assert calls == [324, 324]


@pytest.mark.parametrize(("drops", "wanted"), [(True, ["c", "b"]), (False, ["a", "c"])])
def test_a_querys_own_document_goes_before_the_window_is_cut(run_tiny, drops, wanted):
    documents = {"b": ("x", [1, 2]), "a": ("x", [1, 0]), "c": ("x", [1, 1]), "d": ("x", [0, 1])}
    result = run_tiny(
        documents,
        {"a": ("x", [1, 0])},
        {"drop_self_match": drops},
        retrievers={"one": {"type": "knn"}, "two": {"type": "knn", "similarity": "l2"}},
        fusion={"method": "rrf", "window": 2},
        metrics="ndcg@2",
    )
    assert list(result.lists("tiny").runs["one"].to_dict()["a"]) == wanted


def test_only_the_test_split_is_scored_when_there_is_a_dev_split(data):
    dataset = {"path": data / "beir" / "nfcorpus.zip", "dev": "dev"}
    retrievers = {"bm25": {"type": "bm25"}, "title": {"type": "bm25", "fields": "title"}}
    result = harness.run({"datasets": [dataset], "retrievers": retrievers}).stored
    verdict, means = result.verdict["datasets"]["nfcorpus"], result.means("nfcorpus")
    assert (verdict["queries"], verdict["dev_queries"], len(result.scores("nfcorpus"))) == (323, 324, 323)
    assert means["bm25"] == pytest.approx(0.3209, abs=0.0005)
    assert verdict["held_out"] == pytest.approx(means[verdict["recommended"]])


def test_fuse_needs_only_files(data):
    runs = [data / "runs" / f"scifact.{kind}.trec.gz" for kind in ("bm25", "knn")]
    done = command("fuse", data / "runs" / "scifact.qrels", *runs, "--out", "fused")
    result = harness.load("fused").stored
    assert done.returncode == 0
    assert "0.7192" in done.stdout
    assert max(map(len, done.stdout.splitlines()[:-1])) <= 80
    assert result.verdict["datasets"]["scifact"]["fuse"] is True


@pytest.mark.filterwarnings("ignore:unsafe cast")
def test_what_only_ranx_has_is_client_side_and_for_the_headline(shop):
    result = harness.run(
        shop | {"fusion": {"method": ["combmnz", "isr"]}, "metrics": ["ndcg@10", "bpref"]}
    ).stored
    summary = result.summary.to_pandas().set_index("system")
    assert summary.index[summary["client_side_only"]].tolist() == ["mnz min_max n=100", "isr n=100"]
    assert summary["bpref"].between(0.1, 1).all()
    assert result.verdict["datasets"]["shop"]["tuned"]["fusion"]["system"] == "rrf k=60 n=100"


def test_a_missing_slice_column_is_named(shop):
    with pytest.raises(harness.InputError, match=r"no column 'knid'\. Did you mean 'kind'"):
        harness.run(shop | {"slices": "knid"})
    assert not list(Path("results").glob("*/*"))


def imported_by(*args):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "harness", *args], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return {
        line.split("|")[-1].strip() for line in done.stderr.splitlines() if line.startswith("import time:")
    }


def test_help_and_a_cached_run_load_nothing_heavy():
    config = ROOT / "configs" / "quickstart.yaml"
    assert yaml.safe_load(config.read_text())["retrievers"]["knn"]["model"]
    harness.run(config)
    heavy = {
        "torch",
        "sentence_transformers",
        "ranx",
        "scipy.stats",
        "elasticsearch",
        "opensearchpy",
        "ir_datasets",
    }
    assert imported_by("run", config) & {"numpy", *heavy} == {"numpy"}
    assert imported_by("--help") & {"typer", "numpy", "pydantic", "pyarrow", *heavy} == {"typer"}
