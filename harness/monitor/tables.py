"""Findings, a history and the cache's contents as tables and passages."""

from collections.abc import Iterator, Sequence

from harness.monitor.findings import Check, Findings
from harness.monitor.history import History
from harness.monitor.upkeep import Usage
from harness.report.model import Block, Cell, Passage, Row, Table, figure, span

OUTCOMES = {"ok": "ok", "within_noise": "unsure", "fell": "FAILED", "missing": "MISSING"}
SHOWN_FAILURES = 5
"""The queries that fell are listed for this many checks."""
SHOWN_CHANGES = 3
"""For each run of a history."""


def findings_blocks(findings: Findings) -> Iterator[Block]:
    """The outcome comes last, where a log ends."""
    if findings.checks:
        yield _checks_table(findings)
    drops = [check for check in findings.checks if check.outcome != "ok" and check.worst_queries]
    drops.sort(key=lambda check: (not check.failed, check.delta))
    yield from map(_falls_table, drops[:SHOWN_FAILURES])
    if findings.old and not findings.refusal:
        nothing = "Nothing that the manifests record, which leaves out what a run file or a live index holds."
        yield Passage("What else changed", findings.changes or [nothing])
    yield outcome_passage(findings)


def outcome_passage(findings: Findings) -> Passage:
    lines = [findings.headline, *(check.sentence for check in findings.failures), *findings.notes]
    return Passage("Gate", [*lines, f"The baseline is {findings.old}"] if findings.old else lines)


def _checks_table(findings: Findings) -> Table:
    def row(check: Check) -> Row:
        against = {"baseline": "", "peak": f" (peak of {check.detail})", "floor": f" ({check.metric} floor)"}
        figures = [figure(check.old), figure(check.new), figure(check.delta, "+.4f"), span(check.interval)]
        cells = [*figures, Cell(OUTCOMES[check.outcome], is_best=check.failed)]
        return Row((check.system or "all systems") + against[check.against], cells, check.dataset)

    datasets = list(dict.fromkeys(check.dataset for check in findings.checks))
    checks = sorted(findings.checks, key=lambda check: datasets.index(check.dataset))
    rule = (
        f"A system fails if it fell by more than {findings.margin:g} and beyond noise, with at most a "
        f"{findings.alpha * 100:g}% chance of any false alarm. "
        "Intervals are not corrected for the number of checks."
    )
    is_unsure = any(check.outcome == "within_noise" for check in checks)
    notes = [rule, *["Unsure: past the margin, but chance could explain it."] * is_unsure]
    columns = ["old", "new", "change", f"{(1 - findings.alpha) * 100:g}% interval", "outcome"]
    title = f"Watched systems: {findings.metric}, {findings.gain} gain"
    return Table("checks", title, "system", columns, list(map(row, checks)), notes)


def _falls_table(check: Check) -> Table:
    rows = [
        Row(
            f"{fall.query_id}: {fall.text}" if fall.text else fall.query_id,
            [figure(fall.old), figure(fall.new)],
        )
        for fall in check.worst_queries
    ]
    since = " since its peak" if check.against == "peak" else ""
    return Table("falls", f"Queries that fell most{since}: {check.subject}", "query", ["old", "new"], rows)


def history_blocks(history: History) -> list[Block]:
    changes = changes_passage(history)
    return [*history_tables(history), changes] if changes else [*history_tables(history)]


def history_tables(history: History) -> Iterator[Table]:
    gains = " or ".join(dict.fromkeys(run.gain for run in history.runs))
    for dataset, systems in history.systems.items():
        rows = [
            Row(run.time, [*(figure(run.scores[dataset][system]) for system in systems), Cell(run.status)])
            for run in history.runs
        ]
        title = f"{dataset}: {history.metric}, {gains} gain"
        yield Table("history", title, "started (UTC)", [*systems, "run"], rows, dataset=dataset)


def changes_passage(history: History) -> Passage | None:
    lines = []
    for run in history.runs:
        more = len(run.changes) - SHOWN_CHANGES
        shown = [*run.changes[:SHOWN_CHANGES], *[f"and {more} more"] * (more > 0)]
        lines += [f"{run.time}: {'; '.join(shown)}"] * bool(shown)
    return Passage("What changed", lines) if lines else None


def cache_table(folder: str, usage: Sequence[Usage]) -> Table:
    def row(label: str, entries: int, size: int, day: Cell) -> Row:
        return Row(label, [figure(entries, ",.0f"), figure(size / 1e6, ",.1f"), day])

    rows = [row(part.section, part.entries, part.bytes, Cell(part.last_used)) for part in usage]
    rows.append(row("total", sum(part.entries for part in usage), sum(part.bytes for part in usage), Cell()))
    return Table("cache", f"Cache in {folder}", "section", ["entries", "MB", "last used"], rows)
