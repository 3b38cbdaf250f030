"""The files of a result folder, and the JSON form of a system."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.cache import key_of
from harness.fusion.setting import Bound, Reranking, Setting, System

FORMAT_VERSION = 1
RESULTS = Path("results")
"""Relative to the current folder."""

MANIFEST = "manifest.json"
SUMMARY = "summary.csv"
PER_QUERY = "per_query.parquet"
VERDICT = "verdict.json"
SYSTEMS = "data/systems.json"


def data_file(dataset: str, table: str) -> str:
    """`table` is `queries`, `judgments`, `documents`, `ids`, `lists` or `pairs`."""
    return f"data/{dataset}.{table}.parquet"


def run_tag(system: str) -> str:
    """A system's name as one word that is safe in a file name. Distinct names give distinct words."""
    if re.fullmatch(r"[a-z0-9_-]+", system):
        return system
    return f"{re.sub(r'[^A-Za-z0-9.]+', '-', system.replace('=', ''))[:60].strip('-.')}.{key_of(system)[:6]}"


def system_from_json(values: Mapping[str, Any]) -> System:
    setting = reranking = None
    if given := values["setting"]:
        tuples: dict[str, Any] = {key: tuple(given[key]) for key in ("weights", "floors")}
        tuples |= {
            key: tuple(Bound(**bound) for bound in given[key]) for key in ("lower_bounds", "upper_bounds")
        }
        setting = Setting(**given | tuples)
    if given := values["reranking"]:
        reranking = Reranking(**given)
    return System(values["name"], tuple(values["lists"]), setting, reranking)
