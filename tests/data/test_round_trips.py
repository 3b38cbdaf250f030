"""Whatever a program writes in a format is what comes back."""

from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.data import source
from harness.data.runs import read_run
from tests.data.files import judged, own, rows, table, write

KINDS = ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"]
LETTERS = "ab07 .,;|\"'\\#{[=-é한😀"
ids = (st.sampled_from(["007", "7", "1e3", "NA", "null", "id"]) | st.text(LETTERS, max_size=10)).map(
    lambda text: text.strip() or "0"
)
texts = st.text(LETTERS + "\n", max_size=30).map(str.strip)
numbers = st.floats(-1e6, 1e6).map(lambda number: round(number, 6))
pairs = st.dictionaries(st.tuples(ids, ids), numbers, min_size=1, max_size=8)
blocks = st.sampled_from([16, source.BLOCK])


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=30)
@given(grades=pairs, block=blocks)
def test_judgments(kind, grades, block):
    path = table(f"j.{kind}", ["query_id", "doc_id", "grade"], [[*pair, grades[pair]] for pair in grades])
    with patch.object(source, "BLOCK", block):
        assert judged(path) == grades


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=30)
@given(documents=st.dictionaries(ids, st.tuples(texts, texts), min_size=1, max_size=6), block=blocks)
def test_documents(kind, documents, block):
    written = [(doc, *fields) for doc, fields in documents.items()]
    judgments = write("j.json", {"q1": dict.fromkeys(documents, 1)})
    with patch.object(source, "BLOCK", block):
        corpus = own(table(f"c.{kind}", ["id", "title", "text"], written), judgments=judgments).corpus
    assert rows(corpus.table) == sorted(written, key=lambda row: row[0].encode())


@given(scores=pairs, block=blocks)
def test_tab_separated_runs(scores, block):
    path = write("run.trec", "".join(f"{q}\tQ0\t{d}\t1\t{score}\ttag\n" for (q, d), score in scores.items()))
    with patch.object(source, "BLOCK", block):
        run = read_run(path).to_dict()
    assert {(query, doc): score for query in run for doc, score in run[query].items()} == scores
    for hits in run.values():
        assert list(hits) == sorted(hits, key=lambda doc: (hits[doc], doc.encode()), reverse=True)
