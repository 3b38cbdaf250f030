"""Datasets by their id in ir_datasets."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.data.collection import Collection
from harness.data.columns import Layout
from harness.data.records import numbered, sheet_of_records
from harness.data.sheet import Sheet
from harness.data.tables import Origin
from harness.errors import EngineError, HarnessError, InputError, suggest

_SETTINGS = {
    # By default, a host that drops packets costs 45 seconds for each of its addresses.
    "IR_DATASETS_DL_TIMEOUT": "5",
    "IR_DATASETS_DL_TRIES": "2",
    # By default, a small file that was fetched by hand is not looked for.
    "IR_DATASETS_SMALL_FILE_SIZE": "0",
}


def open_catalog(dataset_id: str, dev: str | None) -> Collection:
    """A dataset whose parts are each fetched when they are read."""
    for name, value in _SETTINGS.items():
        os.environ.setdefault(name, value)
    parent = dataset_id.rpartition("/")[0]
    test = _load(dataset_id, f"{dataset_id}/test", *([parent] if dataset_id.endswith("/test") else []))
    tuning = [_load(f"{parent}/{dev}", f"{dataset_id}/{dev}", dev)] if dev else []

    def deferred(method: str, datasets: list[Any]) -> Origin:
        def fetch(layout: Layout) -> Sheet:
            with _downloading(dataset_id):
                records = (
                    _record(item, layout) for dataset in datasets for item in getattr(dataset, method)()
                )
                return sheet_of_records(dataset_id, numbered(records), layout, "record")

        return fetch

    return Collection(
        [deferred("qrels_iter", [test])],
        [deferred("qrels_iter", [dataset]) for dataset in tuning],
        deferred("queries_iter", [test, *tuning]) if test.has_queries() else None,
        deferred("docs_iter", [test]) if test.has_docs() else None,
    )


def _load(*ids: str) -> Any:
    """The first of these datasets that has judgments."""
    import ir_datasets

    for dataset_id in ids:
        try:
            dataset = ir_datasets.load(dataset_id)
        except KeyError:
            continue
        if dataset.has_qrels():
            return dataset
    known = list(ir_datasets.registry)
    if ids[0] not in known:
        raise InputError(f"ir_datasets has no dataset '{ids[0]}'. {suggest(ids[0], known)}")
    parts = [name for name in known if name.startswith(f"{ids[0]}/")]
    raise InputError(
        f"'{ids[0]}' has no judgments. Choose a dataset that has: {', '.join(parts[:12]) or 'any other'}."
    )


def _record(item: Any, layout: Layout) -> dict[str, Any]:
    fields: dict[str, Any] = item._asdict()
    lacks_text = "text" not in fields if layout.kind == "queries" else "text" not in layout.roles_in(fields)
    if lacks_text and hasattr(item, "default_text"):
        fields["text"] = item.default_text()
    return fields


@contextmanager
def _downloading(dataset_id: str) -> Iterator[None]:
    try:
        yield
    except HarnessError:
        raise
    except Exception as error:  # ir_datasets passes on whatever its network, hash and archive readers raise.
        raise _failure(dataset_id, error) from None


def _failure(dataset_id: str, error: Exception) -> HarnessError:
    """What to fetch and where to put it, taken from the download that failed: the error does not say."""
    from ir_datasets.util import Download, LocalDownload

    owners = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    download = next((owner for owner in reversed(owners) if isinstance(owner, Download)), None)
    cause = f"{type(error).__name__}: {str(error)[:120]}"
    if download is None:
        return EngineError(f"{dataset_id}: ir_datasets could not read it ({cause}). Fetch its files again.")
    urls = [mirror.url for mirror in download.mirrors if hasattr(mirror, "url")]
    places = [mirror.path(force=False) for mirror in download.mirrors if isinstance(mirror, LocalDownload)]
    place = getattr(download, "_cache_path", None) or next(iter(places), None)
    if not urls:
        return InputError(f"{dataset_id} has a file that you must obtain yourself. Save it as {place}.")
    fix = (
        f"Fetch it elsewhere and save it as {place}"
        if place
        else "Run this where that address can be reached"
    )
    beir = ", or put it in a folder and name that in HARNESS_DATA" if dataset_id.startswith("beir/") else ""
    return EngineError(f"{dataset_id}: could not download {urls[0]} ({type(error).__name__}). {fix}{beir}.")
