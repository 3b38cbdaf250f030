"""BM25 and kNN against plain versions, on generated corpora."""

import math

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.config.retrievers import Bm25
from harness.data.dataset import Corpus, Vectors
from harness.errors import InputError
from harness.ranking import strings
from harness.retrieval import bm25, knn
from harness.retrieval.analysis import ANALYZERS
from tests.fusion.cases import ELASTICSEARCH, OPENSEARCH
from tests.fusion.plain import ranked

WORDS = [
    "run",
    "Running,",
    "the",
    "(d)",
    "vitamin",
    "U.S.A.",
    "3.5",
    "it's",
    "e-mail",
    "東京都",
    "İz",
    "\t",
    "-",
]
TEXT = st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join)


def search(texts, queries, depth=100, **spec):
    ids = [f"d{number:02}" for number in range(len(texts))]
    corpus = Corpus(pa.table({"doc_id": strings(ids), "text": strings(texts)}), ("text",))
    spec = Bm25(type="bm25", **spec)
    index = bm25.Bm25Index(corpus, strings([str(n) for n in range(len(queries))]), queries, spec.analyzer)
    return list(index.search(spec, depth, OPENSEARCH).to_dict().values())


def plain_bm25(texts, query, analyze, k1, b):
    documents = {f"d{number:02}": terms for number, text in enumerate(texts) if (terms := analyze(text))}
    scores = {}
    for term in analyze(query):
        having = {doc: terms for doc, terms in documents.items() if term in terms}
        for doc, terms in having.items():
            idf = math.log(1 + (len(documents) - len(having) + 0.5) / (len(having) + 0.5))
            length = (
                bm25.stored_length(np.array(len(terms))) * len(documents) / sum(map(len, documents.values()))
            )
            scores[doc] = scores.get(doc, 0) + idf * terms.count(term) / (
                terms.count(term) + k1 * (1 - b + b * length)
            )
    return scores


@given(
    st.lists(TEXT, min_size=1, max_size=15),
    TEXT,
    st.sampled_from(list(ANALYZERS)),
    st.sampled_from([0, 0.9, 2]),
    st.sampled_from([0, 0.4, 1]),
)
def test_bm25_is_the_formula_and_returns_real_matches_only(texts, query, analyzer, k1, b):
    [hits] = search(texts, [query], analyzer=analyzer, k1=k1, b=b)
    assert hits == pytest.approx(plain_bm25(texts, query, ANALYZERS[analyzer], k1, b), rel=1e-5)
    assert list(hits) == ranked(hits)


def test_a_tie_at_the_cut_goes_by_id():
    assert list(search(["shoe"] * 30, ["shoe"], depth=2)[0]) == ["d29", "d28"]


def test_lengths_are_stored_in_one_byte():
    lengths = np.array([0, 39, 40, 41, 100, 1000])
    assert bm25.stored_length(lengths).tolist() == [0, 39, 40, 40, 96, 984]


def nearest(documents, queries, similarity, depth, target=ELASTICSEARCH):
    sides = [Vectors(np.asarray(side, np.float32), np.arange(len(side))) for side in (documents, queries)]
    ids = [strings([f"{number:05}" for number in range(len(side))]) for side in (documents, queries)]
    return list(knn.search(*sides, *ids, similarity, depth, target).to_dict().values())


PLAIN_SCORES = {
    "cosine": lambda q, d: (1 + d @ q / np.linalg.norm(d, axis=1) / np.linalg.norm(q)) / 2,
    "l2": lambda q, d: 1 / (1 + ((d - q) ** 2).sum(axis=1)),
    "max_inner_product": lambda q, d: np.where(d @ q < 0, 1 / (1 + abs(d @ q)), d @ q + 1),
}


@pytest.mark.parametrize("similarity", PLAIN_SCORES)
@pytest.mark.parametrize(("distinct", "depth"), [(9000, 10), (9000, 1000), (7, 50), (3, 20_000)])
@pytest.mark.parametrize("block", [(knn.DOCUMENTS_PER_BLOCK, knn.QUERIES_PER_BLOCK), (64, 2)])
def test_knn_is_exact_even_among_many_equal_vectors(similarity, distinct, depth, block, monkeypatch):
    # With small blocks, threads are still scanning while the floors rise.
    monkeypatch.setattr(knn, "DOCUMENTS_PER_BLOCK", block[0])
    monkeypatch.setattr(knn, "QUERIES_PER_BLOCK", block[1])
    rng = np.random.default_rng(distinct)
    documents = rng.normal(size=(distinct, 8)).astype(np.float32)[rng.integers(distinct, size=9000)]
    queries = rng.normal(size=(5, 8)).astype(np.float32)
    for query, hits in zip(queries, nearest(documents, queries, similarity, depth), strict=True):
        scores = PLAIN_SCORES[similarity](query.astype(float), documents.astype(float)).astype(np.float32)
        wanted = {f"{number:05}": score for number, score in enumerate(scores.tolist())}
        assert list(hits.items()) == [(doc, wanted[doc]) for doc in ranked(wanted)[:depth]]


def test_under_cosine_a_zero_vector_matches_nothing():
    assert nearest([[0, 0], [1, 0]], [[0, 1], [0, 0]], "cosine", 10) == [{"00001": 0.5}, {}]


def test_dot_product_takes_unit_vectors_on_elasticsearch_only():
    assert nearest([[2, 0]], [[1, 0]], "dot_product", 1, OPENSEARCH) == [{"00000": 3}]
    with pytest.raises(InputError, match="length 1"):
        nearest([[2, 0]], [[1, 0]], "dot_product", 1)
