"""`verify` on real servers. Where a server has native fusion, that is held against the offline one."""

import json

import pytest

from harness.deploy.deployment import Choice, choose
from harness.deploy.verify import verify
from harness.errors import EngineError, InputError
from tests.cluster.proxy import proxied
from tests.cluster.shop import BM25, KNN, Shop, assert_one_error, figures, run
from tests.support import harness

FUSED = "rrf k=60 n=20"


def check(result, system, url=None, **choice):
    return verify(result, choose(result, "shop", Choice(system, **choice)), url, False)


def fuses(server):
    """Whether the server runs native fusion, found without the product."""
    children = [{"match_all": {}}] * 2
    body = {"retriever": {"rrf": {"retrievers": [{"standard": {"query": query}} for query in children]}}}
    body = {"query": {"hybrid": {"queries": children}}} if server.is_opensearch else body
    return server.send("POST", f"/{server.indices()[0]}/_search", json.dumps(body).encode())[0] == 200


@pytest.mark.parametrize("shards", [1, 3])
def test_every_system_is_verified_or_said_not_to_be(server, shop, tmp_path, shards):
    grids = [{"method": "rrf", "rank_constant": [1, 60]}, {"method": "linear", "weights": [0.3, 0.7]}]
    config = shop.config(
        server.engine(shards=shards),
        datasets=[shop.dataset | {"drop_self_match": True}],
        retrievers={"bm25": BM25, "knn": KNN | {"num_candidates": [None, 20]}},
        fusion=[grid | {"window": [5, 20]} for grid in grids],
    )
    result = run(config, tmp_path / "result")
    is_native, table = fuses(server), figures(tmp_path / "result")

    for name, system in result.systems.items():
        outcome = check(result, name)
        assert outcome.mismatches == [], name
        if is_native or system.setting is None:
            assert (outcome.unsent, outcome.requests_checked) == (None, 12)
            assert outcome.ndcg["measured"] == pytest.approx(table[name])
        else:
            assert "refuses native fusion" in outcome.unsent
    assert len(server.indices()) == 1


def test_a_refusal_is_never_called_verified(server, shop, tmp_path):
    run(shop.config(server.engine()), tmp_path / "result")
    if fuses(server):
        pytest.skip("this server has native fusion")

    refused = harness("verify", tmp_path / "result", "--system", FUSED)
    lists = harness("verify", tmp_path / "result", "--system", FUSED, "--lists-only")

    assert_one_error(refused, 3, "--format python")
    assert "the cluster refuses native fusion" in refused.stdout
    assert lists.returncode == 0
    for process in (refused, lists):
        assert "lists     12 of 12 queries agree" in process.stdout
        assert process.stdout.lower().count("verified") == process.stdout.count("NOT verified") == 1


def test_a_missing_licence_is_told_from_a_missing_privilege(elasticsearch, shop, tmp_path):
    result = run(shop.config(elasticsearch.engine()), tmp_path / "result")
    error = {"type": "security_exception", "reason": "current license is non-compliant for [RRF]"}

    def forbid(request):
        return (403, {"error": error, "status": 403}) if b'"retriever"' in request.content else None

    with proxied(elasticsearch, forbid) as proxy:
        with pytest.raises(EngineError, match="query 'D-0' failed with HTTP 403"):
            check(result, FUSED, proxy.url)
        error["license.expired.feature"] = "RRF"
        assert "non-compliant" in check(result, FUSED, proxy.url).unsent


def test_a_setting_that_only_a_client_can_fuse_has_its_lists_checked(server, shop, tmp_path):
    grid = {"method": "linear", "normalizer": "dbsf", "combiner": "sum", "window": 20}

    outcome = check(run(shop.config(server.engine(), fusion=grid), tmp_path / "result"), "dbsf n=20")

    assert "has no dbsf" in outcome.unsent
    assert (outcome.lists_checked, outcome.mismatches) == (12, [])


def test_an_index_that_changed_fails_and_shows_the_query(server, shop, tmp_path):
    config = shop.index_on(server, shards=3)
    run(config, tmp_path / "result")
    before = harness("verify", tmp_path / "result", "--system", "knn")
    newcomer = {"sku": "new", "emb": shop.queries["D-1"]["vector"]}
    server.call("PUT", f"/{config['engine']['index']}/_doc/new?refresh=true", newcomer)

    after = harness("verify", tmp_path / "result", "--system", "knn")

    assert (before.returncode, after.returncode) == (0, 1), before.stderr + after.stderr
    assert "query 'D-1': 'unheard'" in after.stdout
    assert "'new'" in after.stdout


def test_a_result_of_the_embedded_engine_is_held_against_a_cluster(server, tmp_path):
    shop = Shop(tmp_path / "data")
    result = run(shop.config("embedded", target=server.type), tmp_path / "result")
    result.engine = result.engine.model_copy(update={"prefix": server.prefix})

    with pytest.raises(InputError, match="has no address"):
        check(result, "bm25")
    with pytest.raises(InputError, match="only 20 hits"):
        check(result, "bm25", server.url, size=21)
    for system in ("bm25", "knn"):
        outcome = check(result, system, server.url)
        assert (outcome.requests_checked, outcome.mismatches) == (12, [])

    with (tmp_path / "data" / "corpus.jsonl").open("a") as corpus:
        corpus.write(json.dumps({"_id": "new"} | shop.documents["D-0"]))
    with pytest.raises(InputError, match="corpus of 'shop' changed"):
        check(result, "bm25", server.url)
