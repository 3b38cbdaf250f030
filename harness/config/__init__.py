"""The one description of a config."""

from harness.config.load import load_config
from harness.config.root import Config

__all__ = ["Config", "load_config"]
