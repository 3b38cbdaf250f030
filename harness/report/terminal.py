"""The tables and the verdict, for a terminal."""

from harness.store.result import StoredResult


def print_result(result: StoredResult) -> None:
    """On standard output."""
    for name, verdict in result.verdict["datasets"].items():
        print(name, *verdict["sentences"], sep="\n")
