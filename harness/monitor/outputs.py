"""Delivering an outcome to a terminal, and to the programs that read a scheduled job's output."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.errors import EngineError, InputError, explained, unexpected
from harness.monitor.junit import junit
from harness.monitor.outcome import Outcome
from harness.monitor.tables import findings_blocks
from harness.report.formats import as_markdown
from harness.report.headline import scores_table
from harness.report.model import Block, Passage
from harness.report.outline import Outline
from harness.report.terminal import print_blocks, print_result


@dataclass(frozen=True)
class Outputs:
    as_json: bool
    junit: Path | None
    markdown: Path | None

    def keep_out_of(self, folder: Path | None) -> None:
        """Refuse a file in a result folder, which each run replaces whole."""
        for path in filter(None, [self.junit, self.markdown]):
            if folder and path.resolve().is_relative_to(folder.expanduser().resolve()):
                raise InputError(f"{path} is inside --out, which holds only the result. Put it elsewhere.")

    def deliver(self, title: str, work: Callable[[], Outcome]) -> Outcome:
        """Do the work and tell its outcome. However it ends, no file is left saying an earlier job passed."""
        self._write(Outcome(title, error=EngineError("the job was stopped before it ended.")), is_final=False)
        try:
            outcome = work()
        except Exception as cause:
            outcome = Outcome(title, error=explained(cause) or unexpected(cause))
            with suppress(OSError):
                self._write(outcome)
            self._print(outcome)
            raise
        self._write(outcome)
        self._print(outcome)
        return outcome

    def _write(self, outcome: Outcome, is_final: bool = True) -> None:
        for path, render in ((self.junit, junit), (self.markdown, _markdown)):
            # A pipe or a device would keep both versions.
            if path and (is_final or path.is_file() or not path.exists() or path.is_dir()):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(render(outcome))

    def _print(self, outcome: Outcome) -> None:
        if self.as_json:
            print(json.dumps(outcome.to_json(), indent=2))
            return
        if outcome.result:
            print_result(outcome.result)
        if outcome.findings:
            print(end="\n" * bool(outcome.result))
            print_blocks(findings_blocks(outcome.findings))
        if outcome.result:
            print(f"\nStored in {outcome.result.folder}")


def _markdown(outcome: Outcome) -> bytes:
    title = f"{outcome.title}: {'failed' if outcome.exit_status else 'passed'}"
    return as_markdown(_summary(outcome), title).encode(errors="replace")


def _summary(outcome: Outcome) -> Iterator[Block]:
    """What failed comes first."""
    outline = outcome.result and Outline(outcome.result)
    if outcome.error:
        yield Passage("Error", [str(outcome.error)])
    if outline and outline.failures:
        yield outline.failures
    if outcome.findings:
        *details, gate = findings_blocks(outcome.findings)
        yield from (gate, *details)
    if outline:
        yield from (scores_table(outline.view), outline.verdict(outline.view.whole))
