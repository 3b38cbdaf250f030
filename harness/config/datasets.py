"""The `datasets` of a config."""

from typing import Any

from pydantic import Field, model_validator

from harness.config.base import FilePath, Many, Model, Name


class Subset(Model):
    """A seeded subset. Judged documents are always kept."""

    queries: int | None = Field(None, ge=1)
    documents: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0)


class DatasetSpec(Model):
    """An ir_datasets id, a BEIR folder or zip, or a team's own files."""

    name: Name
    id: str | None = None
    path: FilePath | None = None
    split: str = "test"
    dev: str | None = None
    corpus: FilePath | None = None
    queries: FilePath | None = None
    judgments: Many[FilePath] | None = None
    drop_self_match: bool | None = None
    subset: Subset | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_id(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"id": data, "name": data.removeprefix("beir/").removesuffix("/test").replace("/", "-")}
        return data
