"""What `export` writes and refuses. These results are of the embedded engine, and need no server."""

import json
import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from harness.deploy.deployment import Choice
from harness.deploy.export import export
from harness.deploy.native import pipeline
from harness.errors import InputError
from harness.fusion.setting import Reranking, Setting, Target
from tests.cluster.servers import setting
from tests.cluster.shop import BM25, HOSTILE, KNN, MINILM, Shop, assert_one_error, run
from tests.deploy.recorded import text_of, worked_example
from tests.support import harness

GRIDS = [
    {
        "method": "rrf",
        "rank_constant": [1, 20],
        "weights": [[1, 1], [0.3, 0.7], [1, 0], [2, 2]],
        "window": [5, 20],
    },
    {
        "method": "linear",
        "normalizer": ["none", "min_max", "l2", "z_score"],
        "weights": [0.3, 0.7],
        "window": 20,
    },
    {"method": "linear", "normalizer": "z_score", "combiner": "geometric_mean", "window": 20},
]
MATCH = {"match": {"content": {"query": "{{query}}"}}}


@pytest.fixture(scope="module")
def results(shop, tmp_path_factory):
    return {
        target: run(
            shop.config("embedded", target=target, fusion=GRIDS), tmp_path_factory.mktemp(target) / "out"
        )
        for target in ("elasticsearch", "opensearch")
    }


def written(result, system, form="request", version=None, **options):
    return json.loads(export(result, None, Choice(system, version), form, **options).text)


def test_the_command_prints_the_recommended_system_and_its_licence(results):
    result = results["elasticsearch"]
    recommended = result.verdict["datasets"]["shop"]["recommended"]

    default, named = (
        harness("export", result.folder),
        harness("export", result.folder, "--system", "rrf k=1 n=20"),
    )

    assert json.loads(default.stdout) == written(result, recommended)
    assert recommended in default.stderr
    assert "needs Enterprise" in named.stderr
    assert "pass --target-version" in named.stderr
    knn = {"field": "embedding", "query_vector": "{{vector}}", "k": 20, "num_candidates": 20}
    children = [{"standard": {"query": MATCH}}, {"knn": knn}]
    assert json.loads(named.stdout) == {
        "size": 10,
        "_source": False,
        "retriever": {"rrf": {"rank_window_size": 20, "rank_constant": 1, "retrievers": children}},
    }
    assert_one_error(harness("export", result.folder, "--system", "rrf k=1 n=21"), 2, "Did you mean")


def test_weights_and_normalizers_go_with_their_retrievers(results):
    linear = written(results["elasticsearch"], "l2 w=0.3/0.7 n=20")["retriever"]["linear"]
    rrf = written(results["elasticsearch"], "rrf k=20 w=0.3/0.7 n=5")

    assert [(*c["retriever"], c["weight"], c["normalizer"]) for c in linear["retrievers"]] == [
        ("standard", 0.3, "l2_norm"),
        ("knn", 0.7, "l2_norm"),
    ]
    assert [child["weight"] for child in rrf["retriever"]["rrf"]["retrievers"]] == [0.3, 0.7]
    assert rrf["size"] == rrf["retriever"]["rrf"]["rank_window_size"] == 5


def test_a_single_retriever_is_a_plain_search(results):
    for result in results.values():
        assert written(result, "bm25") == {"size": 10, "_source": False, "query": MATCH}
        assert "no paid licence" in export(result, None, Choice("bm25")).notes[1]


def test_the_pipelines_are_those_that_a_real_server_ran_and_never_those_that_it_refused(results, data):
    result, cases = results["opensearch"], worked_example(data)
    accepted = {
        "rrf, constant 1": "rrf k=1 n=20",
        "rrf, weighted": "rrf k=1 w=0.3/0.7 n=20",
        "min_max": "min_max arithmetic w=0.3/0.7 n=20",
        "l2": "l2 arithmetic w=0.3/0.7 n=20",
    }
    for case, system in accepted.items():
        request = written(result, system)
        assert text_of(request["search_pipeline"]) == text_of(cases[case]["request"]["search_pipeline"])
        assert request["query"]["hybrid"]["pagination_depth"] == 20
        assert request["query"]["hybrid"]["queries"][0] == MATCH

    refused = {
        text_of(case["request"]["search_pipeline"]) for case in cases.values() if case["status"] != 200
    }
    assert len(refused) == 6
    # Each of these is the setting behind a refused pipeline.
    for system in ("rrf k=1 w=1/0 n=20", "rrf k=1 n=20", "rrf k=20 n=20"):
        assert text_of(written(result, system, "pipeline")) not in refused
    with pytest.raises(InputError, match="arithmetic_mean only"):
        written(result, "z_score geometric n=20")


def test_the_rank_constant_goes_where_the_version_reads_it(results, data):
    old = worked_example(data)["constant in its 2.19 position"]["request"]["search_pipeline"]

    for version in ("2.19.3", "3.0"):
        assert written(results["opensearch"], "rrf k=20 n=20", "pipeline", version) == old
    assert written(results["opensearch"], "rrf k=20 n=20", "pipeline", "3.1") != old
    assert "can lose hits" in str(export(results["opensearch"], None, Choice("rrf k=20 n=20", "3.1")).notes)


@pytest.mark.parametrize(
    ("target", "system", "options", "message"),
    [
        ("elasticsearch", "rrf k=1 w=0.3/0.7 n=20", {"version": "8.19"}, "weighted rrf needs version 9.2"),
        ("elasticsearch", "min_max w=0.3/0.7 n=20", {"version": "8.17"}, "linear needs version 8.18"),
        ("elasticsearch", "l2 w=0.3/0.7 n=20", {"version": "9.0"}, "8.19 or 9.1"),
        ("elasticsearch", "z_score w=0.3/0.7 n=20", {}, "has no z_score.*--format python"),
        ("elasticsearch", "rrf k=1 n=20", {"form": "pipeline"}, "no search pipelines"),
        ("elasticsearch", "rrf k=1 n=20", {"version": "nine"}, "not a version"),
        ("elasticsearch", "rrf k=1 n=20", {"fields": ["contents=body"]}, "Did you mean 'content'"),
        ("elasticsearch", "rrf k=1 n=20", {"fields": ["content"]}, "OLD=NEW"),
        ("elasticsearch", "rrf k=1 n=20", {"fields": ["content=embedding"]}, "the same name"),
        ("elasticsearch", "rrf k=1 n=20", {"query": "red"}, "no model can encode"),
        ("elasticsearch", "bm25", {"form": "python"}, "is one retriever"),
        ("opensearch", "rrf k=1 w=0.3/0.7 n=20", {"version": "3.0"}, "weighted rrf needs version 3.1"),
        ("opensearch", "rrf k=1 w=2/2 n=20", {}, "sum to 1"),
        ("opensearch", "none arithmetic w=0.3/0.7 n=20", {}, "has no none"),
        ("opensearch", "z_score arithmetic w=0.3/0.7 n=20", {"version": "2.19"}, "BM25's scale differs"),
    ],
)
def test_refusals(results, target, system, options, message):
    with pytest.raises(InputError, match=message):
        written(results[target], system, **options)


def test_opensearch_takes_no_rank_constant_out_of_its_range():
    with pytest.raises(InputError, match="at most 10000"):
        pipeline(Setting("rrf", (1, 1), 10, 10_001), Target("opensearch", (3, 5)))


def test_lists_from_elsewhere_are_refused(shop, tmp_path):
    (tmp_path / "prod.trec").write_text("D-0 Q0 D-0 1 1.0 prod\n")
    retrievers = {
        "bm25": BM25,
        "prod": {"type": "run", "path": str(tmp_path / "prod.trec")},
        "api": {"type": "python", "function": lambda _text, _k: [("D-0", 1.0)]},
    }
    result = run(shop.config("embedded", retrievers=retrievers), tmp_path / "result")

    assert written(result, "bm25")["query"] == MATCH
    with pytest.raises(InputError, match="'prod', which came from a run file"):
        written(result, "rrf k=60 n=20")
    with pytest.raises(InputError, match="'api', which came from a Python function"):
        written(result, "api")


def test_a_reranked_system_points_to_its_first_stage(results, monkeypatch):
    result = results["elasticsearch"]
    reranked = replace(result.systems["rrf k=1 n=20"], name="reranked", reranking=Reranking("model", 15))
    monkeypatch.setitem(result.systems, "reranked", reranked)

    with pytest.raises(InputError, match="cross-encoder") as caught:
        written(result, "reranked")

    options = shlex.split(str(caught.value).partition("pass ")[2].rstrip("."))
    request = json.loads(harness("export", result.folder, *options).stdout)
    assert (request["size"], request["retriever"]["rrf"]["rank_constant"]) == (15, 1)


def test_datasets_that_disagree_need_a_choice(shop, tmp_path):
    result = run(
        shop.config("embedded", datasets=[shop.dataset, shop.dataset | {"name": "other"}]), tmp_path / "out"
    )
    assert export(result, None, Choice()) == export(result, "other", Choice())

    result.verdict["datasets"]["other"]["recommended"] = "bm25"

    with pytest.raises(InputError, match=r"other: bm25.*--dataset"):
        export(result, None, Choice())
    assert json.loads(export(result, "other", Choice()).text)["query"] == MATCH


def test_a_request_is_filled_in_for_a_text_and_needs_no_data_file(tmp_path):
    retrievers = {"bm25": BM25, "knn": MINILM | {"query_prompt": "query: "}}
    result = run(
        Shop(tmp_path / "data", size=40).config("embedded", retrievers=retrievers), tmp_path / "result"
    )
    shutil.rmtree(tmp_path / "data")

    lexical, vector = written(result, "rrf k=60 n=20", query=HOSTILE)["retriever"]["rrf"]["retrievers"]

    assert lexical["standard"]["query"]["match"]["content"]["query"] == HOSTILE
    assert len(vector["knn"]["query_vector"]) == 384
    assert written(result, "knn", "index")["mappings"]["properties"]["embedding"]["dims"] == 384
    assert "L6-v2, with 'query: ' before the text" in str(export(result, None, Choice("knn")).notes)


def test_every_kind_of_elasticsearch_request_parses_in_the_java_client(elasticsearch, shop, tmp_path):
    client = Path(setting("java_client"))
    own = {
        "bm25": [BM25, BM25 | {"fields": ["title^2", "text"]}],
        "knn": KNN | {"num_candidates": [None, 50]},
    }
    existing = shop.index_on(elasticsearch)
    existing["engine"]["filter"] = {"term": {"stocked": True}}
    existing["retrievers"]["bm25"] = {"type": "bm25", "query": {"match_phrase": {"body": "{{query}}"}}}
    grids = [GRIDS[0], GRIDS[1] | {"normalizer": ["none", "min_max", "l2"]}]
    requests = []
    for number, config in enumerate([shop.config(elasticsearch.engine(), retrievers=own), existing]):
        result = run(config | {"fusion": grids, "target_version": "9.5"}, tmp_path / str(number))
        requests += [
            json.dumps(written(result, name)).replace('"{{vector}}"', "[0.6, 0.8]") for name in result.systems
        ]
    spoiled = [requests[-1].replace("l2_norm", "l2"), requests[-1].replace("rank_window_size", "window")]

    parser = Path(__file__).parent / "java" / "ParseRequests.java"
    command = ["java", "--source", "25", "-cp", client / "*", parser]
    said = subprocess.run(
        command, input="\n".join(requests + spoiled), capture_output=True, text=True, check=True
    )

    assert len(requests) > 100
    assert [line == "ok" for line in said.stdout.splitlines()] == [True] * len(requests) + [False, False]
