"""The `engine` of a config."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_serializer, field_validator, model_validator

from harness.config.base import Many, Model, refusal
from harness.config.retrievers import EMBEDDED_ANALYZERS, Bm25, Knn, Variant
from harness.errors import suggest

QUERY_PLACEHOLDER = "{{query}}"
MAX_DEPTH = 10_000
"""The most hits that either engine returns for one search, and the most kNN candidates."""

EXISTING_INDEX_KEYS = ("filter", "id_field", "title_field", "text_field")


def split_url(url: str) -> tuple[str, str]:
    """A URL without its `user:password`, and that part. The ValueError for a bad one never quotes it."""
    scheme, _, rest = url.strip().partition("://")
    # The last @ ends the credentials, whatever characters an unescaped password holds.
    credentials, _, address = rest.rpartition("@")
    plain = f"{scheme.lower()}://{address.rstrip('/')}"
    try:
        parts = urlsplit(plain)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"[?#\s]", address):
        raise ValueError("write the URL as http://host:port or https://host:port, with no query string.")
    return plain, credentials


class EngineSpec(Model):
    """Where BM25 and kNN run. Credentials come from the environment."""

    type: Literal["embedded", "elasticsearch", "opensearch"] = "embedded"
    url: str | None = Field(default=None, repr=False)
    """Default: `HARNESS_URL`, or `HARNESS_CLOUD_ID`."""
    shards: Many[Annotated[int, Field(ge=1, le=1024)]] = (1,)
    """The shards of the index that the harness makes."""
    prefix: str = "harness"
    """How the names of the indices that the harness makes begin."""
    index: str | None = None
    """An index or alias that already exists. It is only read."""
    filter: Many[dict[str, JsonValue]] | None = None
    """On an existing index: query DSL that every hit of every retriever must match."""
    id_field: str = "_id"
    """On an existing index: the field that holds the ids used in the judgments."""
    title_field: str = "title"
    """On an existing index: the field that reports show as a document's title."""
    text_field: str = "text"
    """On an existing index: the field that reports show as a document's text."""
    concurrent_searches: int = Field(default=2, ge=1, le=64)
    """How many searches the cluster is asked to run at a time."""
    timeout: float = Field(default=120, gt=0, le=86_400)
    """Seconds to wait for each answer."""
    retries: int = Field(default=6, ge=0, le=20)
    """How often a request is sent again after a 429 or a dropped connection."""

    @model_validator(mode="before")
    @classmethod
    def _from_type(cls, data: Any) -> Any:
        return {"type": data} if isinstance(data, str) else data

    @field_validator("url")
    @classmethod
    def _is_url(cls, url: str | None) -> str | None:
        try:
            if url is not None:
                split_url(url)
        except ValueError as error:
            raise refusal(str(error)) from None
        return url

    @field_serializer("url")
    def _without_credentials(self, url: str | None) -> str | None:
        return url and split_url(url)[0]

    @field_validator("prefix")
    @classmethod
    def _can_begin_a_name(cls, prefix: str) -> str:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,79}", prefix):
            raise refusal("a prefix holds up to 80 small letters, digits, _ and -. Rename it.")
        return prefix

    @field_validator("index")
    @classmethod
    def _is_one_index(cls, index: str | None) -> str | None:
        if index is not None and not re.fullmatch(r'(?![_+-]|\.+$)[^\\/*?"<>|,#\s]+', index):
            raise refusal("this is not the name of one index or alias. For several indices, make an alias.")
        return index

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        for key in _changed(self):
            if not self.is_cluster:
                raise refusal("only a cluster has this. Set `type` to elasticsearch or opensearch.", key)
            if self.index is None and key in EXISTING_INDEX_KEYS:
                raise refusal("this is for an index that already exists. Name it under `index`.", key)
            if self.index is not None and key in ("shards", "prefix"):
                raise refusal("an existing index is read as it is. Remove this, or remove `index`.", key)
        return self

    @property
    def is_cluster(self) -> bool:
        return self.type != "embedded"

    def check(self, variants: Sequence[Variant], depth: int) -> None:
        """Refuse retriever settings that this engine cannot honour."""
        for variant in variants:
            if isinstance(variant.spec, Bm25 | Knn):
                for key, message in self._objections(variant.spec, depth):
                    raise refusal(message, "retrievers", variant.retriever, *key)

    def _objections(self, spec: Bm25 | Knn, depth: int) -> Iterator[tuple[list[str], str]]:
        for key in _changed(spec):
            if key in ("num_candidates", "quantization") and not self.is_cluster:
                yield [key], "the embedded engine searches exactly. Remove this, or use a cluster."
            if key in ("query", "vector_field") and self.index is None:
                yield [key], "this is for an index that already exists. Name it under `engine.index`."
            if key in ("analyzer", "k1", "b", "quantization") and self.index is not None:
                yield [key], "the existing index's mapping decides this. Remove it, or `engine.index`."
        if self.is_cluster and depth >= MAX_DEPTH:
            yield [], f"a cluster's lists hold fewer than {MAX_DEPTH} hits, and {depth} are needed."
        if isinstance(spec, Knn):
            yield from self._knn_objections(spec, depth)
        elif not self.is_cluster and spec.analyzer not in EMBEDDED_ANALYZERS:
            hint = suggest(spec.analyzer, EMBEDDED_ANALYZERS)
            yield (
                ["analyzer"],
                f"the embedded engine has no analyzer '{spec.analyzer}'; a cluster may. {hint}",
            )
        elif self.index is not None:
            if spec.query is None and spec.fields is None:
                yield [], "say how to search the existing index: give `fields` or `query`."
            if spec.query is not None and (spec.fields or spec.tie_breaker):
                yield ["query"], "this replaces `fields` and `tie_breaker`. Keep one or the other."
            if spec.query is not None and QUERY_PLACEHOLDER not in json.dumps(spec.query):
                yield ["query"], f'write "{QUERY_PLACEHOLDER}", in quotes, where the query text goes.'

    def _knn_objections(self, spec: Knn, depth: int) -> Iterator[tuple[list[str], str]]:
        if self.index is not None and spec.vector_field is None:
            yield [], "name the existing index's field of vectors under `vector_field`."
        if spec.num_candidates is not None and spec.num_candidates < depth:
            message = f"{spec.num_candidates} candidates cannot fill a list of {depth} hits."
            yield ["num_candidates"], f"{message} Raise it, or lower the largest window and metric cutoff."
        if self.type == "opensearch" and spec.quantization in ("int4", "bbq"):
            yield ["quantization"], f"{spec.quantization} is Elasticsearch's. Use int8 or none."
        if self.type == "opensearch" and spec.quantization == "int8" and spec.num_candidates is None:
            yield (
                ["quantization"],
                "OpenSearch's exact search reads unquantized vectors. Set `num_candidates`.",
            )


def _changed(model: Model) -> list[str]:
    """The keys whose values are not their defaults, apart from `type`."""
    fields = type(model).model_fields
    return [key for key, field in fields.items() if key != "type" and getattr(model, key) != field.default]
