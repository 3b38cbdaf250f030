"""Text that looks the same made the same, so that it matches."""

import pyarrow as pa
import pyarrow.compute as pc

from harness.data.sheet import Column
from harness.ranking import strings

_COMBINING = r"[\p{M}\x{1160}-\x{11FF}]"


def composed(text: Column) -> Column:
    """Text in NFC: an accent that macOS stores apart from its letter is joined to it."""
    if isinstance(text, pa.ChunkedArray):
        return pa.chunked_array(map(composed, text.chunks), text.type)
    foreign = text.filter(pc.invert(pc.string_is_ascii(text)))
    needed = pc.any(pc.match_substring_regex(foreign, _COMBINING)).as_py()
    return pc.utf8_normalize(text, "NFC") if needed else text


def one_line(text: Column) -> pa.Array:
    """A query's text with single plain spaces, which also makes it fit to be an id."""
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(composed(strings(text))))
    return pc.binary_join(words.cast(pa.large_list(pa.large_string())), strings([" "])[0])
