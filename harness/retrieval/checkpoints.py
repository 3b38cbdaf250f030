"""A model's output for each distinct text, gathered from the cache and added to it as the work goes."""

import hashlib
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.cache import Shelf, key_of
from harness.ranking import Array

type Fill = Callable[[Array], Iterator[tuple[Array, Array, Array]]]
"""From rows of the texts to checkpoints: some of those rows, their outputs, and which were cut."""


class Outputs:
    """The distinct texts of one request, and the vectors found for them so far."""

    def __init__(self, keys: list[bytes], sizes: Array, shelf: Shelf) -> None:
        """`keys` and `sizes` identify each text and give its length."""
        encoded = pc.dictionary_encode(pa.array(keys, pa.binary(16)))
        self.rows = np.asarray(encoded.indices)
        """Each text's row of `matrix`."""
        self.matrix: Array = np.empty((0, 0), np.float32)
        self._keys, self._sizes, self._shelf = encoded.dictionary, sizes, shelf
        self._row_of = {key: row for row, key in enumerate(self._keys.to_pylist())}
        self._first = np.unique(self.rows, return_index=True)[1]
        self._seen: set[str] = set()
        self._have = np.zeros(len(self._keys), bool)
        self._cut = np.zeros(len(self._keys), bool)

    @property
    def texts_cut(self) -> int:
        """How many texts the model's length limit cut."""
        return int(self._cut[self.rows].sum())

    def complete(self, fill: Fill) -> None:
        """Read the cache, then have `fill` compute what is missing, unless another job does so first."""
        if self._read():
            return
        # Only a job with the same texts is waited for: another corpus must not hold this one up for hours.
        with self._shelf.locked(short_digest(b"".join(sorted(self._row_of))).hex()):
            if self._read():
                return
            for texts, vectors, cut in fill(self._first[self._missing_by_length()]):
                keys = self._keys.take(self.rows[texts])
                column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
                entry = pa.table({"key": keys, "vector": column, "cut": cut})
                self._shelf.put(key_of([key.hex() for key in keys.to_pylist()]), entry)
                self._add(entry)

    def _missing_by_length(self) -> Array:
        # A fixed order and fixed checkpoints give a resumed run the batches, and so the bits, of a clean one.
        table = pa.table({"size": self._sizes[self._first], "key": self._keys})
        order = np.asarray(pc.sort_indices(table, [("size", "descending"), ("key", "ascending")]))
        return order[~self._have[order]].astype(np.int64)

    def _read(self) -> bool:
        """Whether nothing is missing after reading the entries that are new."""
        for name in self._shelf.names():
            if (
                name not in self._seen
                and not self._have.all()
                and (entry := self._shelf.get(name)) is not None
            ):
                self._seen.add(name)
                self._add(entry)
        return bool(self._have.all())

    def _add(self, entry: pa.Table) -> None:
        rows = np.array([self._row_of.get(key, -1) for key in entry["key"].to_pylist()])
        new = (rows >= 0) & ~self._have[rows]
        vectors = np.asarray(entry["vector"].combine_chunks().flatten()).reshape(len(rows), -1)
        if not self.matrix.size:
            self.matrix = np.empty((len(self._keys), vectors.shape[1]), np.float32)
        self.matrix[rows[new]] = vectors[new]
        self._cut[rows[new]] = np.asarray(entry["cut"])[new]
        self._have[rows[new]] = True


def text_keys(texts: pa.Array) -> list[bytes]:
    return [short_digest(text.as_buffer()) for text in texts]


def short_digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]
