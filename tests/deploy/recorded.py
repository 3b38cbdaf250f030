"""The answers of a real OpenSearch's hybrid query, and an experiment that replays them."""

import gzip
import json
from functools import cache

from tests.cluster.shop import write_dataset

WEIGHTED = {"method": "linear", "weights": [0.4, 0.6]}
MEANS = ["arithmetic_mean", "geometric_mean", "harmonic_mean"]


def lower(mode, score):
    return {"mode": mode, "min_score": score}


def upper(mode, score):
    return {"mode": mode, "max_score": score}


GRIDS = [
    {"method": "rrf", "rank_constant": [60, 1]},
    {"method": "rrf", "rank_constant": 20, "weights": [0.3, 0.7]},
    {"method": "rrf", "weights": [1, 0]},
    WEIGHTED | {"normalizer": ["min_max", "l2"], "combiner": MEANS},
    {"method": "linear"},
    WEIGHTED | {"normalizer": "z_score"},
    WEIGHTED | {"lower_bounds": [[lower("apply", 0)] * 2, [lower("apply", 3), lower("clip", 0.7)]]},
    WEIGHTED | {"upper_bounds": [upper("clip", 5), upper("apply", 0.75)]},
    WEIGHTED
    | {
        "lower_bounds": [lower("clip", 2), {"mode": "ignore"}],
        "upper_bounds": [upper("apply", 6), upper("clip", 0.8)],
    },
]
"""The 16 recorded pipelines, in their order, as a config writes them."""


def text_of(value):
    """JSON in which the order of keys does not count, and 1 is not 1.0."""
    return json.dumps(value, sort_keys=True)


@cache
def records(data):
    """By shards and depth, each query's lists and answers."""
    found = {}
    with gzip.open(data / "native" / "opensearch-3.5.nfcorpus.jsonl.gz") as file:
        for record in map(json.loads, file):
            found.setdefault((record["shards"], record["depth"]), {})[record["query_id"]] = record
    return found


def worked_example(data):
    lines = (data / "native" / "opensearch-3.5.worked-example.jsonl").read_bytes().splitlines()
    return {record["case"]: record for record in map(json.loads, lines)}


class Replay:
    """A proxy's handler. A query's text is its id, and its vector starts with its number."""

    def __init__(self, data, shards, depth):
        self.data, self.shards, self.depth = data, shards, depth
        self.ids = list(records(data)[shards, depth])
        self.misread = lambda depth, pipeline: (depth, pipeline)
        """What the server makes of a request's depth and pipeline."""

    def config(self, server, folder, grids=GRIDS):
        """Makes the real index, of which only the fields and the shard count are used."""
        fields = {"emb": {"type": "knn_vector", "dimension": 2}}
        definition = {"settings": {"number_of_shards": self.shards}, "mappings": {"properties": fields}}
        server.create(server.prefix, definition, {"1": {"body": "text", "emb": [1, 1]}})
        rows = map(str.split, (self.data / "runs" / "nfcorpus.qrels").read_text().splitlines())
        judgments = [(query, doc, grade) for query, _, doc, grade in rows if query in self.ids]
        documents = {doc: {"text": doc, "vector": [1, 1]} for _, doc, _ in judgments}
        queries = {query: {"text": query, "vector": [number, 1]} for number, query in enumerate(self.ids)}
        return {
            "datasets": [write_dataset(folder, documents, queries, judgments)],
            "engine": server.engine(index=server.prefix),
            "retrievers": {
                "bm25": {"type": "bm25", "fields": "body"},
                "knn": {"type": "knn", "vector_field": "emb", "num_candidates": self.depth},
            },
            "fusion": [grid | {"window": self.depth} for grid in grids],
            "metrics": ["ndcg@10"],
        }

    def __call__(self, request):
        lines = request.lines
        if request.endpoint == "_msearch":
            return 200, {"responses": list(map(self._list, lines[::2], lines[1::2], strict=True))}
        if b'"hybrid"' in request.content:
            return 200, self._fused(lines[0])
        return None

    def _identify(self, query):
        if "match" in query:
            return "bm25", query["match"]["body"]["query"]
        assert query["knn"]["emb"]["k"] == self.depth
        return "knn", self.ids[int(query["knn"]["emb"]["vector"][0])]

    def _list(self, header, body):
        name, query = self._identify(body["query"])
        shard = int(header["preference"].partition("|")[0].removeprefix("_shards:")) if self.shards > 1 else 0
        return _answer(records(self.data)[self.shards, body["size"]][query]["lists"][name][shard], 1)

    def _fused(self, body):
        hybrid = body["query"]["hybrid"]
        (first, query), second = map(self._identify, hybrid["queries"])
        assert (first, second, body["size"]) == ("bm25", ("knn", query), 10)
        depth, pipeline = self.misread(hybrid["pagination_depth"], text_of(body["search_pipeline"]))
        answers = records(self.data)[self.shards, depth][query]["answers"]
        (hits,) = (answer["hits"] for answer in answers if text_of(answer["pipeline"]) == pipeline)
        return _answer(hits, self.shards)


def _answer(hits, shards):
    return {
        "took": 1,
        "timed_out": False,
        "_shards": {"total": shards, "successful": shards, "failed": 0},
        "hits": {"hits": [{"_id": doc, "_score": score} for doc, score in hits]},
    }
