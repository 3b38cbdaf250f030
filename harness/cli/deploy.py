"""The commands that take a result to a cluster."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.errors import EngineError

app = typer.Typer()

Result = Annotated[
    str, typer.Argument(metavar="RESULT", help="A result folder, or an experiment's name for its latest one.")
]
SystemName = Annotated[
    str | None, typer.Option("--system", help="A system of summary.csv. Default: the recommended one.")
]
DatasetName = Annotated[str | None, typer.Option("--dataset", help="One of the result's datasets.")]
Version = Annotated[
    str | None,
    typer.Option("--target-version", help="The engine's version, such as 8.19. Default: the result's."),
]
Size = Annotated[int, typer.Option(min=1, max=10_000, help="How many hits the request asks for.")]
Url = Annotated[str | None, typer.Option(help="The cluster. Default: the config's, then HARNESS_URL.")]


@app.command()
def export(
    result: Result,
    system: SystemName = None,
    dataset: DatasetName = None,
    form: Annotated[
        Literal["request", "pipeline", "index", "python"],
        typer.Option(
            "--format",
            help="The search request, OpenSearch's pipeline alone, the index that the request needs, "
            "or a function that fuses on the client.",
        ),
    ] = "request",
    version: Version = None,
    size: Size = 10,
    field: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Use your name for a field; repeat for more.")
    ] = None,
    query: Annotated[str | None, typer.Option(help="Fill the request in for this text.")] = None,
) -> None:
    """Write the recommended setting as a native request, a pipeline or a Python function."""
    from harness.deploy import export as exporting
    from harness.deploy.deployment import Choice
    from harness.store.result import StoredResult

    choice = Choice(system, version, size)
    written = exporting.export(StoredResult.open(result), dataset, choice, form, field or (), query)
    # JSON and Python source are UTF-8, whatever the locale.
    sys.stdout.buffer.write(written.text.encode())
    sys.stdout.flush()
    print(*written.notes, sep="\n", file=sys.stderr)


@app.command()
def verify(
    result: Result,
    system: SystemName = None,
    dataset: DatasetName = None,
    url: Url = None,
    version: Version = None,
    size: Size = 10,
    lists_only: Annotated[
        bool, typer.Option("--lists-only", help="Check each retriever's list, and send no fused request.")
    ] = False,
) -> None:
    """Check that a cluster returns the ranking that was measured."""
    from harness.deploy import verify as verifying
    from harness.deploy.deployment import Choice, choose, datasets_of
    from harness.deploy.findings import describe
    from harness.store.result import StoredResult

    stored, choice = StoredResult.open(result), Choice(system, version, size)
    outcomes = []
    for deployment in [choose(stored, name, choice) for name in datasets_of(stored, dataset)]:
        outcomes.append(verifying.verify(stored, deployment, url, lists_only))
        print(*describe(outcomes[-1]), sep="\n", flush=True)
    if any(outcome.mismatches for outcome in outcomes):
        raise typer.Exit(1)
    if not lists_only and any(outcome.unsent for outcome in outcomes):
        raise EngineError(
            "this cluster cannot run the fusion. Fuse on the client with `harness export --format python`, "
            "and check its lists with --lists-only."
        )


@app.command()
def indices(
    source: Annotated[str, typer.Argument(metavar="CONFIG", help="A config file, or a result.")],
    url: Url = None,
    remove: Annotated[bool, typer.Option("--remove", help="Delete them.")] = False,
) -> None:
    """List or remove the indices that the harness made on a cluster. It touches no other."""
    from harness.config.load import load_config
    from harness.deploy.source import cluster_of
    from harness.retrieval.cluster.connection import Connection
    from harness.retrieval.cluster.indices import list_indices, remove_index
    from harness.store.result import StoredResult

    if Path(source).is_file() or Path(source).suffix in (".yaml", ".yml"):
        config = load_config(source)
        connection = Connection(cluster_of(config.engine, config.target_for(), url))
    else:
        result = StoredResult.open(source)
        connection = Connection(cluster_of(result.engine, result.target, url))
    _ = connection.version  # Refuses a server of another kind.
    found = list_indices(connection)
    for index in found:
        if remove:
            remove_index(connection, index)
        state = "removed" if remove else "complete" if index.is_complete else "unfinished"
        print(f"{index.name}  {index.dataset}  {index.documents:,} documents  {state}")
    if not found:
        print(f"{connection} has no index of the harness with the prefix '{connection.spec.prefix}'.")
