"""The unjudged documents that are most worth judging, as a sheet to fill in."""

from harness.pool.sheet import check_destination, write_sheet
from harness.pool.unjudged import unjudged

__all__ = ["check_destination", "unjudged", "write_sheet"]
