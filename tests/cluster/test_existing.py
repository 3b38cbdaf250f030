"""An index that the user already has."""

import pytest

from harness.errors import EngineError, InputError
from harness.ranking import strings
from tests.cluster.proxy import proxied
from tests.cluster.shop import HOSTILE, lists_of, opened, retrieve


def changed(config, engine=None, **retrievers):
    return config | {
        "engine": config["engine"] | (engine or {}),
        "retrievers": config["retrievers"] | retrievers,
    }


def test_it_is_searched_with_its_owners_query_and_filter_and_never_written_to(server, shop, tmp_path):
    config = shop.index_on(server)
    template = {
        "bool": {"should": [{"match": {"body": "{{query}}"}}, {"match": {"info.name": "{{query}} wool"}}]}
    }
    seen = []
    with proxied(server, seen.append) as proxy:
        engine = {"url": proxy.url, "filter": {"term": {"stocked": True}}}
        found = lists_of(changed(config, engine, bm25={"type": "bm25", "query": template}), tmp_path / "out")

    assert {request.endpoint for request in seen} <= {"", "_nodes", "_search", "_msearch", "_field_caps"}
    stocked = {key for row, key in enumerate(shop.documents) if row % 3}
    for lists in found.values():
        assert all(hits and hits.keys() <= stocked for hits in lists.values())
    should = [{"match": {"body": HOSTILE}}, {"match": {"info.name": f"{HOSTILE} wool"}}]
    query = {"bool": {"should": should, "filter": engine["filter"], "minimum_should_match": 1}}
    direct = server.call("POST", f"/{config['engine']['index']}/_search", {"size": 20, "query": query})
    assert found["bm25"]["D-0"] == pytest.approx(
        {h["_source"]["sku"]: h["_score"] for h in direct["hits"]["hits"]}
    )


def test_its_lists_are_never_served_from_the_cache(server, shop):
    config = shop.index_on(server)
    assert retrieve(config)["bm25"].run.to_dict()["D-1"] == {}

    server.call(
        "PUT", f"/{config['engine']['index']}/_doc/new?refresh=true", {"sku": "new", "body": "unheard"}
    )

    assert list(retrieve(config)["bm25"].run.to_dict()["D-1"]) == ["new"]


def test_its_shards_are_counted(server, shop):
    found = retrieve(shop.index_on(server, shards=3))["knn"]

    assert found.facts["shards"] == 3
    assert set(found.run.lengths) == {60 if server.is_opensearch else 20}


@pytest.mark.parametrize("id_field", ["sku", "sku.keyword"])
def test_titles_and_texts_come_from_it(server, shop, id_field):
    _, dataset, engine = opened(changed(shop.index_on(server), {"id_field": id_field}))

    found = engine.describe(dataset, strings(["D-7", "absent"])).to_pylist()

    assert found == [
        {"doc_id": "D-7", "title": shop.documents["D-7"]["title"], "text": shop.documents["D-7"]["text"]}
    ]


def test_a_querys_own_document_is_dropped_or_the_run_fails(server, shop):
    config = shop.index_on(server)
    config["datasets"][0]["drop_self_match"] = True

    found = retrieve(changed(config, {"id_field": "sku.keyword"}))["knn"].run.to_dict()

    assert all(len(hits) == 20 and query not in hits for query, hits in found.items())
    with pytest.raises(EngineError, match=r"finds its own document.*keyword field"):
        retrieve(config)


def test_each_mistake_in_a_name_is_an_error_and_not_an_empty_list(server, shop):
    config = shop.index_on(server)
    mistakes = {
        r"no such index.*engine\.index": changed(config, {"index": f"{server.prefix}-absent"}),
        r"no document to search.*engine\.filter": changed(config, {"filter": {"term": {"stoked": True}}}),
        "no field 'bdy'. Did you mean 'body'": changed(
            config, bm25={"type": "bm25", "fields": ["info.*", "bdy"]}
        ),
        "no field 'embs'": changed(config, knn={"type": "knn", "vector_field": "embs"}),
        "bm25 finds nothing": changed(
            config, bm25={"type": "bm25", "query": {"match": {"bdy": "{{query}}"}}}
        ),
        r"0 values of code.*engine\.id_field": changed(config, {"id_field": "code"}),
        "two documents with the id": changed(config, {"id_field": "stocked"}),
    }
    for message, mistaken in mistakes.items():
        with pytest.raises((InputError, EngineError), match=message):
            retrieve(mistaken)
