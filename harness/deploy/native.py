"""A fusion setting in each engine's own request language."""

from collections.abc import Iterator, Sequence

from harness.errors import InputError
from harness.fusion.setting import Bound, Setting, Target
from harness.fusion.support import obstacle
from harness.retrieval.cluster.queries import Json

ELASTICSEARCH_NORMALIZERS = {"none": "none", "min_max": "minmax", "l2": "l2_norm"}


def fused_request(setting: Setting, target: Target, clauses: Sequence[Json]) -> Json:
    """The part of a search request that fuses these `Queries.clause`s."""
    if target.is_opensearch:
        hybrid = {"pagination_depth": setting.window, "queries": [clause["query"] for clause in clauses]}
        return {"query": {"hybrid": hybrid}, "search_pipeline": pipeline(setting, target)}
    _require_native(setting, target)
    children: list[Json] = [{"standard": clause} if "query" in clause else clause for clause in clauses]
    weighted = [
        {"retriever": child, "weight": float(w)} for child, w in zip(children, setting.weights, strict=True)
    ]
    if setting.method == "rrf":
        # Bare children are the one form that every version takes.
        options = {
            "rank_constant": setting.rank_constant,
            "retrievers": weighted if setting.is_weighted else children,
        }
    else:
        normalizer = {"normalizer": ELASTICSEARCH_NORMALIZERS[str(setting.normalizer)]}
        options = {"retrievers": [child | normalizer for child in weighted]}
    return {"retriever": {setting.method: {"rank_window_size": setting.window} | options}}


def pipeline(setting: Setting, target: Target) -> Json:
    """OpenSearch's search pipeline."""
    _require_native(setting, target)
    # The server fails on a weight written as an integer, and on weights of 1 each, which are its default.
    weights = {"parameters": {"weights": list(map(float, setting.weights))}} if setting.is_weighted else {}
    if setting.method == "rrf":
        constant: Json = {"rank_constant": setting.rank_constant}
        # Before 3.1 the constant is read only under `parameters`; since then it is refused there.
        combination = {"technique": "rrf"} | (
            constant | weights if target.version >= (3, 1) else {"parameters": constant}
        )
        return {"phase_results_processors": [{"score-ranker-processor": {"combination": combination}}]}
    sides = {
        "lower_bounds": (setting.lower_bounds, "min_score"),
        "upper_bounds": (setting.upper_bounds, "max_score"),
    }
    bounds = {side: [_bound(bound, key) for bound in row] for side, (row, key) in sides.items() if row}
    processor = {
        "normalization": {"technique": setting.normalizer} | ({"parameters": bounds} if bounds else {}),
        "combination": {"technique": setting.combiner} | weights,
    }
    return {"phase_results_processors": [{"normalization-processor": processor}]}


def licence(setting: Setting | None, target: Target, on_client: bool) -> str:
    """A sentence on what the cluster needs to run the export."""
    if setting is None or on_client:
        return "Licence: it sends plain searches, which need no paid licence."
    if target.is_opensearch:
        return "Licence: no paid one. It needs the neural-search plugin of the standard distribution."
    return (
        f"Licence: the {setting.method} retriever needs Enterprise or a trial; Basic answers 403. "
        "--format python fuses on the client, and runs on Basic."
    )


def cautions(setting: Setting, target: Target) -> Iterator[str]:
    """The known faults of the target that can change this setting's ranking."""
    if target.is_opensearch and (3, 1) <= target.version < (3, 5):
        yield "Caution: the hybrid query of OpenSearch 3.1 to 3.4 can lose hits. 3.5 corrects that."
    if not target.is_opensearch and setting.normalizer == "min_max" and target.version in ((8, 18), (9, 0)):
        yield f"Caution: early releases of {target} do not normalize equal scores. Use its last patch."


def _bound(bound: Bound, key: str) -> Json:
    return {"mode": bound.mode} | ({} if bound.mode == "ignore" else {key: float(bound.score)})


def _require_native(setting: Setting, target: Target) -> None:
    if reason := obstacle(setting, target):
        raise InputError(
            f"'{setting.name}' cannot be exported: {reason}. Name another setting with --system, or fuse "
            "on the client with --format python."
        )
