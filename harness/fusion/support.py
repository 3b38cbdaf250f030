"""Which settings an engine can run by itself."""

import numpy as np

from harness.fusion.setting import Setting, Target

OPENSEARCH_MAX_LISTS = 5
OPENSEARCH_MAX_RANK_CONSTANT = 10_000
OPENSEARCH_MAX_BOUND = 10_000

# The first version that has each feature. An engine lacks what is not listed.
SINCE: dict[str, dict[str, tuple[int, int]]] = {
    "elasticsearch": {
        "rrf": (8, 16),
        "weighted rrf": (9, 2),
        "linear": (8, 18),
        "none": (8, 18),
        "min_max": (8, 18),
        "l2": (8, 19),
        "sum": (8, 18),
    },
    "opensearch": {
        "rrf": (2, 19),
        "weighted rrf": (3, 1),
        "linear": (2, 19),
        "min_max": (2, 19),
        "l2": (2, 19),
        "z_score": (3, 0),
        "arithmetic_mean": (2, 19),
        "geometric_mean": (2, 19),
        "harmonic_mean": (2, 19),
        # 3.0 and 3.1 accept lower bounds, but compute them by other rules than the harness does.
        "lower_bounds": (3, 2),
        "upper_bounds": (3, 2),
    },
}


def obstacle(setting: Setting, target: Target) -> str | None:
    """Why the target cannot run this setting, or None if it can."""
    features = [
        setting.method,
        setting.normalizer,
        setting.combiner,
        "weighted rrf" if setting.method == "rrf" and setting.is_weighted else None,
        "lower_bounds" if setting.lower_bounds else None,
        "upper_bounds" if setting.upper_bounds else None,
    ]
    for feature in filter(None, features):
        since = SINCE[target.engine].get(feature)
        if since is None:
            return f"{target} has no {feature}"
        if target.version < since:
            return f"{feature} needs version {since[0]}.{since[1]}, and the target is {target}"
    if target.is_opensearch:
        return _opensearch_obstacle(setting)
    if setting.normalizer == "l2" and target.version == (9, 0):
        return f"l2 needs version 8.19 or 9.1, and the target is {target}"
    return None


def _opensearch_obstacle(setting: Setting) -> str | None:
    if len(setting.weights) > OPENSEARCH_MAX_LISTS:
        return f"OpenSearch fuses at most {OPENSEARCH_MAX_LISTS} lists"
    if (setting.rank_constant or 0) > OPENSEARCH_MAX_RANK_CONSTANT:
        return f"OpenSearch takes a rank_constant of at most {OPENSEARCH_MAX_RANK_CONSTANT}"
    if setting.normalizer == "z_score" and setting.combiner != "arithmetic_mean":
        return "OpenSearch combines z_score by arithmetic_mean only"
    if any(abs(bound.score) > OPENSEARCH_MAX_BOUND for bound in setting.lower_bounds + setting.upper_bounds):
        return f"OpenSearch takes bounds within {OPENSEARCH_MAX_BOUND} of 0"
    if setting.is_weighted and (
        max(setting.weights) > 1
        or abs(np.cumsum(setting.weights, dtype=np.float32)[-1] - 1) > np.float32(0.01)
    ):
        return "OpenSearch takes only weights that sum to 1"
    return None
