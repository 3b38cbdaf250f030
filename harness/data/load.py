"""From a dataset's entry in the config to the dataset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.config.datasets import DatasetSpec
from harness.data.beir import open_beir, open_local
from harness.data.catalog import open_catalog
from harness.data.collection import Collection
from harness.data.corpus import read_corpus
from harness.data.dataset import Corpus, Dataset, Vectors
from harness.data.judgments import JudgmentFile, merge, read_judgment_file
from harness.data.keys import QueryKeys
from harness.data.matching import require_overlap, samples
from harness.data.pools import restored
from harness.data.queries import QueryFile, read_queries
from harness.data.sheet import is_blank
from harness.data.source import Source
from harness.data.subset import draw_subset
from harness.data.tables import Reading
from harness.errors import InputError
from harness.ranking import positions_in, strings


def load_dataset(
    spec: DatasetSpec,
    *,
    need_corpus: bool,
    need_query_text: bool,
    fields: Sequence[str] = (),
    need_vectors: bool = False,
) -> Dataset:
    """The judged queries, their judgments and the documents.

    `fields` are the columns that retrievers name. A corpus that is not needed is still read, for its
    titles, unless that takes a download.
    """
    collection = _locate(spec)
    reading = Reading(spec.columns, spec.where, spec.labels, verbatim=bool(spec.id or spec.path))
    if need_corpus and collection.corpus is None:
        raise InputError(f"the dataset '{spec.name}' has no documents to search. Give it a 'corpus' file.")
    if need_vectors and collection.queries is None:
        raise InputError(
            f"the dataset '{spec.name}' has no vectors for its queries. Give it a 'queries' file."
        )

    test = [read_judgment_file(source, reading) for source in collection.judgments]
    dev = [read_judgment_file(source, reading) for source in collection.dev]
    queries = None
    if collection.queries is not None:
        queries = read_queries(collection.queries, reading, need_vectors, spec.vectors.queries)
    corpus = None
    if collection.corpus is not None and (need_corpus or isinstance(collection.corpus, Source)):
        needs = need_corpus and (need_query_text or not need_vectors), need_corpus and need_vectors
        corpus = read_corpus(collection.corpus, reading, fields, *needs, spec.vectors.corpus)
    test[1:] = [_restored(file, [test[0], *dev], corpus) if file.is_pool else file for file in test[1:]]
    if corpus is not None:
        _check_documents(corpus, [*test, *dev], str(spec.corpus or spec.path or spec.id))
    reading.check_names(corpus_read=corpus is not None)

    dataset = replace(
        _join(spec.name, test, dev, queries),
        corpus=corpus,
        drop_self_match=spec.drops_self_match,
        published=bool(spec.id),
        notes=(*dict.fromkeys(reading.notes), *_label_note(spec)),
    )
    if collection.has_other_splits:
        dataset = replace(dataset, unjudged_queries=0)
    if need_query_text or need_vectors:
        dataset = _searchable(dataset, test[0].sheet.source, need_query_text)
    return draw_subset(dataset, spec.subset) if spec.subset else dataset


def _locate(spec: DatasetSpec) -> Collection:
    split = None if spec.dev_file else spec.dev
    if spec.id:
        found = open_local(spec.id, split) or open_catalog(spec.id, split)
    elif spec.path:
        found = open_beir(spec.path, spec.split, split)
    else:
        corpus, queries = (Source(path) if path else None for path in (spec.corpus, spec.queries))
        found = Collection(corpus=corpus, queries=queries)
    dev = [Source(spec.dev_file)] if spec.dev_file else found.dev
    return replace(found, judgments=[*found.judgments, *map(Source, spec.judgments or ())], dev=dev)


def _label_note(spec: DatasetSpec) -> list[str]:
    gains = ", ".join(f"{label} = {gain:g}" for label, gain in spec.labels.items())
    return [f"labels: {gains}"] if gains else []


def _check_documents(corpus: Corpus, files: Sequence[JudgmentFile], source: str) -> None:
    fix = "Check that the files belong together, or name the right column with 'columns: {doc_id: NAME}'."
    for file in files:
        require_overlap("document ids", (file.sheet.source, file.doc_ids), (source, corpus.doc_ids), fix)


def _restored(pool: JudgmentFile, others: Sequence[JudgmentFile], corpus: Corpus | None) -> JudgmentFile:
    if pool.query_ids is not None:
        known = pa.concat_arrays(
            [file.texts if file.query_ids is None else file.query_ids for file in others]
        )
        pool = replace(pool, query_ids=restored(pool.query_ids, known, pool.sheet))
    return (
        pool if corpus is None else replace(pool, doc_ids=restored(pool.doc_ids, corpus.doc_ids, pool.sheet))
    )


def _join(name: str, test: list[JudgmentFile], dev: list[JudgmentFile], queries: QueryFile | None) -> Dataset:
    """The judgments, and a row for each query that has any."""
    files = [*test, *dev]
    keys = QueryKeys(
        ((file.query_ids, file.texts) for file in [queries, *files] if file),
        queries.aliases() if queries else {},
    )
    judgments = merge(files, keys)
    ids = pc.unique(judgments["query_id"])
    texts = _texts(ids.to_pylist(), files, keys)
    columns = {"query_id": ids, "text": strings(texts)}
    known = {keys.id_of(query)[0] for file in files for query in file.ungraded}
    vectors = None
    if queries:
        table, vectors = queries.keyed(keys)
        fix = (
            "Check that the files belong together, or name the right column with 'columns: {query_id: NAME}'."
        )
        require_overlap(
            "queries", (test[0].sheet.source, ids), (queries.sheet.source, table["query_id"]), fix
        )
        known.update(table["query_id"].to_pylist())
        rows = positions_in(ids, table["query_id"])
        found = table.take(pa.array(rows, mask=rows < 0))
        columns |= {column: found[column].fill_null("") for column in queries.others}
        columns["text"] = pc.if_else(is_blank(columns["text"]), found["text"].fill_null(""), columns["text"])
        vectors = vectors and Vectors(vectors.matrix, np.append(vectors.rows, -1)[rows])
    unjudged = len(known.difference(ids.to_pylist()))
    dev_ids = _dev_ids(test, dev, keys)
    return Dataset(name, pa.table(columns), judgments, None, vectors, dev_ids, unjudged_queries=unjudged)


def _texts(ids: list[str], files: list[JudgmentFile], keys: QueryKeys) -> list[str]:
    """The text of each query as far as it is known: a query that has no id is its own text."""
    own: set[str] = set()
    for file in files:
        if file.query_ids is None:
            values = pc.unique(file.texts).to_pylist()
            # A column called 'query' may hold ids after all.
            if 2 * sum(keys.texts.get(value, value) != value for value in values) < len(values):
                own.update(keys.id_of(value)[0] for value in values)
    return [keys.texts.get(query, query if query in own else "") for query in ids]


def _dev_ids(test: list[JudgmentFile], dev: list[JudgmentFile], keys: QueryKeys) -> frozenset[str]:
    dev_ids = frozenset(query for file in dev for query in file.ids(keys).to_pylist())
    # A pool adds judgments to queries of either kind.
    for file in [test[0], *(file for file in test[1:] if not file.is_pool)] if dev else ():
        if shared := sorted(dev_ids.intersection(file.ids(keys).to_pylist())):
            raise InputError(
                f"{dev[0].sheet.source} (dev) and {file.sheet.source} share {len(shared):,} queries "
                f"({samples(shared)}). A query that tunes cannot also be scored: remove them from one."
            )
    return dev_ids


def _searchable(dataset: Dataset, source: str, need_text: bool) -> Dataset:
    """Without the judged queries that cannot be searched for, because their text or vector is missing."""
    usable = ~is_blank(dataset.queries["text"]) if need_text else np.ones(len(dataset.queries), bool)
    if vectors := dataset.query_vectors:
        usable &= vectors.rows >= 0
        if (
            dataset.corpus
            and (given := dataset.corpus.vectors)
            and vectors.matrix.shape[1] != given.matrix.shape[1]
        ):
            raise InputError(
                f"the dataset '{dataset.name}' has vectors of {given.matrix.shape[1]} numbers for documents, "
                f"but of {vectors.matrix.shape[1]} for queries. Encode both with one model."
            )
    if not (usable & ~dataset.is_dev).any():
        raise InputError(
            f"{source} has query ids ({samples(dataset.query_ids)}) but no text to search for. Give the "
            "dataset a 'queries' file, or say where the text is with 'columns: {query: NAME}' "
            "(in _rank_eval JSON, a path such as request.query.match.title)."
        )
    left_out = tuple(dataset.query_ids.filter(~usable).to_pylist())
    return replace(dataset.keep_queries(usable), unsearchable=left_out) if left_out else dataset
