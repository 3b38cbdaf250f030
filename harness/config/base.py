"""What all parts of a config share: strictness, paths, and settings that may be lists."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import PydanticCustomError

from harness.errors import suggest


class Model(BaseModel):
    """Frozen, and refuses a key that it does not know."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise refusal(f"unknown key. {suggest(str(key), cls.model_fields)}", key)
        return data


def refusal(message: str, *place: str | int) -> PydanticCustomError:
    """The error for a validator to raise; `place` leads from the model to the key at fault."""
    return PydanticCustomError("refused", "{message}", {"message": message, "place": place})


def beside_config(path: Path | str, info: ValidationInfo) -> Path:
    """A path relative to the config file, made absolute."""
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / Path(path).expanduser()).resolve()


type FilePath = Annotated[Path, AfterValidator(beside_config)]

type Name = Annotated[str, Field(pattern=r"^\w[\w.+-]*$", max_length=80)]
"""A name that is also safe as a file name."""


def safe_name(text: str, default: str) -> str:
    """Any text as a `Name`."""
    return re.sub(r"[^\w.+-]+", "-", text).strip(".+-")[:80] or default


def listed(value: Any) -> Any:
    """A list as it is; anything else as a list of one."""
    return value if isinstance(value, list | tuple) else [value]


class OrSingle:
    """Lets the JSON Schema of a list accept one bare item too."""

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: Any) -> JsonSchemaValue:
        schema = handler(core_schema)
        return {"anyOf": [schema["items"], schema]}


type Many[T] = Annotated[tuple[T, ...], Field(min_length=1), OrSingle(), BeforeValidator(listed)]
"""One value or a list of them."""
