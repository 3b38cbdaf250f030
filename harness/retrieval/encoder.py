"""Texts to vectors, each distinct text once, checkpointed in the cache as it goes."""

import hashlib
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.cache import Shelf, key_of
from harness.config.retrievers import Knn
from harness.errors import InputError
from harness.progress import note, track
from harness.ranking import Array
from harness.retrieval.inference import Runner
from harness.retrieval.models import load_model, resolve_precision, revision_of

type Role = Literal["query", "document"]

CPU_TEXTS_PER_CHECKPOINT = 256
GPU_TEXTS_PER_CHECKPOINT = 8192
E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?", re.IGNORECASE)
"""E5 was trained with prefixes that its files do not declare."""


class Encoder:
    """One model with its settings. It is loaded only when a text is missing from the cache."""

    def __init__(self, name: str, spec: Knn) -> None:
        self._name, self._spec = name, spec

    @cached_property
    def identity(self) -> dict[str, Any]:
        """Everything that the vectors depend on."""
        spec = self._spec
        revision = revision_of("SentenceTransformer", self._name, spec.revision)
        card = Shelf("models").remember(key_of(self._name, revision), self._read_card)
        if spec.max_length and card["positions"] and spec.max_length > card["positions"]:
            raise InputError(
                f"max_length is {spec.max_length}, but '{self._name}' reads at most {card['positions']} tokens. "
                "Lower it."
            )
        is_e5 = E5.fullmatch(Path(self._name).name)
        query = card["query_prompt"] or ("query: " if is_e5 else "")
        document = card["document_prompt"] or ("passage: " if is_e5 else "")
        return {
            "name": self._name,
            "revision": revision,
            "query_prompt": query if spec.query_prompt is None else spec.query_prompt,
            "document_prompt": document if spec.document_prompt is None else spec.document_prompt,
            "max_length": spec.max_length or card["max_length"],
            "precision": resolve_precision(self._name, spec.precision),
            "asymmetric": card["asymmetric"],
        }

    def encode(self, texts: pa.Array, role: Role, label: str) -> tuple[Array, Array, int]:
        """The distinct vectors, each text's row among them, and how many texts the length limit cut."""
        identity = self.identity
        prompt = identity[f"{role}_prompt"]
        model = [identity[key] for key in ("name", "revision", "max_length", "precision")]
        shelf = Shelf("embeddings", key_of(model, prompt, role if identity["asymmetric"] else None))
        found = _Found(texts)
        found.read(shelf)
        if not found.have.all():
            with shelf.locked():
                found.read(shelf)
                self._fill(found, shelf, role, label)
        return found.matrix, found.rows, int(found.cut[found.rows].sum())

    def _fill(self, found: _Found, shelf: Shelf, role: Role, label: str) -> None:
        # A fixed order and fixed checkpoints give a resumed run the batches, and so the bits, of a clean one.
        missing = found.missing_by_length()
        if not len(missing):
            return
        note(f"{label}: encoding {len(missing):,} texts with {self._name} in {self.identity['precision']}")
        step = CPU_TEXTS_PER_CHECKPOINT if self._runner.on_cpu else GPU_TEXTS_PER_CHECKPOINT
        with track(label, len(missing)) as advance:
            for start in range(0, len(missing), step):
                rows = missing[start : start + step]
                vectors, cut = self._embed(found.texts(rows), role, advance)
                keys = found.keys.take(rows)
                column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
                entry = pa.table({"key": keys, "vector": column, "cut": cut})
                shelf.put(key_of([key.hex() for key in keys.to_pylist()]), entry)
                found.add(entry)

    def _embed(self, texts: Sequence[str], role: Role, advance: Callable[[int], None]) -> tuple[Array, Array]:
        prompt = self.identity[f"{role}_prompt"]
        tokens = self._runner.token_counts([prompt + text for text in texts])
        order, parts = [], []
        for rows, values in self._runner.run(texts, tokens, "sentence_embedding", prompt=prompt, task=role):
            order.append(rows)
            parts.append(values[:, : self._model.truncate_dim])
            advance(len(rows))
        vectors = np.concatenate(parts)[np.argsort(np.concatenate(order))]
        if not np.isfinite(vectors).all():
            raise InputError(f"'{self._name}' gave vectors that are not finite. Set `precision: float32`.")
        return vectors, tokens > (self.identity["max_length"] or np.inf)

    @cached_property
    def _model(self) -> Any:
        return load_model("SentenceTransformer", self._name, self._spec.revision)

    @cached_property
    def _runner(self) -> Runner:
        precision = self.identity["precision"]
        if self._spec.max_length:
            self._model.max_seq_length = self._spec.max_length
        return Runner(self._model, precision)

    def _read_card(self) -> dict[str, Any]:
        model = self._model
        default = model.prompts.get(model.default_prompt_name) or ""
        documents = (model.prompts.get(name) for name in ("document", "passage", "corpus"))
        limit = model.max_seq_length
        return {
            "query_prompt": model.prompts.get("query") or default,
            "document_prompt": next(filter(None, documents), default),
            "max_length": limit if isinstance(limit, int) else None,
            "positions": getattr(
                getattr(model.transformers_model, "config", None), "max_position_embeddings", None
            ),
            "asymmetric": any(type(module).__name__ == "Router" for module in model)
            or any(getattr(model[0], f"{role}_length", None) for role in ("query", "document")),
        }


class _Found:
    """The distinct texts of one request, and the vectors gathered for them so far."""

    def __init__(self, texts: pa.Array) -> None:
        digests = [hashlib.sha256(text.as_buffer()).digest()[:16] for text in texts]
        encoded = pc.dictionary_encode(pa.array(digests, pa.binary(16)))
        self.keys, self.rows = encoded.dictionary, np.asarray(encoded.indices)
        self._row_of = {key: row for row, key in enumerate(self.keys.to_pylist())}
        self._texts, self._first = texts, np.unique(self.rows, return_index=True)[1]
        self._seen: set[str] = set()
        self.have = np.zeros(len(self.keys), bool)
        self.cut = np.zeros(len(self.keys), bool)
        self.matrix: Array = np.empty((0, 0), np.float32)

    def texts(self, rows: Array) -> list[str]:
        return list(self._texts.take(self._first[rows]).to_pylist())

    def missing_by_length(self) -> Array:
        table = pa.table({"size": pc.binary_length(self._texts).take(self._first), "key": self.keys})
        order = np.asarray(pc.sort_indices(table, [("size", "descending"), ("key", "ascending")]))
        return order[~self.have[order]].astype(np.int64)

    def read(self, shelf: Shelf) -> None:
        for name in shelf.names():
            if name not in self._seen and not self.have.all() and (entry := shelf.get(name)) is not None:
                self._seen.add(name)
                self.add(entry)

    def add(self, entry: pa.Table) -> None:
        rows = np.array([self._row_of.get(key, -1) for key in entry["key"].to_pylist()])
        new = (rows >= 0) & ~self.have[rows]
        vectors = np.asarray(entry["vector"].combine_chunks().flatten()).reshape(len(rows), -1)
        if not self.matrix.size:
            self.matrix = np.empty((len(self.keys), vectors.shape[1]), np.float32)
        self.matrix[rows[new]] = vectors[new]
        self.cut[rows[new]] = np.asarray(entry["cut"])[new]
        self.have[rows[new]] = True
