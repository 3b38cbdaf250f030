"""The `harness` command. It parses and prints; each command imports what it needs when it runs."""

import importlib
import io
import signal
import sys
import traceback

import typer

from harness.errors import explained, unexpected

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
    except Exception as cause:
        # Left alone, Python would exit with 1, and a scheduler would take a crash for a failed gate.
        if (error := explained(cause)) is None:
            traceback.print_exc()
            error = unexpected(cause)
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
