import json
import shutil

import numpy as np
import pytest

from harness import api
from tests.monitor.invented import Lists, write_config


def checks(done):
    return {(check["dataset"], check["system"]): check for check in json.loads(done.out)["checks"]}


def test_a_result_passes_against_itself(lists, cli):
    result = lists.run("old")

    done = cli("compare", "old", "old", "--json", "--margin", 0)

    assert done.status == 0
    watched = {"a", "b", result.verdict["datasets"]["shop"]["recommended"]}
    assert {system for _, system in checks(done)} == watched
    assert len(watched) == 3
    assert {(check["delta"], check["p"]) for check in checks(done).values()} == {(0, 1)}
    assert json.loads(done.out)["changes"] == []


def test_a_drop_fails_and_names_the_queries_that_fell(lists, cli):
    from scipy import stats

    old = lists.run("old")
    lists.retrieve(spoiled=40)
    new = lists.run("new")

    done = cli("compare", "old", "new", "--json", "--watch", "a", "--watch", "b")

    before, after = (result.scores("shop")[:, 0] for result in (old, new))
    test, check = stats.ttest_rel(after, before), checks(done)["shop", "a"]
    assert (done.status, check["outcome"], checks(done)["shop", "b"]["outcome"]) == (1, "fell", "ok")
    assert check["p"] == pytest.approx(2 * test.pvalue)
    assert check["interval"] == pytest.approx(list(test.confidence_interval()))
    worst = [f"q{row:03}" for row in np.flatnonzero(before[:40] == 1)[:5]]
    assert [fall["query_id"] for fall in check["worst_queries"]] == worst
    text = cli("compare", "old", "new").words
    assert f"a on shop: ndcg@10 fell from {before.mean():.4f} to {after.mean():.4f}" in text
    assert f"{worst[0]} 1.0000 0.0000" in text
    assert cli("compare", "new", "old").status == 0


def test_a_failure_needs_both_the_margin_and_the_evidence(lists):
    lists.run("old")
    for spoiled in (4, 40):
        lists.retrieve(spoiled)
        lists.run(f"new{spoiled}")

    def outcome(new, margin):
        return api.compare("old", new, margin=margin, watch="a").checks[0].outcome

    assert outcome("new4", 0) == "within_noise"
    assert outcome("new40", 0.2) == "ok"
    assert outcome("new40", 0.05) == "fell"


def test_a_missing_system_or_dataset_fails(lists, cli):
    both = Lists(lists.folder, datasets=("shop", "blog"))
    recommended = both.run("old").verdict["datasets"]["shop"]["recommended"]
    renamed = {"a": {"type": "run", "path": "shop.a.trec"}, "c": {"type": "run", "path": "shop.b.trec"}}
    lists.run("new", retrievers=renamed, fusion={"method": "rrf", "window": 7})

    done = cli("compare", "old", "new", "--json")

    missing = {key for key, check in checks(done).items() if check["outcome"] == "missing"}
    assert done.status == 1
    assert missing == {("shop", "b"), ("shop", recommended), ("blog", None)}


@pytest.mark.parametrize(
    ("settings", "named"),
    [({"gain": "exponential"}, "gain"), ({"min_grade": 1}, "min_grade"), ({"metrics": "ndcg@5"}, "ndcg@5")],
)
def test_other_metric_settings_are_refused_unless_rescored(lists, cli, settings, named):
    lists.judge(extra="q000 0 d1 3\n")
    lists.run("old")
    lists.run("new", **settings)

    refused = cli("compare", "old", "new")

    assert (refused.status, refused.out) == (2, "")
    assert named in refused.err
    assert "--rescore" in refused.err
    for side in ("old", "new"):
        done = cli("compare", "old", "new", "--rescore", side, "--json")
        assert (done.status, {check["delta"] for check in checks(done).values()}) == (0, {0})


def test_other_judgments_are_refused_unless_both_are_scored_on_the_same(lists, cli):
    results = {"old": lists.run("old")}
    lists.judge(extra="".join(f"q{query:03} 0 unretrieved 3\n" for query in range(300)))
    results["new"] = lists.run("new")
    assert results["new"].means("shop")["a"] < results["old"].means("shop")["a"] - 0.1

    refused = cli("compare", "old", "new")

    assert refused.status == 2
    assert "the judgments of 'shop' differ" in refused.err
    for side, result in results.items():
        findings = api.compare("old", "new", rescore=side)
        assert findings.passed
        assert [findings.checks[0].old, findings.checks[0].new] == pytest.approx(
            [result.means("shop")["a"]] * 2
        )
        assert findings.changes == ["judgments of shop: changed, from 300 to 600 judgments"]


def test_rescoring_leaves_out_queries_that_one_result_never_ran(lists):
    lists.run("old")
    Lists(lists.folder, queries=400).run("new")

    findings = api.compare("new", "old", rescore="old")

    assert {(check.queries, check.delta) for check in findings.checks} == {(300, 0)}
    assert findings.notes[-1].endswith("only one result ran them: 100.")


def test_it_says_what_else_changed(tmp_path, clean):
    shutil.copytree(clean.result, tmp_path / "new")
    manifest = json.loads((clean.result / "manifest.json").read_bytes())
    entry = manifest["datasets"]["texts"]
    revision = entry["retrievers"]["knn"]["model"]["revision"]
    entry["retrievers"]["knn"]["model"]["revision"] = "another"
    entry["hashes"]["corpus"], entry["account"]["documents"] = "another", 1010
    manifest["engine"]["version"] = "9.1.0"
    manifest["config"]["retrievers"]["bm25"][0]["k1"] = 0.9
    write_config(tmp_path / "new" / "manifest.json", manifest)

    assert api.compare(clean.result, tmp_path / "new").changes == [
        "corpus of texts: changed, from 1,000 to 1,010 documents",
        f"model knn.revision: {revision} -> another",
        "engine version: null -> 9.1.0",
        "config retrievers.bm25.k1: 1.2 -> 0.9",
    ]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--watch", "aa"], "Did you mean 'a'?"),
        (["--margin", "-1"], "margin: should be greater than or equal to 0"),
        (["--margin", "nan"], "margin: should be a finite number"),
        (["-m", "ndgc@10"], "ndcg"),
        (["-m", "recall@500"], "looks past the 20 hits"),
    ],
)
def test_bad_options_get_one_error(lists, cli, args, message):
    lists.run()

    done = cli("compare", "nightly", "nightly", *args)

    assert (done.status, done.out, len(done.err.splitlines())) == (2, "", 1)
    assert message in done.err


def test_arguana_fails_with_standard_analysis(tmp_path, data, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_DATA", str(data / "beir"))
    runs = {}
    for analyzer in ("english", "standard"):
        retrievers = {"bm25": {"type": "bm25", "analyzer": analyzer}}
        values = {"datasets": "beir/arguana", "retrievers": retrievers, "gate": {}}
        runs[analyzer] = cli("run", write_config(tmp_path / "arguana.yaml", values), "--out", analyzer)

    compared = cli("compare", "english", "standard")

    assert [runs["english"].status, runs["standard"].status, compared.status] == [0, 1, 1]
    for done in (runs["standard"], compared):
        assert "fell from 0.4780 to 0.4524" in done.words
        assert "retrievers.bm25.analyzer: english -> standard" in done.words
    assert cli("compare", "english", "english").status == 0
