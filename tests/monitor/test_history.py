import json
import re
from pathlib import Path

import pytest

from tests.monitor.invented import Lists


@pytest.fixture
def nights(lists):
    """A good run, a failed one, and one that has other judgments and a further dataset."""
    results = [lists.run(gate={})]
    lists.retrieve(spoiled=40)
    results.append(lists.run(gate={}))
    return [*results, Lists(lists.folder, queries=200, datasets=("shop", "blog")).run()]


def test_the_table_and_the_chart_show_each_run(nights, cli):
    done = cli("history", "nightly")

    means = [result.means("shop")["a"] for result in nights]
    assert done.status == 0
    assert re.findall(r"(0\.\d{4}) \S+ \S+ (passed|failed|no gate)", done.words)[:3] == [
        (f"{mean:.4f}", status) for mean, status in zip(means, ["passed", "failed", "no gate"], strict=True)
    ]
    assert "judgments of shop: changed" in done.words
    page = Path("results/nightly/history.html").read_text(encoding="utf-8")
    shop, blog = json.loads(re.search(r'id="figures">(.*?)</script>', page)[1])
    assert shop["data"][0]["y"] == means
    assert blog["data"][0]["y"] == [None, None, nights[2].means("blog")["a"]]
    assert [mark["x0"] for mark in shop["layout"]["shapes"]] == [shop["data"][0]["x"][1]]


def test_options_choose_the_runs_the_systems_and_the_metric(nights, cli):
    options = ("--last", 1, "--watch", "b", "-m", "MRR@10", "--chart", "pages/trend.html", "--json")

    [run] = json.loads(cli("history", "results/nightly", *options).out)["runs"]

    assert run["scores"] == {name: {"b": nights[2].means(name, "mrr@10")["b"]} for name in ("shop", "blog")}
    assert "dataset blog: added" in run["changes"]
    assert Path("pages/trend.html").is_file()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["nighty"], "Did you mean 'nightly'?"),
        (["nightly", "--watch", "bb"], "Did you mean 'b'?"),
        (["nightly", "-m", "map"], "none of these runs has 'map'"),
    ],
)
def test_an_unknown_name_gets_one_error(lists, cli, args, message):
    lists.run()

    done = cli("history", *args)

    assert (done.status, done.out) == (2, "")
    assert message in done.err
