"""The encoder and the reranker against sentence-transformers' own calls, and the keys of their caches."""

import csv

import numpy as np
import pytest

from harness.config.retrievers import Knn
from harness.errors import InputError
from harness.ranking import strings
from harness.retrieval.encoder import Encoder
from harness.retrieval.models import load_model
from harness.retrieval.reranker import Reranker
from tests.support import ROOT

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def texts():
    with (ROOT / "harness" / "sample" / "products.csv").open(encoding="utf-8") as file:
        rows = [" ".join(row) for row in csv.reader(file)][:20]
    return [*rows, rows[3], "", "https://shop.invalid/tent.png", "word " * 600]


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))


def encode(texts, role="document", model=MODEL, **settings):
    spec = Knn(type="knn", model=model, **{"precision": "float32"} | settings)
    matrix, rows, cut = Encoder(model, spec).encode(strings(texts), role, "texts")
    return matrix[rows], cut


def test_vectors_are_those_of_the_library_and_each_text_is_encoded_once(texts, capsys):
    vectors, cut = encode(texts)
    assert vectors == pytest.approx(load_model("SentenceTransformer", MODEL).encode(texts), abs=1e-5)
    assert cut == 1
    assert f"encoding {len(texts) - 1} texts" in capsys.readouterr().err
    assert (encode(texts[::-1])[0] == vectors[::-1]).all()
    assert "encoding" not in capsys.readouterr().err


@pytest.mark.parametrize(
    "change", [{"document_prompt": "shoe: "}, {"max_length": 8}, {"precision": "bfloat16"}]
)
def test_a_setting_that_changes_the_vectors_is_never_served_the_old_ones(texts, change):
    before, after = encode(texts[:2])[0], encode(texts[:2], **change)[0]
    assert np.abs(before - after).max() > 1e-5


def test_a_model_folder_is_known_by_its_content_and_e5_gets_its_prefixes(tmp_path):
    folder, model = str(tmp_path / "e5-small-v2"), load_model("SentenceTransformer", MODEL)
    model.save(folder)
    assert encode(["tent"], "query", folder)[0] == pytest.approx(model.encode(["query: tent"]), abs=1e-5)
    assert encode(["tent"], model=folder)[0] == pytest.approx(model.encode(["passage: tent"]), abs=1e-5)
    next(model.parameters()).data *= 2
    model.save(folder)
    assert encode(["tent"], model=folder)[0] == pytest.approx(model.encode(["passage: tent"]), abs=1e-5)


def test_a_model_that_is_no_transformer_works(tmp_path, texts):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    tokenizer = load_model("SentenceTransformer", MODEL).tokenizer
    model = SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=8)])
    model.save(folder := str(tmp_path / "static"))
    assert encode(texts, model=folder)[0] == pytest.approx(model.encode(texts), abs=1e-5)


def test_a_length_past_the_models_is_refused():
    with pytest.raises(InputError, match="at most 512 tokens"):
        encode(["tent"], max_length=1000)


def test_pair_scores_are_those_of_the_library_and_are_computed_once(texts, capsys):
    import torch

    queries, rows = ["warm jacket", "tent"], np.indices((2, len(texts))).reshape(2, -1)
    scores, facts = Reranker(CROSS_ENCODER).score(strings(queries), strings(texts), *rows)
    pairs = [(query, text) for query in queries for text in texts]
    wanted = load_model("CrossEncoder", CROSS_ENCODER).predict(pairs, activation_fn=torch.nn.Identity())
    assert scores == pytest.approx(wanted, abs=1e-3)
    assert f"scoring {len(pairs) - 2} pairs" in capsys.readouterr().err
    again = Reranker(CROSS_ENCODER).score(strings(queries), strings(texts), *rows)
    assert (again[0].tolist(), again[1]) == (scores.tolist(), facts)
    assert "scoring" not in capsys.readouterr().err
