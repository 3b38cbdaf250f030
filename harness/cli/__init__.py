"""The `harness` command. It parses and prints; each command imports what it needs when it runs."""

import errno
import importlib
import io
import signal
import sys
from typing import NoReturn

import typer

from harness.errors import EngineError, HarnessError, InputError

app = typer.Typer(
    help="Choose between rank fusion and score fusion, with a verdict that holds on unseen queries.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in ("experiment", "evaluate", "project", "report", "deploy", "monitor"):
    app.add_typer(importlib.import_module(f"harness.cli.{_module}").app)


def main() -> None:
    """Run the command line, turning each expected failure into one message and an exit status."""
    # As an exception, a SIGTERM lets each stage remove its unfinished files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="harness")
    except HarnessError as error:
        _fail(error)
    except MemoryError:
        _fail(EngineError("out of memory. Use a smaller grid, a `subset`, or a cluster."))
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            _fail(EngineError(f"{cause}. Free some space, or move HARNESS_CACHE or --out, and run again."))
        _fail(InputError(f"{cause}. Check the path and its permissions."))


def _fail(error: HarnessError) -> NoReturn:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(error.exit_status)
