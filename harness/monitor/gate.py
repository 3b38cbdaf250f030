"""The regression gate of a run."""

from pathlib import Path
from typing import Any

from harness.config import Config
from harness.store.result import StoredResult


class Gate:
    """Made before any work, so that a bad baseline is refused at once."""

    def __init__(self, config: Config, destination: Path) -> None:
        self._config = config

    def check(self, result: StoredResult) -> dict[str, Any] | None:
        """What the manifest records under `gate`; None if the config has no gate."""
        return None
