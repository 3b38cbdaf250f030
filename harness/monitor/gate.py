"""The regression gate of a run."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from harness.config import Config
from harness.config.gate import GateSpec
from harness.errors import GateError, InputError
from harness.evaluation.measure import measure
from harness.evaluation.metrics import Metric
from harness.monitor import baseline
from harness.monitor.compare import Pair, missing_dataset, require_watched
from harness.monitor.findings import Check, Findings
from harness.monitor.footing import IncomparableError, ranking, shared_metric, systems_named
from harness.monitor.peaks import Peaks, follow, read_peaks, write_peaks
from harness.progress import warn
from harness.store.destination import Destination
from harness.store.result import StoredResult
from harness.store.writer import write_json
from harness.verdict.statistics import TIE

FINDINGS = "gate.json"
NAMED_FAILURES = 10
"""The manifest and the error name this many; `gate.json` has all."""
ACCEPT = "To start afresh from a new run, give it --accept."


class Gate:
    """Made before any work, so that a bad baseline is refused at once."""

    def __init__(self, config: Config, destination: Destination, accept: bool) -> None:
        self._config, self._destination, self._accept = config, destination, accept
        spec = config.gate
        if spec is None and accept:
            raise InputError("--accept overrules a gate, and this config has none. Leave it out.")
        if spec is None or accept:
            return
        if (old := self._baseline(spec)) is None:
            return
        if spec.pinned:
            require_watched(old, spec)
            if old.folder == destination.folder:
                raise InputError(
                    f"--out would replace the gate's pinned baseline, {old.folder}. "
                    "Give another folder, or --accept to pin this run."
                )
        try:
            shared_metric(old.manifest["config"], config.model_dump(mode="json"), spec)
        except IncomparableError as error:
            raise InputError(f"the gate's baseline is {old.folder}, and {error} {ACCEPT}") from None

    def check(self, result: StoredResult) -> dict[str, Any] | None:
        """Store the findings in the result, and return what its manifest says under `gate`."""
        if (spec := self._config.gate) is None:
            return None
        old: StoredResult | None = None
        peaks: Peaks = {}
        try:
            # Looked up again, since another run may have ended meanwhile.
            old = self._baseline(spec)
            findings, peaks = examine(result, old, read_peaks(old) if old else {}, spec)
        except InputError as error:
            findings = replace(examine(result, None, {}, spec)[0], refusal=f"{error} {ACCEPT}")
            findings = replace(findings, old=str(old.folder) if old else None)
        findings = replace(findings, accepted=self._accept and result.is_complete)
        place = self._destination.folder
        if not findings.passed and (old.folder == place if old else _holds_good_run(place)):
            self._destination.step_aside("failed")
        if findings.passed and not findings.accepted:
            write_peaks(peaks, result.folder)
            if old is None:
                warn(
                    f"the gate found no earlier good run of '{result.name}'; later runs are held against this"
                )
        write_json(result.folder / FINDINGS, record := findings.to_json())
        brief = {key: record[key] for key in ("passed", "accepted", "refusal")}
        return brief | {"baseline": findings.old, "failures": record["failures"][:NAMED_FAILURES]}

    def _baseline(self, spec: GateSpec) -> StoredResult | None:
        if spec.pinned:
            return baseline.pinned(spec.pinned)
        return baseline.last_good(self._config.name, self._destination.folder)


def examine(
    new: StoredResult, old: StoredResult | None, peaks: Peaks, spec: GateSpec
) -> tuple[Findings, Peaks]:
    """All the checks of one run, and the peaks that it carries on if it passes."""
    metric = spec.metric or new.metrics[0]
    unseen = [name for name in new.manifest["failures"] if not old or name not in old.datasets]
    checks = [*_floors(new, spec, metric), *(missing_dataset(new, name, metric) for name in unseen)]
    if old is None:
        return Findings(None, metric, new.grading.gain, spec.margin, spec.alpha, checks), {}
    pair = Pair(old, new, spec)
    # A pinned baseline does not move, so a slide shows against it.
    slides, peaks = ([], {}) if spec.pinned else follow(peaks, old, new, pair.footings, spec)
    return pair.findings([*slides, *checks]), peaks


def _floors(result: StoredResult, spec: GateSpec, default_metric: str) -> Iterator[Check]:
    for floor in spec.floors or ():
        metric = floor.metric or default_metric
        for dataset in (name for name in result.datasets if floor.dataset in (None, name)):
            for system in systems_named([floor.system], result, dataset).values():
                mean = result.means(dataset, metric)[result.system(system).name]
                if math.isnan(mean):
                    run = ranking(result, dataset, system)
                    mean = float(measure(run, result.truth(dataset), [Metric.parse(metric)])[metric].mean())
                delta = mean - floor.at_least
                check = Check(dataset, system, metric, "floor", old=floor.at_least, new=mean, delta=delta)
                yield replace(check, outcome="fell") if delta < -TIE else check


def _holds_good_run(folder: Path) -> bool:
    try:
        return baseline.is_good(StoredResult(folder))
    except InputError:
        return False


def findings_of(result: StoredResult) -> Findings | None:
    """What a stored run's gate found; None if it had none."""
    if result.manifest.get("gate") is None:
        return None
    with result.reading(FINDINGS):
        return TypeAdapter(Findings).validate_json((result.folder / FINDINGS).read_bytes())


def require_good(result: StoredResult) -> None:
    """Raise the failure of a dataset, or else that of the gate, if the run had one."""
    result.require_complete()
    if (gate := result.manifest.get("gate")) and not gate["passed"]:
        stored = f"The run is stored in {result.folder}."
        if gate["refusal"]:
            raise InputError(f"the gate cannot compare: {gate['refusal']} {stored}")
        raise GateError(f"the gate failed: {' '.join(gate['failures'])} {stored}", result.folder)
