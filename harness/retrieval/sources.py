"""Everything that an experiment retrieves with: the engine, run files, functions and rerankers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.cache import digest_file
from harness.config.datasets import DatasetSpec
from harness.config.retrievers import Bm25, Function, Knn, RunFile
from harness.config.root import Config, run_path
from harness.data.account import check_match
from harness.data.dataset import Dataset
from harness.data.load import load_dataset
from harness.data.matching import samples
from harness.data.runs import read_run
from harness.errors import InputError
from harness.fusion.lists import Lists
from harness.fusion.setting import System
from harness.ranking import Run, pair_keys, positions_in, share_doc_ids, strings
from harness.retrieval.embedded import EmbeddedEngine
from harness.retrieval.function import call_function
from harness.retrieval.protocol import Engine, Retrieved
from harness.retrieval.reranker import Reranker
from harness.retrieval.vectors import Encoders


class Sources:
    """Serves all the datasets of one config, so that each model is loaded once."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._searched = [variant for variant in config.variants if isinstance(variant.spec, Bm25 | Knn)]
        self._rerankers = {model: Reranker(model) for model in config.rerank.model} if config.rerank else {}
        self._engine: Engine = EmbeddedEngine(config.target_for(), Encoders())
        if config.engine.is_cluster:
            from harness.retrieval.cluster import ClusterEngine

            self._engine = ClusterEngine(config.engine, Encoders())
        self.version = self._engine.version()
        self.target = config.target_for(self.version)

    def load(self, spec: DatasetSpec) -> Dataset:
        """The dataset, with the parts that these retrievers need."""
        config, own_index = self._config, self._config.engine.index is None
        specs = [variant.spec for variant in config.variants]
        searched = [one for one in specs if isinstance(one, Bm25 | Knn)]
        given = [isinstance(one, Knn) and one.model is None for one in specs]
        texts = [
            not is_given and not isinstance(one, RunFile) for one, is_given in zip(specs, given, strict=True)
        ]
        return load_dataset(
            spec,
            need_corpus=own_index and bool(searched or config.rerank),
            need_query_text=any(texts) or bool(config.rerank),
            fields=list(dict.fromkeys(field for one in searched for field in one.fields or ()))
            if own_index
            else (),
            need_vectors=any(given),
        )

    def retrieve(self, dataset: Dataset) -> dict[str, Retrieved]:
        """Each variant's lists, in the config's order. A run file keeps its depth and all its queries."""
        config, drops = self._config, dataset.drop_self_match
        # A cluster leaves a query's own document out by itself; the others fetch one more hit.
        spare = 0 if config.engine.is_cluster else drops
        found = self._engine.retrieve(dataset, self._searched, config.depth + spare) if self._searched else {}
        retrieved = {}
        for variant in config.variants:
            if isinstance(variant.spec, RunFile):
                path = run_path(variant.spec, dataset.name)
                one = Retrieved(read_run(path), {"path": str(path), "file": digest_file(path)})
                check_match(dataset.judgments, one.run, str(path))
            elif isinstance(variant.spec, Function):
                one = call_function(variant.name, variant.spec.function, dataset, config.depth + drops)
            else:
                one = found[variant.name]
            run = one.run.without_self_matches() if drops else one.run
            run = run if isinstance(variant.spec, RunFile) else run.window(config.depth)
            retrieved[variant.name] = replace(one, run=run)
        return retrieved

    def lists(self, dataset: Dataset, retrieved: dict[str, Retrieved]) -> Lists:
        runs = share_doc_ids(one.run.select(dataset.query_ids) for one in retrieved.values())
        return Lists(dict(zip(retrieved, runs, strict=True)), self.target, self._config.depth)

    def rerank(self, dataset: Dataset, lists: Lists, systems: Sequence[System]) -> dict[str, Any]:
        """Add to `lists` the score of each pair that a system reranks; return the facts of each model."""
        depths: dict[str, dict[System, int]] = defaultdict(dict)
        for system in systems:
            if reranking := system.reranking:
                stage, own = replace(system, name="", reranking=None), depths[reranking.model]
                own[stage] = max(own.get(stage, 0), reranking.top_n)
        facts, doc_ids = {}, next(iter(lists.runs.values())).doc_ids
        for model, stages in depths.items():
            keys = np.empty(0, np.int64)
            for stage, depth in stages.items():
                top = lists.first_stage(stage).top(depth)
                keys = np.union1d(keys, pair_keys(top.queries, top.docs))
            queries, docs = np.divmod(keys, 2**32)
            used, rows = np.unique(docs, return_inverse=True)
            sides = strings(dataset.queries["text"]), self._texts(dataset, doc_ids.take(used))
            scores, facts[model] = self._rerankers[model].score(*sides, queries, rows)
            lists.pair_scores[model] = Run.from_codes(dataset.query_ids, doc_ids, queries, docs, scores)
        return facts

    def describe(self, dataset: Dataset, doc_ids: pa.Array) -> pa.Table:
        """`doc_id`, `title` and `text` of those of the documents that are known."""
        if dataset.corpus is not None:
            return dataset.corpus.describe(doc_ids)
        if self._config.engine.index:
            return self._engine.describe(dataset, doc_ids)
        return pa.table({name: strings([]) for name in ("doc_id", "title", "text")})

    def _texts(self, dataset: Dataset, doc_ids: pa.Array) -> pa.Array:
        documents = self.describe(dataset, doc_ids)
        rows = positions_in(doc_ids, documents["doc_id"])
        if (rows < 0).any():
            raise InputError(
                f"'{dataset.name}' has no text to rerank for {samples(doc_ids.filter(rows < 0))}. "
                "Give it the corpus that the lists were retrieved from."
            )
        sides = (strings(documents[name]).take(rows) for name in ("title", "text"))
        return pc.ascii_trim_whitespace(pc.binary_join_element_wise(*sides, strings([" "])[0]))
