"""What the cache holds, and pruning it. Only files that the cache itself wrote are seen."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from harness.cache import PARTIAL_SUFFIX, SUFFIX, Section, cache_root

KEY = re.compile(r"[0-9a-f]{32}")
ARROW_MAGIC = b"ARROW1"
DAY = 86_400
ABANDONED_AFTER = 3_600
"""Seconds after which an unfinished entry has no writer any more."""


@dataclass(frozen=True)
class Entry:
    path: Path
    section: str
    size: int
    used: float
    """When it was last read or written, in seconds since the epoch."""


@dataclass(frozen=True)
class Usage:
    section: str
    entries: int
    bytes: int
    last_used: str


def entries() -> list[Entry]:
    """Least recently used first."""
    found = []
    for section in get_args(Section.__value__):
        for path in _files(cache_root() / section):
            # Another job may prune or finish an entry meanwhile.
            with suppress(FileNotFoundError), path.open("rb") as file:
                if ARROW_MAGIC.startswith(file.read(len(ARROW_MAGIC))):
                    status = path.stat()
                    found.append(Entry(path, section, status.st_size, status.st_mtime))
    return sorted(found, key=lambda entry: entry.used)


def _files(section: Path) -> Iterator[Path]:
    shelves = [path for path in section.glob("*/") if KEY.fullmatch(path.name) and not path.is_symlink()]
    for shelf in [section, *shelves]:
        for path in shelf.glob("*"):
            is_named_so = KEY.fullmatch(path.stem) and path.suffix in (SUFFIX, PARTIAL_SUFFIX)
            if is_named_so and path.is_file(follow_symlinks=False):
                yield path


def usage(found: Sequence[Entry]) -> list[Usage]:
    rows = []
    for section in sorted({entry.section for entry in found}):
        own = [entry for entry in found if entry.section == section]
        last = time.strftime("%Y-%m-%d", time.gmtime(max(entry.used for entry in own)))
        rows.append(Usage(section, len(own), sum(entry.size for entry in own), last))
    return rows


def prune(days: float | None, megabytes: float | None) -> list[Entry]:
    """Remove what was not used for `days`, then the least recently used until the rest fits `megabytes`.

    A running job loses nothing: it holds what it has read, and its locks and unfinished entries stay.
    """
    now, found, removed = time.time(), entries(), []
    size = sum(entry.size for entry in found)
    for entry in found:
        age = now - entry.used
        if entry.path.suffix == PARTIAL_SUFFIX:
            goes = age > ABANDONED_AFTER
        else:
            goes = (days is not None and age >= days * DAY) or (
                megabytes is not None and size > megabytes * 1e6
            )
        if goes:
            entry.path.unlink(missing_ok=True)
            size -= entry.size
            removed.append(entry)
    return removed
