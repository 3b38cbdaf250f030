"""The `engine` of a config."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from harness.config.base import Many, Model
from harness.config.retrievers import Variant


class EngineSpec(Model):
    """Where BM25 and kNN run."""

    type: Literal["embedded", "elasticsearch", "opensearch"] = "embedded"
    url: str | None = None
    shards: Many[Annotated[int, Field(ge=1, le=1024)]] = (1,)
    index: str | None = None
    """An index that already exists. It is only read."""

    @model_validator(mode="before")
    @classmethod
    def _from_type(cls, data: Any) -> Any:
        return {"type": data} if isinstance(data, str) else data

    @property
    def is_cluster(self) -> bool:
        return self.type != "embedded"

    def check(self, variants: Sequence[Variant], depth: int) -> None:
        """Refuse retriever settings that this engine cannot honour."""
