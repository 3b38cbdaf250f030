"""`export` and `verify` against the recorded answers of OpenSearch's own fusion."""

import json

import pytest

from harness.deploy.deployment import Choice, choose
from harness.deploy.export import export
from harness.deploy.verify import verify
from tests.cluster.proxy import proxied
from tests.cluster.shop import figures, run
from tests.deploy.recorded import Replay, records, text_of
from tests.support import harness


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize("depth", [10, 100])
def test_every_recorded_pipeline_is_exported_and_verified(opensearch, data, tmp_path, shards, depth):
    replay = Replay(data, shards, depth)
    with proxied(opensearch, replay) as proxy:
        result = run(replay.config(proxy, tmp_path), tmp_path / "result")
        choices = [Choice(name) for name, system in result.systems.items() if system.setting]
        outcomes = [verify(result, choose(result, "shop", choice), None, False) for choice in choices]

    exported = [json.loads(export(result, None, choice, "pipeline").text) for choice in choices]
    recorded = [answer["pipeline"] for answer in records(data)[shards, depth]["PLAIN-2"]["answers"]]
    assert sorted(map(text_of, exported)) == sorted(map(text_of, recorded))
    assert [(outcome.requests_checked, outcome.mismatches) for outcome in outcomes] == [(65, [])] * 16
    table = figures(tmp_path / "result")
    for choice, outcome in zip(choices, outcomes, strict=True):
        assert outcome.ndcg["measured"] == pytest.approx(table[choice.system])


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize(
    ("grid", "asked", "recorded"),
    [
        ({"method": "rrf", "rank_constant": 20, "weights": [0.3, 0.705]}, "0.705", "0.7"),
        ({"method": "linear", "weights": [0.405, 0.6]}, "0.405", "0.4"),
        ({"method": "rrf", "rank_constant": 61}, "61", "60"),
    ],
    ids=["rrf weight", "min_max weight", "rank constant"],
)
def test_one_changed_number_fails(opensearch, data, tmp_path, shards, grid, asked, recorded):
    replay = Replay(data, shards, 10)
    replay.misread = lambda depth, pipeline: (depth, pipeline.replace(asked, recorded))
    with proxied(opensearch, replay) as proxy:
        result = run(replay.config(proxy, tmp_path, [grid]), tmp_path / "result")
        outcome = verify(result, choose(result, "shop", Choice(list(result.systems)[-1])), None, False)

    assert outcome.list_mismatches == []
    assert len(outcome.request_mismatches) > 50


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize("system", ["rrf k=60 n=100", "min_max arithmetic n=100"])
def test_the_command_passes_and_then_fails_at_another_depth(opensearch, data, tmp_path, shards, system):
    replay = Replay(data, shards, 100)
    with proxied(opensearch, replay) as proxy:
        run(replay.config(proxy, tmp_path, [{"method": "linear"}]), tmp_path / "result")
        passed = harness("verify", tmp_path / "result", "--system", system)
        replay.misread = lambda _, pipeline: (10, pipeline)
        failed = harness("verify", tmp_path / "result", "--system", system)

    assert passed.returncode == 0, passed.stderr
    assert "request   65 of 65 queries agree" in passed.stdout
    assert f"{figures(tmp_path / 'result')[system]:.4f} measured" in passed.stdout
    assert "p95 1 ms" in passed.stdout
    assert "Verified" in passed.stdout
    assert failed.returncode == 1, failed.stderr
    assert "lists     65 of 65 queries agree" in failed.stdout
    assert "query 'PLAIN-" in failed.stdout
    assert "Verified" not in failed.stdout
