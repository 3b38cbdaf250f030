"""A result, for notebooks."""

from harness.store.result import StoredResult


class Results:
    """What `harness.run` and `harness.load` return."""

    def __init__(self, stored: StoredResult) -> None:
        self.stored = stored
        self.folder = stored.folder
        self.verdict = stored.verdict
