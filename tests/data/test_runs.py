import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.data.runs import read_run
from tests.data.files import refused, write

RANKED = {"q1": [("d1", 7.5), ("d3", 2), ("d2", 2)], "q2": [("d1", -0.5)]}
TREC = "q1 Q0 d2 1 2 tag\nq2 Q0 d1 0 -5e-1 tag\nq1 Q0 d3 2 2.0 tag\nq1 Q0 d1 3 7.5 tag\n"


def ranked(path):
    return {query: list(hits.items()) for query, hits in read_run(path).to_dict().items()}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("run.trec", TREC),
        ("run.txt.gz", TREC.replace(" ", "\t")),
        ("run", "# made by hand\n\n" + TREC.replace(" ", " \t ").replace("\n", " \r\n")),
        ("repeats.trec", TREC + "q1 Q0 d1 4 7.50 tag\n"),
        ("long-tag.trec", TREC.replace("tag", "my first run")),
        ("ranx.json", {"q1": {"d2": 2, "d3": 2.0, "d1": 7.5}, "q2": {"d1": -0.5}}),
        ("run.csv", "QID,Doc ID,Rank,Score\nq1,d2,1,2\nq1,d3,2,2\nq1,d1,3,7.5\nq2,d1,1,-0.5\n"),
    ],
)
def test_hits_are_ranked_by_score_then_by_id_descending(name, content):
    assert ranked(write(name, content)) == RANKED


@pytest.mark.parametrize("extra", [[], ["an id of more than eight bytes"]])
def test_short_and_long_ids_tie_in_byte_order(extra):
    ids = ["10", "9", "007", "a", "a b", "ab", "B", "é", "12345678", *extra]
    run = write("run.trec", "".join(f"q 1\tQ0\t{one}\t1\t1\ttag\n" for one in ids))
    assert [doc for doc, _ in ranked(run)["q 1"]] == sorted(ids, key=str.encode, reverse=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("q1 Q0 d1 4 1 tag", ["line 4 and line 5", "7.5 and 1.0"]),
        ("q1 Q0 d4 4 nan tag", ["line 5", "'nan' is not a finite number"]),
        ("q1 Q0 d4 4", ["line 5", "4 field(s)"]),
        ("q1 Q0 red shoe 4 1.5 tag", ["line 5", "tabs"]),
        ("q1 Q0 size 42 4 1.5 tag", ["line 5", "tabs"]),
    ],
)
def test_a_bad_hit_is_refused_with_its_line(line, message):
    with refused("run.trec", *message):
        read_run(write("run.trec", TREC + line))


def test_judgments_given_as_a_run_are_refused():
    with refused("line 1", "query Q0 document rank score tag"):
        read_run(write("qrels", "q1 0 d1 1\n"))


@given(
    st.lists(
        st.tuples(st.sampled_from("qr"), st.text("01z", min_size=1, max_size=8)), min_size=1, unique=True
    )
)
def test_short_ids_that_queries_share_are_kept_whole_and_in_order(hits):
    run = read_run(write("run.trec", "".join(f"{query} Q0 {doc} 1 1 tag\n" for query, doc in hits)))
    assert run.doc_ids.to_pylist() == sorted({doc for _, doc in hits})
    assert sorted((query, doc) for query, docs in run.to_dict().items() for doc in docs) == sorted(hits)
