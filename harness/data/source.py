"""A file to read, on disk or in a zip, gzipped or not."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO, Any

from harness.data.limits import MAX_LINE
from harness.errors import InputError

BLOCK = 1 << 21
HEAD = 1 << 18


@dataclass(frozen=True)
class Block:
    """Whole lines of a file, each ending in a line feed."""

    first_line: int
    count: int
    data: bytes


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
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, unpacked. A failure to read them becomes a message."""
        try:
            with ExitStack() as stack:
                file: Any
                if self.member:
                    file = stack.enter_context(zipfile.ZipFile(self.path)).open(self.member)
                elif self.path.exists() and not self.path.is_file():
                    raise InputError(f"{self} is a folder or a pipe. Name a file.")
                else:
                    file = self.path.open("rb")
                stack.enter_context(file)
                if str(self).lower().endswith(".gz"):
                    file = stack.enter_context(gzip.open(file))
                yield file
        except FileNotFoundError:
            raise InputError(f"{self} does not exist. Check the path.") from None
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
            raise InputError(f"{self} cannot be read: {error}. Check the file, or copy it again.") from None

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The text. Bytes that are not UTF-8 get through, so that `checked` can name their line."""
        with self.open() as file, io.TextIOWrapper(file, "utf-8-sig", "surrogateescape") as text:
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
                block = Block(line, data.count(b"\n"), data)
                line += block.count
                yield block
