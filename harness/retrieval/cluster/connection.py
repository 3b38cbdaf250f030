"""A connection that tries again where that can help, and turns all other trouble into one clear error."""

import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

from harness.config.engine import EngineSpec
from harness.errors import EngineError
from harness.retrieval.cluster.access import find_access
from harness.retrieval.cluster.clients import CLIENTS, Format, NoAnswer, encode
from harness.retrieval.cluster.failures import MAX_REASON, TRANSIENT_STATUSES, Failure, failure_of

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 30
PRODUCTS = {"elasticsearch": "Elasticsearch", "opensearch": "OpenSearch"}
OLDEST = {"elasticsearch": (8, 0), "opensearch": (2, 19)}


class Refused(EngineError):
    """The cluster answered, with an error."""

    def __init__(self, message: str, failure: Failure) -> None:
        super().__init__(message)
        self.failure = failure


def path_of(*parts: str, **parameters: str | None) -> str:
    """A path and query string in which each part stays one part."""
    given = {name: value for name, value in parameters.items() if value is not None}
    return "/" + "/".join(quote(part, safe="") for part in parts) + (f"?{urlencode(given)}" if given else "")


class Connection:
    """One cluster. Nothing is sent until it is used."""

    def __init__(self, spec: EngineSpec) -> None:
        self.spec = spec
        self._access = find_access(spec.url)
        self._send = CLIENTS[spec.type](self._access, spec.timeout)
        self._has_answered = False

    def __str__(self) -> str:
        return f"{PRODUCTS[self.spec.type]} at {self._access.url}"

    @property
    def is_opensearch(self) -> bool:
        return self.spec.type == "opensearch"

    @cached_property
    def version(self) -> str | None:
        """Such as `3.5.0`; None if the account may not ask."""
        number = None
        for path in ("/", path_of("_nodes", filter_path="nodes.*.version")):
            try:
                info = self.call("GET", path, doing="signing in")
            except Refused as error:
                if error.failure.status in (403, 404, 405):
                    continue
                raise
            nodes = [node["version"] for node in info.get("nodes", {}).values()]
            number = min(nodes, key=release_of) if nodes else info.get("version", {}).get("number")
            break
        if number and self.is_opensearch and release_of(number) >= (8, 0):
            raise self._no_answer("signing in", NoAnswer("product"))
        if number and release_of(number) < (oldest := OLDEST[self.spec.type]):
            raise EngineError(
                f"{self} is version {number}; the harness needs {oldest[0]}.{oldest[1]} or later."
            )
        return str(number) if number else None

    def call(self, method: str, path: str, body: Any = None, *, doing: str) -> dict[str, Any]:
        """Send JSON and return a complete answer. `doing` names the step in an error."""
        content = None if body is None else encode(body)
        return self._persist(method, path, content, "json", doing)

    def call_each(
        self, path: str, items: Sequence[tuple[str, bytes]], outcomes: Callable[[Any], list[Any]]
    ) -> list[Any]:
        """Send a batch of (what it does, its NDJSON lines), and then again those that were turned away.

        `outcomes` gives, from an answer, each item's result or its Failure.
        """
        results: list[Any] = [None] * len(items)
        pending = list(range(len(items)))
        for is_last in self._attempts():
            first, others = items[pending[0]][0], len(pending) - 1
            doing = f"{first} (sent with {others} more)" if others else first
            content = b"".join(items[place][1] for place in pending)
            answers = outcomes(self._persist("POST", path, content, "x-ndjson", doing))
            if len(answers) != len(pending):
                raise EngineError(f"{self}: {doing} got {len(answers)} answers to {len(pending)} requests.")
            for place, answer in zip(pending, answers, strict=True):
                results[place] = answer
                if isinstance(answer, Failure) and (is_last or not answer.is_transient):
                    raise self._refused(items[place][0], answer)
            if not (pending := [place for place in pending if isinstance(results[place], Failure)]):
                break
        return results

    def _persist(
        self, method: str, path: str, content: bytes | None, form: Format, doing: str
    ) -> dict[str, Any]:
        for is_last in self._attempts():
            try:
                status, body = self._send(method, path, content, form)
            except NoAnswer as trouble:
                # A cluster that has never answered is down or elsewhere, and waiting will not change that.
                is_absent = not self._has_answered and not re.search("reset|aborted", trouble.detail)
                if is_last or is_absent or trouble.kind in ("timeout", "product"):
                    raise self._no_answer(doing, trouble) from None
                continue
            self._has_answered = True
            if (failure := failure_of(status, body)) is None:
                return dict(body)
            if not isinstance(body, dict) and status not in (401, 403, 413, *TRANSIENT_STATUSES):
                raise self._no_answer(doing, NoAnswer("product"))
            if is_last or not failure.is_transient:
                raise self._refused(doing, failure)
        raise AssertionError("the last attempt returns or raises")

    def _attempts(self) -> Iterator[bool]:
        """Whether each attempt is the last, with a growing pause between them."""
        for attempt in range(self.spec.retries + 1):
            if attempt:
                time.sleep(min(FIRST_PAUSE * 2**attempt, LONGEST_PAUSE) * random.uniform(0.5, 1))
            yield attempt == self.spec.retries

    def quote(self, failure: Failure) -> str:
        """The cluster's own words, short and without secrets."""
        return self._access.scrub(failure.reason)[:MAX_REASON].rstrip(".")

    def _refused(self, doing: str, failure: Failure) -> Refused:
        status = f" with HTTP {failure.status}" if failure.status >= 300 else ""
        message = f"{self}: {doing} failed{status}: {self.quote(failure)}. {failure.advice}"
        return Refused(message.rstrip(), failure)

    def _no_answer(self, doing: str, trouble: NoAnswer) -> EngineError:
        # Of a library's nested message, the last clause holds the cause.
        detail = self._access.scrub(re.sub(r"^.*\] | \(_ssl\.c:\d+\)", "", trouble.detail))[:MAX_REASON]
        product = PRODUCTS[self.spec.type]
        advice = {
            "tls": f"TLS could not be set up ({detail}). If the cluster has its own certificate authority, "
            "set HARNESS_CA_FILE to its certificate; if it has no TLS, use http://.",
            "timeout": f"no answer within {self.spec.timeout:g} s. Raise `engine.timeout`.",
            "connection": f"no connection ({detail}). Check that it runs, its URL, and http or https.",
            "product": f"what answers there is not {product}. Check the URL and `engine.type`.",
        }
        return EngineError(f"{self}: {doing} failed: {advice[trouble.kind]}")


def release_of(version: str) -> tuple[int, ...]:
    """The major and minor number of a version."""
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
