"""The vectors of a kNN retriever: encoded by its model, or given with the data."""

from typing import Any

from harness.config.retrievers import Knn
from harness.data.dataset import Corpus, Dataset, Vectors
from harness.errors import InputError
from harness.ranking import strings
from harness.retrieval.encoder import Encoder

ENCODER_SETTINGS = {"model", "revision", "query_prompt", "document_prompt", "max_length", "precision"}


class Encoders:
    """Gives vectors for any kNN spec, and loads each model at most once."""

    def __init__(self) -> None:
        self._encoders: dict[str, Encoder] = {}
        self._cut: dict[tuple[Encoder, str, tuple[str, ...] | None], int] = {}

    def documents(self, spec: Knn, corpus: Corpus) -> Vectors:
        """A vector for each row of the corpus."""
        if spec.model is None:
            return _given(corpus.vectors, "documents")
        encoder = self._encoder(spec)
        matrix, rows, cut = encoder.encode(corpus.joined(spec.fields), "document", "documents")
        self._cut[encoder, corpus.digest, spec.fields] = cut
        return Vectors(matrix, rows)

    def queries(self, spec: Knn, dataset: Dataset) -> Vectors:
        """A vector for each row of the dataset's queries."""
        if spec.model is None:
            return _given(dataset.query_vectors, "queries")
        matrix, rows, _ = self._encoder(spec).encode(strings(dataset.queries["text"]), "query", "queries")
        return Vectors(matrix, rows)

    def identity(self, spec: Knn, dataset: Dataset) -> dict[str, Any]:
        """JSON values that, with the dataset's text, decide the vectors. It encodes nothing."""
        if spec.model is not None:
            return self._encoder(spec).identity | {"fields": spec.fields}
        documents = dataset.corpus and dataset.corpus.vectors and dataset.corpus.vectors.digest
        return {"documents": documents or None, "queries": _given(dataset.query_vectors, "queries").digest}

    def facts(self, spec: Knn, dataset: Dataset) -> dict[str, Any]:
        """What the manifest records: the model, and the documents that it cut if it was asked for them."""
        if spec.model is None:
            return {"vectors": self.identity(spec, dataset)}
        encoder = self._encoder(spec)
        cut = self._cut.get((encoder, dataset.corpus.digest, spec.fields)) if dataset.corpus else None
        return {"model": encoder.identity} | ({} if cut is None else {"documents_cut": cut})

    def _encoder(self, spec: Knn) -> Encoder:
        key = spec.model_dump_json(include=ENCODER_SETTINGS)
        return self._encoders.setdefault(key, Encoder(str(spec.model), spec))


def _given(vectors: Vectors | None, of: str) -> Vectors:
    if vectors is None:
        raise InputError(
            f"a knn retriever has no `model`, and the {of} come without vectors. "
            "Name a model, or give vectors."
        )
    return vectors
