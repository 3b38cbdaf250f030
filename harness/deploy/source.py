"""What a stored result was made from: its cluster and its data."""

from harness.config.engine import EngineSpec, split_url
from harness.config.retrievers import Knn
from harness.data.dataset import Dataset
from harness.errors import InputError
from harness.fusion.setting import Target
from harness.retrieval.sources import Sources
from harness.store.manifest import hashes_of
from harness.store.result import StoredResult


def cluster_of(engine: EngineSpec, target: Target, url: str | None) -> EngineSpec:
    """The experiment's cluster, or the one at `url`. For the embedded engine, one of the target's kind."""
    try:
        if url is not None:
            split_url(url)
    except ValueError as error:
        raise InputError(f"--url: {error}") from None
    return engine.model_copy(update={"type": target.engine, "url": url or engine.url})


def scored_queries(result: StoredResult, name: str, engine: EngineSpec, need_corpus: bool) -> Dataset:
    """The dataset without its dev queries. Its files are read only for documents, or for given vectors."""
    recorded = result.manifest["datasets"][name]
    has_vectors = any(isinstance(v.spec, Knn) and v.spec.model is None for v in result.variants)
    if not (need_corpus or has_vectors):
        drops = recorded["account"]["drop_self_match"]
        return Dataset(name, result.queries(name), result.judgments(name), drop_self_match=drops)
    config = result.config.model_copy(update={"engine": engine})
    dataset = Sources(config).load(next(spec for spec in config.datasets if spec.name == name))
    now, then = hashes_of(dataset), recorded["hashes"]
    for part in ("queries", "corpus") if need_corpus else ("queries",):
        if now[part] != then[part]:
            raise InputError(
                f"the {part} of '{name}' changed since {result.folder} was written. Run it again."
            )
    return dataset.keep_queries(~dataset.is_dev)
