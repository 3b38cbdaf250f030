"""Encoding with a loaded model, checkpoints included, on a GPU if there is one."""

import os
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.inputs import BEIR, MODEL, WORK, beir_texts
from benchmarks.timing import in_process, require, row
from harness.config.retrievers import Knn
from harness.ranking import strings
from harness.retrieval.encoder import Encoder

CPU_STRIDE = 16


def _texts() -> list[str]:
    import torch

    texts = list(dict.fromkeys(text for name in BEIR for text in beir_texts(name, "corpus")))
    return texts if torch.cuda.is_available() else texts[::CPU_STRIDE]


def ours() -> Callable[[], Any]:
    texts, encoder = _texts(), Encoder(MODEL, Knn(type="knn", model=MODEL))

    def work(texts: list[str] = texts) -> Any:
        with tempfile.TemporaryDirectory(dir=WORK) as os.environ["HARNESS_CACHE"]:
            matrix, places, _ = encoder.encode(strings(texts), "document", "documents")
        return matrix[places], encoder.identity["precision"]

    work(texts[:64])
    return work


def theirs() -> Callable[[], Any]:
    from sentence_transformers import SentenceTransformer

    texts, model = _texts(), SentenceTransformer(MODEL)
    model.encode(texts[:64])
    return lambda: (model.encode(texts), model.device.type)


def rows() -> Iterator[str]:
    mine, other = in_process(ours, rounds=2), in_process(theirs, rounds=2)
    case = f"Encoding {len(mine.answer[0]):,} BEIR documents on {other.answer[1]}, {mine.answer[1]}"
    cosine = np.einsum("ij,ij->i", mine.answer[0], other.answer[0]).min()
    require(cosine > 0.999, case, cosine)
    yield row(case, "sentence-transformers' defaults", mine, other)
