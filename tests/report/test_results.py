"""`Results`."""

import numpy as np
import pytest
from scipy import stats

import harness
from tests.report import cases


def test_every_shape_gives_frames_charts_and_a_display(any_result):
    dataset = any_result.datasets[-1]
    summary = any_result.summary.query("dataset == @dataset")
    means = any_result.per_query(dataset).mean()
    assert list(means) == pytest.approx(list(summary[any_result.stored.metrics[0]]))
    assert list(means.index) == list(summary["system"])
    assert {"scores", "metrics", "ties"} <= any_result.tables(dataset).keys()
    assert all(chart.data and chart.layout.title.text for chart in any_result.charts(dataset).values())
    assert any_result.explain("q0", dataset).attrs["query_id"] == "q0"
    sentence = any_result.verdict.get("overall", any_result.verdict["datasets"][dataset])["sentences"][0]
    assert "".join(sentence.split()) in "".join(repr(any_result).split())
    assert f"<li>{sentence}</li>" in any_result._repr_html_()


def test_tables_are_unrounded_and_keep_settings(pair):
    best = pair.verdict["datasets"]["shop"]["tuned"]["l2"]["in_sample_best"]["system"]
    row = pair.tables()["scores"].loc["Best setting, in-sample", "best L2"]
    assert list(row) == [pair.stored.means("shop")[best], best]


def test_explain_gives_each_lists_share_of_the_fused_score(pair):
    system = "rrf k=10 w=0.25/0.75 n=20"
    hits = pair.explain("FIND  more item1", system=system, depth=20)
    assert hits.attrs == {"query_id": "q1", "query": "find more item1"}
    assert list(hits.index.unique("system")) == ["lex", "vec", system]
    lex, vec = ({doc: rank for rank, doc in hits.loc[name, "doc_id"].items()} for name in ("lex", "vec"))
    grades = {
        (row["query_id"], row["doc_id"]): row["grade"] for row in pair.stored.judgments("shop").to_pylist()
    }
    for _, hit in hits.loc[system].iterrows():
        parts = 0.25 / (10 + lex.get(hit.doc_id, np.inf)), 0.75 / (10 + vec.get(hit.doc_id, np.inf))
        wanted = [sum(parts), parts[0] / sum(parts), grades.get(("q1", hit.doc_id), np.nan)]
        assert [hit.score, hit["share lex"], hit.grade] == pytest.approx(wanted, rel=1e-5, nan_ok=True)


def test_a_weight_curve_has_the_paired_interval(pair):
    band, curve = (trace for trace in pair.charts()["weights"].data if trace.legendgroup == "L2")
    system = curve.hovertext[1].rpartition(":")[0]
    assert curve.x[1] == 0.25
    assert system.startswith("l2 w=0.25/0.75")
    scores = pair.per_query()
    single = scores[pair.verdict["datasets"]["shop"]["tuned"]["single"]["system"]]
    interval = np.add(stats.ttest_rel(scores[system], single).confidence_interval(), single.mean())
    assert [curve.y[1], band.y[1], band.y[-2]] == pytest.approx([scores[system].mean(), *interval])


def test_the_heat_map_and_the_window_chart_show_the_stored_means(pair):
    charts, means = pair.charts(), pair.stored.means("shop")
    cells, axes = charts["grid"].data[0], charts["grid"].layout
    assert (axes.yaxis.ticktext[1], axes.xaxis.ticktext[0]) == ("0.25/0.75", "10")
    assert cells.z[1][0] in [means[f"rrf k=10 w=0.25/0.75 n={window}"] for window in (10, 20)]
    line = next(trace for trace in charts["window"].data if trace.name == "L2")
    bests = [
        max(v for name, v in means.items() if name[:2] == "l2" and name.endswith(f"n={n}")) for n in line.x
    ]
    assert (line.x, list(line.y)) == ((10, 20), bests)


def test_ranx_gives_the_same_figures_despite_ties_and_empty_lists(results):
    import ranx

    assert 0 in results("stack").stored.lists("shop").runs["bm25[k1=0.9]"].lengths
    for result, system in [(results("pair"), "rrf k=60 n=20"), (results("stack"), "bm25[k1=0.9]")]:
        qrels, runs = result.to_ranx()
        assert ranx.evaluate(qrels, runs[system], "ndcg@10") == pytest.approx(
            result.stored.means("shop")[system]
        )


def test_fractional_grades_are_scaled_for_ranx_with_a_warning(tmp_path):
    spec = cases.dataset(tmp_path, queries=1, text=False)
    cases.write_csv(tmp_path / "shop.judgments.csv", [("query_id", "doc_id", "grade"), ("q0", "000", 0.5)])
    result = harness.run(cases.config(tmp_path, [spec]), tmp_path / "result")
    with pytest.warns(UserWarning, match="whole grades"):
        qrels, runs = result.to_ranx(systems="lex")
    assert (dict(qrels.to_dict()), list(runs)) == ({"q0": {"000": 500_000}}, ["lex"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result: result.per_query(), "Name one of: first, second"),
        (lambda result: result.charts("frist"), "Did you mean 'first'"),
        (lambda result: result.per_query("first", "ndcg@1"), "Did you mean 'ndcg@10'"),
        (lambda result: result.explain("find more itm1", "first"), "Did you mean 'find more item1'"),
        (lambda result: result.explain("q1", "first", system="lexx"), "Did you mean 'lex'"),
        (lambda result: result.explain("q1", "first", depth=0), "1 or more"),
    ],
)
def test_a_wrong_argument_is_one_clear_error(results, call, message):
    with pytest.raises(harness.InputError, match=message):
        call(results("several"))
