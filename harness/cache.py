"""Tables stored under a key made from their inputs: written atomically, checked on every read."""

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from harness.progress import note, warn
from harness.ranking import strings

SUFFIX = ".entry"
PARTIAL_SUFFIX = ".partial"
CHECKSUM_BYTES = 32

type Section = Literal["embeddings", "pairs", "lists", "models", "hardware", "indices"]
"""The folders of the cache. Pruning looks in no other."""


def cache_root() -> Path:
    """`HARNESS_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("HARNESS_CACHE") or user_cache_path("relevance-harness")).expanduser()


def key_of(*parts: Any) -> str:
    """A digest of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_table(table: pa.Table) -> str:
    """A digest of a table's column names and values, as text, whatever its chunks."""
    digests = []
    for column in table.columns:
        lengths, content = hashlib.sha256(), hashlib.sha256()
        for chunk in filter(len, column.chunks):
            values = strings(chunk).fill_null("")
            _, offsets, data = values.buffers()
            ends = np.frombuffer(offsets, np.int64)[values.offset : values.offset + len(values) + 1]
            lengths.update(np.diff(ends).tobytes())
            content.update(memoryview(data or b"")[ends[0] : ends[-1]])
        digests.append([lengths.hexdigest(), content.hexdigest()])
    return key_of(table.column_names, digests)


class Shelf:
    """One folder of the cache. An entry is an Arrow file followed by its SHA-256."""

    def __init__(self, section: Section, part: str = "") -> None:
        self.folder = cache_root() / section / part

    def names(self) -> list[str]:
        """The keys of all entries, sorted."""
        return sorted(path.stem for path in self.folder.glob(f"*{SUFFIX}"))

    def get(self, key: str) -> pa.Table | None:
        """The entry, or None if it is absent or damaged."""
        path = self.folder / f"{key}{SUFFIX}"
        try:
            content = memoryview(path.read_bytes())
        except FileNotFoundError:
            return None
        body = content[:-CHECKSUM_BYTES]
        if _checksum(key, body) != content[-CHECKSUM_BYTES:]:
            warn(f"the cache entry {path} is damaged; rebuilding it")
            with suppress(OSError):
                path.unlink()
            return None
        # The modification time says when an entry was last used, for pruning.
        with suppress(OSError):
            os.utime(path)
        return pa.ipc.open_file(pa.py_buffer(body)).read_all()

    def put(self, key: str, table: pa.Table) -> None:
        """Store an entry; readers see all of it or none."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_file(sink, table.schema) as writer:
            writer.write_table(table)
        body = memoryview(sink.getvalue())
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = self.folder / f"{uuid.uuid4().hex}{PARTIAL_SUFFIX}"
        try:
            with partial.open("wb") as file:
                file.writelines([body, _checksum(key, body)])
            partial.replace(self.folder / f"{key}{SUFFIX}")
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.folder)) from error
        finally:
            partial.unlink(missing_ok=True)

    def remember(self, key: str, compute: Callable[[], Any]) -> Any:
        """A JSON value, computed only if it is not stored."""
        if (table := self.get(key)) is None:
            table = pa.table({"json": [json.dumps(compute())]})
            self.put(key, table)
        return json.loads(table["json"][0].as_py())

    @contextmanager
    def locked(self, work: str = "") -> Iterator[None]:
        """Keep other jobs from the work with this key, so that it is done once. Dies with the process."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / f"{work[:2]}.lock")  # At most 256 of them pile up.
        try:
            lock.acquire(blocking=False)
        except Timeout:
            note(f"waiting for another job that is filling {self.folder}")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


def _checksum(key: str, body: memoryview) -> bytes:
    checksum = hashlib.sha256(key.encode())
    checksum.update(body)
    return checksum.digest()
