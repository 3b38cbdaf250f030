"""Counting terms in documents, with each distinct word analysed once."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from harness.ranking import Array
from harness.retrieval.analysis import EDGE_PUNCTUATION
from harness.threads import in_threads


@dataclass(frozen=True)
class Postings:
    """One field's statistics. The queries are known in advance, so only their terms are kept."""

    frequencies: sparse.csr_array
    """Terms x documents."""
    lengths: Array
    """Each document's count of all terms."""


@dataclass(frozen=True)
class _Split:
    """A batch of documents, split at white space."""

    offsets: Array
    pieces: Array
    """For each piece of text, its position among the batch's distinct pieces."""
    distinct: pa.Array


def count_terms(
    batches: Iterable[pa.Array], analyze: Callable[[str], list[str]], terms: Mapping[str, int]
) -> Postings:
    """Count `terms`, which maps each to its row, in batches of texts."""
    splits = list(in_threads(_split, batches))
    words = pc.dictionary_encode(pa.concat_arrays([split.distinct for split in splits]))
    word_terms, word_lengths = _analyze(words.dictionary.to_pylist(), analyze, terms)
    word_rows = np.split(np.asarray(words.indices), np.cumsum([len(split.distinct) for split in splits])[:-1])

    def count(number: int) -> tuple[sparse.csr_array, Array]:
        split, rows = splits[number], word_rows[number]
        shape = (len(split.offsets) - 1, len(rows))
        pieces = sparse.csr_array((np.ones(len(split.pieces), np.int32), split.pieces, split.offsets), shape)
        return pieces @ word_terms[rows], pieces @ word_lengths[rows]

    frequencies, lengths = zip(*in_threads(count, range(len(splits))), strict=True)
    splits.clear()
    return Postings(sparse.vstack(frequencies, format="csr").T.tocsr(), np.concatenate(lengths))


def _split(texts: pa.Array) -> _Split:
    lists = pc.ascii_split_whitespace(texts)
    pieces = pc.dictionary_encode(lists.flatten())
    offsets = np.asarray(lists.offsets, np.int32)
    # No analyzer keeps case or edge punctuation, and dropping them here leaves far fewer distinct words.
    distinct = pc.ascii_lower(pc.ascii_trim(pieces.dictionary, EDGE_PUNCTUATION))
    return _Split(offsets, np.asarray(pieces.indices), distinct)


def _analyze(
    words: list[str], analyze: Callable[[str], list[str]], terms: Mapping[str, int]
) -> tuple[sparse.csr_array, Array]:
    """Words x wanted terms, and how many terms each word holds in all."""
    analysed = list(map(analyze, words))
    lengths = np.fromiter(map(len, analysed), np.int32, len(words))
    flat = itertools.chain.from_iterable(analysed)
    columns = np.fromiter(map(terms.get, flat, itertools.repeat(-1)), np.int32, lengths.sum())
    wanted = columns >= 0
    rows = np.repeat(np.arange(len(words), dtype=np.int32), lengths)[wanted]
    ones = np.ones(len(rows), np.int32)
    return sparse.csr_array((ones, (rows, columns[wanted])), (len(words), len(terms))), lengths
