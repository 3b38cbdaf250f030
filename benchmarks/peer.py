"""The whole job as a good engineer would script it: ir_datasets, bm25s, sentence-transformers and ranx.

python peer.py retrieve FOLDER   keeps the two runs of each dataset in FOLDER
python peer.py sweep FOLDER      sweeps the grid of configs/sweep.yaml; prints each family's best NDCG@10
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

DATASETS = {"scifact": "beir/scifact/test", "nfcorpus": "beir/nfcorpus/test", "arguana": "beir/arguana"}
METRICS = ["ndcg@10", "recall@100", "mrr@10"]
DEPTH = 100

type Hits = dict[str, dict[str, float]]


def bm25s_search(documents: list[str], queries: list[str], k: int, backend: str = "numpy") -> tuple[Any, Any]:
    import bm25s
    import Stemmer

    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("porter"), "show_progress": False}
    index = bm25s.BM25(k1=1.2, b=0.75, backend=backend)
    index.index(bm25s.tokenize(documents, **options), show_progress=False)
    return index.retrieve(bm25s.tokenize(queries, **options), k=k, n_threads=-1, show_progress=False)


def retrieve(dataset: Any, drop_self_match: bool) -> list[Hits]:
    from sentence_transformers import SentenceTransformer, util

    documents = {doc.doc_id: f"{doc.title} {doc.text}".strip() for doc in dataset.docs_iter()}
    queries = {query.query_id: query.text for query in dataset.queries_iter()}
    doc_ids, texts = list(documents), (list(documents.values()), list(queries.values()))
    lexical = [zip(*row, strict=True) for row in zip(*bm25s_search(*texts, DEPTH + 1), strict=True)]
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    nearest = util.semantic_search(model.encode(texts[1]), model.encode(texts[0]), top_k=DEPTH + 1)
    dense = [[(hit["corpus_id"], (1 + hit["score"]) / 2) for hit in hits] for hits in nearest]

    def named(query: str, hits: Any) -> dict[str, float]:
        found = ((doc_ids[doc], float(score)) for doc, score in hits if score > 0)
        return dict([hit for hit in found if not (drop_self_match and hit[0] == query)][:DEPTH])

    return [
        {query: named(query, hits) for query, hits in zip(queries, rows, strict=True)}
        for rows in (lexical, dense)
    ]


def prepared(run: Hits, family: str, window: int, rank_constant: int | None) -> Any:
    """Values to add up. ranx has no weighted RRF and no L2, and its min-max scores a lone hit 0."""
    import ranx

    def values(hits: dict[str, float]) -> dict[str, float]:
        docs, scores = list(hits)[:window], list(hits.values())[:window]
        if not docs:
            return {}
        if rank_constant:
            return {doc: 1 / (rank_constant + rank) for rank, doc in enumerate(docs, 1)}
        low = min(scores) if family == "min_max" else 0
        span = max(scores) - low if family == "min_max" else math.hypot(*scores)
        return {doc: (score - low) / span if span else 1.0 for doc, score in zip(docs, scores, strict=True)}

    return ranx.Run({query: values(hits) for query, hits in run.items()})


def score(qrels: Any, runs: list[Any], weights: list[float], metrics: list[str]) -> float:
    """One setting, by the two calls that `optimize_fusion` makes; the first metric's mean."""
    import ranx

    means = ranx.evaluate(qrels, ranx.fusion.wsum(runs, weights), metrics)
    return float(means[metrics[0]] if len(metrics) > 1 else means)


def retrieve_all(folder: Path) -> None:
    import ir_datasets

    for name, dataset_id in DATASETS.items():
        runs = retrieve(ir_datasets.load(dataset_id), name == "arguana")
        (folder / f"{name}.json").write_text(json.dumps(runs))


def sweep_all(folder: Path) -> None:
    import ir_datasets
    import ranx

    best: dict[str, dict[str, float]] = {}
    for name, dataset_id in DATASETS.items():
        dataset, kept = ir_datasets.load(dataset_id), folder / f"{name}.json"
        runs, qrels = json.loads(kept.read_text()), ranx.Qrels(dataset.qrels_dict())
        best[name] = dict.fromkeys(["rrf", "min_max", "l2"], 0.0)
        for family, constant in [
            *(("rrf", k) for k in (1, 5, 10, 20, 60, 100)),
            ("min_max", None),
            ("l2", None),
        ]:
            for window in (10, 50, 100):
                values = [prepared(run, family, window, constant) for run in runs]
                scores = [score(qrels, values, [step / 20, 1 - step / 20], METRICS) for step in range(21)]
                best[name][family] = max(best[name][family], *scores)
    print(json.dumps(best))


if __name__ == "__main__":
    {"retrieve": retrieve_all, "sweep": sweep_all}[sys.argv[1]](Path(sys.argv[2]))
