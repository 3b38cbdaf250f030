"""What a manifest says: enough to repeat the run, and no secret."""

import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from typing import Any

from harness.cache import digest_table
from harness.config.root import Config
from harness.config.systems import Plan
from harness.data.dataset import Dataset
from harness.fusion.setting import Target
from harness.store.layout import FORMAT_VERSION

PACKAGES = ("relevance-harness", "numpy", "scipy", "pyarrow", "regex", "pystemmer", "ranx")
MODEL_PACKAGES = ("sentence-transformers", "transformers", "torch")


def new_manifest(
    config: Config, plan: Plan, target: Target, engine_version: str | None, started: datetime
) -> dict[str, Any]:
    """Without its datasets, failures and files, which the run adds."""
    versions = {package: version(package) for package in (*PACKAGES, *MODEL_PACKAGES)}
    return {
        "format_version": FORMAT_VERSION,
        "started": started.isoformat(),
        "config": config.model_dump(mode="json"),
        "engine": {"type": config.engine.type, "version": engine_version},
        "target": {"engine": target.engine, "version": list(target.version)},
        "depth": config.depth,
        "variants": [
            {
                "name": v.name,
                "retriever": v.retriever,
                "shards": v.shards,
                "spec": v.spec.model_dump(mode="json"),
            }
            for v in config.variants
        ],
        "default_rrf": plan.default_rrf,
        "baseline": plan.baseline,
        "versions": {"python": platform.python_version()} | versions,
        "machine": f"{platform.system()} {platform.machine()}",
        "datasets": {},
        "failures": {},
    }


def hashes_of(dataset: Dataset) -> dict[str, str | None]:
    """Digests of the content, whatever the format or the order of its files."""
    return {
        "corpus": None if dataset.corpus is None else dataset.corpus.digest,
        "queries": dataset.queries_digest,
        "judgments": digest_table(dataset.judgments),
    }


class Timings(dict[str, float]):
    """Seconds by stage."""

    @contextmanager
    def of(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[stage] = round(self.get(stage, 0) + time.perf_counter() - start, 3)
