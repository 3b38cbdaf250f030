"""Which tables and passages a report holds, in order."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from harness.errors import InputError, suggest
from harness.report import details, headline
from harness.report.grids import Grids
from harness.report.model import Block, Passage, Table
from harness.report.view import View
from harness.store.result import StoredResult

BRIEF = (details.metrics_table, details.reranking_table, details.latency_table, details.slices_table)
FURTHER = (details.learning_table, details.ties_table, details.unjudged_table, details.ceiling_table)


class Outline:
    def __init__(self, result: StoredResult) -> None:
        self.view = View(result)
        self.grids = Grids(self.view)

    def brief(self) -> Iterator[Block]:
        """For a terminal."""
        view = self.view
        yield headline.scores_table(view)
        yield from map(self.verdict, view.scopes)
        further = (table(view, dataset) for table in BRIEF for dataset in view.datasets)
        yield from filter(None, [self.grids.table(view.whole), *further, self.failures])

    def full(self) -> Iterator[Block]:
        """For a document, which starts with the verdict."""
        view = self.view
        yield from [self.verdict(view.whole), *self.alerts]
        yield from self.tables_of(None)
        for dataset in view.datasets:
            yield from [self.verdict(dataset)] if view.whole is None else []
            yield from self.tables_of(dataset)
            yield details.account_passage(view, dataset)

    def verdict(self, dataset: str | None) -> Passage:
        scope = "all datasets" if dataset is None else self.view.heading(dataset)
        return Passage(f"Verdict on {scope}", self.view.verdict(dataset)["sentences"])

    @cached_property
    def failures(self) -> Passage | None:
        failures = self.view.result.manifest["failures"]
        lines = [f"{name}: {failure['message']}" for name, failure in failures.items()]
        return Passage("Failed datasets, which no figure includes", lines) if lines else None

    @cached_property
    def alerts(self) -> list[Passage]:
        """Why the run failed, if it did."""
        alerts = [self.failures] if self.failures else []
        if (gate := self.view.result.manifest.get("gate")) and not gate["passed"]:
            alerts.append(
                Passage("The gate failed", list(filter(None, [gate["refusal"], *gate["failures"]])))
            )
        return alerts

    @cached_property
    def tables(self) -> list[Table]:
        view = self.view
        tables: list[Table | None] = [headline.scores_table(view)]
        if view.whole is None:
            tables += [headline.verdicts_table(view), details.comparisons_table(view, None)]
            tables += [headline.transfer_table(view), self.grids.table(None)]
        for dataset in view.datasets:
            tables += [details.comparisons_table(view, dataset), self.grids.table(dataset)]
            tables += [table(view, dataset) for table in (*BRIEF, *FURTHER)]
        return list(filter(None, tables))

    def tables_of(self, dataset: str | None) -> list[Table]:
        """One dataset's own tables, or those that span all."""
        return [table for table in self.tables if table.dataset == dataset]

    def chosen(self, names: Sequence[str] = (), dataset: str | None = None) -> list[Table]:
        """The tables of these kinds, and of this dataset; by default, all."""
        tables = self.tables if dataset is None else self.tables_of(self.view.result.dataset(dataset))
        kinds = dict.fromkeys(table.name for table in tables)
        for name in names:
            if name not in kinds:
                owner = f"the dataset '{dataset}'" if dataset else "this result"
                raise InputError(f"{owner} has no table '{name}'. {suggest(name, kinds)}")
        return [table for table in tables if not names or table.name in names]
