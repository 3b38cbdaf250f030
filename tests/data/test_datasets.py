"""A team's own documents and queries, joined with their judgments."""

import numpy as np
import pytest
from pydantic import ValidationError

from harness.config.datasets import DatasetSpec
from tests.data.files import (
    CORPUS,
    GRADES,
    JUDGMENTS,
    QUERIES,
    grades,
    own,
    refused,
    rows,
    table,
    told,
    write,
)

VECTORS = {"need_vectors": True}


def vectors_of(given):
    return given.matrix[given.rows].tolist()


def test_columns_map_other_names_and_join_several():
    dataset = own(
        "Art. no.,Label,Blurb,Features,Brand\nd1,Desk,Solid oak,Two drawers,Acme\nd2,Lamp,Brass,,Lux\n",
        "Ref,Phrase,Kind\nq1,wood desk,words\nq2,lamp,\n",
        "Ref,Article,Stars\nq1,d1,2\nq1,d2,0\nq2,d2,1\n",
        needs={"fields": ["brand"]},
        columns={
            "doc_id": ["art no", "article"],
            "title": "label",
            "text": ["blurb", "features"],
            "query_id": "ref",
            "query": "phrase",
            "grade": "stars",
        },
    )
    assert rows(dataset.corpus.table) == [
        ("d1", "Desk", "Solid oak Two drawers", "Acme"),
        ("d2", "Lamp", "Brass", "Lux"),
    ]
    assert dataset.corpus.joined().to_pylist() == ["Desk Solid oak Two drawers", "Lamp Brass"]
    assert rows(dataset.queries) == [("q1", "wood desk", "words"), ("q2", "lamp", "")]
    assert grades(dataset.judgments) == GRADES
    assert "text is Blurb + Features" in told(dataset)


@pytest.mark.parametrize("role", ["doc_id", "title", "text", "query_id", "query", "grade"])
def test_a_mistyped_column_is_not_replaced_by_a_usual_one(role):
    with refused(f"no column 'titel' (columns.{role})", "Did you mean 'title'"):
        own(columns={role: "titel"})


def test_a_retrievers_unknown_field_is_refused():
    with refused("no column 'txt'", "Did you mean 'text'"):
        own(needs={"fields": ["txt"]})


def test_a_choice_between_query_columns_is_told():
    dataset = own(queries="id,query,text\nq1,desk,a desk of wood\nq2,lamp,a lamp\n")
    assert dataset.queries["text"].to_pylist() == ["desk", "lamp"]
    assert "queries are from the column 'query'" in told(dataset)


def test_nested_json_lists_and_missing_values():
    corpus = write(
        "c.jsonl",
        '{"_id": "d1", "_source": {"title": "Desk", "specs": {"wood": ["oak", "ash"]}}}\n'
        '{"_id": "d2", "_source": {"title": NaN}}\n',
    )
    assert rows(own(corpus, columns={"text": "specs.wood"}).corpus.table) == [
        ("d1", "Desk", "oak ash"),
        ("d2", "", ""),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("topics.txt", "q1\twood desk\nq2\tlamp\n"),
        ("topics", "<top>\n<num> Number: q1\n<title> wood desk\n<desc> Description: x\n</top>\n"
         "<top> <num> q2 <title> lamp </top>"),
        ("topics.xml", '<topics><topic number="q1"><query>wood desk</query><question>x</question></topic>'
         '<topic number="q2"><query>lamp</query></topic></topics>'),
        ("queries.json", {"q1": "wood desk", "q2": "lamp"}),
    ],
)  # fmt: skip
def test_queries_as_topics(name, content):
    queries = own(queries=write(name, content)).queries
    assert rows(queries.select(["query_id", "text"])) == [("q1", "wood desk"), ("q2", "lamp")]


def test_judgments_by_text_find_their_query_however_it_was_typed():
    judgments = "query,docid,rating\nChildren’s  Desk,d1,2\nlamp,d2,1\n"
    dataset = own(queries="id,query\nq1,children's desk\nq2,lamp\n", judgments=judgments)
    assert grades(dataset.judgments) == {("q1", "d1"): 2, ("q2", "d2"): 1}
    with refused("line 3", "'q2' and 'q3'"):
        own(queries=QUERIES + "q3,lamp\n", judgments=judgments)


def test_a_workbench_reference_answer_is_not_searched_for():
    queries = {"querySetQueries": [{"queryText": "desk", "referenceAnswer": "oak"}, {"queryText": "c# book"}]}
    judgments = "query,docid,rating\ndesk#oak,d1,1\nc# book,d2,1\n"
    assert own(queries=write("q.json", queries), judgments=judgments).queries["text"].to_pylist() == [
        "c# book",
        "desk",
    ]


def test_accents_stored_apart_are_composed():
    assert own("id,text\nd1,cafe\u0301\u00a0table\nd2,x\n").corpus.table["text"][0].as_py() == "café table"


def test_repeated_documents_and_queries():
    dataset = own(CORPUS + "d1,Oak desk,Solid oak\n", QUERIES + "q2,lamp\n")
    assert (len(dataset.corpus), len(dataset.queries)) == (3, 2)
    with refused("corpus.csv, line 2 and line 5", "'d1'"):
        own(CORPUS + "d1,Oak desk,Veneer\n")
    with refused("queries.csv, line 3 and line 4", "'q2'"):
        own(queries=QUERIES + "q2,rug\n")


def test_the_digest_follows_content_and_not_order():
    header, *lines = CORPUS.splitlines()
    assert own("\n".join([header, *lines[::-1]])).corpus.digest == own().corpus.digest
    assert own(CORPUS.replace("wool", "silk")).corpus.digest != own().corpus.digest


@pytest.mark.parametrize("kind", ["jsonl", "json", "parquet", "csv", "xlsx"])
def test_vectors_in_a_column_follow_their_ids(kind):
    cell = str if kind in ("csv", "xlsx") else list
    corpus = table(f"c.{kind}", ["id", "embedding"], [["d2", cell([0.0, 1.0])], ["d1", cell([0.5, 0.25])]])
    queries = table(
        f"q.{kind}",
        ["id", "query", "v"],
        [["q2", "lamp", cell([1.0, 2.0])], ["q1", "desk", cell([3.0, 4.0])]],
    )
    dataset = own(corpus, queries, needs=VECTORS, vectors={"queries": "v"})
    assert vectors_of(dataset.corpus.vectors) == [[0.5, 0.25], [0, 1]]
    assert vectors_of(dataset.query_vectors) == [[3, 4], [1, 2]]


def with_npy(corpus, queries=((1, 0), (0, 1))):
    np.save("c.npy", corpus)
    np.save("q.npy", queries)
    text = "id,text\nd3,rug\n\nd1,desk\nd2,lamp\n"
    return own(text, needs=VECTORS, vectors={"corpus": "c.npy", "queries": "q.npy"})


def test_npy_vectors_are_mapped_and_follow_the_files_order():
    vectors = with_npy(np.array([[3, 3], [1, 1], [2, 2]], np.float16)).corpus.vectors
    assert isinstance(vectors.matrix, np.memmap)
    assert vectors_of(vectors) == [[1, 1], [2, 2], [3, 3]]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((2, 2)), ["2 vectors", "3 rows"]),
        (np.ones((3, 5)), ["5 numbers for documents", "2 for queries"]),
        (np.ones(3), ["2-D matrix"]),
        (np.array([[1, 1], [1, np.nan], [1, 1]]), ["row 1", "NaN"]),
        (np.array([{}, {}, {}]), ["cannot be read"]),
    ],
)
def test_bad_npy_vectors(matrix, message):
    with refused(*message):
        with_npy(matrix)


def test_a_vector_of_another_length_is_refused_with_its_line():
    with refused("line 3", "1 numbers, but the first has 2"):
        own("id,vector\nd1,1 2\nd2,3\n", "id,query,vector\nq1,a,1 0\nq2,b,0 1\n", needs=VECTORS)


def test_dev_queries_are_kept_apart():
    dataset = own(queries=QUERIES + "q3,rug\n", dev=str(write("dev.qrels", "q3 0 d3 1\n")))
    assert dataset.is_dev.tolist() == [False, False, True]
    with refused("share 1 queries", "'q1'"):
        own(dev=str(write("dev.qrels", "q1 0 d3 1\n")))


def test_run_files_need_only_judgments():
    dataset = own(None, None, needs={"need_corpus": False, "need_query_text": False})
    assert (dataset.corpus, grades(dataset.judgments)) == (None, GRADES)
    with refused("no documents to search"):
        own(None)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"judgments": "judgements.csv"}, "Did you mean 'judgments.csv'"),
        ("data/shop.zip", "is a path"),
        ({"name": "shop"}, "your own 'judgments'"),
        ({"id": "beir/scifact", "split": "dev"}, "End the id with it"),
        ({"id": "beir/scifact", "corpus": "judgments.csv"}, "has its own corpus"),
        ({"judgments": "judgments.csv", "dev": "judgments.csv"}, "queries that are scored"),
    ],
)
def test_a_dataset_entry_that_cannot_work(spec, message):
    write("judgments.csv", JUDGMENTS)
    with pytest.raises(ValidationError, match=message):
        DatasetSpec.model_validate(spec)


def test_vectors_do_not_excuse_missing_text_when_text_is_searched():
    corpus, queries = 'id,blurb,vector\nd1,a,"[1, 0]"\n', 'id,query,vector\nq1,a,"[1, 0]"\n'
    with refused("no column holds the document text"):
        own(corpus, queries, needs={"need_vectors": True, "need_query_text": True})
