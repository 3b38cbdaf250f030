"""The `datasets` of a config."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from harness.config.base import FilePath, Many, Model, Name, beside_config, refusal, safe_name
from harness.errors import suggest

SELF_MATCHING = ("arguana", "quora")
"""Collections whose queries are also documents."""

_FILE_ENDING = re.compile(r"(\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx|qrels|trec|zip|gz))+$", re.IGNORECASE)


def _existing(path: Path) -> Path:
    if path.exists():
        return path
    beside = [other.name for other in path.parent.glob("*")]
    raise refusal(f"{path} does not exist. {suggest(path.name, beside) if beside else 'Check the path.'}")


def _file(path: Path) -> Path:
    if _existing(path).is_dir():
        raise refusal(f"{path} is a folder. Name a file in it, or give a BEIR folder as 'path'.")
    return path


def is_npy(value: str) -> bool:
    """Whether a value under `vectors` names a file, not a column."""
    return value.lower().endswith(".npy")


def _column_or_npy(value: str, info: ValidationInfo) -> str:
    return str(_file(beside_config(value, info))) if is_npy(value) else value


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


type DataFile = Annotated[FilePath, AfterValidator(_file)]
type Text = Annotated[str, Field(min_length=1)]
type Cell = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
type VectorSource = Annotated[Text, AfterValidator(_column_or_npy)]


class Subset(Model):
    """A seeded subset. Judged documents are always kept."""

    queries: int | None = Field(None, ge=1)
    """How many judged queries to keep; as many again of the dev queries."""
    documents: int | None = Field(None, ge=1)
    """How many documents to keep. Figures are then not comparable with published ones."""
    seed: int = Field(0, ge=0)
    """Another seed draws another subset."""


class Columns(Model):
    """Names of columns that are not the usual ones. A file that lacks a name is read by the usual ones."""

    doc_id: Many[Text] | None = None
    """The document id; a list if the corpus and the judgments call it differently."""
    title: Many[Text] | None = None
    """The document's title; the columns of a list are joined."""
    text: Many[Text] | None = None
    """The document's text; the columns of a list are joined."""
    query_id: Many[Text] | None = None
    """The query id; a list if the queries and the judgments call it differently."""
    query: Many[Text] | None = None
    """The query's text; in `_rank_eval` JSON, its path, such as `request.query.match.title`."""
    grade: Many[Text] | None = None
    """The grade; a list is a column per judge."""


class GivenVectors(Model):
    """Vectors that come with the data. A column named `vector` or `embedding` is found by itself."""

    corpus: VectorSource | None = None
    """A column of the corpus, or an `.npy` file with a row for each of its rows."""
    queries: VectorSource | None = None
    """A column of the queries, or an `.npy` file with a row for each of their rows."""


class DatasetSpec(Model):
    """An ir_datasets id, a BEIR folder or zip, or a team's own files."""

    name: Name = Field(default_factory=str)
    """The name in tables and results. Default: taken from the id, the path or the judgments file."""
    id: Text | None = None
    """An ir_datasets id, such as `beir/scifact/test`."""
    path: Annotated[FilePath, AfterValidator(_existing)] | None = None
    """A folder or zip in BEIR's layout."""
    split: Text = "test"
    """With `path`: the split that is scored."""
    corpus: DataFile | None = None
    """The documents: JSON Lines, JSON, CSV, TSV, Parquet or xlsx."""
    queries: DataFile | None = None
    """The queries. Not needed if the judgments hold their text."""
    judgments: Many[DataFile] | None = None
    """One file of judgments or several. Beside `id` or `path`, they add to the collection's own."""
    dev: Text | None = None
    """A split, or a file of judgments, whose queries only tune and are not scored."""
    columns: Columns = Columns()
    """Names of columns that are not the usual ones."""
    where: dict[Text, Many[Cell]] = Field(default_factory=dict)
    """Keep only rows with these values, in each file that has the column: `{product_locale: us}`."""
    labels: dict[Cell, float] = Field(default_factory=dict)
    """The gain of each label or grade: `{Exact: 2, Partial: 1, Irrelevant: 0}`."""
    vectors: GivenVectors = GivenVectors()
    """Vectors for a kNN retriever that names no model."""
    drop_self_match: bool | None = None
    """Drop a hit whose id is its query's id. Default: only for ArguAna and Quora."""
    subset: Subset | None = None
    """A seeded subset, for a quick look."""

    @model_validator(mode="before")
    @classmethod
    def _named(cls, data: Any) -> Any:
        data = {"id": data} if isinstance(data, str) else data
        if isinstance(data, dict) and data.get("name") is None:
            return data | {"name": _derived_name(data)}
        return data

    @field_validator("id")
    @classmethod
    def _not_a_path(cls, value: str | None) -> str | None:
        if value and (_FILE_ENDING.search(value) or value.startswith((".", "/", "~"))):
            raise refusal(f"'{value}' is a path, not an ir_datasets id. Write {{path: {value}}}.")
        return value

    @field_validator("dev")
    @classmethod
    def _split_or_file(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value is None:
            return None
        path = beside_config(value, info)
        has_splits = info.data.get("id") or info.data.get("path", True)
        if has_splits and not path.is_file() and not _FILE_ENDING.search(value):
            return value
        return str(_file(path))

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.id and self.path:
            raise refusal("'id' and 'path' each name a whole dataset. Keep one.", "path")
        for key in ("corpus", "queries"):
            if getattr(self, key) and (self.id or self.path):
                raise refusal(f"a dataset with an 'id' or a 'path' has its own {key}. Keep one.", key)
        if not (self.id or self.path or self.judgments):
            raise refusal("give an ir_datasets 'id', a BEIR 'path', or your own 'judgments'.")
        if self.split != "test" and not self.path:
            fix = "End the id with it instead." if self.id else "Use 'where' to pick rows of your files."
            raise refusal(f"only a BEIR 'path' has a split to choose. {fix}", "split")
        if self.dev == self.split or self.dev_file in (self.judgments or ()):
            raise refusal("these are the queries that are scored. Name other ones, or remove 'dev'.", "dev")
        for key in ("corpus", "queries"):
            if getattr(self.vectors, key) and not (getattr(self, key) or self.id or self.path):
                raise refusal(f"these vectors follow the rows of '{key}', which is missing.", "vectors", key)
        return self

    @property
    def dev_file(self) -> Path | None:
        """`dev`, if it is a file and not a split."""
        return Path(self.dev) if self.dev and Path(self.dev).is_absolute() else None

    @property
    def drops_self_match(self) -> bool:
        """`drop_self_match`, or its default."""
        if self.drop_self_match is not None:
            return self.drop_self_match
        origin = self.id or (self.path.stem if self.path else "" if self.corpus else self.name)
        return origin.lower().removeprefix("beir/").split("/")[0] in SELF_MATCHING


def _derived_name(data: dict[str, Any]) -> str:
    if data.get("id"):
        name = str(data["id"]).removeprefix("beir/").removesuffix("/test")
    else:
        file = data.get("path") or data.get("judgments") or ""
        first = file[0] if isinstance(file, list | tuple) else file
        name = _FILE_ENDING.sub("", Path(str(first)).name)
    return safe_name(name, "data")
