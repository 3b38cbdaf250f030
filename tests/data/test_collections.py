"""BEIR folders and zips, ir_datasets ids, subsets, and real public data."""

import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import pytrec_eval

from harness.data.account import account
from harness.data.runs import read_run
from tests.data.files import grades, judged, load, refused, rows, table, told, write
from tests.support import harness


@pytest.fixture
def beir():
    """Forty documents; ten test queries and two dev queries, each with one judgment."""
    documents = [[f"d{n}", "", f" text {n}", {"doc_id": "other"}] for n in range(40)]
    table("toy/corpus.jsonl", ["_id", "title", "text", "metadata"], documents)
    queries = [[f"q{n}", f"query {n}", {"query": "short"}] for n in range(15)]
    table("toy/queries.jsonl", ["_id", "text", "metadata"], queries)
    for split, numbers in {"test": range(10), "dev": range(10, 12)}.items():
        table(
            f"toy/qrels/{split}.tsv",
            ["query-id", "corpus-id", "score"],
            [[f"q{n}", f"d{n}", 1] for n in numbers],
        )
    shutil.make_archive("toy", "zip", ".", "toy")
    shutil.make_archive("flat", "zip", "toy")


@pytest.mark.parametrize(
    "spec", [{"path": "toy"}, {"path": "toy.zip"}, {"path": "flat.zip"}, "beir/toy/test"]
)
def test_a_folder_a_zip_and_an_offline_id_are_read_verbatim(beir, spec, monkeypatch):
    monkeypatch.setenv("HARNESS_DATA", ".")
    dataset = load(spec)
    assert rows(dataset.queries.select(["query_id", "text"])) == [(f"q{n}", f"query {n}") for n in range(10)]
    assert (len(dataset.corpus), rows(dataset.corpus.table)[0]) == (40, ("d0", "", " text 0"))
    assert grades(dataset.judgments) == {(f"q{n}", f"d{n}"): 1 for n in range(10)}
    assert dataset.unjudged_queries == 0


def test_splits(beir):
    assert load({"path": "toy", "split": "dev"}).query_ids.to_pylist() == ["q10", "q11"]
    assert load({"path": "toy", "dev": "dev"}).dev_ids == {"q10", "q11"}
    with refused("no split 'tset'", "Did you mean 'test'"):
        load({"path": "toy.zip", "split": "tset"})


def test_what_is_not_a_beir_collection(beir, monkeypatch):
    with refused("not in BEIR's layout"):
        load({"path": "toy/qrels"})
    with refused("no whole zip"):
        load({"path": write("cut.zip", Path("toy.zip").read_bytes()[:200])})
    monkeypatch.setenv("HARNESS_DATA", ".")
    with refused("Fetch https://", "/fiqa.zip and put it there"):
        load("beir/fiqa/test")


def test_subsets_are_seeded_nested_and_keep_judged_documents(beir):
    def drawn(**subset):
        dataset = load({"path": "toy", "subset": subset})
        return set(dataset.query_ids.to_pylist()), set(dataset.corpus.doc_ids.to_pylist()), told(dataset)

    queries, documents, text = drawn(queries=4, documents=12)
    assert (len(queries), len(documents)) == (4, 12)
    assert {query.replace("q", "d") for query in queries} <= documents
    assert "not comparable with published" in text
    assert drawn(queries=4, documents=12)[:2] == (queries, documents)
    assert drawn(queries=4, documents=12, seed=1)[0] != queries
    assert drawn(queries=6)[0] > queries
    assert len(drawn(documents=1)[1]) == 10
    assert "not comparable" not in drawn(queries=4, documents=40)[2]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("beir/scifact/test", (5183, 300, 339, 0, False)),
        ("beir/nfcorpus", (3633, 323, 12334, 0, False)),
        ("beir/arguana", (8674, 1406, 1406, 5, True)),
    ],
)
def test_beir_ids_offline(data, monkeypatch, name, counts):
    monkeypatch.setenv("HARNESS_DATA", str(data / "beir"))
    monkeypatch.setitem(sys.modules, "ir_datasets", None)
    counted = account(load(name), {})
    keys = ("documents", "queries", "judgments", "missing_documents", "drop_self_match")
    assert tuple(counted[key] for key in keys) == counts


def test_cranfield_has_two_empty_documents_and_keeps_colliding_ids(data):
    counted = account(load({"path": data / "cranfield"}), {})
    assert (counted["documents"], counted["queries"], counted["empty_documents"]) == (1400, 225, 2)
    assert not counted["drop_self_match"]


@pytest.fixture
def offline(tmp_path):
    """The environment of a machine whose proxy reaches nothing."""

    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            self.send_error(502)

    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield {"https_proxy": url, "no_proxy": "", "IR_DATASETS_HOME": tmp_path / "home"}
        server.shutdown()


def test_a_failed_download_names_a_place_where_the_file_then_works(data, offline):
    write("config.yaml", "datasets: [beir/nfcorpus/test]\nretrievers: {bm25: {type: bm25}}\n")
    failed = harness("run", "config.yaml", "--out", "out", **offline)
    assert (failed.returncode, "Traceback" in failed.stderr) == (3, False)
    place = re.search(r"could not download \S+/nfcorpus\.zip .* save it as (\S+), or", failed.stderr)[1]

    write(place, (data / "beir/nfcorpus.zip").read_bytes())
    fetched = harness("run", "config.yaml", "--out", "out", **offline)
    assert fetched.returncode == 0, fetched.stderr
    assert "3,633 documents, 323 queries, 12,334 judgments" in fetched.stdout + fetched.stderr
    assert "0.3209" in fetched.stdout


def test_any_dataset_that_ir_datasets_knows(monkeypatch, tmp_path):
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path))
    import ir_datasets

    files = {
        "docs_tsv": "007\tOak desk\n7\tLamp\n",
        "queries_tsv": "NA\tdesk\n",
        "qrels_trec": "NA 0 007 2\n",
    }
    paths = {key: str(write(key, text).resolve()) for key, text in files.items()}
    ir_datasets.registry.register("toy/test", ir_datasets.create_dataset(**paths))
    dataset = load("toy/test")
    assert rows(dataset.corpus.table) == [("007", "Oak desk"), ("7", "Lamp")]
    assert (rows(dataset.queries), rows(dataset.judgments)) == ([("NA", "desk")], [("NA", "007", 2)])
    assert load("toy/test", need_corpus=False).corpus is None


def test_a_mistyped_id_gets_the_nearest(monkeypatch, tmp_path):
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path))
    with refused("Did you mean 'beir/scifact/test'"):
        load("beir/scifakt/test")
    with refused("has no judgments", "msmarco-passage/dev"):
        load("msmarco-passage")


@pytest.mark.parametrize("with_queries", [False, True])
def test_workbench_esci(data, with_queries):
    folder = data / "workbench-esci"
    queries = folder / "esci_us_queryset.json" if with_queries else None
    dataset = load({"judgments": folder / "esci_us_judgments.json", "queries": queries}, need_corpus=False)
    assert (len(dataset.queries), len(dataset.judgments), dataset.unjudged_queries) == (150, 6678, 0)
    assert set(dataset.judgments["grade"].to_pylist()) == {0, 1, 10, 100}


@pytest.mark.parametrize(
    ("name", "ndcg"),
    [
        ("BM25", 0.4795),
        ("BM25RM3", 0.5156),
        ("BM25_docT5q", 0.6308),
        ("ANCE", 0.6537),
        ("prf_rank_beta1", 0.7352),
    ],
)
def test_trec_dl_2019_runs_are_ranked_as_trec_eval_ranks_them(data, name, ndcg):
    folder = data / "trec-dl-2019"
    files = {"judgments": folder / "qrels.dl19-passage.txt", "queries": folder / "topics.dl19-passage.txt"}
    qrels = {}
    for query, doc, grade in rows(load(files, need_corpus=False).judgments):
        qrels.setdefault(query, {})[doc] = int(grade)
    run = read_run(folder / f"runs/{name}.2019.res.gz").top(10).to_dict()
    by_rank = {query: {doc: -rank for rank, doc in enumerate(hits)} for query, hits in run.items()}
    scores = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10"}).evaluate(by_rank)
    assert sum(score["ndcg_cut_10"] for score in scores.values()) / 43 == pytest.approx(ndcg, abs=5e-5)


def test_trec_evals_qrels_with_comments(data):
    plain, commented = (
        judged(data / "trec_eval" / name) for name in ("qrels.test", "qrels.test.with-comments")
    )
    assert plain.items() ^ commented.items() == {(("301", "CR93E-1860"), 0), (("301", "CR#93E-1860"), 0)}
