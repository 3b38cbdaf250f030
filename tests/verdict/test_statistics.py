import numpy as np
import pytest
from scipy import stats

from harness.verdict.statistics import Difference, holm


@pytest.mark.parametrize(("queries", "gain"), [(12, 0.05), (50, 0), (300, 0.03), (5000, -0.004)])
def test_the_paired_test_and_its_interval_are_scipys(queries, gain):
    rng = np.random.default_rng(queries)
    second = rng.random(queries)
    first = second + rng.normal(gain, 0.15, queries)
    ours, theirs = Difference.of(first - second), stats.ttest_rel(first, second)
    assert ours.p == pytest.approx(theirs.pvalue, rel=1e-9)
    assert ours.interval(0.05) == pytest.approx(list(theirs.confidence_interval(0.95)), rel=1e-9)


def test_the_mean_of_two_datasets_is_tested_as_welch_would():
    rng = np.random.default_rng(0)
    one, other = rng.normal(0.02, 0.1, 40), rng.normal(0.01, 0.2, 900)
    ours = Difference.mean_of([Difference.of(one), Difference.of(other)])
    theirs = stats.ttest_ind(one, -other, equal_var=False)
    assert ours.p == pytest.approx(theirs.pvalue)
    assert ours.interval(0.05) == pytest.approx(np.divide(theirs.confidence_interval(), 2))


@pytest.mark.parametrize(
    ("differences", "p"), [([0.0] * 50, 1), ([0.3], 1), ([0.3, 0.3, 0.3], 0.25), ([1e-16] * 50, 1)]
)
def test_too_little_evidence_is_never_significant(differences, p):
    assert Difference.of(np.array(differences)).p == p


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_the_queries_needed_give_four_chances_in_five():
    needed = Difference(0, 0.15 / 300**0.5, 300, 300, 299).queries_to_find(0.01, 0.05)
    power = stats.nct.sf(stats.t.ppf(0.975, needed - 1), needed - 1, 0.01 * needed**0.5 / 0.15)
    assert needed == 1800
    assert 0.8 <= power < 0.82
