"""The command that scores one run."""

import json
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import DropSelfMatch, Gain, Judgments, Metrics, MinGrade
from harness.errors import InputError
from harness.progress import warn

app = typer.Typer()


@app.command("eval")
def evaluate(
    judgments: Judgments,
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A TREC run, plain or gzipped, or a JSON run.")],
    metric: Metrics = None,
    gain: Gain = "linear",
    min_grade: MinGrade = None,
    drop_self_match: DropSelfMatch = False,
    per_query: Annotated[
        bool, typer.Option("--per-query", help="Each query's scores, not the means.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, unrounded.")] = False,
) -> None:
    """Score one run as trec_eval -c does."""
    from harness.data.account import check_match
    from harness.data.judgments import read_judgments
    from harness.data.matching import samples
    from harness.data.runs import read_run
    from harness.evaluation.measure import measure
    from harness.evaluation.metrics import DEFAULT_METRICS, Metric
    from harness.evaluation.truth import Grading, Truth
    from harness.ranking import positions_in

    if min_grade is not None and not min_grade > 0:
        raise InputError(
            f"--min-grade is {min_grade:g}, but grades of 0 or less are never relevant. Raise it."
        )
    metrics = [Metric.parse(name) for name in metric or DEFAULT_METRICS]
    grades, hits = read_judgments([judgments]), read_run(run)
    check_match(grades, hits, str(run))
    truth = Truth(grades, None, Grading(gain, min_grade))
    for ids, among, fate in (
        (truth.query_ids, hits.query_ids, "judged queries with no hits, which score 0"),
        (hits.query_ids, truth.query_ids, "queries with no judgments, which are not scored"),
    ):
        if len(absent := ids.filter(positions_in(ids, among) < 0)):
            warn(f"{fate}: {len(absent):,} ({samples(absent)})")
    scores = measure(hits.without_self_matches() if drop_self_match else hits, truth, metrics)

    rows = {"all": {name: float(values.mean()) for name, values in scores.items()}}
    if per_query:
        ids = truth.query_ids.to_pylist()
        rows = {
            query: {name: float(values[row]) for name, values in scores.items()}
            for row, query in enumerate(ids)
        }
    if as_json:
        print(json.dumps(rows if per_query else rows["all"], indent=2))
        return
    width = max(map(len, scores))
    print(f"{len(truth):,} queries, {gain} gain")
    for query, figures in rows.items():
        for name, value in figures.items():
            print(f"{name:<{width}}  {value:.4f}" + (f"  {query}" if per_query else ""))
