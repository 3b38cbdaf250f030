"""A result's system as text to deploy, with what its reader needs to know."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pyarrow as pa

from harness.config.engine import QUERY_PLACEHOLDER, EngineSpec
from harness.config.retrievers import Bm25, Knn
from harness.data.dataset import Dataset
from harness.deploy.deployment import Choice, Deployment, choose, datasets_of
from harness.deploy.function import Variable, write_function
from harness.deploy.native import cautions, licence, pipeline
from harness.deploy.source import scored_queries
from harness.errors import InputError, suggest
from harness.fusion.setting import number
from harness.ranking import strings
from harness.retrieval.cluster.clients import encode
from harness.retrieval.cluster.engine import probes_of
from harness.retrieval.cluster.layout import Layout
from harness.retrieval.cluster.queries import Queries
from harness.retrieval.vectors import Encoders
from harness.store.result import StoredResult

type Format = Literal["request", "pipeline", "index", "python"]


@dataclass(frozen=True)
class Export:
    """The text, and lines about it that are no part of it."""

    text: str
    notes: list[str]


def export(
    result: StoredResult,
    dataset: str | None,
    choice: Choice,
    form: Format = "request",
    fields: Sequence[str] = (),
    query: str | None = None,
) -> Export:
    """`fields` are renamings such as `content=body`. With `query`, a request is filled in for that text."""
    deployment = _the_one(result, dataset, choice)
    setting, target, depth = deployment.system.setting, deployment.target, result.manifest["depth"]
    layout = _layout(deployment, fields, is_own=result.engine.index is None)
    queries = Queries.of(result.engine, target.is_opensearch, layout, depth)
    probes = _placeholders(deployment.specs)
    if query is not None and form != "request":
        raise InputError("--query fills in a request. Remove it, or --format.")
    notes = [f"'{deployment.system.name}', for {target}.", licence(setting, target, form == "python")]
    if not (
        choice.version or result.manifest["config"]["target_version"] or result.manifest["engine"]["version"]
    ):
        notes[0] += " No cluster told its version: pass --target-version if yours is another."

    if form == "request":
        text = _json(deployment.request(queries, probes if query is None else _filled(deployment, query)))
    elif form == "index":
        text = _json(_definition(result, deployment, queries))
    elif setting is None:
        raise InputError(
            f"'{deployment.system.name}' is one retriever, so there is no fusion to write, and its "
            "request needs no licence. Remove --format, or name a fusion with --system."
        )
    elif form == "python":
        # An existing index cannot break ties by id, so the window is cut from a list of the measured depth.
        size = setting.window if queries.layout else depth
        requests = [queries.ranked(*pair, size) for pair in zip(deployment.specs, probes, strict=True)]
        vectors = [probe for probe in probes if isinstance(probe, Variable)]
        shards = deployment.shards if target.is_opensearch else 1
        text = write_function(setting, target, requests, vectors, shards, queries.id_field)
    elif target.is_opensearch:
        text = _json(pipeline(setting, target))
    else:
        raise InputError(f"{target} has no search pipelines: its request holds the fusion. Remove --format.")

    if setting and form in ("request", "pipeline"):
        notes += cautions(setting, target)
    if form == "pipeline":
        notes.append(f"The window is no part of a pipeline: send `pagination_depth: {deployment.window}`.")
    elif form != "index":
        notes += _inputs(deployment, probes) if query is None else []
        notes += _fields(deployment, queries)
    return Export(text, notes)


def _the_one(result: StoredResult, dataset: str | None, choice: Choice) -> Deployment:
    names = datasets_of(result, dataset)
    best = {name: result.verdict["datasets"][name]["recommended"] for name in names}
    if choice.system is None and len(set(best.values())) > 1:
        listed = "; ".join(f"{name}: {system}" for name, system in best.items())
        raise InputError(f"the datasets recommend different systems ({listed}). Pass --dataset or --system.")
    return choose(result, names[0], choice)


def _layout(deployment: Deployment, fields: Sequence[str], is_own: bool) -> Layout:
    if fields and not is_own:
        raise InputError(
            "--field: this result is of an existing index, whose names the request has. Remove it."
        )
    names = Layout(deployment.specs, deployment.target.is_opensearch).own_names
    renames = dict(zip(names, names, strict=True))
    for old, _, new in (field.partition("=") for field in fields):
        if not new:
            raise InputError(f"--field {old}: write it as OLD=NEW, such as content=body.")
        if old not in names:
            raise InputError(f"--field: the export has no field '{old}'. {suggest(old, names)}")
        renames[old] = new
    if len(set(renames.values())) < len(renames):
        raise InputError("--field: two fields would have the same name. Give each its own.")
    return Layout(deployment.specs, deployment.target.is_opensearch, renames)


def _placeholders(specs: Sequence[Bm25 | Knn]) -> list[Any]:
    count = sum(isinstance(spec, Knn) for spec in specs)
    names = iter(["vector"] if count == 1 else [f"vector_{place + 1}" for place in range(count)])
    return [Variable("{{" + next(names) + "}}") if isinstance(s, Knn) else QUERY_PLACEHOLDER for s in specs]


def _filled(deployment: Deployment, text: str) -> list[Any]:
    if any(isinstance(spec, Knn) and spec.model is None for spec in deployment.specs):
        raise InputError("--query: the vectors came with the data, so no model can encode a text. Remove it.")
    asked = Dataset("query", pa.table({"query_id": strings(["1"]), "text": strings([text])}), pa.table({}))
    encoders = Encoders()
    return [probes_of(spec, asked, encoders)[0] for spec in deployment.specs]


def _definition(result: StoredResult, deployment: Deployment, queries: Queries) -> dict[str, Any]:
    if (layout := queries.layout) is None:
        raise InputError(f"this result is of the existing index {result.engine.index}. Remove --format.")
    dimensions = {}
    if layout.vectors:
        dataset, encoders = (
            scored_queries(result, deployment.dataset, EngineSpec(), need_corpus=False),
            Encoders(),
        )
        dimensions = {
            name: encoders.queries(s, dataset).matrix.shape[1] for name, s in layout.vectors.items()
        }
    return layout.definition(deployment.shards, dimensions)


def _inputs(deployment: Deployment, probes: Sequence[Any]) -> Iterator[str]:
    """How to make each vector."""
    for name, facts, probe in zip(deployment.system.lists, deployment.facts, probes, strict=True):
        if isinstance(probe, Variable):
            model = facts.get("model")
            origin = f"from {model['name']}" if model else "made as the dataset's were"
            prompt = (
                f", with {model['query_prompt']!r} before the text" if model and model["query_prompt"] else ""
            )
            yield f"`{probe.name}` is the query's vector for {name}, {origin}{prompt}."


def _fields(deployment: Deployment, queries: Queries) -> Iterator[str]:
    """What the figures assume of the index."""
    for name, spec in zip(deployment.system.lists, deployment.specs, strict=True):
        if isinstance(spec, Knn) and spec.num_candidates is None:
            yield f"{name} searches exhaustively, which is slow at scale. `num_candidates` measures HNSW."
        elif isinstance(spec, Bm25) and queries.layout:
            joined = " (title and text, joined)" if spec.fields is None else ""
            yield (
                f"{name} needs {', '.join(queries.layout.text_fields(spec))}{joined} with the "
                f"{spec.analyzer} analyzer, k1 {number(spec.k1)} and b {number(spec.b)}."
            )
    if queries.layout:
        yield f"Shards: {deployment.shards}. --format index writes the index, and --field renames a field."


def _json(value: Any) -> str:
    return json.dumps(json.loads(encode(value)), indent=2, ensure_ascii=False) + "\n"
