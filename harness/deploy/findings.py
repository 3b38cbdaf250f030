"""A verification in words."""

from collections.abc import Iterator
from itertools import zip_longest

from harness.deploy.verify import Mismatch, Verification
from harness.retrieval.cluster.search import Hit

QUERIES_SHOWN = 3
HITS_SHOWN = 10
TEXT_SHOWN = 200


def describe(outcome: Verification) -> Iterator[str]:
    """The lines to print. Only the last one of a full agreement calls anything verified."""
    deployment = outcome.deployment
    yield f"{deployment.dataset}: {deployment.system.name}"
    yield f"  cluster   {outcome.place}"
    yield f"  lists     {_agreement(outcome.list_mismatches, outcome.lists_checked)}"
    if outcome.unsent is None:
        left_out = outcome.lists_checked - outcome.requests_checked
        unsendable = f"; {left_out:,} with a zero vector cannot be sent" if left_out else ""
        yield f"  request   {_agreement(outcome.request_mismatches, outcome.requests_checked)}{unsendable}"
        yield "  NDCG@10   {measured:.4f} measured, {cluster:.4f} on the cluster".format(**outcome.ndcg)
        yield "  latency   p50 {p50:g} ms, p95 {p95:g} ms".format(**outcome.latency_ms)
    else:
        yield f"  request   not checked: {outcome.unsent}"
    for mismatch in outcome.mismatches[:QUERIES_SHOWN]:
        yield from _side_by_side(mismatch)
    if outcome.list_mismatches:
        yield "Mismatch: these are not the measured lists. If the index changed, run the experiment again."
    elif outcome.request_mismatches:
        yield f"Mismatch: the lists agree, but the cluster does not rank them as {deployment.target} should."
    elif outcome.unsent:
        yield "The lists agree. The request itself is NOT verified."
    else:
        yield f"Verified: the cluster returns the measured top {deployment.size}, ties aside."


def _agreement(mismatches: list[Mismatch], total: int) -> str:
    return f"{total - len({mismatch.query_id for mismatch in mismatches}):,} of {total:,} queries agree"


def _side_by_side(mismatch: Mismatch) -> Iterator[str]:
    def cell(hit: Hit | None) -> str:
        return f"{hit[1]:<12.7g} {hit[0]!r}" if hit else ""

    yield ""
    yield f"  query {mismatch.query_id!r}: {mismatch.text[:TEXT_SHOWN]!r}"
    yield f"  {mismatch.what}: {mismatch.difference}"
    pairs = zip_longest(mismatch.found[:HITS_SHOWN], mismatch.expected[:HITS_SHOWN])
    rows = [("cluster", "measured"), *((cell(theirs), cell(ours)) for theirs, ours in pairs)]
    width = max(len(left) for left, _ in rows)
    for rank, (left, right) in enumerate(rows):
        yield f"  {rank or '':>4}  {left:<{width}}   {right}".rstrip()
