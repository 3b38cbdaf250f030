"""Streams a corpus into an index."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from harness.data.dataset import Corpus, Vectors
from harness.progress import track
from harness.retrieval.cluster.clients import encode
from harness.retrieval.cluster.connection import Connection, path_of
from harness.retrieval.cluster.failures import Failure
from harness.retrieval.cluster.layout import Layout
from harness.threads import in_threads

THREADS = 4
DOCUMENTS_PER_REQUEST = 500
BYTES_PER_REQUEST = 5_000_000

type Batch = list[tuple[str, bytes]]


def documents_of(corpus: Corpus, layout: Layout, vectors: Mapping[str, Vectors]) -> Iterator[dict[str, Any]]:
    """Each document as the index takes it. Under cosine a zero vector has no direction, and is left out."""
    for start in range(0, len(corpus), DOCUMENTS_PER_REQUEST):
        rows = slice(start, start + DOCUMENTS_PER_REQUEST)
        columns: dict[str, list[Any]] = {layout.id_field: corpus.doc_ids[rows].to_pylist()}
        for column, field in layout.texts.items():
            columns[field] = corpus.joined(None if column is None else [column], rows).to_pylist()
        for field, given in vectors.items():
            block = np.ascontiguousarray(given.matrix[given.rows[rows]], np.float32)
            takes_zeros = layout.vectors[field].similarity != "cosine"
            columns[field] = [row if takes_zeros or row.any() else None for row in block]
        for values in zip(*columns.values(), strict=True):
            yield {field: value for field, value in zip(columns, values, strict=True) if value is not None}


def load(
    connection: Connection, alias: str, corpus: Corpus, layout: Layout, vectors: Mapping[str, Vectors]
) -> None:
    """Index every document once. With `require_alias`, a write cannot create an index or reach another."""
    path = path_of(alias, "_bulk", require_alias="true", filter_path="items.*.status,items.*.error")

    def send(batch: Batch) -> int:
        return len(connection.call_each(path, batch, _outcomes))

    with track("indexing", len(corpus)) as advance:
        batches = _batches(documents_of(corpus, layout, vectors), layout.id_field)
        for count in in_threads(send, batches, THREADS):
            advance(count)


def _batches(documents: Iterator[dict[str, Any]], id_field: str) -> Iterator[Batch]:
    batch: Batch = []
    size = 0
    for document in documents:
        # `create`, because a request sent twice would otherwise leave deleted copies in BM25's statistics.
        lines = b'{"create":{"_id":%b}}\n%b\n' % (encode(document[id_field]), encode(document))
        batch.append((f"indexing document {document[id_field]!r}", lines))
        size += len(lines)
        if len(batch) == DOCUMENTS_PER_REQUEST or size >= BYTES_PER_REQUEST:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _outcomes(answer: Any) -> list[Failure | None]:
    """A conflict means that an earlier attempt, whose answer was lost, did arrive."""
    items = [item["create"] for item in answer.get("items", [])]
    return [
        None if item["status"] in (201, 409) else Failure(item["status"], item.get("error")) for item in items
    ]
