"""The `harness` command. It parses and prints; each command imports what it needs when it runs."""

import importlib
import sys

import typer

from harness.errors import HarnessError

app = typer.Typer(
    help="Choose between rank fusion and score fusion, with a verdict that holds on unseen queries.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in ("experiment", "project", "report", "deploy", "monitor"):
    app.add_typer(importlib.import_module(f"harness.cli.{_module}").app)


def main() -> None:
    """Run the command line, turning each expected failure into one message and an exit status."""
    try:
        app(prog_name="harness")
    except HarnessError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
