"""What differs between two runs, apart from their scores."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from harness.store.result import StoredResult

VALUE_CHARACTERS = 60
MODEL_FACTS = ("model", "vectors")


def changes(old: StoredResult, new: StoredResult) -> list[str]:
    """A line for each change of data, model, engine, config or library."""
    before, after = old.manifest, new.manifest
    lines = [f"dataset {name}: added" for name in new.datasets if name not in old.datasets]
    for name in (name for name in old.datasets if name in new.datasets):
        entries = before["datasets"][name], after["datasets"][name]
        lines += _data(name, *entries)
        lines += _run_files(name, *entries)
        lines += _differences("model", _models(entries[0]), _models(entries[1]))
    for key in ("engine", "target"):
        lines += _differences(key, before[key], after[key])
    lines += _differences("config", _settings(before["config"]), _settings(after["config"]))
    lines += _differences("version", before["versions"], after["versions"])
    return list(dict.fromkeys(lines))


def _data(name: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    for part, unit in (("corpus", "documents"), ("queries", "queries"), ("judgments", "judgments")):
        if before["hashes"][part] != after["hashes"][part]:
            counts = [entry["account"][unit] or 0 for entry in (before, after)]
            yield f"{part} of {name}: changed, from {counts[0]:,} to {counts[1]:,} {unit}"


def _run_files(dataset: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    for name, facts in before["retrievers"].items():
        if "file" in facts and after["retrievers"].get(name, facts).get("file") != facts["file"]:
            yield f"run file {name} of {dataset}: changed"


def _models(entry: Mapping[str, Any]) -> dict[str, Any]:
    retrievers = {
        name: facts[key] for name, facts in entry["retrievers"].items() for key in MODEL_FACTS if key in facts
    }
    return retrievers | {name: facts.get("revision") for name, facts in entry["rerankers"].items()}


def _settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Datasets by name, and the order of the retrievers, which the weights follow."""
    settings = {key: value for key, value in config.items() if key not in ("name", "gate")}
    datasets = {dataset["name"]: dataset for dataset in config["datasets"]}
    return settings | {"datasets": datasets, "retriever order": ", ".join(config["retrievers"])}


def _differences(place: str, before: Any, after: Any, separator: str = " ") -> Iterator[str]:
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _differences(f"{place}{separator}{key}", before.get(key), after.get(key), ".")
    elif _are_entries(before) and _are_entries(after) and len(before) == len(after):
        for number, pair in enumerate(zip(before, after, strict=True)):
            yield from _differences(f"{place}[{number}]" if len(before) > 1 else place, *pair, ".")
    elif None in (before, after) and any(isinstance(v, dict) or _are_entries(v) for v in (before, after)):
        yield f"{place}: {'added' if before is None else 'removed'}"
    else:
        yield f"{place}: {_shown(before)} -> {_shown(after)}"


def _are_entries(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _shown(value: Any) -> str:
    text = value if value and isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    half = VALUE_CHARACTERS // 2
    return text if len(text) <= VALUE_CHARACTERS else f"{text[:half]}...{text[-half:]}"
