"""When nothing changes but luck, at most 5% of runs fail, even with a margin of 0."""

import itertools
import os

import numpy as np
import pyarrow as pa
import pytest

from harness.config.gate import GateSpec, Rules
from harness.monitor.compare import compare
from harness.monitor.findings import Check, decided, paired
from harness.monitor.gate import examine
from tests.monitor.invented import Lists

NIGHTS = int(os.environ.get("HARNESS_TEST_NIGHTS", 20))


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Real results on two datasets, each with its own noise in every score of both retrievers."""
    lists = Lists(tmp_path_factory.mktemp("nights"), queries=100, datasets=("shop", "blog"))
    fusion = [
        {"method": "rrf", "rank_constant": [1, 10, 60], "weights": {"step": 0.1}, "window": [10, 20]},
        {"method": "linear", "normalizer": ["min_max", "l2"], "weights": {"step": 0.1}, "window": [10, 20]},
    ]
    results = []
    for night in range(NIGHTS):
        lists.retrieve(night=night)
        results.append(lists.run(f"night{night}", fusion=fusion))
    return results


def test_between_any_two_runs(nights):
    alarms = [not compare(old, new, margin=0).passed for old, new in itertools.permutations(nights, 2)]

    print(f"{sum(alarms)} of {len(alarms)} comparisons failed")
    assert np.mean(alarms) <= 0.05


def test_over_a_series_with_a_moving_baseline_and_peaks(nights):
    spec, alarms, slides = GateSpec(margin=0), [], 0
    for seed in range(NIGHTS // 2):
        first, *rest = np.random.default_rng(seed).permutation(NIGHTS)
        old, peaks = nights[first], {}
        for night in rest:
            findings, onward = examine(nights[night], old, peaks, spec)
            alarms.append(not findings.passed)
            slides += sum(check.against == "peak" for check in findings.checks)
            if findings.passed:
                old, peaks = nights[night], onward

    print(f"{sum(alarms)} of {len(alarms)} runs failed")
    assert slides > len(alarms)
    assert np.mean(alarms) <= 0.05


@pytest.mark.parametrize("queries", [20, 300])
def test_over_twelve_independent_systems(queries):
    random, rules = np.random.default_rng(queries), Rules(margin=0)
    table = pa.table({"query_id": list(map(str, range(queries))), "text": [""] * queries})
    alarms, uncorrected = [], []
    for _ in range(1000):
        scores = 1 / np.log2(1 + random.geometric(0.4, (12, 2, queries)))
        checks = [paired(Check("shop", "a", "ndcg"), old, new, table, rules.alpha) for old, new in scores]
        alarms.append(any(check.failed for check in decided(checks, rules)))
        uncorrected.append(any(check.delta < 0 and check.p <= rules.alpha for check in checks))

    print(f"{np.mean(alarms):.1%} of runs failed; without the correction, {np.mean(uncorrected):.1%}")
    assert np.mean(alarms) <= 0.05 < np.mean(uncorrected)
