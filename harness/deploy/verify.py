"""Sends a system's own request for every query, and holds the answers against what was measured."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from harness.config.retrievers import Bm25, Knn
from harness.data.dataset import Dataset
from harness.deploy.agreement import hits_by_shard, list_difference, ranking_difference, score_ranges
from harness.deploy.deployment import Deployment
from harness.deploy.source import cluster_of, scored_queries
from harness.errors import InputError
from harness.evaluation.measure import measure
from harness.evaluation.metrics import Metric
from harness.fusion.support import obstacle
from harness.progress import track
from harness.ranking import Run
from harness.retrieval.cluster.connection import Refused
from harness.retrieval.cluster.engine import ClusterEngine, probes_of, specs_at
from harness.retrieval.cluster.search import Hit, Searcher, percentiles
from harness.retrieval.vectors import Encoders
from harness.store.result import StoredResult
from harness.threads import in_threads

METRIC = "ndcg@10"
# A missing licence shares its type and status with a missing privilege; only this key tells them apart.
NO_FUSION = (
    "license.expired.feature",
    "unknown retriever",
    "unknown query [hybrid]",
    "Invalid processor type",
)


@dataclass(frozen=True)
class Mismatch:
    """One query on which the cluster disagrees."""

    query_id: str
    text: str
    what: str
    difference: str
    found: list[Hit]
    expected: list[Hit]


@dataclass
class Verification:
    """What a cluster answered for one system on one dataset."""

    deployment: Deployment
    place: str
    lists_checked: int
    list_mismatches: list[Mismatch]
    unsent: str | None = None
    """Why the request itself was not checked; None if it was."""
    requests_checked: int = 0
    request_mismatches: list[Mismatch] = field(default_factory=list)
    ndcg: dict[str, float] = field(default_factory=dict)
    """As `measured`, and in the order that the `cluster` returned."""
    latency_ms: dict[str, float] = field(default_factory=dict)

    @property
    def mismatches(self) -> list[Mismatch]:
        return [*self.list_mismatches, *self.request_mismatches]


def verify(result: StoredResult, deployment: Deployment, url: str | None, lists_only: bool) -> Verification:
    """First each list against the measured one, then the request against the fusion of those lists.

    In two steps, because the cluster decides which of several tied documents make the end of a window.
    """
    system, depth = deployment.system, result.manifest["depth"]
    if deployment.window > depth:
        raise InputError(f"--size: only {depth} hits of '{system.name}' were measured. Lower it.")
    encoders = Encoders()
    cluster = cluster_of(result.engine, result.target, url)
    engine = ClusterEngine(cluster, encoders)
    engine.version()  # A cluster that is away is reported before a corpus is read.
    dataset = scored_queries(result, deployment.dataset, cluster, need_corpus=cluster.index is None)
    specs: Sequence[Bm25 | Knn] = deployment.specs
    if result.engine.is_cluster and cluster.index is None:
        # The very index of the experiment: another build would have another HNSW graph.
        specs = list(specs_at(result.variants, deployment.shards).values())
    searcher = engine.open(dataset, specs, deployment.shards, depth)
    probes = [probes_of(spec, dataset, encoders) for spec in deployment.specs]

    measured = result.lists(deployment.dataset)
    lists, mismatches = [], []
    for name, spec, row in zip(system.lists, deployment.specs, probes, strict=True):
        lists.append(_fetch(searcher, dataset, name, spec, row, deployment.window))
        mismatches += _list_mismatches(
            dataset, name, lists[-1], measured.runs[name].window(deployment.window)
        )
    place = f"{searcher.connection}, version {engine.version() or 'unknown'}, index {searcher.index}"
    outcome = Verification(deployment, place, len(dataset.query_ids), mismatches)

    if lists_only:
        return replace(outcome, unsent="only the lists were asked for")
    if system.setting and (reason := obstacle(system.setting, deployment.target)):
        return replace(outcome, unsent=reason)
    try:
        answers, took = _ask(searcher, dataset, deployment, probes)
    except Refused as error:
        if not error.failure.mentions(*NO_FUSION):
            raise
        reason = searcher.connection.quote(error.failure)
        return replace(outcome, unsent=f"the cluster refuses native fusion ({reason})")

    offline = measured.run(system).top(deployment.size)
    expected = offline.to_dict()
    ranges = score_ranges(lists, system.setting, deployment.target)
    for row, allowed in zip(dataset.queries.to_pylist(), ranges, strict=True):
        found = answers.get(query := row["query_id"])
        if found is not None and (difference := ranking_difference(found, allowed, deployment.size)):
            wanted = list(expected[query].items())
            outcome.request_mismatches.append(
                Mismatch(query, row["text"], "request", difference, found, wanted)
            )
    in_order = {query: {doc: -rank for rank, (doc, _) in enumerate(hits)} for query, hits in answers.items()}
    runs = {"measured": offline, "cluster": Run.from_dict(in_order)}
    ndcg = {name: _ndcg(result, deployment.dataset, run) for name, run in runs.items()}
    return replace(outcome, requests_checked=len(answers), ndcg=ndcg, latency_ms=percentiles(took))


def _fetch(
    searcher: Searcher, dataset: Dataset, name: str, spec: Bm25 | Knn, probes: Sequence[Any], window: int
) -> Run:
    def request(query: str, probe: Any) -> dict[str, Any]:
        return searcher.queries.for_query(query).plain(spec, probe, window)

    return searcher.fetch(name, dataset.query_ids, probes, request)[0]


def _list_mismatches(dataset: Dataset, name: str, found: Run, measured: Run) -> list[Mismatch]:
    mismatches = []
    for number, row in enumerate(dataset.queries.to_pylist()):
        theirs, ours = hits_by_shard(found, number), hits_by_shard(measured, number)
        for shard in sorted(theirs.keys() | ours.keys()):
            sides = theirs.get(shard, []), ours.get(shard, [])
            if difference := list_difference(*sides):
                what = f"list {name}" + ("" if found.shards is None else f", shard {shard}")
                mismatches.append(Mismatch(row["query_id"], row["text"], what, difference, *sides))
                break
    return mismatches


def _ask(
    searcher: Searcher, dataset: Dataset, deployment: Deployment, probes: Sequence[Sequence[Any]]
) -> tuple[dict[str, list[Hit]], list[float]]:
    """The hits of each query and their times. A query whose vector is zero cannot be sent."""
    rows = zip(dataset.query_ids.to_pylist(), zip(*probes, strict=True), strict=True)
    sendable = [(query, row) for query, row in rows if all(probe is not None for probe in row)]
    if not sendable:
        raise InputError(f"every query of '{dataset.name}' has a vector of zeros. Encode them again.")

    def send(item: tuple[str, Sequence[Any]]) -> tuple[str, dict[str, Any]]:
        request = deployment.request(searcher.queries.for_query(item[0]), item[1])
        return item[0], searcher.search(request, f"sending '{deployment.system.name}' for query {item[0]!r}")

    answers, took = {}, []
    with track(deployment.system.name, len(sendable)) as advance:
        for query, answer in in_threads(send, sendable, searcher.connection.spec.concurrent_searches):
            answers[query] = searcher.hits_in(answer)
            took.append(answer["took"])
            advance(1)
    return answers, took


def _ndcg(result: StoredResult, dataset: str, run: Run) -> float:
    return float(np.mean(measure(run, result.truth(dataset), [Metric.parse(METRIC)])[METRIC]))
