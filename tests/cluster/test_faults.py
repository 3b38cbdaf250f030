"""Faults injected between the harness and a real server are retried or reported, and never scored."""

import itertools
import json
import threading

import pytest

from harness.errors import EngineError
from harness.retrieval.cluster import connection
from tests.cluster.proxy import DROP, proxied
from tests.cluster.shop import BM25, KNN, assert_one_error, retrieve, run_as_process, write_dataset

REJECTED = {"type": "es_rejected_execution_exception", "reason": "rejected execution"}
BUSY = {"error": REJECTED, "status": 429}


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0)


def at(endpoint, fault, times=None):
    """A handler that applies the fault to the first requests to an endpoint, or to all."""
    counter = itertools.count()

    def handle(request):
        if endpoint(request) if callable(endpoint) else request.endpoint == endpoint:
            handle.count += 1
            return fault(request) if times is None or next(counter) < times else None
        return None

    handle.count = 0
    return handle


def busy(_request):
    return 429, BUSY


def lose_answer(request):
    request.forward()
    return DROP


def fail_first_item(status, error):
    def fault(request):
        rest = b"".join(request.content.splitlines(keepends=True)[2:])
        items = request.forward(rest)[1]["items"] if rest else []
        return 200, {"items": [{"create": {"status": status, "error": error}}, *items]}

    return fault


def spoil_first_search(change):
    def fault(request):
        status, answer = request.forward()
        answer["responses"][0] = change(answer["responses"][0])
        return status, answer

    return fault


def lose_shard(cause):
    shards = {"total": 3, "successful": 2, "failed": 1, "failures": [{"shard": 1, "reason": cause}]}
    return spoil_first_search(lambda answer: answer | {"_shards": shards, "hits": {"hits": []}})


PASSING = {
    "bulk 429": ("_bulk", busy),
    "bulk item 429": ("_bulk", fail_first_item(429, REJECTED)),
    "bulk answer lost": ("_bulk", lose_answer),
    "creation's answer lost": (lambda request: b"mappings" in request.content, lose_answer),
    "search 429": ("_msearch", busy),
    "search item 429": ("_msearch", spoil_first_search(lambda _: BUSY)),
    "search dropped": ("_msearch", lambda _: DROP),
    "busy shard": ("_msearch", lose_shard(REJECTED)),
}
LASTING = {
    "bulk item": (
        at("_bulk", fail_first_item(400, {"type": "mapper_parsing_exception", "reason": "bad"})),
        "indexing document 'D-0' failed with HTTP 400: mapper_parsing_exception",
    ),
    "bulk item 429": (at("_bulk", fail_first_item(429, REJECTED)), "document 'D-0' failed with HTTP 429"),
    "bulk item lost": (at("_bulk", fail_first_item(201, None)), "holds 239 of 240 documents"),
    "search 429": (at("_msearch", busy), "query 'D-0'.*HTTP 429.*stayed busy"),
    "search dropped": (at("_msearch", lambda _: DROP), "query 'D-0'.*no connection"),
    "failed shard": (
        at("_msearch", lose_shard({"type": "corrupt_index_exception", "reason": "checksum"})),
        "query 'D-0' failed: 1 of 3 shards failed: corrupt_index_exception",
    ),
    "timed out": (
        at("_msearch", spoil_first_search(lambda answer: answer | {"timed_out": True})),
        "query 'D-0' failed: it timed out",
    ),
    "answers missing": (at("_msearch", lambda _: (200, {"responses": []})), "0 answers to 12 requests"),
}


def lists(config):
    return {name: found.run.to_dict() for name, found in retrieve(config).items()}


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried(server, shop, fault):
    handle = at(*PASSING[fault], times=2)
    with proxied(server, handle) as proxy:
        found = lists(shop.config(proxy.engine()))
    server.clean()

    assert handle.count > 2
    assert found == lists(shop.config(server.engine()))


@pytest.mark.parametrize("fault", LASTING)
def test_a_lasting_fault_is_reported_and_leaves_nothing_behind_that_is_reused(server, shop, fault):
    handle, message = LASTING[fault]
    with proxied(server, handle) as proxy, pytest.raises(EngineError, match=message):
        retrieve(shop.config(proxy.engine(retries=2)))

    found = lists(shop.config(server.engine()))
    assert len(found["bm25"]["D-0"]) == 20
    assert next(iter(found["knn"]["D-0"])) == "D-0"


def test_pauses_grow(server, shop, monkeypatch):
    pauses = []
    monkeypatch.setattr(connection, "FIRST_PAUSE", 1)
    monkeypatch.setattr(connection.time, "sleep", pauses.append)
    with proxied(server, busy) as proxy, pytest.raises(EngineError, match="HTTP 429"):
        retrieve(shop.config(proxy.engine(retries=4)))

    assert len(pauses) == 4
    assert pauses == sorted(pauses)


def test_a_silent_server_times_out(server, shop):
    config = shop.config(server.engine())
    retrieve(config)
    done = threading.Event()
    with proxied(server, lambda _: done.wait(60) and DROP) as proxy:
        with pytest.raises(EngineError, match=r"no answer within 0\.2 s.*engine\.timeout"):
            retrieve(shop.config(proxy.engine(timeout=0.2)))
        done.set()


def test_too_many_clauses_names_the_query_and_writes_no_result(server, shop, tmp_path):
    words = " ".join(f"w{number}" for number in range(70_000))
    queries = shop.queries | {"long": {"text": words, "vector": shop.queries["D-0"]["vector"]}}
    dataset = write_dataset(tmp_path, shop.documents, queries, [("D-0", "D-1", 1), ("long", "D-1", 1)])

    process = run_as_process(shop.config(server.engine(), datasets=[dataset]), tmp_path)

    assert_one_error(process, 3, "query 'long'", "more terms than the cluster allows")
    assert not (tmp_path / "result" / "summary.csv").exists()


def test_an_analyzer_that_the_cluster_lacks(server, shop):
    retrievers = {"bm25": BM25 | {"analyzer": "klingon"}, "knn": KNN}
    with pytest.raises(EngineError, match="Set `analyzer`"):
        retrieve(shop.config(server.engine(), retrievers=retrievers))


def test_the_wrong_engine_type(elasticsearch, opensearch, shop):
    for server, other in itertools.permutations([elasticsearch, opensearch]):
        with pytest.raises(EngineError, match=r"what answers there is not.*engine\.type"):
            retrieve(shop.config(server.engine(type=other.type)))
        assert server.indices() == []


def test_a_password_that_a_server_repeats_is_not_shown(server, shop, monkeypatch):
    monkeypatch.setenv("HARNESS_USERNAME", "shop")
    monkeypatch.setenv("HARNESS_PASSWORD", "open-sesame")
    refusal = {"error": {"type": "security_exception", "reason": json.dumps("open-sesame is wrong")}}
    with proxied(server, lambda _: (401, refusal)) as proxy, pytest.raises(EngineError) as caught:
        retrieve(shop.config(proxy.engine()))

    assert "*** is wrong" in str(caught.value)
