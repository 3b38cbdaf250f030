"""A paired, per-query comparison of two results."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from harness.config.gate import RECOMMENDED, Rules
from harness.errors import InputError
from harness.monitor.changes import changes
from harness.monitor.findings import Check, Findings, decided, paired
from harness.monitor.footing import Footing, best_of, shared_metric, systems_named
from harness.store.result import StoredResult


def compare(old: StoredResult, new: StoredResult, **options: Any) -> Findings:
    """Whether any watched system fell. The options are those of `Rules`; None keeps a default."""
    try:
        rules = Rules.model_validate({key: value for key, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        place = first["loc"] or first["ctx"]["place"]
        raise InputError(f"{place[0]}: {first['msg'].removeprefix('Input ').rstrip('.')}.") from None
    require_watched(old, rules)
    return Pair(old, new, rules).findings()


def require_watched(old: StoredResult, rules: Rules) -> None:
    """Refuse to watch a system that has nothing to be compared with."""
    for system in systems_named(rules.watch, old, old.datasets[0]).values():
        old.system(system)


class Pair:
    """Two results whose scores can be compared; making it refuses any others."""

    def __init__(self, old: StoredResult, new: StoredResult, rules: Rules) -> None:
        self._old, self._new, self._rules = old, new, rules
        self.metric = shared_metric(old.manifest["config"], new.manifest["config"], rules)
        self.footings = {
            name: Footing(old, new, name, self.metric, rules) for name in old.datasets if name in new.datasets
        }

    def findings(self, further: Sequence[Check] = ()) -> Findings:
        """`further` checks share the chance of a false alarm with the pair's own."""
        old, new, rules = self._old, self._new, self._rules
        checks = [check for dataset in old.datasets for check in self._checks(dataset)]
        return Findings(
            str(old.folder),
            self.metric,
            (old if rules.rescore == "old" else new).grading.gain,
            rules.margin,
            rules.alpha,
            decided([*checks, *further], rules),
            changes(old, new),
            list(self._notes()),
        )

    def _checks(self, dataset: str) -> Iterator[Check]:
        if (footing := self.footings.get(dataset)) is None:
            yield missing_dataset(self._new, dataset, self.metric)
            return
        watched = systems_named(self._rules.watch, self._old, dataset)
        for system in dict.fromkeys(watched.values()):
            check = Check(dataset, system, self.metric)
            if system not in self._new.systems:
                yield replace(check, outcome="missing")
            elif system in self._old.systems:
                old, new = (footing.scores(result, system) for result in (self._old, self._new))
                rivals = best_of(system if system in watched else RECOMMENDED, self._old, dataset)
                yield paired(check, old, new, footing.queries, self._rules.alpha, rivals)

    def _notes(self) -> Iterator[str]:
        for dataset in self._old.manifest["failures"]:
            yield f"{dataset} failed in the old result, so it is not compared."
        for dataset, footing in self.footings.items():
            if footing.is_rescored:
                yield f"{dataset}: both are scored by the {self._rules.rescore} result's judgments."
            if footing.left_out:
                yield f"{dataset}: queries left out, as only one result ran them: {footing.left_out:,}."
            for system in systems_named(self._rules.watch, self._old, dataset).values():
                if system not in self._old.systems:
                    yield f"{dataset}: {system} is not in the old result, so it is not compared."


def missing_dataset(new: StoredResult, dataset: str, metric: str) -> Check:
    failure = new.manifest["failures"].get(dataset)
    return Check(
        dataset, None, metric, outcome="missing", detail=f"It failed: {failure['message']}" if failure else ""
    )
