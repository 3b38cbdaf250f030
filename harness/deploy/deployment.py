"""The system of a result that goes to production, and the request that runs it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.config.retrievers import Bm25, Knn
from harness.deploy.native import fused_request
from harness.errors import InputError
from harness.fusion.setting import System, Target
from harness.retrieval.cluster.connection import release_of
from harness.retrieval.cluster.queries import Json, Queries
from harness.store.result import StoredResult

SCALE_FREE = (None, "min_max", "l2", "dbsf")
"""The normalizers, and RRF's lack of one, under which a factor on a list's scores changes nothing."""


@dataclass(frozen=True)
class Choice:
    """What the user asked for. None stands for what the result says."""

    system: str | None = None
    version: str | None = None
    size: int = 10


@dataclass(frozen=True)
class Deployment:
    """One system of one dataset, all of whose lists a cluster can make."""

    dataset: str
    system: System
    specs: tuple[Bm25 | Knn, ...]
    facts: tuple[dict[str, Any], ...]
    """What the manifest records of each list."""
    target: Target
    size: int

    @property
    def shards(self) -> int:
        return int(self.facts[0].get("shards", 1))

    @property
    def window(self) -> int:
        """How many hits of each list decide the answer."""
        return self.system.setting.window if self.system.setting else self.size

    def request(self, queries: Queries, probes: Sequence[Any]) -> Json:
        """The search that `export` writes and `verify` sends, given a probe for each list."""
        if self.system.setting is None:
            return queries.plain(self.specs[0], probes[0], self.size)
        clauses = [queries.clause(*pair, self.window) for pair in zip(self.specs, probes, strict=True)]
        return (
            {"size": self.size} | queries.id_only | fused_request(self.system.setting, self.target, clauses)
        )


def datasets_of(result: StoredResult, name: str | None) -> list[str]:
    """The dataset of this name, or all of them."""
    return result.datasets if name is None else [result.dataset(name)]


def choose(result: StoredResult, dataset: str, choice: Choice) -> Deployment:
    """The named system, or the one recommended for the dataset, if a cluster can run its lists."""
    name = choice.system or result.verdict["datasets"][dataset]["recommended"]
    system = result.system(name)
    variants = {variant.name: variant.spec for variant in result.variants}
    specs = []
    for source in system.lists:
        if not isinstance(spec := variants[source], Bm25 | Knn):
            origin = "a run file" if spec.type == "run" else "a Python function"
            raise InputError(
                f"'{name}' needs the list '{source}', which came from {origin}, so its query is unknown. "
                "Run it as a bm25 or knn retriever, on your own index with `engine.index`."
            )
        specs.append(spec)
    if system.reranking:
        bare = (system.lists, system.setting, None)
        first = next(s for s in result.systems.values() if (s.lists, s.setting, s.reranking) == bare)
        raise InputError(
            f"'{name}' ends in a cross-encoder, which runs outside the cluster. For the search whose first "
            f"{system.reranking.top_n} hits it reranks, pass --system {shlex.quote(first.name)} "
            f"--size {system.reranking.top_n}."
        )
    size = choice.size
    if system.setting and not result.target.is_opensearch:
        size = min(size, system.setting.window)  # Elasticsearch refuses a size above the window.
    facts = tuple(result.manifest["datasets"][dataset]["retrievers"][source] for source in system.lists)
    measured = Deployment(dataset, system, tuple(specs), facts, result.target, size)
    return _for_version(measured, choice.version) if choice.version else measured


def _for_version(measured: Deployment, version: str) -> Deployment:
    """The same for another version of the engine, unless that one ranks by other rules."""
    if len(release := release_of(version)) != 2:
        raise InputError("--target-version: not a version. Write it as 8.19 or 3.5.")
    old, new = measured.target, Target(measured.target.engine, (release[0], release[1]))
    if (setting := measured.system.setting) and old.is_opensearch:
        is_bounded = bool(setting.lower_bounds or setting.upper_bounds)
        changes = {
            (3, 0): (is_bounded or setting.normalizer not in SCALE_FREE, "BM25's scale"),
            (3, 5): (setting.method == "rrf" and measured.shards > 1, "how RRF ranks across shards"),
        }
        for since, (matters, what) in changes.items():
            if matters and (old.version < since) != (new.version < since):
                raise InputError(
                    f"'{measured.system.name}' was measured for {old}, and {what} differs in {new}. "
                    "Run the experiment again for that version, with `target_version` or on such a cluster."
                )
    return replace(measured, target=new)
