"""The `retrievers` of a config, and the variants that their lists of values make."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    PlainSerializer,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from harness.config.base import FilePath, Many, Model, OrSingle, beside_config, listed, refusal
from harness.fusion.setting import number

MAX_VARIANTS = 200
EMBEDDED_ANALYZERS = ("english", "standard", "cjk")


class Swept:
    """Marks a setting for which a config may give a list: each value makes a variant."""

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: Any) -> dict[str, Any]:
        schema = handler(core_schema)
        return {"anyOf": [schema, {"type": "array", "items": schema, "minItems": 1}]}


def _model_name(name: str, info: ValidationInfo) -> str:
    path = beside_config(name, info)
    if path.is_dir():
        return str(path)
    if name.startswith((".", "/", "~")):
        raise refusal(f"there is no model folder {path}. Give a folder, or a name on the Hugging Face Hub.")
    return name


type ModelName = Annotated[str, Field(min_length=1), AfterValidator(_model_name)]
type Precision = Literal["auto", "float32", "bfloat16", "float16"]


def _boosts(value: Any) -> Any:
    if isinstance(value, str) or (isinstance(value, list | tuple) and all(isinstance(v, str) for v in value)):
        pairs = (name.partition("^") for name in listed(value))
        return {name: boost or 1 for name, _, boost in pairs}
    return value


type Boosts = Annotated[
    dict[str, Annotated[float, Field(gt=0)]],
    Field(min_length=1),
    BeforeValidator(_boosts, json_schema_input_type=str | list[str] | dict[str, float]),
]


def _analyzer(name: str) -> str:
    return name.lower() if name.lower() in EMBEDDED_ANALYZERS else name


class Bm25(Model):
    """Lucene's BM25."""

    type: Literal["bm25"]
    analyzer: Annotated[str, AfterValidator(_analyzer), Swept()] = "english"
    """`english`, `standard` or `cjk`; on a cluster, any analyzer that it has."""
    k1: Annotated[float, Field(ge=0, le=1000), Swept()] = 1.2
    b: Annotated[float, Field(ge=0, le=1), Swept()] = 0.75
    fields: Annotated[Boosts | None, Swept()] = None
    """Fields scored apart, as `[title^2, text]` or `{title: 2, text: 1}`. Default: all joined in one."""
    tie_breaker: Annotated[float, Field(ge=0, le=1), Swept()] = 0.0
    """The share that the other fields add to the best one's score."""
    query: dict[str, JsonValue] | None = None
    """On an existing index: query DSL in which `{{query}}` stands for the query text."""


class Knn(Model):
    """Nearest neighbours of the query's vector."""

    type: Literal["knn"]
    model: Annotated[ModelName | None, Swept()] = None
    """A sentence-transformers model, by name or folder. Default: the vectors that come with the data."""
    revision: str | None = None
    """A branch, tag or commit of the model."""
    similarity: Annotated[Literal["cosine", "dot_product", "max_inner_product", "l2"], Swept()] = "cosine"
    fields: Many[str] | None = None
    """The fields joined and encoded. Default: title and text."""
    query_prompt: str | None = None
    """Put before each query. Default: the model's own."""
    document_prompt: str | None = None
    """Put before each document. Default: the model's own."""
    max_length: Annotated[int | None, Field(ge=8, le=131_072), Swept()] = None
    """Tokens read of each text. Default: the model's own limit."""
    precision: Precision = "auto"
    """`auto` is bfloat16 where that is faster and known to keep the figures, and float32 elsewhere."""
    num_candidates: Annotated[int | None, Field(ge=1, le=10_000), Swept()] = None
    """On a cluster: search the HNSW graph with this many candidates. Default: exact search."""
    quantization: Annotated[Literal["none", "int8", "int4", "bbq"], Swept()] = "none"
    """On a cluster: how the index compresses vectors."""
    vector_field: str | None = None
    """On an existing index: the field that holds the vectors."""


class RunFile(Model):
    """A list that was retrieved elsewhere."""

    type: Literal["run"]
    path: FilePath
    """A run file; `{dataset}` in it stands for each dataset's name."""


type SearchFunction = Callable[[str, int], Any]


def _function_place(value: Any, info: ValidationInfo) -> Any:
    if callable(value):
        return value
    source, _, name = str(value).rpartition(":")
    if not source or not name:
        raise refusal("write it as 'file.py:function' or 'package.module:function'.")
    return f"{beside_config(source, info)}:{name}" if source.endswith(".py") else value


def _function_name(value: Any) -> str:
    if isinstance(value, str):
        return value
    # Never `repr`: that of a partial or a bound method may show credentials.
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}:{named.__qualname__}"


class Function(Model):
    """Any search service, behind a Python function."""

    type: Literal["python"]
    function: Annotated[
        Any,
        AfterValidator(_function_place),
        PlainSerializer(_function_name),
        WithJsonSchema({"type": "string"}),
    ]
    """`file.py:name` or `module:name` of `f(query, k)`, which returns (id, score) pairs."""


type Retriever = Bm25 | Knn | RunFile | Function
TYPES: dict[str, type[Model]] = {"bm25": Bm25, "knn": Knn, "run": RunFile, "python": Function}


def _is_swept(model: type[Model], key: str, value: Any) -> bool:
    field = model.model_fields.get(key)
    if field is None or not isinstance(value, list | tuple):
        return False
    one_list_of_fields = key == "fields" and all(isinstance(item, str) for item in value)
    return any(isinstance(mark, Swept) for mark in field.metadata) and not one_list_of_fields


def _multiply(value: Any) -> list[Any]:
    variants: list[Any] = []
    for entry in listed(value):
        model = TYPES.get(str(entry.get("type"))) if isinstance(entry, dict) else None
        if model is None:
            variants.append(entry)
            continue
        swept = {key: values for key, values in entry.items() if _is_swept(model, key, values)}
        if empty := [key for key, values in swept.items() if not values]:
            raise refusal("the list is empty. Give a value, or remove the key.", empty[0])
        if len(variants) + math.prod(map(len, swept.values())) > MAX_VARIANTS:
            raise refusal(f"these lists make more than {MAX_VARIANTS} variants. Shorten them.")
        variants += [entry | dict(zip(swept, row, strict=True)) for row in itertools.product(*swept.values())]
    return variants


type Alternatives = Annotated[
    tuple[Annotated[Retriever, Field(discriminator="type")], ...],
    Field(min_length=1),
    OrSingle(),
    BeforeValidator(_multiply),
]
"""One retriever whose lists multiply, or a list of such."""


class Rerank(Model):
    """A cross-encoder over the first hits."""

    model: Many[ModelName]
    """A sentence-transformers cross-encoder, by name or folder."""
    top_n: Many[Annotated[int, Field(ge=1, le=1000)]] = (10, 20)
    """How many hits are scored again; the others follow in their old order."""
    over: Many[str] = ("retrievers", "rrf")
    """`retrievers`, `rrf` (default RRF), `fusion` (every setting), or names of retrievers and systems."""

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({Path(model).name for model in self.model}) < len(self.model):
            raise refusal("two models have the same name. Remove or rename one.", "model")
        return self


@dataclass(frozen=True)
class Variant:
    """One retriever with one value for each setting: it yields one list per query."""

    name: str
    """The retriever's name, with what sets it apart if it has several variants: `bm25[k1=0.9]`."""
    retriever: str
    """Its key under `retrievers`."""
    spec: Retriever
    shards: int | None = None
    """The shards of the index that it searches; None if it searches none of the cluster's."""


def name_variants(retriever: str, specs: tuple[Retriever, ...], shards: tuple[int, ...]) -> list[Variant]:
    """The distinct variants of a retriever, at each shard count that applies to it."""
    rows: list[tuple[Retriever, int | None]] = []
    for spec in specs:
        counts = shards if shards and isinstance(spec, Bm25 | Knn) else (None,)
        rows += [(spec, count) for count in counts if (spec, count) not in rows]
    values = [spec.model_dump(mode="json") | {"shards": count} for spec, count in rows]
    varied = [key for key in values[0] if any(other.get(key) != values[0][key] for other in values)]
    if "type" in varied:
        varied = ["type"]
    labels = [",".join(_label(key, row.get(key)) for key in varied) for row in values]
    if len(set(labels)) < len(labels):
        labels = [f"{label},{place}" for place, label in enumerate(labels, 1)]
    return [
        Variant(f"{retriever}[{label}]" if label else retriever, retriever, spec, count)
        for label, (spec, count) in zip(labels, rows, strict=True)
    ]


def _label(key: str, value: Any) -> str:
    if value is None:
        return {"num_candidates": "exact", "fields": "joined", "model": "given"}.get(key, f"{key}=default")
    if key in ("model", "path", "function"):
        return Path(value).name
    if key == "fields":
        boosts = value if isinstance(value, dict) else dict.fromkeys(value, 1)
        return "+".join(name if boost == 1 else f"{name}^{number(boost)}" for name, boost in boosts.items())
    if key in ("type", "analyzer", "similarity"):
        return str(value)
    return key if isinstance(value, dict) else f"{key}={number(value) if isinstance(value, float) else value}"
