"""Texts or pairs as a model's batches: tokenized once, sorted by length and cut by a token budget."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from harness.ranking import Array

UNPADDED = {"common": {"return_tensors": None}, "text": {"padding": False}}
BYTES_PER_TOKEN = 4


class Batches:
    """`options` are those of the model's `preprocess`."""

    def __init__(self, model: Any, inputs: Sequence[Any], **options: Any) -> None:
        from sentence_transformers.base.modules import Transformer

        self._model, self._inputs, self._options = model, inputs, options
        self._features: dict[str, Any] | None = None
        self.cut = np.zeros(len(inputs), bool)
        """Which inputs the model's length limit cut."""
        # Only a text encoder is known to want nothing of a batch but padding.
        if type(model[0]) is Transformer and model[0].modalities == ["text"] and not model[0].query_expansion:
            features = model.preprocess(inputs, processing_kwargs=UNPADDED, **options)
            self._features = {k: pa.array(v) if isinstance(v, list) else v for k, v in features.items()}
            self._lengths = np.diff(self._features["input_ids"].offsets)
            if encodings := getattr(features, "encodings", None):
                self.cut = np.array([bool(encoding.overflowing) for encoding in encodings])
        else:
            self._lengths = np.array([len(str(one).encode()) // BYTES_PER_TOKEN for one in inputs])

    def within(self, budget: int) -> Iterator[tuple[Array, Any]]:
        """Rows of the inputs and their features, about `budget` tokens at a time, longest first."""
        order, start = np.argsort(-self._lengths, kind="stable"), 0
        while start < len(order):
            rows = order[start : start + max(1, round(budget / max(1, self._lengths[order[start]])))]
            start += len(rows)
            if self._features is None:
                yield rows, self._model.preprocess([self._inputs[row] for row in rows], **self._options)
            else:
                yield (
                    rows,
                    {name: self._padded(name, values, rows) for name, values in self._features.items()},
                )

    def _padded(self, name: str, values: Any, rows: Array) -> Any:
        import torch

        if not isinstance(values, pa.Array):
            return values
        tokenizer, lengths = self._model.tokenizer, self._lengths[rows]
        filled = np.arange(lengths.max()) < lengths[:, None]
        filler = {"input_ids": tokenizer.pad_token_id, "token_type_ids": tokenizer.pad_token_type_id}
        padded = np.full(filled.shape, filler.get(name, 0), np.int64)
        padded[filled[:, ::-1] if tokenizer.padding_side == "left" else filled] = values.take(rows).flatten()
        return torch.from_numpy(padded)
