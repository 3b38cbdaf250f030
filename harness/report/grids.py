"""Cuts through the grid of settings, for tables and charts. They are all in-sample."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from harness.fusion.setting import Setting, number
from harness.ranking import Array
from harness.report.model import Row, Table, figure
from harness.report.view import View

type Shares = tuple[float, ...]

MAX_ROWS = 21


@dataclass(frozen=True)
class Plane:
    """Systems that differ only in their weights and their rank constant."""

    lists: tuple[str, ...]
    window: int
    columns: dict[tuple[Shares, int], int]
    """Each system's place in the plan, by its shares of the weight and its rank constant, or 0."""
    labels: dict[Shares, str]

    @cached_property
    def constants(self) -> list[int]:
        return sorted({constant for _, constant in self.columns})

    def matrix(self, means: Array) -> Array:
        """Sorted weights x constants; NaN where that setting was not swept."""
        cells = [[self.columns.get((row, k), -1) for k in self.constants] for row in sorted(self.labels)]
        return np.asarray(np.append(means, [np.nan])[np.array(cells)])

    def best(self, means: Array) -> int:
        return best_of(self.columns.values(), means)

    def shown(self, means: Array, most: int) -> tuple[list[str], Array]:
        """At most about so many weights, and their rows: evenly spaced for two lists, otherwise the best."""
        matrix, labels = self.matrix(means), [self.labels[row] for row in sorted(self.labels)]
        rows = np.argsort(-np.nanmax(matrix, axis=1), kind="stable")[:most]
        if len(self.lists) == 2:
            rows = np.union1d(np.linspace(0, len(labels) - 1, most).round().astype(int), rows[:1])
        return [labels[row] for row in rows], matrix[rows]


class Grids:
    """The planes of each family of fusion."""

    def __init__(self, view: View) -> None:
        self._view = view
        self.planes: dict[str, list[Plane]] = defaultdict(list)
        planes: dict[tuple[tuple[str, ...], Setting], Plane] = {}
        for column, system in enumerate(view.plan.systems):
            if (setting := system.setting) and not system.reranking:
                key = (system.lists, replace(setting, weights=(), rank_constant=None))
                if key not in planes:
                    planes[key] = Plane(system.lists, setting.window, {}, {})
                    self.planes[setting.family].append(planes[key])
                shares = tuple(round(weight / sum(setting.weights), 9) for weight in setting.weights)
                planes[key].columns[shares, setting.rank_constant or 0] = column
                planes[key].labels[shares] = "/".join(map(number, setting.weights))

    def best_plane(self, family: str, dataset: str | None) -> Plane | None:
        """Of those that hold more than one setting, the one with the family's best score."""
        means = self._view.means(dataset)
        swept = [plane for plane in self.planes.get(family, ()) if len(plane.columns) > 1]
        return max(swept, key=lambda plane: means[plane.best(means)], default=None)

    def table(self, dataset: str | None) -> Table | None:
        """RRF's scores by weights and rank constant."""
        view, means = self._view, self._view.means(dataset)
        if (plane := self.best_plane("rrf", dataset)) is None:
            return None
        labels, matrix = plane.shown(means, MAX_ROWS if len(plane.lists) == 2 else MAX_ROWS // 2)
        best = plane.best(means)
        rows = [
            Row(name, [figure(value, is_best=value == means[best]) for value in values])
            for name, values in zip(labels, matrix.tolist(), strict=True)
        ]
        system = view.plan.systems[best].name
        notes = [f"In-sample, at window {plane.window}. The best is {view.marked(system)}."]
        if len(labels) < len(plane.labels):
            which = "Evenly spaced:" if len(plane.lists) == 2 else "The best"
            notes.append(f"{which} {len(labels)} of {len(plane.labels):,} weights; summary.csv has all.")
        title = view.titled("RRF by weight and rank_constant", dataset)
        corner, columns = f"weights {' / '.join(plane.lists)}", [f"k={k}" for k in plane.constants]
        return Table("grid", title, corner, columns, rows, notes + view.footnote(system), dataset)


def best_of(columns: Iterable[int], means: Array) -> int:
    return max(columns, key=lambda column: means[column])
