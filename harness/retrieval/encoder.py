"""Texts to vectors, each distinct text once, checkpointed in the cache as it goes."""

import re
from collections.abc import Callable, Iterator, Sequence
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
from harness.retrieval.checkpoints import Outputs, text_keys
from harness.retrieval.inference import Runner
from harness.retrieval.models import load_model, resolve_precision, revision_of

type Role = Literal["query", "document"]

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
                f"max_length is {spec.max_length}, but '{self._name}' reads at most {card['positions']} "
                "tokens. Lower it."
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

        def fill(missing: Array) -> Iterator[tuple[Array, Array, Array]]:
            note(f"{label}: encoding {len(missing):,} texts with {self._name} in {identity['precision']}")
            with track(label, len(missing)) as advance:
                for rows in self._runner.checkpoints(missing):
                    yield rows, *self._embed(texts.take(rows).to_pylist(), role, advance)

        outputs = Outputs(text_keys(texts), np.asarray(pc.binary_length(texts)), shelf)
        outputs.complete(fill)
        return outputs.matrix, outputs.rows, outputs.texts_cut

    def _embed(self, texts: Sequence[str], role: Role, advance: Callable[[int], None]) -> tuple[Array, Array]:
        prompt = self.identity[f"{role}_prompt"]
        vectors, cut = self._runner.run(texts, "sentence_embedding", advance, prompt=prompt, task=role)
        vectors = vectors[:, : self._model.truncate_dim]
        if not np.isfinite(vectors).all():
            raise InputError(f"'{self._name}' gave vectors that are not finite. Set `precision: float32`.")
        return vectors, cut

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
