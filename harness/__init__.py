"""Choose between rank fusion and score fusion, with a verdict that holds on unseen queries."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.errors import EngineError, GateError, HarnessError, InputError

if TYPE_CHECKING:
    from harness.api import compare, load, run
    from harness.config import Config
    from harness.results import Results

__all__ = [
    "Config",
    "EngineError",
    "GateError",
    "HarnessError",
    "InputError",
    "Results",
    "compare",
    "load",
    "run",
]

_HOMES = {"compare": "api", "load": "api", "run": "api", "Config": "config", "Results": "results"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `harness --help` loads neither NumPy nor pydantic.
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    return getattr(import_module(f"harness.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
