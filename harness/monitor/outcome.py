"""How a command ended, in the terms that its JSON, its JUnit XML and its summary share."""

from dataclasses import dataclass
from typing import Any, Self

from harness.errors import GateError, HarnessError
from harness.monitor.findings import Findings
from harness.monitor.gate import findings_of, require_good
from harness.store.result import StoredResult


@dataclass(frozen=True)
class Outcome:
    """A run, with its gate's findings if it had one; a comparison; or an error that left neither."""

    title: str
    result: StoredResult | None = None
    findings: Findings | None = None
    error: HarnessError | None = None

    @classmethod
    def of_run(cls, result: StoredResult) -> Self:
        return cls(result.name, result, findings_of(result))

    @property
    def exit_status(self) -> int:
        if self.error:
            return self.error.exit_status
        try:
            if self.result:
                require_good(self.result)
        except HarnessError as error:
            return error.exit_status
        return GateError.exit_status if self.findings and not self.findings.passed else 0

    def to_json(self) -> dict[str, Any]:
        head = {"passed": self.exit_status == 0, "exit_status": self.exit_status}
        findings = self.findings and self.findings.to_json()
        if self.error:
            return head | {"error": str(self.error)}
        if (result := self.result) is None:
            return head | (findings or {})
        return head | {
            "name": result.name,
            "folder": str(result.folder),
            "failed_datasets": result.manifest["failures"],
            "gate": findings,
            "scores": {dataset: _scores(result, dataset) for dataset in result.datasets},
            "verdict": result.verdict,
        }


def _scores(result: StoredResult, dataset: str) -> dict[str, dict[str, float]]:
    """Each metric of each headline system."""
    means = {metric: result.means(dataset, metric) for metric in result.metrics}
    systems = result.manifest["datasets"][dataset]["runs"]
    return {system: {metric: means[metric][system] for metric in means} for system in systems}
