"""Invented experiments, small enough to run by the dozen."""

import json
from pathlib import Path

import numpy as np

from harness.experiment import run_experiment

FUSION = [
    {"method": "rrf", "rank_constant": [10, 60], "window": 20},
    {"method": "linear", "normalizer": "min_max", "weights": {"step": 0.25}, "window": 20},
]
WORDS = [f"w{number}" for number in range(300)]


class Lists:
    """An experiment over two run files, `a` and `b`, whose quality a test sets."""

    DOCUMENTS = 20

    def __init__(self, folder: Path, queries=300, datasets=("shop",)):
        self.folder, self.queries, self.datasets = folder, queries, datasets
        self.judge()
        self.retrieve()

    def judge(self, extra=""):
        """Each query's `d0` is relevant."""
        rows = "".join(f"q{query:03} 0 d0 1\n" for query in range(self.queries))
        for dataset in self.datasets:
            (self.folder / f"{dataset}.qrels").write_text(rows + extra, encoding="utf-8")

    def retrieve(self, spoiled=0, night=None):
        """`a` loses the relevant document of its first `spoiled` queries. Each `night` has its own noise."""
        for number, dataset in enumerate(self.datasets):
            for side, name in enumerate("ab"):
                scores = np.random.default_rng([number, side]).normal(size=(self.queries, self.DOCUMENTS))
                scores[:, 0] += 1.5
                if night is not None:
                    scores += np.random.default_rng([number, side, 1, night]).normal(size=scores.shape)
                if name == "a":
                    scores[:spoiled, 0] = -9
                lines = (
                    f"q{q:03} Q0 d{d} 0 {score:.4f} {name}\n" for (q, d), score in np.ndenumerate(scores)
                )
                (self.folder / f"{dataset}.{name}.trec").write_text("".join(lines), encoding="utf-8")

    def config(self, **settings):
        """The path of a config with these further settings."""
        values = {
            "name": "nightly",
            "datasets": [{"name": name, "judgments": f"{name}.qrels"} for name in self.datasets],
            "retrievers": {name: {"type": "run", "path": f"{{dataset}}.{name}.trec"} for name in "ab"},
            "fusion": FUSION,
            "metrics": ["ndcg@10", "mrr@10"],
        }
        return write_config(self.folder / "nightly.yaml", values | settings)

    def run(self, out=None, **settings):
        return run_experiment(self.config(**settings), out and self.folder / out)


def write_config(path, values):
    path.write_text(json.dumps(values, indent=1), encoding="utf-8")
    return path


def write_texts(folder: Path, model, documents=1000, shuffled=False):
    """An experiment with BM25 and a model. More `documents` keep the earlier ones."""
    texts = [np.random.default_rng(row).choice(WORDS, 5 + row % 25) for row in range(documents)]
    rows = [f"d{row},{' '.join(words)}\n" for row, words in enumerate(texts)]
    if shuffled:
        np.random.default_rng(0).shuffle(rows)
    files = {
        "corpus": ["id,text\n", *rows],
        "queries": ["id,text\n", *(f"q{row},é {' '.join(texts[row][:3])}\n" for row in range(60))],
        "judgments": ["query_id,doc_id,grade\n", *(f"q{row},d{row},1\n" for row in range(60))],
    }
    for name, lines in files.items():
        (folder / f"{name}.csv").write_text("".join(lines), encoding="utf-8")
    retrievers = {"bm25": {"type": "bm25"}, "knn": {"type": "knn", "model": str(model)}}
    dataset = {"name": "texts"} | {name: f"{name}.csv" for name in files}
    return write_config(
        folder / "texts.yaml", {"datasets": [dataset], "retrievers": retrievers, "fusion": FUSION}
    )
