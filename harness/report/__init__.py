"""Tables and pages for people, made from a stored result only."""

from harness.store.result import StoredResult


def write_reports(result: StoredResult) -> None:
    """Write `report.md` and `report.html` into the result's folder."""
