"""Reading a YAML file into plain values, within limits, keeping the line of each key."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from harness.errors import InputError

MAX_CHARACTERS = 200_000
"""In the file, and also in its values with each alias written out."""
MAX_DEPTH = 50

type Place = tuple[str | int, ...]

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]*[1-9]|\.0)?")
_WORDS = {"true": True, "false": False, "null": None, "Null": None, "NULL": None, "~": None, "": None}


@dataclass(frozen=True)
class Document:
    """A file's values, and the line on which each stands."""

    values: Any
    lines: dict[Place, int]


def read_yaml(path: Path) -> Document:
    """A scalar stays text unless it reads back the same as a number, so `007`, `3.10` and `no` survive."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            # Text copied from a web page is often indented with no-break spaces.
            text = file.read(MAX_CHARACTERS + 1).replace("\N{NO-BREAK SPACE}", " ")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"{path} has more than {MAX_CHARACTERS:,} characters, the limit for a config. Is it a data file?"
        )
    reader = _Reader(path)
    try:
        _check_depth(path, text)
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = (
            "Indent with spaces, not tabs."
            if "'\\t'" in str(error.problem)
            else "Check its quotes and indentation."
        )
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}. {fix}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} holds control characters. Save it as plain UTF-8 text.") from None
    return Document(root and reader.value(root, ()), reader.lines)


def _check_depth(path: Path, text: str) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InputError(f"{path}, line {line}: nested past the limit of {MAX_DEPTH} levels. Flatten it.")


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self._size = path, 0
        self.lines: dict[Place, int] = {}

    def value(self, node: yaml.Node, place: Place, depth: int = 0) -> Any:
        self._size += 1 + len(node.value) if isinstance(node, yaml.ScalarNode) else 1
        if self._size > MAX_CHARACTERS or depth > MAX_DEPTH:
            raise self._error(
                node,
                f"aliases expand past the limit of {MAX_CHARACTERS:,} characters or {MAX_DEPTH} levels. "
                "Use fewer.",
            )
        self.lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*place, number), depth + 1) for number, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place, depth + 1)
        if getattr(node, "style", None):
            return node.value
        return json.loads(node.value) if _NUMBER.fullmatch(node.value) else _WORDS.get(node.value, node.value)

    def _mapping(self, node: yaml.MappingNode, place: Place, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be plain text. Put quotes around text that holds braces.")
            if key.value == "<<":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        raise self._error(source, "`<<` merges keys, and this has none. Give it a mapping.")
                    merged = self.value(source, place, depth) | merged
                continue
            if key.value in own:
                first = self.lines[*place, key.value]
                raise self._error(key, f"'{key.value}' is already set on line {first}. Remove one.")
            self.lines[*place, key.value] = key.start_mark.line + 1
            own[key.value] = self.value(value, (*place, key.value), depth)
        return merged | own

    def _error(self, node: yaml.Node, message: str) -> InputError:
        return InputError(f"{self._path}, line {node.start_mark.line + 1}: {message}")
