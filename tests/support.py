"""Helpers that tests of several areas share."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def need(present, reason):
    """Skip a test whose data, server or program is absent; in CI, fail it."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def harness(*args, cwd=None, **env):
    """Run the command as a process; keyword arguments are environment variables."""
    command = [sys.executable, "-m", "harness", *map(str, args)]
    environment = os.environ | {name: str(value) for name, value in env.items()}
    return subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8", check=False
    )


def blocks(page, language):
    """The fenced code of one language in a page, which is given from the top of the checkout."""
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"))
