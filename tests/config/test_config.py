import pytest

from harness.config import load_config
from harness.errors import InputError
from tests.support import ROOT

START = """datasets: [beir/scifact/test]
retrievers:
  bm25: {type: bm25}
  knn: {type: knn, model: some/model}
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "my config.yaml").write_text(text)
        return load_config(tmp_path / "my config.yaml")

    return load


def systems_of(config):
    return config.plan(config.target_for()).systems


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("fusoin: []", ["line 5", "fusoin", "Did you mean 'fusion'?"]),
        (
            "fusion:\n  - {method: rrf}\n  - {method: rrf, rank_konstant: 1}",
            ["line 7", "fusion[1]", "'rank_constant'"],
        ),
        ("fusion: {method: rff}", ["fusion.method", "'rrf'"]),
        ("fusion: {method: linear, normalizer: zscore}", ["'z_score'"]),
        ("fusion: {method: rrf, weights: [1, -1]}", ["fusion.weights[1]", "negative"]),
        ("fusion: {method: rrf, weights: [[1, 1], [1, 2, 3]]}", ["weights[1]", "2 retrievers but 3"]),
        ("fusion: {method: rrf, weights: [0, 0]}", ["all weights are 0"]),
        ("fusion: {method: rrf, weights: {step: 0.3}}", ["does not divide 1"]),
        ("fusion: {method: rrf, weights: {step: 0.0001}, window: [1, 2, 3, 4, 5]}", ["50,005", "50,000"]),
        ("fusion: {method: rrf, normalizer: l2}", ["does not apply to rrf"]),
        ("fusion: {method: rrf, window: 0}", ["fusion.window", "not 0"]),
        ("fusion: {method: rrf, rank_constant: 1.5}", ["rank_constant", "1.5"]),
        ("metrics: [ndcg@10, recal@5]", ["metrics[1]", "'recall'"]),
        ("metrics: [bpref]", ["Put another metric first"]),
        ("baseline: bm52", ["line 5", "'bm25'"]),
        ("target: opensaerch", ["'opensearch'"]),
        ("  third: {type: bm52}", ["retrievers.third.type", "'bm25'"]),
        ("  third: {type: bm25, k1: [1, -2]}", ["retrievers.third.k1"]),
        ("  third: {type: bm25, analyzer: englsh}", ["retrievers.third.analyzer", "'english'"]),
        ("  third: {type: run, path: absent.trec}", ["retrievers.third.path", "absent.trec"]),
        ("  third: {type: knn, model: ./absent}", ["no model folder"]),
        ("  third: {type: python, function: search}", ["file.py:function"]),
        ("  bm25: {type: bm25}", ["line 5", "bm25"]),
    ],
)
def test_a_fault_is_refused_with_its_place_and_its_fix(load, text, parts):
    with pytest.raises(InputError) as refusal:
        load(START + text)
    assert [part for part in ["my config.yaml", *parts] if part not in str(refusal.value)] == [], str(
        refusal.value
    )


def test_no_point_of_a_weight_grid_is_lost_to_rounding(load):
    config = load(START + "  third: {type: bm25, k1: 2}\nfusion: {method: linear, weights: {step: 0.05}}")
    weights = {system.setting.weights for system in systems_of(config) if system.family == "min_max"}
    assert len(weights) == 21 * 22 // 2
    assert (0.15, 0.35, 0.5) in weights


def test_lists_of_retriever_settings_multiply_and_each_pair_is_fused(load):
    config = load(START.replace("bm25}", "bm25, k1: [0.9, 1.2], b: [0.4, 0.75]}") + "fusion: {method: rrf}")
    names = [system.name for system in systems_of(config)]
    assert len(names) == 4 + 1 + 4
    assert {"bm25[k1=0.9,b=0.4]", "knn", "bm25[k1=1.2,b=0.75] + knn: rrf k=60 n=100"} < set(names)


def test_the_combiner_follows_the_target(load):
    for target, combiner in (("elasticsearch", "sum"), ("opensearch", "arithmetic_mean")):
        config = load(f"{START}target: {target}\nfusion: {{method: linear}}")
        assert systems_of(config)[-1].setting.combiner == combiner


def test_a_config_reads_back_from_its_own_dump(load):
    config = load(
        START + "fusion: {method: linear, lower_bounds: [{mode: clip}, {}], weights: [1, 2]}\nbaseline: rrf"
    )
    assert config.name == "my-config"
    assert load_config(config.model_dump(mode="json")).model_dump() == config.model_dump()


def test_the_sweep_config_has_500_settings():
    assert (
        sum(bool(system.setting) for system in systems_of(load_config(ROOT / "configs" / "sweep.yaml")))
        >= 500
    )
