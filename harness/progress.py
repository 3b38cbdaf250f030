"""Progress and warnings, on standard error: bars in a terminal, timestamped lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

SECONDS_BETWEEN_LINES = 30


def note(message: str) -> None:
    """Tell the user something. In a log, each line gets the time."""
    stamp = "" if sys.stderr.isatty() else f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} "
    sys.stderr.write("".join(f"{stamp}{line}\n" for line in message.split("\n")))
    sys.stderr.flush()


def warn(message: str) -> None:
    """Tell the user of something that may make a figure mislead."""
    note(f"warning: {message}")


@contextmanager
def track(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show the progress of a stage and its time left; yields a function that advances it."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(label), total=total)
            yield lambda amount: bar.advance(task, amount)
        return

    started = logged = time.monotonic()
    done = 0

    def advance(amount: int) -> None:
        nonlocal done, logged
        done += amount
        now = time.monotonic()
        if now - logged >= SECONDS_BETWEEN_LINES and 0 < done < total:
            logged = now
            left = timedelta(seconds=round((now - started) * (total - done) / done))
            note(f"{label}: {done / total:.0%}, {left} left")

    yield advance
