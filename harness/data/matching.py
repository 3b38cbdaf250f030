"""The check that two files speak of the same queries or documents."""

import re
from typing import Any

import pyarrow.compute as pc

from harness.data.sheet import quoted
from harness.errors import InputError
from harness.ranking import positions_in, strings

ALMOST_NOTHING = 0.05


def samples(ids: Any, count: int = 3) -> str:
    """The first few of some ids, for a message."""
    shown = ", ".join(map(quoted, strings(ids[:count]).to_pylist()))
    return shown + (", ..." if len(ids) > count else "")


def require_overlap(
    what: str, judged: tuple[str, Any], other: tuple[str, Any], fix: str, share: float = ALMOST_NOTHING
) -> None:
    """Refuse two sets of ids, each with the name of its file, that share under `share` of the smaller."""
    ours, theirs = pc.unique(strings(judged[1])), strings(other[1])
    found = positions_in(theirs, ours) >= 0
    if not len(ours) or found.sum() >= max(share * min(len(ours), len(theirs)), 1):
        return
    raise InputError(
        f"{judged[0]} and {other[0]} have {found.sum() or 'no'} {what} in common. The first has "
        f"{len(ours):,} ({samples(ours)}); the second has {len(theirs):,} ({samples(theirs)}). "
        f"{near_miss(ours, theirs) or fix}"
    )


def near_miss(missing: Any, known: Any) -> str:
    """A sentence on ids that differ only as a spreadsheet or a typist changes them; empty if none does."""
    missing, known = strings(missing)[:1000], strings(known)
    loose = [pc.replace_substring_regex(pc.utf8_lower(ids), r"^0+|\.0+$", "") for ids in (missing, known)]
    for one, at in zip(missing.to_pylist(), positions_in(*loose), strict=True):
        if at >= 0 and (other := known[at].as_py()) != one:
            cause = "a spreadsheet may have read them as numbers" if re.match(r"\d", one) else "case matters"
            return f"Ids are text, so {quoted(one)} is not {quoted(other)}: {cause}."
    return ""
