"""Text that looks the same made the same, so that it matches."""

import pyarrow as pa
import pyarrow.compute as pc

from harness.data.sheet import Column
from harness.ranking import strings

_UNTIDY = r"[\p{M}\x{1160}-\x{11FF}\x{A0}]"


def tidied(text: Column) -> Column:
    """Text without spaces around it or no-break spaces, and in NFC: macOS stores accents apart."""
    if isinstance(text, pa.ChunkedArray):
        return pa.chunked_array(map(tidied, text.chunks), text.type)
    foreign = text.filter(pc.invert(pc.string_is_ascii(text)))
    if pc.any(pc.match_substring_regex(foreign, _UNTIDY)).as_py():
        text = pc.replace_substring(pc.utf8_normalize(text, "NFC"), "\N{NO-BREAK SPACE}", " ")
    return pc.utf8_trim_whitespace(text)


def one_line(text: Column) -> pa.Array:
    """A query's text with single plain spaces, which also makes it fit to be an id."""
    encoded = pc.dictionary_encode(strings(text))
    return strings([" ".join(one.split()) for one in tidied(encoded.dictionary).to_pylist()]).take(
        encoded.indices
    )
