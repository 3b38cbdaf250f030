"""JSON files that are not plain lists of records: the exports of other tools."""

from collections.abc import Callable, Iterator
from typing import Any

from harness.data.columns import Layout
from harness.data.records import numbered, sheet_of_records
from harness.data.sheet import Sheet, quoted
from harness.errors import InputError, suggest

type Rows = Iterator[tuple[Any, ...]]


def sheet_of_json(source: str, value: Any, layout: Layout) -> Sheet:
    """The table that a JSON value stands for."""
    try:
        if layout.kind in ("judgments", "hits") and (sheet := _pairs(source, value, layout)) is not None:
            return sheet
        return sheet_of_records(source, numbered(_records(source, value, layout)), layout, "record")
    except KeyError as error:
        raise InputError(f"{source}: an entry lacks the key {error}. Export the file again.") from None
    except TypeError, AttributeError:
        raise InputError(
            f"{source}: an entry is a list, an object or a value where this format has another. "
            "Export the file again."
        ) from None


def _records(source: str, value: Any, layout: Layout) -> list[Any]:
    if isinstance(value, list):
        return [
            {"query": item} if isinstance(item, str) and layout.kind == "queries" else item for item in value
        ]
    if isinstance(value, dict):
        hits = value.get("hits")
        lists = [
            item for item in (hits if isinstance(hits, dict) else value).values() if isinstance(item, list)
        ]
        if len(lists) > 1:
            lists = [item for item in lists if item and isinstance(item[0], dict)]
        if len(lists) == 1:
            return _records(source, lists[0], layout)
        if layout.kind in ("documents", "queries") and not lists:
            key, text = layout.bare
            return [
                (item if isinstance(item, dict) else {text: item}) | {key: at} for at, item in value.items()
            ]
    raise InputError(
        f"{source}: this JSON is in no known shape of {layout.kind}. Use a list of objects, a row each."
    )


def _pairs(source: str, value: Any, layout: Layout) -> Sheet | None:
    if not isinstance(value, dict):
        return None
    measure = "grade" if layout.kind == "judgments" else "score"
    if all(isinstance(docs, dict) for docs in value.values()):
        rows = [(query, *pair) for query, docs in value.items() for pair in _rated(docs)]
        return Sheet.of_rows(source, ["query_id", "doc_id", measure], rows, "entry")
    if measure == "score":
        return None
    if "requests" in value:
        names = ["query_id", "query", "doc_id", "grade"]
        sheet = Sheet.of_rows(source, names, list(_rank_eval(source, value, layout)), "rating")
        sheet.names.extend(layout.given.get("query", ()))
        sheet.columns.update(dict.fromkeys(layout.given.get("query", ()), sheet.columns["query"]))
        return sheet
    if "query_doc_pairs" in value:
        return _quepid_book(source, value)
    for key, reader in _KEYED_BY_TEXT.items():
        if key in value and not _is_plain_list(value[key], layout):
            return Sheet.of_rows(source, ["query", "doc_id", "grade"], list(reader(value)), "rating")
    return None


def _is_plain_list(value: Any, layout: Layout) -> bool:
    return bool(value) and isinstance(value, list) and "doc_id" in layout.roles_in(value[0])


def _rated(docs: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for doc, grade in docs.items():
        yield doc, repr(grade) if isinstance(grade, list | dict) else grade


def _workbench(export: dict[str, Any]) -> Rows:
    for entry in export["judgmentRatings"]:
        ratings = entry["ratings"] or [{"docId": None, "rating": None}]
        for rating in ratings:
            yield entry["query"], rating["docId"], rating["rating"]


def _rre(export: dict[str, Any]) -> Rows:
    """RRE's topics, groups and queries, of which any level may be left out; also Quepid's ratings."""
    for topic in export.get("topics") or [export]:
        for group in topic.get("query_groups") or [topic]:
            for query in group.get("queries") or [group]:
                text = _rre_text(query)
                judged = (
                    query.get("ratings") or query.get("relevant_documents") or group.get("relevant_documents")
                )
                for key, entry in (judged or {"": None}).items():
                    if isinstance(entry, list):
                        yield from ((text, doc, key) for doc in entry)
                    elif isinstance(entry, dict):
                        yield text, key, entry["rating" if "rating" in entry else "gain"]
                    else:
                        yield text, key, entry


def _rre_text(query: dict[str, Any]) -> Any:
    if "placeholders" not in query:
        return query["query_text" if "query_text" in query else "query"]
    values = query["placeholders"]
    return next(iter(values.values())) if len(values) == 1 else values["$query"]


_KEYED_BY_TEXT: dict[str, Callable[[dict[str, Any]], Rows]] = {
    "judgmentRatings": _workbench,
    "topics": _rre,
    "query_groups": _rre,
    "queries": _rre,
}


def _quepid_book(source: str, book: dict[str, Any]) -> Sheet:
    """The same table as the book's CSV export, with judges by number: their names stay in the file."""
    rows = []
    for pair in book["query_doc_pairs"]:
        usable = [
            judgment.get("rating")
            for judgment in pair.get("judgements") or ()
            if not (judgment.get("unrateable") or judgment.get("judge_later"))
        ]
        rows.append([pair["query_text"], pair["doc_id"], *usable])
    width = max([3, *map(len, rows)])
    names = ["query", "docid", *(f"judge {number}" for number in range(1, width - 1))]
    return Sheet.of_rows(source, names, [row + [None] * (width - len(row)) for row in rows], "pair")


def _rank_eval(source: str, body: dict[str, Any], layout: Layout) -> Rows:
    """The text of a query is somewhere in its DSL, so it is read only from a path that the config gives."""
    paths = layout.given.get("query", ())
    for request in body["requests"]:
        texts = dict(_leaves({key: request[key] for key in ("request", "params") if key in request}))
        text = next((texts[path] for path in paths if path in texts), None)
        if paths and text is None:
            raise InputError(
                f"{source}: the request {quoted(request['id'])} has nothing at '{paths[0]}' (columns.query). "
                f"{suggest(paths[0], texts)}"
            )
        for rating in request["ratings"]:
            yield request["id"], text, rating["_id"], rating["rating"]


def _leaves(tree: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    pending = list(tree.items())
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [(f"{path}.{key}", item) for key, item in items]
        else:
            yield path, value
