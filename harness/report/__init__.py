"""Tables and pages for people, made from a stored result only."""

import uuid
from pathlib import Path

from harness.report.formats import as_markdown
from harness.report.outline import Outline
from harness.store.result import StoredResult

MARKDOWN, HTML = "report.md", "report.html"


def write_reports(result: StoredResult) -> None:
    """Write `report.md` and `report.html` into the result's folder."""
    from harness.report.page import render_page

    outline = Outline(result)
    _replace(result.folder / MARKDOWN, as_markdown(outline.full(), result.name).encode())
    _replace(result.folder / HTML, render_page(outline))


def _replace(path: Path, content: bytes) -> None:
    """A failure leaves the old file as it was."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
