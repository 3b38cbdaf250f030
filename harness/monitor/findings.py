"""What a comparison or a gate found, and the rule that turns drops into failures."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from harness.config.gate import Rules
from harness.ranking import Array
from harness.verdict.statistics import TIE, Difference, holm

WORST_QUERIES = 5
QUERY_CHARACTERS = 120

type Outcome = Literal["ok", "within_noise", "fell", "missing"]


@dataclass(frozen=True)
class Fall:
    """One query that got worse."""

    query_id: str
    text: str
    old: float
    new: float


@dataclass(frozen=True)
class Check:
    """One system on one dataset, held against the baseline, its best good run, or a floor."""

    dataset: str
    system: str | None
    """None where the whole dataset is missing."""
    metric: str
    against: Literal["baseline", "peak", "floor"] = "baseline"
    outcome: Outcome = "ok"
    """`within_noise` is a drop past the margin that chance could explain."""
    old: float | None = None
    new: float | None = None
    delta: float | None = None
    interval: list[float] | None = None
    p: float | None = None
    """After `decided`, corrected for all the checks of the run."""
    queries: int | None = None
    detail: str = ""
    """Why it is missing, or when the peak was."""
    worst_queries: list[Fall] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return self.outcome in ("fell", "missing")

    @property
    def subject(self) -> str:
        return f"{self.system} on {self.dataset}" if self.system else f"the dataset {self.dataset}"

    @property
    def sentence(self) -> str:
        if self.outcome == "missing":
            return f"{self.subject} is missing from the new result. {self.detail}".strip()
        if self.against == "floor":
            place = "below" if self.failed else "not below"
            return f"{self.subject}: {self.metric} is {self.new:.4f}, {place} its floor of {self.old:g}."
        verb = "went" if not self.failed else "slid" if self.against == "peak" else "fell"
        since = f" since its best good run, of {self.detail}" if self.against == "peak" else ""
        return (
            f"{self.subject}: {self.metric} {verb} from {self.old:.4f} to {self.new:.4f}{since} "
            f"({self.delta:+.4f}, p = {self.p:.2g})."
        )


@dataclass(frozen=True)
class Findings:
    """The outcome of `harness compare`, or of a run's gate."""

    old: str | None
    """The baseline's folder; None if there was no good run yet."""
    metric: str
    gain: str
    margin: float
    alpha: float
    checks: list[Check]
    changes: list[str] = field(default_factory=list)
    """What else differs between the two results."""
    notes: list[str] = field(default_factory=list)
    refusal: str | None = None
    """Why a run could not be held against its baseline."""
    accepted: bool = False
    """Whether the run was declared good, whatever its checks say."""

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.failed]

    @property
    def passed(self) -> bool:
        return self.accepted or not (self.failures or self.refusal)

    @property
    def headline(self) -> str:
        failed = f"{len(self.failures)} of {len(self.checks)} checks failed"
        if self.accepted:
            return f"Accepted as a good run; {failed}."
        if self.refusal:
            return f"Not compared: {self.refusal}"
        if self.failures:
            return f"Failed: {failed}."
        return "Passed." if self.old else "Passed, with no earlier good run to compare with."

    def to_json(self) -> dict[str, Any]:
        return {"passed": self.passed, "failures": [check.sentence for check in self.failures]} | asdict(self)


def paired(check: Check, old: Array, new: Array, queries: pa.Table, alpha: float, best_of: int = 1) -> Check:
    """The check with its figures. `old` and `new` hold a score for each row of `queries`.

    If `old` was picked as the best of several, luck favoured it, and Bonferroni's factor allows for that.
    """
    differences = new - old
    difference = Difference.of(differences)
    worst = [row for row in np.argsort(differences, kind="stable")[:WORST_QUERIES] if differences[row] < -TIE]
    falls = [
        Fall(
            queries["query_id"][row].as_py(),
            queries["text"][row].as_py()[:QUERY_CHARACTERS],
            float(old[row]),
            float(new[row]),
        )
        for row in worst
    ]
    return replace(
        check,
        old=float(old.mean()),
        new=float(new.mean()),
        delta=difference.delta,
        interval=difference.interval(alpha),
        p=min(1.0, difference.p * best_of),
        queries=difference.queries,
        worst_queries=falls,
    )


def decided(checks: Sequence[Check], rules: Rules) -> list[Check]:
    """Each paired check fails if it fell by more than the margin, and beyond noise by Holm's rule.

    The p-values are two-sided, so chance alone gives a drop at most half of `alpha`. The other half is room
    for a lucky baseline, which stays in place for as long as later runs fail against it.
    """
    adjusted = iter(holm([check.p for check in checks if check.p is not None]))
    outcomes = []
    for check in checks:
        if check.p is not None and check.delta is not None:
            p, past_margin = next(adjusted), check.delta < -rules.margin - TIE
            outcome: Outcome = "ok" if not past_margin else "fell" if p <= rules.alpha else "within_noise"
            check = replace(check, p=p, outcome=outcome)
        outcomes.append(check)
    return outcomes
