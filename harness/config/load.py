"""From a file or a dict to a checked Config, or to one error that says where and what."""

import itertools
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from harness.config.base import safe_name
from harness.config.retrievers import TYPES
from harness.config.root import Config
from harness.config.yaml_file import Document, Place, read_yaml
from harness.errors import InputError, suggest

type ConfigSource = str | PathLike[str] | Mapping[str, Any] | Config


def load_config(source: ConfigSource) -> Config:
    """Check a whole config. Paths are relative to its file, or to the current folder for a dict."""
    if isinstance(source, Config):
        return source
    if isinstance(source, Mapping):
        return _validate(Document(dict(source), {}), None)
    path = Path(source)
    document = read_yaml(path)
    if not isinstance(document.values, dict):
        raise InputError(f"{path} is not a config: it needs the keys `datasets` and `retrievers`.")
    document.values.setdefault("name", safe_name(path.stem, "experiment"))
    return _validate(document, path)


def _validate(document: Document, path: Path | None) -> Config:
    try:
        return Config.model_validate(document.values, context={"folder": path.parent if path else Path()})
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
    context = first.get("ctx", {})
    wanted = (*first["loc"], *context.get("place", ()), *(["type"] if "discriminator" in context else []))
    place = _existing(document.values, wanted)
    line = next(
        (document.lines[place[:end]] for end in range(len(place), 0, -1) if place[:end] in document.lines), 0
    )
    where = "config" if path is None else f"{path}, line {line}" if line else str(path)
    keys = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in place).removeprefix(".")
    raise InputError(": ".join(filter(None, [where, keys, _cause(first)])))


def _existing(value: Any, place: Place) -> Place:
    """The steps of pydantic's location that are in the user's file; it adds others of its own."""
    steps: list[Any] = []
    for step, following in itertools.pairwise([*place, None]):
        is_one_row = isinstance(value, list) and not any(isinstance(item, list) for item in value)
        if is_one_row and isinstance(step, int) and isinstance(following, int):
            continue
        in_mapping = isinstance(value, dict) and step in value
        if in_mapping or (isinstance(value, list | tuple) and isinstance(step, int) and step < len(value)):
            steps.append(step)
            value = value[step]
    return tuple(steps)


def _cause(error: ErrorDetails) -> str:
    context, given = error.get("ctx", {}), error["input"]
    match error["type"]:
        case "refused":
            return error["msg"]
        case "missing":
            return f"`{error['loc'][-1]}` is missing. Add it."
        case "union_tag_not_found":
            return f"`type` is missing. Choose from: {', '.join(TYPES)}."
        case "union_tag_invalid":
            return f"unknown type '{context['tag']}'. {suggest(context['tag'], TYPES)}"
        case "literal_error":
            return f"not a valid choice. {suggest(str(given), re.findall(r"'([^']*)'", context['expected']))}"
        case "string_pattern_mismatch" if context["pattern"].startswith(r"^\w"):
            return "a name may hold only letters, digits and . _ + -, and no spaces. Rename it."
        case "string_pattern_mismatch":
            return "not a version. Write it as 8.19 or 3.5."
        case "model_type" | "dict_type" | "model_attributes_type":
            return "expected keys and values, as in `{key: value}`. Check indents, and the space after `:`."
        case "tuple_type":
            return "expected a list, as in `[a, b]`."
        case "too_short":
            return "it is empty. Give at least one entry."
    if given is None:
        return "it has no value. Give one, or remove the key."
    # Text is never echoed here: it could be a URL with a password in it.
    shown = f", not {given}" if isinstance(given, int | float) else ""
    return re.sub(r"^(Input|Value error,) |, unable to parse.*", "", error["msg"]) + f"{shown}."
