"""The errors that users see: one message, no traceback, and an exit status."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class HarnessError(Exception):
    """A failure whose message gives the place, the cause and the fix."""

    exit_status = 2


class InputError(HarnessError):
    """A bad config, argument or data file."""


class EngineError(HarnessError):
    """A failure of a cluster, a search service or the network."""

    exit_status = 3


class GateError(HarnessError):
    """A run that failed its gate. It is stored all the same, in `folder`."""

    exit_status = 1

    def __init__(self, message: str, folder: Path | None = None) -> None:
        super().__init__(message)
        self.folder = folder


def explained(error: BaseException) -> HarnessError | None:
    """Any failure that a user can mend, as one of these errors; None for a fault of the program."""
    if isinstance(error, HarnessError):
        return error
    if isinstance(error, MemoryError):
        return EngineError("out of memory. Use a smaller grid, a `subset`, or a cluster.")
    if not isinstance(error, OSError):
        return None
    cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if error.errno in NO_SPACE:
        return EngineError(f"{cause}. Free some space, or move HARNESS_CACHE or --out, and run again.")
    return InputError(f"{cause}. Check the path and its permissions.")


def unexpected(error: BaseException) -> HarnessError:
    """A fault of the program, without its text: a library's message may quote a secret."""
    return EngineError(f"an unexpected {type(error).__name__}. Its traceback is in the log.")


def suggest(name: str, valid: Iterable[str]) -> str:
    """The sentence that ends an unknown-name error: the nearest valid name, or the choices."""
    by_lower = {choice.lower(): choice for choice in valid}
    if near := get_close_matches(name.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[near[0]]}'?"
    choices = list(by_lower.values())
    return f"Choose from: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else ''}."
