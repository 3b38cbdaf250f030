"""Where a result goes. It is built in a hidden folder beside that place and renamed into it."""

import itertools
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from harness.errors import InputError
from harness.store.layout import MANIFEST, RESULTS

STAGING = ".harness-partial-"


class Destination:
    """`results/<name>/<UTC time>/`, or exactly `out`."""

    def __init__(self, name: str, started: datetime, out: Path | None) -> None:
        self._is_exact = out is not None
        self.folder = (out or RESULTS / name / f"{started:%Y%m%dT%H%M%SZ}").expanduser().resolve()
        if self._is_exact:
            _require_replaceable(self.folder)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """An empty folder, which becomes `self.folder` if the block ends well and is removed otherwise."""
        parent = self.folder.parent
        parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(parent)
        work = parent / f"{STAGING}{uuid.uuid4().hex}"
        # The lock dies with the process, which is how a later run knows that the folder was abandoned.
        with FileLock(_lock_of(work)):
            try:
                (work / "new").mkdir(parents=True)
                yield work / "new"
                self._publish(work)
            finally:
                shutil.rmtree(work, ignore_errors=True)
                with suppress(OSError):
                    _lock_of(work).unlink()

    def _publish(self, work: Path) -> None:
        first = self.folder
        for attempt in itertools.count(2):
            if self._is_exact and self.folder.exists():
                _require_replaceable(self.folder)
                self.folder.rename(work / f"old-{attempt}")
            try:
                (work / "new").rename(self.folder)
            except OSError:
                if not self.folder.exists():
                    raise
                # Another run took the place first.
                self.folder = first if self._is_exact else first.with_name(f"{first.name}-{attempt}")
            else:
                return


def _lock_of(work: Path) -> Path:
    return work.with_name(f"{work.name}.lock")


def _remove_abandoned(parent: Path) -> None:
    for work in parent.glob(STAGING + "[0-9a-f]" * 32):
        with suppress(Timeout, OSError), FileLock(_lock_of(work), blocking=False):
            shutil.rmtree(work, ignore_errors=True)
            _lock_of(work).unlink()


def _require_replaceable(folder: Path) -> None:
    """Refuse a place that holds anything but a result's own files."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a new folder.")
    if os.path.ismount(folder) or Path.cwd().is_relative_to(folder):
        raise InputError(f"{folder} is in use, so it cannot be replaced. Give --out a new folder inside it.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        ours = {MANIFEST, *manifest["files"]} if "format_version" in manifest else set()
    except OSError, ValueError, KeyError, TypeError:
        ours = set()
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if name not in ours and not any(file.startswith(f"{name}/") for file in ours):
            raise InputError(
                f"{folder} holds {name}, which is not part of a result and would be lost. "
                "Give --out a new folder, or move that away."
            )
