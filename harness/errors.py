"""The errors that users see: one message, no traceback, and an exit status."""

from collections.abc import Iterable
from difflib import get_close_matches


class HarnessError(Exception):
    """A failure whose message gives the place, the cause and the fix."""

    exit_status = 2


class InputError(HarnessError):
    """A bad config, argument or data file."""


class EngineError(HarnessError):
    """A failure of a cluster, a search service or the network."""

    exit_status = 3


def suggest(name: str, valid: Iterable[str]) -> str:
    """The sentence that ends an unknown-name error: the nearest valid name, or the choices."""
    by_lower = {choice.lower(): choice for choice in valid}
    if near := get_close_matches(name.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[near[0]]}'?"
    choices = list(by_lower.values())
    return f"Choose from: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else ''}."
