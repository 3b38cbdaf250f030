"""Every dataset in turn, then the verdict over all, the gate and the reports."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from harness.config import Config
from harness.errors import HarnessError
from harness.experiment.stages import Stages
from harness.monitor.gate import Gate
from harness.progress import note
from harness.report import write_reports
from harness.retrieval.sources import Sources
from harness.store import layout
from harness.store.destination import Destination
from harness.store.manifest import new_manifest
from harness.store.result import StoredResult
from harness.store.writer import Writer, write_json
from harness.verdict.sentences import overall_sentences


def run_experiment(config: Config, out: Path | None = None) -> StoredResult:
    """The stored result. A dataset that fails is recorded in it, unless all do: then its error is raised."""
    started = datetime.now(UTC)
    destination = Destination(config.name, started, out)
    gate = Gate(config, destination.folder)
    sources = Sources(config)
    plan = config.plan(sources.target)
    stages = Stages(config, plan, sources)
    manifest = new_manifest(config, plan, sources.target, sources.version, started)
    verdict: dict[str, Any] = stages.rules | {"datasets": {}}

    with destination.staged() as folder:
        with Writer.opened(folder, config, plan) as writer:
            for spec in config.datasets:
                try:
                    manifest["datasets"][spec.name], verdict["datasets"][spec.name] = stages.run(spec, writer)
                except HarnessError as error:
                    manifest["failures"][spec.name] = {
                        "message": str(error),
                        "exit_status": error.exit_status,
                    }
                    if len(manifest["failures"]) == len(config.datasets):
                        raise
                    note(f"{spec.name} failed: {error}")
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
