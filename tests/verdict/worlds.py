"""Simulated score matrices whose truth is known."""

from functools import cache

import numpy as np

from harness.config import load_config
from harness.ranking import strings
from harness.verdict.comparisons import winner
from harness.verdict.judge import Judge
from harness.verdict.tuning import Scores

GRID = [
    {"method": "rrf", "rank_constant": [1, 10, 60], "weights": {"step": 0.1}},
    {"method": "linear", "normalizer": ["min_max", "l2"], "weights": {"step": 0.1}},
]


def experiment(**changes):
    """A config with two retrievers that are never run, its plan and its judge."""
    retrievers = {"a": {"type": "bm25"}, "b": {"type": "knn"}}
    config = load_config(
        {"datasets": ["beir/scifact/test"], "retrievers": retrievers, "fusion": GRID} | changes
    )
    plan = config.plan(config.target_for())
    return plan, Judge(plan, config.target_for(), config.verdict)


usual = cache(experiment)


def tune(judge, matrix, dev=0):
    return judge.tune(Scores(matrix, np.arange(len(matrix)) < dev, np.arange(len(matrix))))


def verdict_of(judge, matrix, dev=0):
    return judge.verdict(tune(judge, matrix, dev), strings([f"q{row}" for row in range(len(matrix))]))


def finding_of(judge, matrix):
    """The winner of rank against score fusion, and the decision on fusing."""
    finding = judge.find(tune(judge, matrix).subtract)
    return winner(finding.comparisons["rank", "score"]), finding.decision


def sides(plan):
    """Which columns are rank fusion, and which score fusion."""
    settings = [system.setting for system in plan.systems]
    by_score = np.array([bool(setting and setting.normalizer) for setting in settings])
    return np.array([bool(setting) for setting in settings]) & ~by_score, by_score


def setting_noise(rng, plan, queries, reach):
    """Noise of variance 1 for each system. Within a family, weights `reach` apart share about 60% of it."""
    noise = rng.normal(size=(queries, len(plan.systems)))
    if not reach:
        return noise
    weight = np.array(
        [s.setting.weights[0] / sum(s.setting.weights) if s.setting else 0 for s in plan.systems]
    )
    family = np.array([system.family if system.setting else system.name for system in plan.systems])
    kernel = np.exp(-(((weight[:, None] - weight) / reach) ** 2)) * (family[:, None] == family)
    return noise @ (kernel / np.linalg.norm(kernel, axis=0))
