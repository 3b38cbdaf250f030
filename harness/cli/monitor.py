"""The commands that watch results over time, and keep the cache."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.errors import InputError

app = typer.Typer()

DEFAULT_DAYS = 30

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, unrounded, in place of tables.")]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")]
Markdown = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a summary for a CI page.")]
Metric = Annotated[
    str | None, typer.Option("--metric", "-m", metavar="METRIC", help="Default: the one that decides.")
]
Watch = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SYSTEM", help="A system or a retriever; repeat for more. Default: retrievers, recommended."
    ),
]


@app.command()
def compare(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A result folder, or an experiment's name.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The result to hold against it.")],
    margin: Annotated[float | None, typer.Option(help="The drop that is allowed. Default: 0.01.")] = None,
    alpha: Annotated[
        float | None, typer.Option(help="The highest chance of any false alarm. Default: 0.05.")
    ] = None,
    watch: Watch = None,
    metric: Metric = None,
    rescore: Annotated[
        Literal["old", "new"] | None,
        typer.Option(help="Score both by this one's judgments and metric settings."),
    ] = None,
    as_json: AsJson = False,
    junit: Junit = None,
    markdown: Markdown = None,
) -> None:
    """Compare two results query by query; exit 1 if a watched system fell or is missing."""
    from harness import api
    from harness.monitor.outcome import Outcome
    from harness.monitor.outputs import Outputs

    title = f"{new} against {old}"
    rules = {"margin": margin, "alpha": alpha, "watch": watch, "metric": metric, "rescore": rescore}
    outputs = Outputs(as_json, junit, markdown)
    outcome = outputs.deliver(title, lambda: Outcome(title, findings=api.compare(old, new, **rules)))
    raise typer.Exit(outcome.exit_status)


@app.command()
def history(
    name: Annotated[str, typer.Argument(metavar="NAME", help="An experiment, or a folder of its results.")],
    watch: Watch = None,
    metric: Metric = None,
    last: Annotated[int, typer.Option(min=1, help="How many runs to show.")] = 90,
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: history.html beside the runs.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show an experiment's scores over time, as a table and a chart."""
    from harness.monitor.history import history as history_of
    from harness.monitor.tables import history_blocks
    from harness.monitor.trend import write_chart
    from harness.report.terminal import print_blocks

    found = history_of(name, watch, metric, last)
    page = write_chart(found, chart)
    if as_json:
        print(json.dumps(asdict(found) | {"chart": str(page)}, indent=2))
    else:
        print_blocks(history_blocks(found))
        print(f"\nChart in {page}")


@app.command()
def cache(
    prune: Annotated[bool, typer.Option("--prune", help="Remove entries, by age or by size.")] = False,
    older_than: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="DAYS",
            help=f"Prune what was unused this long. Default: {DEFAULT_DAYS}, if there is no --max-mb.",
        ),
    ] = None,
    max_mb: Annotated[
        float | None,
        typer.Option(min=0, metavar="MB", help="Prune the least recently used down to this size."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what the cache holds, or prune it. It touches no file but its own."""
    from harness.cache import cache_root
    from harness.monitor import upkeep
    from harness.monitor.tables import cache_table
    from harness.report.terminal import print_blocks

    has_limit = older_than is not None or max_mb is not None
    if has_limit and not prune:
        raise InputError("--older-than and --max-mb say what to remove. Add --prune.")
    removed = upkeep.prune(older_than if has_limit else DEFAULT_DAYS, max_mb) if prune else []
    usage, freed = upkeep.usage(upkeep.entries()), sum(entry.size for entry in removed)
    if as_json:
        contents = {"folder": str(cache_root()), "sections": list(map(asdict, usage))}
        print(json.dumps(contents | {"removed": {"entries": len(removed), "bytes": freed}}, indent=2))
        return
    print_blocks([cache_table(str(cache_root()), usage)])
    if prune:
        print(f"Entries removed: {len(removed):,} ({freed / 1e6:,.1f} MB).")
