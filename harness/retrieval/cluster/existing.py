"""An index that the user already has. Nothing here needs more than the `read` privilege."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import batched
from typing import Any

import pyarrow as pa

from harness.config.retrievers import Bm25, Knn
from harness.errors import InputError, suggest
from harness.ranking import strings
from harness.retrieval.cluster.connection import Connection, Refused, path_of
from harness.retrieval.cluster.queries import Queries
from harness.retrieval.cluster.search import Searcher

DOCUMENTS_PER_LOOKUP = 500


def open_existing(
    connection: Connection, name: str, queries: Queries, specs: Sequence[Bm25 | Knn]
) -> Searcher:
    """The index, once it is known to have documents and the fields that the retrievers name."""
    searcher = Searcher(connection, name, 1, queries)
    body = {"size": 1, "_source": False, "query": {"bool": {"filter": queries.filters}}}
    answer = searcher.search(body, f"opening {name}")
    if not answer["hits"]["hits"]:
        key = "filter" if queries.filters else "index"
        raise InputError(f"{connection}: {name} has no document to search. Check `engine.{key}`.")
    _check_fields(connection, name, specs)
    # The index's settings are closed to a reader, but each answer counts the shards.
    return replace(searcher, shards=answer["_shards"]["total"])


def read_documents(searcher: Searcher, doc_ids: pa.Array) -> pa.Table:
    """`doc_id`, `title` and `text` of those of the documents that the index has."""
    spec, queries = searcher.connection.spec, searcher.queries
    shown = {"title": spec.title_field, "text": spec.text_field}
    # Dynamic mapping makes an id a text field, whose whole value is in a subfield.
    keys = [spec.id_field] if spec.id_field == "_id" else [spec.id_field, f"{spec.id_field}.keyword"]
    found: dict[str, Any] = {}
    for ids in batched(doc_ids.to_pylist(), DOCUMENTS_PER_LOOKUP, strict=False):
        wanted = {"bool": {"should": [{"terms": {key: ids}} for key in keys]}}
        query = {"bool": {"must": wanted, "filter": queries.filters}}
        body = queries.id_only | {"size": len(ids), "_source": list(shown.values()), "query": query}
        hits = searcher.search(body, "reading documents")["hits"]["hits"]
        found |= {doc: hit.get("_source") for hit in hits if (doc := searcher.id_of(hit)) in ids}
    texts = {name: [_text_at(source, field) for source in found.values()] for name, field in shown.items()}
    return pa.table({name: strings(values) for name, values in ({"doc_id": list(found)} | texts).items()})


def _check_fields(connection: Connection, name: str, specs: Sequence[Bm25 | Knn]) -> None:
    """A search on a field that is not there succeeds, and finds nothing in it."""
    named = [(spec.fields or ()) if isinstance(spec, Bm25) else [str(spec.vector_field)] for spec in specs]
    if not any(named):
        return
    try:
        answer = connection.call("GET", path_of(name, "_field_caps", fields="*"), doing=f"opening {name}")
    except Refused as error:
        if error.failure.status == 403:  # OpenSearch's `search` action group lacks this one.
            return
        raise
    known = [field for field in answer["fields"] if not field.startswith("_")]
    for wanted in (field for fields in named for field in fields):
        if not any(fnmatchcase(field, wanted.replace("[", "[[]")) for field in answer["fields"]):
            raise InputError(f"{connection}: {name} has no field '{wanted}'. {suggest(wanted, known)}")


def _text_at(source: Any, field: str) -> str:
    """The value of a dotted field in a document's source, as text; empty if it has none."""
    if isinstance(source, list):
        return " ".join(filter(None, (_text_at(item, field) for item in source)))
    if not isinstance(source, dict):
        return "" if field or source is None else str(source)
    key = next((key for key in source if f"{field}.".startswith(f"{key}.")), None)
    return "" if key is None else _text_at(source[key], field[len(key) + 1 :])
