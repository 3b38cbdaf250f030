"""Small seeded experiments over run files, which need no model."""

import csv
import json

import numpy as np

import harness

MARKUP = '</script><img src=x onerror="window.ran=1"><b>bold</b> <!-- & $x$ %{y} *a* _b_ [c](d) | \\e'
FORMULA = "=1+1"
ESCAPE = "red\x1b[31m 日本語の検索 www.example.com"
DOCUMENTS, HITS = 60, 20
FUSION = [
    {"method": "rrf", "rank_constant": [10, 60], "weights": {"step": 0.25}, "window": [10, 20]},
    {"method": "linear", "normalizer": ["min_max", "l2"], "weights": {"step": 0.25}, "window": [10, 20]},
]


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def dataset(folder, name="shop", *, queries=40, lists=("lex", "vec"), text=True, dev=0, seed=0):
    """Write a dataset and a run for each list. Each run sees the true grades through noise of its own."""
    rng = np.random.default_rng(seed)
    ids, docs = [f"q{n}" for n in range(queries + dev)], [f"{n:03}" for n in range(DOCUMENTS)]
    grades = rng.choice(4, (len(ids), DOCUMENTS), p=[0.88, 0.05, 0.04, 0.03])
    grades[:, 0] = 2
    for run in lists:
        scores = 9 + grades + rng.normal(0, 1.2, grades.shape)
        hits = {
            query: {docs[doc]: row[doc] for doc in np.argsort(-row)[:HITS]}
            for query, row in zip(ids, scores, strict=True)
        }
        (folder / f"{name}.{run}.json").write_text(json.dumps(hits))
    judged = np.argwhere((grades > 0) | (rng.random(grades.shape) < 0.1))
    spec = {"name": name}
    for key, wanted in {"judgments": judged[:, 0] < queries, "dev": judged[:, 0] >= queries}.items():
        if rows := [(ids[query], docs[doc], grades[query, doc]) for query, doc in judged[wanted]]:
            spec[key] = str(write_csv(folder / f"{name}.{key}.csv", [("query_id", "doc_id", "grade"), *rows]))
    if text:
        titles = [MARKUP, FORMULA, "Café", *(f"Title {doc}" for doc in docs[3:])]
        rows = [(doc, title, f"About {doc}") for doc, title in zip(docs, titles, strict=True)]
        spec["corpus"] = write_csv(folder / f"{name}.corpus.csv", [("id", "title", "text"), *rows])
        texts = [MARKUP, *(f"find {'more ' * (n % 3)}item{n}" for n in range(1, len(ids)))]
        rows = [(ids[n], texts[n], (MARKUP, FORMULA, ESCAPE)[n % 3]) for n in range(len(ids))]
        spec["queries"] = write_csv(folder / f"{name}.queries.csv", [("id", "text", "kind"), *rows])
    return spec


def config(folder, datasets, lists=("lex", "vec"), **settings):
    retrievers = {name: {"type": "run", "path": folder / f"{{dataset}}.{name}.json"} for name in lists}
    fusion = {"fusion": FUSION} if len(lists) > 1 else {}
    return {"name": "case", "datasets": datasets, "retrievers": retrievers} | fusion | settings


def run(folder, lists=("lex", "vec"), settings=None, **options):
    """One dataset."""
    spec = dataset(folder, lists=lists, **options)
    return harness.run(config(folder, [spec], lists, **settings or {}), folder / "result")
