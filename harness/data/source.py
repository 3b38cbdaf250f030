"""A file to read, on disk or in a zip, gzipped or not."""

import gzip
import io
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np

from harness.data.limits import MAX_LINE, check_unpacked
from harness.errors import InputError

BLOCK = 1 << 21
HEAD = 1 << 18


@dataclass(frozen=True)
class Block:
    """Whole lines of a file, each ending in a line feed."""

    first_line: int
    count: int
    data: bytes


class _Gunzipped(gzip.GzipFile):
    """A gzip file states no size that can be relied on, so its ratio is checked while it is read."""

    def __init__(self, source: str, packed: IO[bytes]) -> None:
        super().__init__(fileobj=packed, mode="rb")
        self._source, self._packed = source, packed

    def read1(self, size: int = -1) -> bytes:
        check_unpacked(self._source, self.tell(), self._packed.tell())
        return super().read1(size)


@dataclass(frozen=True)
class Source:
    """A file on disk, or a member of a zip."""

    path: Path
    member: str | None = None
    """The name in the zip at `path`."""

    def __str__(self) -> str:
        return str(self.path / self.member if self.member else self.path)

    @property
    def suffix(self) -> str:
        """The file's ending in lower case, `.gz` aside."""
        return PurePath(str(self).lower().removesuffix(".gz")).suffix

    @contextmanager
    def _open(self) -> Iterator[Any]:
        """The bytes, unpacked. A failure to read them becomes a message."""
        try:
            with ExitStack() as stack:
                if self.path.exists() and not self.path.is_file():
                    raise InputError(f"{self} is a folder or a pipe. Name a file.")
                file: Any = stack.enter_context(self.path.open("rb"))
                if self.member:
                    archive = stack.enter_context(zipfile.ZipFile(file))
                    entry = archive.getinfo(self.member)
                    check_unpacked(str(self), entry.file_size, entry.compress_size)
                    file = stack.enter_context(archive.open(entry))
                if str(self).lower().endswith(".gz"):
                    file = stack.enter_context(_Gunzipped(str(self), file))
                yield file
        except FileNotFoundError:
            raise InputError(f"{self} does not exist. Check the path.") from None
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
            raise InputError(f"{self} cannot be read: {error}. Check the file, or copy it again.") from None

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The bytes, for a reader that jumps about: in a gzip file, each step back would unpack it anew."""
        with self._open() as file:
            if not isinstance(file, _Gunzipped):
                yield file
                return
            with tempfile.TemporaryFile() as copy:
                copy.writelines(iter(lambda: file.read1(BLOCK), b""))
                yield copy

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        """The text. Bytes that are not UTF-8 get through, so that `checked` can name their line."""
        with self._open() as file, io.TextIOWrapper(file, "utf-8-sig", "surrogateescape") as text:
            yield text

    def checked(self, text: str, first_line: int = 1) -> bytes:
        """A piece of `text()` as UTF-8."""
        try:
            return text.encode()
        except UnicodeEncodeError as error:
            line = first_line + text.count("\n", 0, error.start)
            raise InputError(
                f"{self}, line {line}: this is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8')."
            ) from None

    @cached_property
    def head(self) -> str:
        """The start of the text, from which its format is told."""
        with self.text() as text:
            head = text.read(HEAD)
            if isinstance(text.buffer, _Gunzipped):
                # The ratio shows only after some megabytes, which are far cheaper to skip than to parse.
                for _ in range(16):
                    text.read(BLOCK)
        self.checked(head)
        if not head.strip():
            raise InputError(f"{self} is empty. Export it again.")
        return head

    def blocks(self, skip: int = 0) -> Iterator[Block]:
        """The file after its first `skip` lines, a few megabytes at a time."""
        with self.text() as text:
            for _ in range(skip):
                text.readline(MAX_LINE)
            line = skip + 1
            while piece := text.read(BLOCK):
                begun = len(piece) - piece.rfind("\n") - 1
                rest = text.readline(MAX_LINE + 1)
                if begun + len(rest.rstrip("\n")) > MAX_LINE:
                    raise InputError(
                        f"{self}, line {line + piece.count('\n')}: the line is longer than the limit of "
                        f"{MAX_LINE:,} characters. Put each record on a line of its own."
                    )
                data = self.checked(piece + rest, line)
                data = data if data.endswith(b"\n") else data + b"\n"
                block = Block(line, int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))), data)
                line += block.count
                yield block
