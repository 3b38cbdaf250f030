"""The best good run of each watched system, against which a slow slide shows.

Each good run carries the rankings of the peaks onward. So old results may be deleted, and a peak can be
scored again when the judgments change.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from harness.config.gate import Rules
from harness.monitor.findings import Check, paired
from harness.monitor.footing import Footing, best_of, ranking, systems_named
from harness.ranking import Array, Run, positions_in
from harness.store.result import StoredResult
from harness.verdict.statistics import TIE

PEAKS = "data/peaks.parquet"

type Peaks = dict[tuple[str, str], Peak]
"""By dataset and role."""


@dataclass(frozen=True)
class Peak:
    system: str
    started: str
    run: Run
    candidates: int = 1
    """How many different good runs it is the best of."""


def follow(
    peaks: Peaks, old: StoredResult, new: StoredResult, footings: Mapping[str, Footing], rules: Rules
) -> tuple[list[Check], Peaks]:
    """The checks of `new` against the peaks up to `old`; and the peaks up to `new`, should it pass."""
    checks: dict[tuple[str, str, str], Check] = {}
    onward: Peaks = {}
    for dataset, footing in footings.items():
        current = systems_named(rules.watch, new, dataset)
        for role, system in systems_named(rules.watch, old, dataset).items():
            if role not in current or system not in old.systems or system not in new.systems:
                continue
            peak = peaks.get((dataset, role))
            if peak is None or peak.system not in new.systems or not _shared(peak, footing).any():
                peak = _peak_of(old, footing, system)
            shared = _shared(peak, footing)
            best = footing.measure(peak.run)[shared]
            if peak.started != old.manifest["started"]:
                blank = Check(dataset, peak.system, str(footing.metric), "peak", detail=peak.started[:10])
                scores = footing.scores(new, peak.system)[shared]
                rivals = peak.candidates * best_of(role, old, dataset)
                check = paired(blank, best, scores, footing.queries.filter(shared), rules.alpha, rivals)
                checks[dataset, peak.system, peak.started] = check
            before, after = footing.scores(old, system), footing.scores(new, current[role])
            candidates = peak.candidates + bool(abs(after - before).max() > TIE)
            # A tie moves the peak too, so an unchanged run adds no check.
            if after[shared].mean() >= best.mean() - TIE:
                peak = _peak_of(new, footing, current[role])
            onward[dataset, role] = replace(peak, candidates=candidates)
    return list(checks.values()), onward


def _peak_of(result: StoredResult, footing: Footing, system: str) -> Peak:
    run = ranking(result, footing.dataset, system).top(footing.metric.cutoff)
    return Peak(system, result.manifest["started"], run)


def _shared(peak: Peak, footing: Footing) -> Array:
    return positions_in(footing.queries["query_id"], peak.run.query_ids) >= 0


def write_peaks(peaks: Peaks, folder: Path) -> None:
    rows = [
        {"dataset": dataset, "role": role}
        | {"system": peak.system, "started": peak.started, "candidates": peak.candidates}
        | {"query_ids": peak.run.query_ids.to_pylist(), "hits": list(map(list, peak.run.to_dict().values()))}
        for (dataset, role), peak in peaks.items()
    ]
    if rows:
        pq.write_table(pa.Table.from_pylist(rows), folder / PEAKS, compression="zstd")


def read_peaks(result: StoredResult) -> Peaks:
    """Empty where the result began a series, or had no gate."""
    if PEAKS not in result.manifest["files"]:
        return {}
    peaks = {}
    with result.reading(PEAKS), pq.ParquetFile(result.folder / PEAKS) as file:
        for row in file.read().to_pylist():
            hits = {
                query: {doc: -float(rank) for rank, doc in enumerate(docs)}
                for query, docs in zip(row["query_ids"], row["hits"], strict=True)
            }
            peak = Peak(row["system"], row["started"], Run.from_dict(hits), row["candidates"])
            peaks[row["dataset"], row["role"]] = peak
    return peaks
