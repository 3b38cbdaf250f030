"""Every dataset in turn, then the verdict over all, the gate and the reports."""

import traceback
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness.config.load import ConfigSource, load_config
from harness.config.root import Config
from harness.errors import NO_SPACE, explained, unexpected
from harness.experiment.stages import Stages
from harness.monitor import repeat
from harness.monitor.changes import changes
from harness.monitor.gate import Gate
from harness.progress import note, warn
from harness.report import write_reports
from harness.retrieval.sources import Sources
from harness.store import layout
from harness.store.destination import Destination
from harness.store.manifest import new_manifest
from harness.store.result import StoredResult
from harness.store.writer import Writer, write_json
from harness.verdict.sentences import overall_sentences


def run_experiment(source: ConfigSource, out: Path | None = None, accept: bool = False) -> StoredResult:
    """Run a config, or repeat a result from its manifest. `accept` overrules the gate.

    A failed gate is recorded in the result. So is a failed dataset, unless all fail: that error is raised.
    """
    if (original := repeat.original_of(source)) is None:
        return _run(load_config(source), out, accept)
    result = _run(repeat.config_of(original), out, accept)
    for change in changes(original, result):
        warn(f"not as in the run that this repeats: {change}")
    return result


def _run(config: Config, out: Path | None, accept: bool) -> StoredResult:
    started = datetime.now(UTC)
    destination = Destination(config.name, started, out)
    gate = Gate(config, destination, accept)
    sources = Sources(config)
    plan = config.plan(sources.target)
    stages = Stages(config, plan, sources)
    manifest = new_manifest(config, plan, sources.target, sources.version, started)
    verdict: dict[str, Any] = stages.rules | {"datasets": {}}

    with destination.staged() as folder:
        with Writer.opened(folder, config, plan) as writer:
            for spec in config.datasets:
                files = set(folder.rglob("*"))
                try:
                    manifest["datasets"][spec.name], verdict["datasets"][spec.name] = stages.run(spec, writer)
                except Exception as error:
                    is_last_hope = len(manifest["failures"]) + 1 == len(config.datasets)
                    # Files that all datasets share cannot be trusted once storing one has broken off.
                    is_half_stored = set(folder.rglob("*")) != files
                    if is_last_hope or is_half_stored or getattr(error, "errno", None) in NO_SPACE:
                        raise
                    manifest["failures"][spec.name] = _failure(spec.name, error)
        if len(stages.cases) > 1:
            overall = stages.judge.overall(stages.cases)
            verdict["overall"] = overall | {"sentences": overall_sentences(overall, stages.rules)}
        write_json(folder / layout.VERDICT, verdict)
        write_json(folder / layout.MANIFEST, manifest)

        result = StoredResult(folder)
        manifest["gate"] = result.manifest["gate"] = gate.check(result)
        write_reports(result)
        manifest["files"] = sorted(
            path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
        )
        manifest["seconds"] = round((datetime.now(UTC) - started).total_seconds(), 3)
        write_json(folder / layout.MANIFEST, manifest)
    return StoredResult(destination.folder)


def _failure(dataset: str, cause: Exception) -> dict[str, Any]:
    if (error := explained(cause)) is None:
        note("".join(traceback.format_exception(cause)).rstrip())
        error = unexpected(cause)
    note(f"{dataset} failed: {error}")
    return {"message": str(error), "exit_status": error.exit_status}
