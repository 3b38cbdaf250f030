"""Which runs are good, and which of them a gate holds a new run against."""

from pathlib import Path
from typing import Literal

from harness.errors import InputError
from harness.store import layout
from harness.store.result import StoredResult

type Status = Literal["incomplete", "failed", "accepted", "passed", "no gate"]


def status_of(result: StoredResult) -> Status:
    gate = result.manifest.get("gate")
    if not result.is_complete:
        return "incomplete"
    if gate is None:
        return "no gate"
    return "accepted" if gate["accepted"] else "passed" if gate["passed"] else "failed"


def is_good(result: StoredResult) -> bool:
    return status_of(result) not in ("incomplete", "failed")


def pinned(folder: Path) -> StoredResult:
    try:
        result = StoredResult(folder.parent if folder.name == layout.MANIFEST else folder)
    except InputError as error:
        raise InputError(f"gate.baseline: {error}") from None
    if not is_good(result):
        raise InputError(
            f"gate.baseline: {folder} is a run that failed. Pin a good one, or make one with --accept."
        )
    return result


def last_good(name: str, destination: Path) -> StoredResult | None:
    """The latest good run of an experiment, under `results/<name>/`, in `destination` or beside it."""
    home = (layout.RESULTS / name).resolve()
    results = []
    for parent in dict.fromkeys([home, destination.parent]):
        for manifest in parent.glob(f"*/{layout.MANIFEST}"):
            try:
                results.append(StoredResult(manifest.parent))
            except InputError:
                # Elsewhere it may be another program's file. Here, skipping it could switch the gate off.
                if parent == home or manifest.parent == destination:
                    raise
    good = [result for result in results if result.name == name and is_good(result)]
    return max(good, key=lambda result: (result.manifest["started"], result.folder.name), default=None)
