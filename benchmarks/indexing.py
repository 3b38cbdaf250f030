"""Indexing by the harness against each official client's `parallel_bulk`.

    python -m benchmarks.indexing [--documents N] [--rounds N] [ENGINE...]

Both sides fill the same index definition from the same columns, with four threads, 500 documents a request
and orjson. It uses the servers of scripts/servers.sh, and starts those that do not run.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from harness.config.engine import EngineSpec
from harness.config.retrievers import Bm25, Knn
from harness.data.dataset import Corpus, Vectors
from harness.deploy.agreement import list_difference
from harness.ranking import strings
from harness.retrieval.cluster import bulk
from harness.retrieval.cluster.clients import encode
from harness.retrieval.cluster.connection import Connection, path_of
from harness.retrieval.cluster.indices import whole_definition
from harness.retrieval.cluster.layout import VECTOR_FIELD, Layout
from harness.retrieval.cluster.queries import Queries
from harness.retrieval.cluster.search import Hit

ENGINES = ("elasticsearch", "opensearch")
SERVERS = Path(__file__).parents[1] / "scripts" / "servers.sh"
BM25, KNN = Bm25(type="bm25", analyzer="standard"), Knn(type="knn")


def synthetic(size: int) -> tuple[Corpus, Vectors]:
    """Documents of 120 Zipf-distributed words, with vectors of 384 numbers."""
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in row) for row in rng.zipf(1.2, (size, 120)) % 50_000]
    table = pa.table({"doc_id": strings([f"{row:08}" for row in range(size)]), "text": strings(texts)})
    return Corpus(table, ("text",)), Vectors(rng.standard_normal((size, 384), np.float32), np.arange(size))


@contextmanager
def server(engine: str) -> Iterator[str]:
    """The URL of a running server."""
    variable = f"HARNESS_TEST_{engine.upper()}"

    def running() -> str | None:
        words = shlex.split(subprocess.check_output([SERVERS, "env"], text=True))
        return dict(word.split("=", 1) for word in words if "=" in word).get(variable)

    if url := os.environ.get(variable) or running():
        yield url
        return
    try:
        subprocess.run([SERVERS, "start", engine], check=True)
        yield str(running())
    finally:
        subprocess.run([SERVERS, "stop", engine], check=True)


def parallel_bulk_of(engine: str, url: str) -> Callable[[Iterator[dict[str, Any]]], Any]:
    """The client's helper, given the serializer that the harness uses."""
    if engine == "opensearch":
        import opensearchpy.helpers

        class Serializer(opensearchpy.JSONSerializer):
            def dumps(self, data: Any) -> Any:
                return data if isinstance(data, str | bytes) else encode(data).decode()

        opensearch = opensearchpy.OpenSearch(url, timeout=120, serializer=Serializer())
        return lambda actions: opensearchpy.helpers.parallel_bulk(opensearch, actions)

    import elasticsearch.helpers

    class OrjsonSerializer(elasticsearch.JsonSerializer):
        def json_dumps(self, data: Any) -> bytes:
            return encode(data)

    class Client(elasticsearch.Elasticsearch):
        """Asks for the API of version 8, without which a server of that version refuses it."""

        def perform_request(self, method: str, path: str, **options: Any) -> Any:
            options["headers"] = {
                "accept": "application/vnd.elasticsearch+json; compatible-with=8",
                "content-type": "application/vnd.elasticsearch+x-ndjson; compatible-with=8",
            }
            return super().perform_request(method, path, **options)

    client = Client(url, request_timeout=120, serializer=OrjsonSerializer())
    return lambda actions: elasticsearch.helpers.parallel_bulk(client, actions)


def compare(engine: str, url: str, corpus: Corpus, given: Vectors, rounds: int) -> dict[str, list[float]]:
    """Each side's seconds from an empty index to a searchable one, after a round that warms the server."""
    connection = Connection(EngineSpec.model_validate({"type": engine, "url": url}))
    layout, vectors = Layout([BM25, KNN], connection.is_opensearch), {VECTOR_FIELD: given}
    parallel_bulk = parallel_bulk_of(engine, url)

    def theirs(alias: str) -> None:
        documents = bulk.documents_of(corpus, layout, vectors)
        for _ in parallel_bulk({"_index": alias, "_id": one["doc_id"], "_source": one} for one in documents):
            pass

    def content(alias: str) -> list[list[Hit]]:
        """Hits that depend on every document's text or vector, once the count is right."""
        queries = Queries(connection.is_opensearch, layout, 100)
        requests = [queries.measured(BM25, "w2 w30 w400 w5000"), queries.measured(KNN, given.matrix[0])]
        answers = [connection.call("POST", path_of(alias, "_search"), r, doing="checking") for r in requests]
        count = connection.call("GET", path_of(alias, "_count"), doing="counting")["count"]
        if count != len(corpus):
            raise SystemExit(f"{engine}: {count:,} of {len(corpus):,} documents were indexed")
        return [[(hit["sort"][1], hit["sort"][0]) for hit in answer["hits"]["hits"]] for answer in answers]

    sides: dict[str, Callable[[str], None]] = {
        "harness": lambda alias: bulk.load(connection, alias, corpus, layout, vectors),
        "parallel_bulk": theirs,
    }
    seconds: dict[str, list[float]] = {side: [] for side in sides}
    contents = []
    for turn in range(rounds + 1):
        for side in sorted(sides, reverse=turn % 2 == 1):
            name = f"benchmark-{uuid.uuid4().hex}"
            alias, definition = f"{name}-alias", whole_definition(layout, 1, vectors)
            definition["aliases"] = {alias: {}}
            connection.call("PUT", path_of(name), definition, doing="creating the index")
            try:
                start = time.perf_counter()
                sides[side](alias)
                connection.call("POST", path_of(alias, "_refresh"), doing="refreshing")
                seconds[side].append(time.perf_counter() - start)
                contents.append(content(alias))
            finally:
                connection.call("DELETE", path_of(name), doing="removing the index")
    pairs = (pair for other in contents[1:] for pair in zip(other, contents[0], strict=True))
    if not all(contents[0]) or any(list_difference(*pair) for pair in pairs):
        raise SystemExit(f"{engine}: the two sides did not index the same documents")
    return {side: times[1:] for side, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("engines", nargs="*", choices=ENGINES)
    parser.add_argument("--documents", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=4)
    arguments = parser.parse_args()
    corpus, vectors = synthetic(arguments.documents)
    for engine in arguments.engines or ENGINES:
        with server(engine) as url:
            seconds = compare(engine, url, corpus, vectors, arguments.rounds)
        print(f"{engine}: {len(corpus):,} documents, the same on both sides")
        medians = {side: statistics.median(times) for side, times in seconds.items()}
        for side, times in seconds.items():
            print(f"  {side:<14} {medians[side]:.2f} s ({min(times):.2f} to {max(times):.2f})")
        print(f"  ratio, parallel_bulk / harness: {medians['parallel_bulk'] / medians['harness']:.2f}")


if __name__ == "__main__":
    main()
