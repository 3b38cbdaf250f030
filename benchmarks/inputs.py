"""The public collections, and large seeded inputs that are made once and kept in a scratch folder."""

import json
import os
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("HARNESS_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
WORK = Path(tempfile.gettempdir()) / "harness-benchmarks"
WORK.mkdir(exist_ok=True)

BEIR = ("scifact", "nfcorpus", "arguana")
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSIONS = 384


def made(name: str, make: Callable[[Path], object]) -> Path:
    if not (path := WORK / name).exists():
        make(partial := WORK / f"partial-{name}")
        partial.rename(path)
    return path


def beir_texts(name: str, part: str) -> list[str]:
    """`part` is `corpus` or `queries`."""
    with zipfile.ZipFile(DATA / "beir" / f"{name}.zip") as archive:
        records = map(json.loads, archive.read(f"{name}/{part}.jsonl").splitlines())
        return [f"{record.get('title', '')} {record['text']}".strip() for record in records]


def documents(count: int) -> list[str]:
    """Four sentences each, drawn from the three BEIR corpora."""
    sentences = [
        s for name in BEIR for text in beir_texts(name, "corpus") for s in text.split(". ") if len(s) > 20
    ]
    drawn = np.random.default_rng(0).integers(len(sentences), size=(count, 4)).tolist()
    return [". ".join(sentences[at] for at in four) for four in drawn]


def queries(count: int) -> list[str]:
    """SciFact's claims and NFCorpus's short queries, in turn."""
    pairs = zip(beir_texts("scifact", "queries"), beir_texts("nfcorpus", "queries"), strict=False)
    return [text for pair in pairs for text in pair][:count]


def vectors(count: int, seed: int) -> Path:
    """An .npy file of unit vectors."""

    def make(path: Path) -> None:
        matrix, rng = (
            np.lib.format.open_memmap(path, "w+", np.float32, (count, DIMENSIONS)),
            np.random.default_rng(seed),
        )
        for block in np.array_split(matrix, 1 + count // 50_000):
            block[:] = rng.standard_normal(block.shape, np.float32)
            block /= np.linalg.norm(block, axis=1, keepdims=True)
        matrix.flush()

    return made(f"vectors-{count}-{seed}.npy", make)


def deep_run(count: int, seed: int) -> Path:
    """A TREC run of 1,000 hits a query. Two seeds share many hits, and tend to rank them alike."""

    def make(path: Path) -> None:
        rng = np.random.default_rng(seed)
        with path.open("w") as file:
            for query in range(count):
                scores = 20 - 1.5 * np.log(np.arange(1, 20_001)) + rng.normal(0, 1.5, 20_000)
                best = np.argsort(-scores)[:1000]
                hits = enumerate(zip(_doc_ids(query, best), scores[best].tolist(), strict=True), 1)
                file.writelines(f"{query} Q0 {doc} {rank} {score:.8f} run\n" for rank, (doc, score) in hits)

    return made(f"deep{seed}-{count}.trec", make)


def deep_judgments(count: int) -> Path:
    def make(path: Path) -> None:
        rng = np.random.default_rng(0)
        judged = ((query, _doc_ids(query, np.unique(rng.geometric(0.08, 3)) - 1)) for query in range(count))
        path.write_text(
            "".join(f"{query} 0 {doc} {rng.integers(1, 4)}\n" for query, docs in judged for doc in docs)
        )

    return made(f"deep-{count}.qrels", make)


def _doc_ids(query: int, places: np.ndarray) -> list[int]:
    """Ids spread over a collection the size of MS MARCO."""
    return ((query * 1_000_003 + places * 7919) % 8_841_823).tolist()
