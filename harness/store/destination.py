"""Where a result goes. It is built in a hidden folder beside that place and renamed into it."""

import errno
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

from harness.errors import NO_SPACE, InputError
from harness.progress import warn
from harness.store.layout import MANIFEST, RESULTS

STAGING = ".harness-partial-"
REPLACED = "old-"


class Destination:
    """`results/<name>/<UTC time>/`, or exactly `out`."""

    def __init__(self, name: str, started: datetime, out: Path | None) -> None:
        self._is_exact = out is not None
        self._time = f"{started:%Y%m%dT%H%M%SZ}"
        self.folder = (out or RESULTS / name / self._time).expanduser().resolve()
        _clear_abandoned(self.folder.parent)
        if self._is_exact:
            _require_replaceable(self.folder)

    def step_aside(self, label: str) -> None:
        """Keep what `out` holds, and go to a new folder beside it."""
        if self._is_exact:
            self._is_exact = False
            self.folder = self.folder.with_name(f"{self.folder.name}-{label}-{self._time}")

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """An empty folder, which becomes `self.folder` if the block ends well and is removed otherwise."""
        parent = self.folder.parent
        parent.mkdir(parents=True, exist_ok=True)
        work = parent / f"{STAGING}{uuid.uuid4().hex}"
        # The lock dies with the process, which is how a later run knows that the folder was abandoned.
        with FileLock(_lock_of(work)):
            try:
                (work / "new").mkdir(parents=True)
                yield work / "new"
                _flush(work / "new")
                self._publish(work)
            except OSError as error:
                if error.errno in NO_SPACE and not error.filename:
                    raise OSError(error.errno, os.strerror(error.errno), str(self.folder)) from error
                raise
            finally:
                _clear(work)

    def _publish(self, work: Path) -> None:
        if self._is_exact:
            try:
                _require_replaceable(self.folder)
            except InputError:
                warn(f"{self.folder} was given other files during the run, so the result goes beside it")
                self.step_aside("new")
        first = self.folder
        for attempt in itertools.count(2):
            if self._is_exact:
                (aside := work / f"{REPLACED}{attempt}").mkdir()
                with suppress(FileNotFoundError):
                    first.rename(aside / first.name)
            try:
                (work / "new").rename(self.folder)
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST) and not self.folder.exists():
                    raise
                # Another run took the place first.
                self.folder = first if self._is_exact else first.with_name(f"{first.name}-{attempt}")
            else:
                return


def _lock_of(work: Path) -> Path:
    return work.with_name(f"{work.name}.lock")


def _flush(folder: Path) -> None:
    """Have the files on disk before the rename, so that a power cut cannot leave empty ones."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())


def _clear(work: Path) -> None:
    """Remove a staging folder. A result that it set aside goes back, unless another took its place."""
    with suppress(OSError):
        if (work / "new").exists():
            for replaced in work.glob(f"{REPLACED}*/*"):
                if not (work.parent / replaced.name).exists():
                    replaced.rename(work.parent / replaced.name)
            # From here on nothing is put back, so a removal that is cut short cannot publish half a result.
            (work / "new").rename(work / "unfinished")
        with suppress(OSError):
            _lock_of(work).unlink()
        shutil.rmtree(work, ignore_errors=True)


def _clear_abandoned(parent: Path) -> None:
    for work in parent.glob(STAGING + "[0-9a-f]" * 32):
        with suppress(Timeout, OSError), FileLock(_lock_of(work), blocking=False):
            _clear(work)


def _require_replaceable(folder: Path) -> None:
    """Refuse a place that holds anything but a result's own files."""
    try:
        _inspect(folder)
    except InputError:
        # Another run may have been replacing the folder at that very moment.
        _inspect(folder)


def _inspect(folder: Path) -> None:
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
