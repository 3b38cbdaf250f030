"""Joining files that know a query by its id with files that know it by its text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.sheet import Sheet, quoted
from harness.errors import InputError
from harness.ranking import strings

_TYPED = str.maketrans("‘’“”–—", "''\"\"--")


def _loose(text: str) -> str:
    """Text without the letter case and the curly punctuation that an editor gives it."""
    return text.casefold().translate(_TYPED)


def query_columns(
    sheet: Sheet, by_id: Sequence[str], by_text: Sequence[str]
) -> tuple[pa.Array | None, pa.Array | None]:
    """The id and the text of each row's query, as far as there are columns. Alone, the text is the key."""
    if not by_id:
        return None, sheet.ids(by_text[0], "query")
    return sheet.ids(by_id[0], "query id"), strings(sheet.columns[by_text[0]]) if by_text else None


class QueryKeys:
    """The text of each query id, from every file that has both; the first file to give one wins."""

    def __init__(
        self,
        pairs: Iterable[tuple[pa.Array | None, pa.Array | None]],
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        self._aliases = aliases or {}
        self.texts: dict[str, str] = {}
        for ids, texts in pairs:
            if ids is not None and texts is not None:
                for query_id, text in zip(ids.to_pylist(), texts.to_pylist(), strict=True):
                    if text:
                        self.texts.setdefault(query_id, text)

    @cached_property
    def _ids(self) -> dict[str, list[str]]:
        ids = defaultdict(list)
        for query_id, text in self.texts.items():
            ids[_loose(text)].append(query_id)
        return ids

    def id_of(self, text: str) -> list[str]:
        """The ids of the queries with this text, in any letter case if need be; else the text itself."""
        text = self._aliases.get(text, text)
        alike = self._ids.get(_loose(text), [])
        exact = [query_id for query_id in alike if self.texts[query_id] == text]
        # A query that goes by its text is another query in another letter case.
        return exact or [query_id for query_id in alike if query_id != self.texts[query_id]] or [text]

    def ids_of(self, texts: pa.Array, sheet: Sheet) -> pa.Array:
        """The id for each row of a sheet that has only text."""
        encoded = pc.dictionary_encode(texts)
        ids = []
        for code, text in enumerate(encoded.dictionary.to_pylist()):
            first, *others = self.id_of(text)
            if others:
                row = int((np.asarray(encoded.indices) == code).argmax())
                raise InputError(
                    f"{sheet.place(row)}: the query {quoted(text)} has the ids {quoted(first)} and "
                    f"{quoted(others[0])}. Add a 'query_id' column here, or keep one of the two."
                )
            ids.append(first)
        return strings(ids).take(encoded.indices)
