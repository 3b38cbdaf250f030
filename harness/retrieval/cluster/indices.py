"""The indices that the harness makes. It writes to and deletes no other."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from harness.cache import Shelf, key_of
from harness.data.dataset import Corpus, Vectors
from harness.errors import EngineError, InputError
from harness.progress import note
from harness.retrieval.cluster import bulk
from harness.retrieval.cluster.connection import Connection, Refused, path_of
from harness.retrieval.cluster.layout import Layout

MARK = "relevance-harness"
"""The key, in the `_meta` of an index's mappings, of what the harness notes about an index it made."""

MAX_ID_BYTES = 512
# No replica, since replicas number documents apart; no ingest pipeline that a template may bring.
OWN_SETTINGS = {"number_of_replicas": 0, "refresh_interval": -1, "default_pipeline": "_none"}


@dataclass(frozen=True)
class OwnIndex:
    """An index that bears the mark of the harness."""

    name: str
    dataset: str
    content: str
    """A digest of its definition and documents."""
    documents: int
    build: str
    """Unique to each time that it is made, and the name of the alias through which it is filled."""
    is_complete: bool
    """Whether it was filled, counted and then closed to writes, and still is."""


def whole_definition(layout: Layout, shards: int, vectors: Mapping[str, Vectors]) -> dict[str, Any]:
    """The layout's definition, for an index that is filled once and then only searched."""
    definition = layout.definition(shards, {field: given.matrix.shape[1] for field, given in vectors.items()})
    definition["settings"] |= OWN_SETTINGS
    definition["mappings"] |= {"dynamic": "strict", "_source": {"enabled": False}}
    return definition


def ensure_index(
    connection: Connection,
    dataset: str,
    corpus: Corpus,
    layout: Layout,
    shards: int,
    vectors: Mapping[str, Vectors],
) -> OwnIndex:
    """The complete index of this content, made now unless it is there already."""
    definition = whole_definition(layout, shards, vectors)
    digests = {field: given.digest for field, given in vectors.items()}
    content = key_of(definition, corpus.digest, list(layout.texts.items()), digests)
    name = _name(connection.spec.prefix, dataset, content)
    with Shelf("indices", name).locked():
        if found := _find(connection, name):
            if found.is_complete and found.content == content and _count(connection, name) == len(corpus):
                return found
            note(f"the index {name} is unfinished or was changed; making it again")
            remove_index(connection, found)
        _check_ids(corpus)
        note(f"indexing {len(corpus):,} documents into {name}")
        build = f"{name}-{uuid.uuid4().hex[:12]}"
        mark = {
            "name": name,
            "dataset": dataset,
            "content": content,
            "documents": len(corpus),
            "build": build,
        }
        _create(connection, definition, mark)
        bulk.load(connection, build, corpus, layout, vectors)
        connection.call("POST", path_of(build, "_refresh"), doing=f"refreshing {name}")
        if (count := _count(connection, build)) != len(corpus):
            raise EngineError(
                f"{connection}: {name} holds {count:,} of {len(corpus):,} documents. Run again."
            )
        connection.call(
            "PUT", path_of(build, "_settings"), {"blocks.write": True}, doing=f"closing {name} to writes"
        )
    return OwnIndex(name, dataset, content, len(corpus), build, is_complete=True)


def list_indices(connection: Connection) -> list[OwnIndex]:
    """The marked indices whose names have the config's prefix."""
    prefix = connection.spec.prefix
    found = _look_up(connection, f"{prefix}-*")
    # The pattern also matches the indices of a longer prefix, which may be another team's.
    ours = [index for _, index in sorted(found.items()) if index]
    return [index for index in ours if index.name == _name(prefix, index.dataset, index.content)]


def remove_index(connection: Connection, index: OwnIndex) -> None:
    """Delete an index, if it is still there."""
    path = path_of(index.name, ignore_unavailable="true")
    connection.call("DELETE", path, doing=f"removing {index.name}")


def _name(prefix: str, dataset: str, content: str) -> str:
    return prefix + re.sub(r"[^a-z0-9]+", "-", f"-{dataset.lower()}-") + content[:12]


def _look_up(connection: Connection, pattern: str) -> dict[str, OwnIndex | None]:
    """Every index that the pattern names, with None for each that the harness did not make."""
    wanted = f"*.mappings._meta.{MARK},*.settings.index.blocks.write,*.settings.index.uuid"
    path = path_of(pattern, ignore_unavailable="true", filter_path=wanted)
    found: dict[str, OwnIndex | None] = {}
    for name, index in connection.call("GET", path, doing=f"looking for {pattern}").items():
        mark = index.get("mappings", {}).get("_meta", {}).get(MARK, {})
        is_complete = index["settings"]["index"].get("blocks", {}).get("write") == "true"
        # A clone, or an index made from our mappings, bears the mark under another name.
        found[name] = OwnIndex(**mark, is_complete=is_complete) if mark.get("name") == name else None
    return found


def _find(connection: Connection, name: str) -> OwnIndex | None:
    found = _look_up(connection, name)
    if found and not found.get(name):
        raise InputError(
            f"{connection} has an index or alias named {name} that the harness did not make, so it is left "
            "alone. Set `engine.prefix` to use other names."
        )
    return found.get(name)


def _create(connection: Connection, definition: dict[str, Any], mark: dict[str, Any]) -> None:
    mappings = definition["mappings"] | {"_meta": {MARK: mark}}
    body: dict[str, Any] = definition | {"mappings": mappings, "aliases": {mark["build"]: {}}}
    try:
        connection.call("PUT", path_of(mark["name"]), body, doing=f"creating {mark['name']}")
    except Refused as error:
        # An attempt whose answer was lost may have made it.
        found = _find(connection, mark["name"]) if error.failure.mentions("already_exists") else None
        if found is None or found.build != mark["build"]:
            raise


def _count(connection: Connection, name: str) -> int:
    return int(connection.call("GET", path_of(name, "_count"), doing=f"counting {name}")["count"])


def _check_ids(corpus: Corpus) -> None:
    too_long = corpus.doc_ids.filter(pc.greater(pc.binary_length(corpus.doc_ids), MAX_ID_BYTES))
    if len(too_long):
        raise InputError(
            f"the id of document {too_long[0].as_py()[:60]!r}... is longer than the {MAX_ID_BYTES} bytes "
            "that a cluster allows. Give the documents shorter ids."
        )
