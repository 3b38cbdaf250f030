"""A result, for notebooks. pandas, Plotly and ranx are imported only where they are used."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from harness.errors import InputError, suggest
from harness.report.charts import Charts
from harness.report.explain import DEPTH
from harness.report.model import Block
from harness.report.outline import Outline
from harness.report.plotting import standalone
from harness.report.terminal import as_text
from harness.store.result import StoredResult

if TYPE_CHECKING:
    import pandas as pd
    import ranx
    from plotly.graph_objects import Figure


class Results:
    """What `harness.run` and `harness.load` return. `dataset` may be left out if there is only one."""

    def __init__(self, stored: StoredResult) -> None:
        self.stored = stored
        self.folder = stored.folder
        self.verdict = stored.verdict
        self.datasets = stored.datasets

    @property
    def summary(self) -> pd.DataFrame:
        """A row per dataset and system, with its settings and each metric's in-sample mean."""
        return self.stored.summary.to_pandas()

    def per_query(self, dataset: str | None = None, metric: str | None = None) -> pd.DataFrame:
        """Queries x systems, by default of the deciding metric."""
        import pandas as pd

        stored, dataset = self.stored, self.stored.dataset(dataset)
        if metric is not None and metric.lower() not in stored.metrics:
            raise InputError(f"this result has no metric '{metric}'. {suggest(metric, stored.metrics)}")
        queries = pd.Index(stored.queries(dataset)["query_id"].to_pylist(), name="query_id")
        systems = pd.Index(list(stored.systems), name="system")
        return pd.DataFrame(stored.scores(dataset, metric and metric.lower()), queries, systems)

    def tables(self, dataset: str | None = None) -> dict[str, pd.DataFrame]:
        """The report's tables by name, unrounded. Without `dataset`, of several: those that span all."""
        from harness.report.frames import table_frame

        tables = [self._outline.tables[0], *self._outline.tables_of(self._scope(dataset))]
        return {table.name: table_frame(table) for table in tables}

    def charts(self, dataset: str | None = None) -> dict[str, Figure]:
        """The report's charts by name. Without `dataset`, of several: those that span all."""
        from plotly.graph_objects import Figure

        charts = Charts(self._outline.view, self._outline.grids).of(self._scope(dataset))
        return {chart.name: Figure(standalone(chart)) for chart in charts}

    def explain(
        self, query: str | int, dataset: str | None = None, *, system: str | None = None, depth: int = DEPTH
    ) -> pd.DataFrame:
        """One query's top hits under a system and each of its lists, with grades and each list's share.

        `query` is an id or a query's text. `system` defaults to the one that the report explains.
        """
        from harness.report.frames import hits_frame

        return hits_frame(self._outline.view, self.stored.dataset(dataset), str(query), system, depth)

    def to_ranx(
        self, dataset: str | None = None, *, systems: str | Sequence[str] | None = None
    ) -> tuple[ranx.Qrels, dict[str, ranx.Run]]:
        """The judgments of the scored queries, and a run for each system: by default, the headline ones."""
        dataset = self.stored.dataset(dataset)
        names = [systems] if isinstance(systems, str) else systems

        from harness.report.to_ranx import ranx_qrels, ranx_runs

        runs = ranx_runs(self.stored, dataset, names or self.stored.manifest["datasets"][dataset]["runs"])
        return ranx_qrels(self.stored, dataset), runs

    def __repr__(self) -> str:
        outline = self._outline
        blocks: list[Block] = [outline.tables[0], outline.verdict(outline.view.whole), *outline.alerts]
        return f"Results in {self.folder}\n\n{as_text(blocks)}"

    def _repr_html_(self) -> str:
        from harness.report.page import render_card

        return render_card(self._outline)

    @cached_property
    def _outline(self) -> Outline:
        return Outline(self.stored)

    def _scope(self, dataset: str | None) -> str | None:
        return self._outline.view.whole if dataset is None else self.stored.dataset(dataset)
