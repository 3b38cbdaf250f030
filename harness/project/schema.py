"""The JSON Schema of a config, for editors."""

from typing import Any

from harness.config import Config

_SHORT_FORMS = {"DatasetSpec": "id", "EngineSpec": "type"}
"""Entries that may be written as the bare value of one key, as in `engine: embedded`."""


def config_schema() -> dict[str, Any]:
    schema = Config.model_json_schema()
    for name, key in _SHORT_FORMS.items():
        full = schema["$defs"][name]
        schema["$defs"][name] = {"anyOf": [full["properties"][key], full]}
    # An editor reads an unquoted 8.19 as a number.
    schema["properties"]["target_version"]["anyOf"].append({"type": "number"})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
