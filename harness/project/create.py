"""Writing a new project."""

import json
import os
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

import yaml

from harness.config import load_config
from harness.config.base import safe_name
from harness.data.account import account, describe_account
from harness.data.load import load_dataset
from harness.errors import InputError
from harness.project.schema import config_schema

CONFIG = "config.yaml"
SCHEMA = "config.schema.json"
SAMPLE = {"corpus": "products.csv", "queries": "queries.csv", "judgments": "judgments.csv"}


def create_project(
    folder: Path, corpus: Path | None = None, queries: Path | None = None, judgments: Sequence[Path] = ()
) -> list[Path]:
    """Write a config for the given files, or else for a copy of the sample. Returns the new files."""
    name = safe_name(folder.resolve().name, "project")
    if corpus or queries or judgments:
        contents = {
            CONFIG: _config(name, _own_dataset(name, folder, corpus, queries, judgments), "# slices: kind")
        }
    else:
        dataset = [
            "  # An invented catalogue with model-labelled judgments. Put your own files in its place."
        ]
        dataset += ["  - name: sample", *(f"    {key}: data/{file}" for key, file in SAMPLE.items())]
        contents = {CONFIG: _config(name, dataset, "slices: kind")}
        contents |= {
            f"data/{file}": (files("harness") / "sample" / file).read_bytes() for file in SAMPLE.values()
        }
    contents[SCHEMA] = (json.dumps(config_schema(), indent=2) + "\n").encode()

    paths = {folder / file: content for file, content in contents.items()}
    if taken := [str(path) for path in paths if path.exists(follow_symlinks=False)]:
        raise InputError(
            f"nothing was written, so as not to replace {', '.join(taken)}. Choose another folder."
        )
    try:
        for parent in sorted({path.parent for path in paths}):
            parent.mkdir(parents=True, exist_ok=True)
        for path, content in paths.items():
            with path.open("xb") as file:
                file.write(content)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}. Choose another folder.") from None
    return list(paths)


def check_project(folder: Path) -> list[str]:
    """The account of a new project's data; raises InputError if the config has yet to explain the files."""
    [spec] = load_config(folder / CONFIG).datasets
    dataset = load_dataset(spec, need_corpus=True, need_query_text=True)
    return describe_account(dataset.name, account(dataset, {}))


def _config(name: str, dataset: Sequence[str], slices: str) -> bytes:
    template = Template((files("harness.project") / "config.yaml.template").read_text(encoding="utf-8"))
    return template.substitute(name=_scalar(name), dataset="\n".join(dataset), slices=slices).encode()


def _own_dataset(
    name: str, folder: Path, corpus: Path | None, queries: Path | None, judgments: Sequence[Path]
) -> list[str]:
    if not corpus or not judgments:
        raise InputError(
            "give both --corpus and --judgments, and --queries unless the judgments hold the queries' text. "
            "To compare run files, which needs no corpus, use 'harness fuse'."
        )
    return [
        f"  - name: {_scalar(name)}",
        f"    corpus: {_relative(corpus, folder)}",
        *([f"    queries: {_relative(queries, folder)}"] if queries else []),
        "    # Add each sheet from `harness pool` to this list once it is filled in.",
        f"    judgments: [{', '.join(_relative(path, folder) for path in judgments)}]",
    ]


def _relative(path: Path, folder: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    path, folder = path.resolve(), folder.resolve()
    # Files that share no folder with the project will not move with it.
    near = path.anchor == folder.anchor and os.path.commonpath([path, folder]) != path.anchor
    return _scalar((path.relative_to(folder, walk_up=True) if near else path).as_posix())


def _scalar(text: str) -> str:
    """Text as YAML, quoted only if it has to be, also inside a list."""
    return yaml.safe_dump([text], default_flow_style=True, allow_unicode=True, width=1 << 20).strip()[1:-1]
