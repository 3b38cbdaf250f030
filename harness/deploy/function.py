"""A fusion setting as a stand-alone Python function, for clusters that cannot fuse."""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2

from harness.config.engine import QUERY_PLACEHOLDER
from harness.errors import InputError
from harness.fusion.setting import Bound, Setting, Target
from harness.retrieval.cluster.queries import Json

METHODS = ("rrf", "linear")
NORMALIZERS = (None, "none", "min_max", "l2", "z_score", "tmm", "dbsf")
LINE = 100


class Variable(str):
    """The placeholder of a query's vector, such as `{{vector}}`, which no text of a user can be taken for."""

    @property
    def name(self) -> str:
        return self.strip("{}")


def write_function(
    setting: Setting,
    target: Target,
    requests: Sequence[Json],
    vectors: Sequence[Variable],
    shards: int,
    id_field: str,
) -> str:
    """A module whose `search` sends the requests, to each of `shards` apart, and fuses their hits."""
    if setting.method not in METHODS or setting.normalizer not in NORMALIZERS:
        raise InputError(
            f"'{setting.name}' cannot be exported: only rrf and linear can be written as a function. "
            "Name another setting with --system."
        )

    def bounds(row: Sequence[Bound]) -> list[tuple[str, float]]:
        return [(bound.mode, bound.score) for bound in row] or [("ignore", 0.0)] * len(requests)

    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    template = environment.from_string(
        files("harness.deploy").joinpath("function.py.jinja").read_text("utf-8")
    )
    return template.render(
        setting=setting,
        target=target,
        shards=shards,
        weights=list(setting.weights),
        floors=list(setting.floors) or [0.0] * len(requests),
        lower_bounds=bounds(setting.lower_bounds),
        upper_bounds=bounds(setting.upper_bounds),
        vectors=[vector.name for vector in vectors],
        requests=_source(list(requests), 4),
        id_of_hit='hit["_id"]' if id_field == "_id" else f'str(hit["fields"][{_string(id_field)}][0])',
    )


def _source(value: Any, indent: int) -> str:
    """A Python expression for a JSON value, with `text` and the vectors in place of their placeholders."""
    if isinstance(value, Variable):
        return value.name
    if isinstance(value, str):
        pieces = [piece for part in value.split(QUERY_PLACEHOLDER) for piece in ("text", _string(part))]
        return " + ".join(piece for piece in pieces[1:] if piece != '""') or '""'
    if isinstance(value, dict):
        items = [f"{_string(key)}: {_source(item, indent + 4)}" for key, item in value.items()]
    elif isinstance(value, list | tuple):
        items = [_source(item, indent + 4) for item in value]
    else:
        return repr(value)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    if len(line := ", ".join(items)) + indent < LINE and "\n" not in line:
        return f"{opening}{line}{closing}"
    return "\n".join([opening, *(f"{' ' * (indent + 4)}{item}," for item in items), " " * indent + closing])


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
