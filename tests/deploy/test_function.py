"""The exported Python function, run on real servers with the official clients."""

import json

import pytest

from harness.deploy.deployment import Choice
from harness.deploy.export import export
from harness.errors import InputError
from tests.cluster.shop import BM25, KNN, run
from tests.deploy.recorded import GRIDS, MEANS

CLIENT_SIDE = [
    {"method": "linear", "normalizer": ["none", "min_max", "l2", "dbsf", "tmm"], "combiner": ["sum", *MEANS]},
    {"method": "linear", "normalizer": "tmm", "floors": [0.1, 0.5], "weights": [2, 1]},
]


def function_of(result, system, **options):
    module = {}
    exec(export(result, None, Choice(system), "python", **options).text, module)
    return module["search"]


def assert_offline_rankings(result, server, index, shop, **options):
    fused = {name: system for name, system in result.systems.items() if system.setting}
    assert fused
    with server.client() as client:
        for name, system in fused.items():
            search = function_of(result, name, **options)
            offline = result.lists("shop").run(system).top(15).to_dict()
            for query, asked in list(shop.queries.items())[:4]:
                found = search(client, index, asked["text"], asked["vector"], size=15)
                assert found == list(offline[query].items()), (name, query)


@pytest.mark.parametrize("shards", [1, 3])
def test_it_returns_the_offline_ranking_to_the_bit(server, shop, tmp_path, shards):
    grids = [grid | {"window": 10} for grid in (*GRIDS, *CLIENT_SIDE)] + [{"method": "rrf", "window": 40}]
    result = run(shop.config(server.engine(shards=shards), fusion=grids), tmp_path / "result")

    assert_offline_rankings(result, server, server.indices()[0], shop)


def test_on_an_existing_index_with_its_ids_filter_and_template(server, shop, tmp_path):
    config = shop.index_on(server, shards=3) | {"fusion": {"method": ["rrf", "linear"], "window": [5, 20]}}
    config["engine"]["filter"] = {"term": {"stocked": True}}
    config["retrievers"]["bm25"] = {"type": "bm25", "query": {"match": {"body": '"""\\ {{query}} wool'}}}

    assert_offline_rankings(run(config, tmp_path / "result"), server, config["engine"]["index"], shop)


def test_ranks_restart_on_each_shard_for_an_older_opensearch(opensearch, shop, tmp_path):
    result = run(shop.config(opensearch.engine(shards=3), target_version="2.19"), tmp_path / "result")

    assert_offline_rankings(result, opensearch, opensearch.indices()[0], shop)
    with pytest.raises(InputError, match="how RRF ranks across shards differs"):
        export(result, None, Choice("rrf k=60 n=20", "3.5"))


def test_a_failed_search_or_another_shard_count_raises(opensearch, shop, tmp_path):
    search = function_of(run(shop.config(opensearch.engine(shards=3)), tmp_path / "result"), "rrf k=60 n=20")
    (index,) = opensearch.indices()
    opensearch.call("PUT", f"/{index}-wider", {"settings": {"number_of_shards": 4}})

    with opensearch.client() as client:
        with pytest.raises(RuntimeError, match="a search failed"):
            search(client, index, "red", [1.0, 2.0])
        with pytest.raises(RuntimeError, match="measured on 3 shards"):
            search(client, f"{index}-wider", "red", shop.queries["D-0"]["vector"])


def test_an_embedded_result_runs_on_the_exported_index_under_new_names(server, shop, tmp_path):
    retrievers = {"bm25": BM25 | {"k1": 0.9, "b": 0.4}, "knn": KNN}
    result = run(shop.config("embedded", target=server.type, retrievers=retrievers), tmp_path / "result")
    fields = ["content=body", "embedding=emb", "doc_id=sku"]
    definition = json.loads(export(result, None, Choice("rrf k=60 n=20"), "index", fields).text)
    sources = {
        key: {"sku": key, "body": f"{document['title']} {document['text']}", "emb": document["vector"]}
        for key, document in shop.documents.items()
    }
    server.create(server.prefix, definition, sources)

    assert_offline_rankings(result, server, server.prefix, shop, fields=fields)
