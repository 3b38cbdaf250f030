"""The config that `harness fuse` makes of bare files."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.config.base import safe_name
from harness.config.load import load_config
from harness.config.root import Config
from harness.errors import InputError

_ENDINGS = re.compile(r"(\.(trec|run|res|txt|tsv|csv|json|parquet|gz))+$", re.IGNORECASE)


def config_of_files(
    judgments: Path, runs: Sequence[Path], drop_self_match: bool | None, settings: Mapping[str, Any]
) -> Config:
    """Each run is a retriever named after its file. A setting that is None keeps its default."""
    for path in (judgments, *runs):
        if not path.is_file():
            raise InputError(f"there is no file {path}. Check the path.")
    retrievers = {name: {"type": "run", "path": path} for name, path in zip(_names(runs), runs, strict=True)}
    dataset = {"judgments": judgments, "drop_self_match": drop_self_match}
    given = {key: value for key, value in settings.items() if value is not None}
    return load_config({"name": "fuse", "datasets": [dataset], "retrievers": retrievers} | given)


def _names(paths: Sequence[Path]) -> list[str]:
    """By the file, or by the folder where the files are named alike."""
    stems = [_ENDINGS.sub("", path.name) for path in paths]
    for texts in (stems, [path.resolve().parent.name for path in paths]):
        names = [safe_name(text, "") for text in texts]
        if all(names) and len(set(names)) == len(names):
            return names
    return [f"run{number}" for number in range(1, len(paths) + 1)]
