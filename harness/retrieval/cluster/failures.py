"""Reading a cluster's errors: whether to try again, and what to tell the user."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

TRANSIENT_STATUSES = (429, 502, 503, 504)
TRANSIENT_TYPES = ("rejected_execution", "circuit_breaking", "no_shard_available", "node_not_connected")
MAX_REASON = 400

TOO_MANY_CLAUSES = (
    "The query has more terms than the cluster allows: shorten it, search fewer fields, or raise the limit "
    "(`indices.query.bool.max_clause_count` on OpenSearch, the heap on Elasticsearch)."
)
ADVICE = {
    "too_many_clauses": TOO_MANY_CLAUSES,
    "too_many_nested_clauses": TOO_MANY_CLAUSES,
    "maxClauseCount": TOO_MANY_CLAUSES,
    "index_not_found": "Check the name under `engine.index`.",
    "analyzer [": "Set `analyzer` to one that the cluster has.",
    "Result window is too large": "Lower the largest window, or raise `index.max_result_window`.",
}
STATUS_ADVICE = {
    401: "Check HARNESS_USERNAME and HARNESS_PASSWORD, or HARNESS_API_KEY.",
    403: "The account lacks a privilege. With `engine.index`, `read` on that index is enough.",
    429: "The cluster stayed busy: try later, raise `engine.retries`, or lower `engine.concurrent_searches`.",
}


@dataclass(frozen=True)
class Failure:
    """What a cluster said instead of doing all that it was asked."""

    status: int
    error: Any

    @property
    def is_transient(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status in TRANSIENT_STATUSES or self.mentions(*TRANSIENT_TYPES)

    def mentions(self, *phrases: str) -> bool:
        """Whether any of the phrases is anywhere in the chain of causes."""
        return any(phrase in str(self.error) for phrase in phrases)

    @property
    def reason(self) -> str:
        """The deepest cause, on one line."""
        causes = [cause for cause in _causes(self.error) if isinstance(cause.get("reason"), str)]
        text = f"{causes[-1].get('type')}: {causes[-1]['reason']}" if causes else str(self.error)
        return " ".join(text.split())

    @property
    def advice(self) -> str:
        """What to do about it, if that is known."""
        known = (advice for phrase, advice in ADVICE.items() if self.mentions(phrase))
        return next(known, STATUS_ADVICE.get(self.status, ""))


def failure_of(status: int, body: Any) -> Failure | None:
    """The failure in an answer, which a status of 200 does not rule out."""
    if not isinstance(body, dict):
        return Failure(status, body or "an empty answer")
    if status >= 300 or "error" in body:
        return Failure(body.get("status", status), body.get("error", body))
    if body.get("timed_out"):
        return Failure(status, "it timed out, so its answer is partial")
    shards = body.get("_shards", {})
    if lost := shards.get("failed") or shards.get("total", 0) - shards.get("successful", 0):
        causes = [failure.get("reason") for failure in shards.get("failures", [])]
        cause = Failure(status, causes).reason if causes else "no cause given"
        return Failure(status, {"type": f"{lost} of {shards['total']} shards failed", "reason": cause})
    if body.get("_clusters", {}).get("skipped") or body.get("terminated_early"):
        return Failure(status, "it left out a remote cluster or stopped early, so its answer is partial")
    return None


def _causes(error: Any) -> Iterator[dict[str, Any]]:
    """An error and those under it, outermost first."""
    if isinstance(error, list):
        for item in error[:1]:
            yield from _causes(item)
    elif isinstance(error, dict):
        yield error
        for key in ("root_cause", "failed_shards", "reason", "caused_by"):
            yield from _causes(error.get(key))
