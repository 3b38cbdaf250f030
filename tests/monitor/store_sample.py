"""Store a small result of the current format: `python -m tests.monitor.store_sample`.

Run it once for each new format version. Every later release must open the folders of the earlier ones as they
are, so it replaces none.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np

from harness.experiment import run_experiment
from harness.store.layout import FORMAT_VERSION
from tests.monitor.invented import WORDS, write_config

STORED = Path(__file__).parent / "stored"
QUERIES, DOCUMENTS = 12, 16


def write_experiment(folder):
    """Invented words and vectors. Each query is a noisy copy of the document with its number."""
    random = np.random.default_rng(0)
    words, vectors = random.choice(WORDS[:20], (DOCUMENTS, 6)), random.normal(size=(DOCUMENTS, 4))
    tables = {
        "corpus": [
            {"id": f"d{row}", "title": "é", "text": " ".join(words[row]), "vector": vectors[row].tolist()}
            for row in range(DOCUMENTS)
        ],
        "queries": [
            {"id": f"q{row}", "text": " ".join(words[row][:2]), "kind": "xy"[row % 2]}
            | {"vector": random.normal(vectors[row]).tolist()}
            for row in range(QUERIES)
        ],
        "judgments": [
            {"query_id": f"q{row}", "doc_id": f"d{row + step}", "grade": 2 - step}
            for row in range(QUERIES)
            for step in range(3)
        ],
    }
    for name, rows in tables.items():
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    values = {
        "datasets": [{"name": "words"} | {name: f"{name}.jsonl" for name in tables}],
        "retrievers": {"bm25": {"type": "bm25"}, "knn": {"type": "knn"}},
        "fusion": [
            {"method": "rrf", "window": 5},
            {"method": "linear", "normalizer": "min_max", "weights": [[0.7, 0.3]], "window": 5},
        ],
        "metrics": ["ndcg@5", "mrr@5"],
        "slices": "kind",
        "gate": {"floors": [{"at_least": 0.1}]},
    }
    return write_config(folder / "stored.yaml", values)


def main():
    target = STORED / f"v{FORMAT_VERSION}"
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place).resolve()
        os.environ["HARNESS_CACHE"] = str(folder / "cache")
        config = write_experiment(folder)
        # The second run has a baseline, so its result holds checks and peaks.
        run_experiment(config, folder / "first")
        result = run_experiment(config, folder / "second")
        shutil.copytree(result.folder, target, ignore=shutil.ignore_patterns("report.html"))
    result.manifest["files"].remove("report.html")
    write_config(target / "manifest.json", result.manifest)
    for path in (target / "manifest.json", target / "gate.json", target / "report.md"):
        path.write_text(path.read_text(encoding="utf-8").replace(str(folder), "/example"), encoding="utf-8")


if __name__ == "__main__":
    main()
