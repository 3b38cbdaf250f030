"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Judgments = Annotated[
    Path, typer.Argument(metavar="JUDGMENTS", help="TREC qrels, or any table of judgments.")
]
Result = Annotated[str, typer.Argument(metavar="RESULT", help="A result folder, or an experiment's name.")]
Metrics = Annotated[
    list[str] | None,
    typer.Option(
        "--metric", "-m", metavar="METRIC", help="Repeat for more. Default: ndcg@10, recall@100, mrr@10."
    ),
]
Gain = Annotated[Literal["linear", "exponential"], typer.Option(help="What a grade is worth to NDCG.")]
MinGrade = Annotated[float | None, typer.Option(help="The least relevant grade. Default: any above 0.")]
DropSelfMatch = Annotated[
    bool | None,
    typer.Option("--drop-self-match/--keep-self-match", help="Drop each hit whose id is its query's id."),
]
