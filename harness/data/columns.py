"""Which column of a file holds what: the usual names, and those that a config gives."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

from harness.config.datasets import Columns
from harness.data.limits import HEADER_ROWS
from harness.data.sheet import quoted
from harness.errors import InputError, suggest

_DOC_ID = "doc_id document_id corpus_id product_id item_id passage_id article_id docno"
_OTHER_DOC_ID = "pid did sku asin"
_QUERY_ID = "query_id qid topic_id question_id"
_QUERY = "query query_text query_string search_term search_query question keyword keywords"
VECTOR_NAMES = ("vector", "embedding", "vectors", "embeddings")

_MEANING = {
    "doc_id": "document id",
    "query_id": "query id",
    "query": "query text",
    "text": "document text",
}


@lru_cache(4096)
def plain(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation. `_id` stays apart from `id`."""
    name = unicodedata.normalize("NFKC", name).casefold().strip()
    return name if name == "_id" else re.sub(r"[\W_]+", "", name)


def named(name: str, names: Iterable[str]) -> list[str]:
    """The columns that a name means: the one spelled just so, or else all that differ only in style."""
    alike = [other for other in names if plain(other) == plain(name)]
    return [name] if name in alike else alike


@dataclass(frozen=True)
class Layout:
    """What one kind of file holds."""

    kind: str
    usual: Mapping[str, str]
    """For each role, the names that it goes by, the likeliest first."""
    required: tuple[tuple[str, ...], ...]
    """A header has a role of each group."""
    bare: tuple[str, ...]
    """The columns of a file that has no header."""
    given: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Names from the config, which go before the usual ones."""
    others: tuple[str, ...] | None = None
    """The columns kept beside those with a role; None keeps all."""
    vectors: tuple[str, ...] = ()
    """The names of the column of vectors, if that is wanted."""

    def using(self, columns: Columns) -> Self:
        return replace(self, given={role: names for role, names in columns if names and role in self.usual})

    def preferring(self, **names: str) -> Self:
        """The same layout, with a likeliest name for some roles."""
        return replace(
            self, usual={role: f"{names.get(role, '')} {rest}" for role, rest in self.usual.items()}
        )

    @cached_property
    def _roles(self) -> dict[str, str]:
        usual = {plain(name): role for role, names in self.usual.items() for name in names.split()}
        return usual | {plain(name): role for role, names in self.given.items() for name in names}

    def is_vector(self, name: str) -> bool:
        return plain(name) in map(plain, self.vectors)

    def keeps(self, name: str) -> bool:
        """Whether a column is read at all."""
        if plain(name) in self._roles or self.is_vector(name):
            return True
        if self.others is None:
            return plain(name) not in VECTOR_NAMES
        return plain(name) in map(plain, self.others)

    def roles_in(self, cells: Iterable[str]) -> set[str]:
        return {self._roles.get(plain(cell), "") for cell in cells if len(cell) < 200} - {""}

    def header_of(self, rows: Sequence[Sequence[str]]) -> tuple[int, int]:
        """How well the likeliest header among the first rows fits (0: there is none), and its position."""
        best, first_width = (0, 0), 0
        for at, row in enumerate(rows[:HEADER_ROWS]):
            roles, width = self.roles_in(row), sum(bool(cell.strip()) for cell in row)
            # One known word among data, such as the query 'question', makes no header.
            among_data = len(roles) == 1 and 1 < width <= first_width
            first_width = first_width or width
            if len(roles) > best[0] and not among_data and self._is_complete(roles):
                best = (len(roles), at)
        return best

    def _is_complete(self, roles: set[str]) -> bool:
        return all(roles.intersection(group) for group in self.required)

    def find(self, role: str, names: Sequence[str], source: str) -> list[str]:
        """The columns that play a role: those that the config names, or else the likeliest one."""
        if found := [column for name in self.given.get(role, ()) for column in named(name, names)[:1]]:
            return list(dict.fromkeys(found))
        claimed = {plain(name) for given in self.given.values() for name in given}
        for usual in map(plain, self.usual[role].split()):
            found = [name for name in names if plain(name) == usual and usual not in claimed]
            # Quepid's detailed export ends with the documents' own fields, which may repeat its names.
            if len(found) > 1 and "casename" not in map(plain, names):
                raise InputError(
                    f"{source}: the columns {' and '.join(map(quoted, found))} could each be the "
                    f"{_MEANING.get(role, role)}. Rename one, or choose with 'columns: {{{role}: ...}}'."
                )
            if found:
                return found[:1]
        return []

    def missing(self, source: str, names: Sequence[str], role: str | None = None) -> InputError:
        """The error for a header that lacks a role; by default, the first required one that it lacks."""
        roles = self.roles_in(names)
        role = role or next((group for group in self.required if roles.isdisjoint(group)), self.bare)[0]
        names = [name.strip() for name in names if name.strip()]
        if role in self.given and names:
            return unknown_column(source, f"columns.{role}", self.given[role][0], names)
        return InputError(
            f"{source}: no column holds the {_MEANING.get(role, role)}; the header seems to be "
            f"{', '.join(map(quoted, names[:12])) or 'missing'}. Head the column "
            f"'{self.usual[role].split()[0]}', or give its name in the config: 'columns: {{{role}: NAME}}'."
        )


def unknown_column(source: str, key: str, name: str, names: Iterable[str]) -> InputError:
    return InputError(f"{source}: there is no column '{name}' ({key}). {suggest(name, names)}")


CORPUS = Layout(
    "documents",
    {
        "doc_id": f"{_DOC_ID} _id id {_OTHER_DOC_ID}",
        "title": "title product_title product_name name headline subject",
        "text": "text body contents content description product_description passage abstract document",
    },
    required=(("doc_id",),),
    bare=("doc_id", "text"),
    others=(),
)
QUERIES = Layout(
    "queries",
    {"query_id": f"{_QUERY_ID} _id id", "query": f"{_QUERY} text title"},
    required=(("query",),),
    bare=("query_id", "query"),
)
_PAIR = {
    "query_id": f"{_QUERY_ID} topic scenario_id",
    "query": _QUERY,
    "doc_id": f"{_DOC_ID} _id {_OTHER_DOC_ID} doc document product item id",
}
JUDGMENTS = Layout(
    "judgments",
    _PAIR
    | {"grade": "grade judgment judgement relevance relevance_score rel esci_label label rating gain score"},
    required=(("query", "query_id"), ("doc_id",)),
    bare=("query_id", "doc_id", "grade"),
)
RUN = Layout(
    "hits",
    _PAIR | {"score": "score similarity sim"},
    required=(("query_id", "query"), ("doc_id",), ("score",)),
    bare=(),
    others=(),
)
