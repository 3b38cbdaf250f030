"""Fusion against figures and answers that real engines gave."""

import gzip
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from harness.data.judgments import read_judgments
from harness.data.runs import read_run
from harness.evaluation.truth import Truth
from harness.fusion.fuse import fuse
from harness.fusion.setting import Bound, Setting
from harness.ranking import Run
from tests.fusion.cases import ELASTICSEARCH, OPENSEARCH, swept

SETS = ("scifact", "nfcorpus", "arguana")
FIGURES = {
    Setting("rrf", (1, 1), 100, 60): (0.7192, 0.3522, 0.5261),
    Setting("rrf", (1, 1), 100, 1): (0.7133, 0.3468, 0.5285),
    Setting("rrf", (1, 1), 10, 60): (0.7126, 0.3482, 0.5219),
    Setting("rrf", (0.3, 0.7), 100, 10): (0.6867, 0.3335, 0.5285),
    Setting("linear", (0.5, 0.5), 100, None, "min_max", "sum"): (0.7299, 0.3535, 0.5340),
    Setting("linear", (0.3, 0.7), 100, None, "min_max", "sum"): (0.7046, 0.3400, 0.5329),
    Setting("linear", (0.5, 0.5), 100, None, "l2", "sum"): (0.7174, 0.3532, 0.5102),
    Setting("linear", (0.1, 0.9), 100, None, "l2", "sum"): (0.7335, 0.3555, 0.5366),
}


@pytest.mark.parametrize("name", SETS)
def test_fusing_the_recorded_runs_gives_the_known_figures(data, name):
    runs = [read_run(data / "runs" / f"{name}.{kind}.trec.gz") for kind in ("bm25", "knn")]
    truth = Truth(read_judgments([data / "runs" / f"{name}.qrels"]))
    means = swept(runs, list(FIGURES), ELASTICSEARCH, truth, ["ndcg@10"])["ndcg@10"].mean(axis=0)
    assert means == pytest.approx([row[SETS.index(name)] for row in FIGURES.values()], abs=0.0002)


def setting_of(pipeline, depth):
    [[(kind, options)]] = (processor.items() for processor in pipeline["phase_results_processors"])
    combination = options["combination"]
    weights = tuple(combination.get("parameters", {}).get("weights", (1, 1)))
    if kind == "score-ranker-processor":
        return Setting("rrf", weights, depth, combination.get("rank_constant", 60))
    given = options["normalization"].get("parameters", {})
    bounds = [
        tuple(Bound(bound["mode"], bound.get(key, default)) for bound in given.get(side, ()))
        for side, key, default in (("lower_bounds", "min_score", 0), ("upper_bounds", "max_score", 1))
    ]
    return Setting(
        "linear",
        weights,
        depth,
        None,
        options["normalization"]["technique"],
        combination["technique"],
        *bounds,
    )


def in_server_order(shards):
    """A run whose equal scores stand as the server gave them."""
    hits = sorted(
        ((doc, score, n) for n, shard in enumerate(shards) for doc, score in shard), key=lambda hit: -hit[1]
    )
    docs, scores, numbers = zip(*hits, strict=True) if hits else ((), (), ())
    columns = {"query_id": ["q"] * len(hits), "doc_id": list(docs), "score": np.array(scores, np.float32)}
    run = Run.from_table(pa.table(columns)).select(["q"])
    codes = np.searchsorted(np.array(run.doc_ids.to_pylist(), object), docs).astype(np.int32)
    return replace(run, docs=codes, shards=np.array(numbers, np.int32) if len(shards) > 1 else None)


def has_ties_across_shards(lists):
    return any(
        max(Counter(s for shard in one for s in {s for _, s in shard}).values(), default=0) > 1
        for one in lists
    )


def test_fusion_gives_the_scores_that_opensearch_answered(data):
    with gzip.open(data / "native" / "opensearch-3.5.nfcorpus.jsonl.gz") as file:
        records = list(map(json.loads, file))
    agreed = Counter()
    for record in records:
        lists = [record["lists"][name] for name in ("bm25", "knn")]
        runs = list(map(in_server_order, lists))
        for answer in record["answers"]:
            setting = setting_of(answer["pipeline"], record["depth"])
            fused, hits = fuse(runs, setting, OPENSEARCH).to_dict()["q"], dict(answer["hits"])
            ours = [*(fused.get(doc) for doc in hits), *list(fused.values())[:10]]
            if ours == pytest.approx([*hits.values()] * 2, abs=2e-6, rel=2e-6):
                agreed[record["shards"]] += 1
            else:
                # The server orders such hits by its internal numbers, which were not recorded.
                assert setting.method == "rrf" and has_ties_across_shards(lists), (
                    record["query_id"],
                    setting.name,
                )
    assert agreed[1] == 2080
    assert agreed[3] == 2080 - 39
