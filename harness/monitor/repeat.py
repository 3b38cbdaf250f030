"""Repeating a run from its manifest."""

import copy
from os import PathLike
from pathlib import Path
from typing import Any

from harness.config.load import ConfigSource, load_config
from harness.config.root import Config
from harness.retrieval.models import revision_of
from harness.store import layout
from harness.store.result import StoredResult


def original_of(source: ConfigSource) -> StoredResult | None:
    """The result that `source` is, by its folder or its manifest; None for a config."""
    if not isinstance(source, str | PathLike):
        return None
    path = Path(source).expanduser()
    folder = path.parent if path.name == layout.MANIFEST else path
    return StoredResult(folder) if (folder / layout.MANIFEST).is_file() else None


def config_of(original: StoredResult) -> Config:
    """Its config, held to the target and the model revisions of that day where today's would be others."""
    settings: dict[str, Any] = copy.deepcopy(original.manifest["config"])
    config = original.config
    if not config.engine.is_cluster and config.target_for() != original.target:
        settings["target_version"] = ".".join(map(str, original.target.version))
    for name, facts in original.manifest["datasets"][original.datasets[0]]["retrievers"].items():
        # With several variants, a revision would become part of their names.
        if name in settings["retrievers"] and (model := facts.get("model")):
            spec = settings["retrievers"][name][0]
            is_download = not Path(model["name"]).is_dir()
            if (
                is_download
                and revision_of("SentenceTransformer", model["name"], spec["revision"]) != model["revision"]
            ):
                spec["revision"] = model["revision"]
    return load_config(settings)
