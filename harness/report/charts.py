"""The charts of a result. Each is left out where the result has nothing for it."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from harness.report.details import learning_note
from harness.report.drilldown import query_order
from harness.report.explain import reference_of, subject_of
from harness.report.grids import Grids, best_of
from harness.report.plotting import (
    GAIN,
    INK,
    LOSS,
    MUTED,
    Chart,
    Spec,
    axis,
    band,
    colour,
    figure,
    forest,
    gain_axis,
    line,
    literal,
    named_axis,
)
from harness.report.view import View, comparisons, fusion_lead, label
from harness.verdict.statistics import TIE, Difference

TALL = 420
HEAT = [[0, "#f8fafd"], [0.6, "#d6e3f7"], [0.85, "#a9c5f0"], [1, "#6f9fe8"]]


class Charts:
    def __init__(self, view: View, grids: Grids) -> None:
        self._view, self._grids = view, grids

    def of(self, dataset: str | None) -> list[Chart]:
        """One dataset's charts, or those that span several."""
        charts = [*self._comparisons(dataset), *self._heat_map(dataset)]
        if dataset is not None:
            charts += [*self._weights(dataset), *self._window(dataset)]
            charts += [*self._learning(dataset), *self._slices(dataset), *self._queries(dataset)]
        return charts

    def _comparisons(self, dataset: str | None) -> Iterator[Chart]:
        view = self._view
        own = comparisons(view.verdict(dataset))
        if not own:
            return
        title = f"difference in {view.metric}"
        if dataset is None:
            verdicts = list(map(view.verdict, view.scopes))
            series = {"fusion vs single retriever": list(map(fusion_lead, verdicts))}
            for name, one in own.items():
                if one is not fusion_lead(verdicts[-1]):
                    series[name] = [comparisons(verdict).get(name) for verdict in verdicts]
            series = {name: entries for name, entries in series.items() if any(entries)}
            drawn = forest(list(map(view.heading, view.scopes)), series, title)
        else:
            drawn = forest(list(own), {"difference": list(own.values())}, title)
        caption = (
            f"Held-out differences with {view.level} intervals. A filled dot is significant after the "
            "correction for several tests; a hollow one may be noise."
        )
        yield Chart("comparisons", "What holds on unseen queries", caption, drawn)

    def _heat_map(self, dataset: str | None) -> Iterator[Chart]:
        view, means = self._view, self._view.means(dataset)
        if (plane := self._grids.best_plane("rrf", dataset)) is None:
            return
        is_pair = len(plane.lists) == 2
        names, matrix = plane.shown(means, 21 if is_pair else 15)
        constants = list(map(str, plane.constants))
        cells = {
            "type": "heatmap",
            "z": [[None if np.isnan(score) else score for score in row] for row in matrix.tolist()],
            "hovertext": [[f"k={k} w={name}" for k in constants] for name in names],
            "hovertemplate": "%{hovertext}: %{z:.4f}<extra></extra>",
            "hoverongaps": False,
            "texttemplate": "%{z:.3f}" if len(constants) <= 8 else "",
            "textfont": {"size": 11, "color": INK},
            "colorscale": HEAT,
            "showscale": len(constants) > 8,
            "xgap": 1,
            "ygap": 1,
        }
        row, column = map(int, np.unravel_index(np.nanargmax(matrix), matrix.shape))
        box = {"type": "rect", "x0": column - 0.5, "x1": column + 0.5, "y0": row - 0.5, "y1": row + 0.5}
        drawn = figure(
            [cells],
            named_axis("rank_constant", constants),
            named_axis(f"weights {' / '.join(plane.lists)}", names, autorange="reversed"),
            TALL,
            shapes=[box | {"line": {"color": INK, "width": 2}}],
        )
        part = f" {len(names)} of {len(plane.labels):,} weights are shown." * (len(names) < len(plane.labels))
        caption = f"In-sample {view.metric} at window {plane.window}; the best is outlined.{part}"
        scope = ", on the mean" if dataset is None else ""
        yield Chart("grid", f"RRF by weight and rank constant{scope}", caption, drawn)

    def _weights(self, dataset: str) -> Iterator[Chart]:
        view, means, scores = self._view, self._view.means(dataset), self._view.scores(dataset)
        planes = {family: self._grids.best_plane(family, dataset) for family in self._grids.planes}
        swept = {family: plane for family, plane in planes.items() if plane and len(plane.labels) > 1}
        single = view.pick(dataset, "single").name
        floor, retrievers = view.mean(dataset, single), list(view.result.manifest["config"]["retrievers"])

        def ends(column: int) -> list[float]:
            lead = Difference.of(scores[:, column] - scores[:, view.plan.columns[single]])
            return [min(max(floor + end, 0), 1) for end in lead.interval(view.alpha)]

        for place, retriever in enumerate(retrievers[: 1 if len(retrievers) == 2 else None] if swept else ()):
            bands, lines = [], []
            for family, plane in swept.items():
                by_share = defaultdict(list)
                for (shares, _), column in plane.columns.items():
                    by_share[shares[place]].append(column)
                x = sorted(by_share)
                columns = [best_of(by_share[share], means) for share in x]
                bands.append(band(label(family), x, list(map(ends, columns)), self._ink(family)))
                lines.append(self._line(dataset, family, x, columns))
            level = line(f"{single} alone", [0, 1], [floor, floor], MUTED, [f"{single}: {floor:.4f}"] * 2)
            level |= {"mode": "lines", "line": {"color": MUTED, "width": 1.5, "dash": "dot"}}
            x_axis = axis(f"share of the weight on {retriever}", range=[-0.02, 1.02])
            caption = (
                f"In-sample, with the other settings at their best. A band is the paired {view.level} "
                f"interval of the gap to {single}."
            )
            drawn = figure([*bands, *lines, level], x_axis, axis(view.metric), TALL)
            name = "weights" if len(retrievers) == 2 else f"weights {retriever}"
            yield Chart(name, f"The weight of {retriever}", caption, drawn)

    def _window(self, dataset: str) -> Iterator[Chart]:
        means, lines, windows = self._view.means(dataset), [], set[int]()
        for family, planes in self._grids.planes.items():
            by_window = defaultdict(list)
            for plane in planes:
                by_window[plane.window].append(plane.best(means))
            if len(x := sorted(by_window)) > 1:
                lines.append(self._line(dataset, family, x, [best_of(by_window[size], means) for size in x]))
                windows.update(x)
        if lines:
            x_axis = axis("window", type="log", tickvals=sorted(windows))
            drawn = figure(lines, x_axis, axis(self._view.metric), showlegend=True)
            caption = "Each family's best in-sample score at each window. A smaller window costs less."
            yield Chart("window", "The effect of the window", caption, drawn)

    def _learning(self, dataset: str) -> Iterator[Chart]:
        curve = self._view.verdict(dataset).get("learning_curve")
        if not curve or not (points := curve["points"]):
            return
        x, gains = ([point[key] for point in points] for key in ("queries", "gain"))
        told = "{queries:,} queries: {gain:+.4f}; {share_better:.0%} of draws gain"
        data = [
            band("gain", x, [point["range"] for point in points], colour(0)),
            line("gain", x, gains, colour(0), list(map(told.format_map, points))),
        ]
        x_axis = axis("judged queries tuned on", type="log", tickvals=x)
        drawn = figure(data, x_axis, gain_axis(f"{self._view.metric} over default RRF"), showlegend=False)
        caption = f"{learning_note(curve)} The band holds 8 in 10 random draws of queries."
        yield Chart("learning", "How many judged queries tuning needs", caption, drawn)

    def _slices(self, dataset: str) -> Iterator[Chart]:
        view = self._view
        names = {"fusion_vs_single": "tuned fusion vs single retriever", "rank_vs_score": "rank vs score"}
        for column, slices in view.verdict(dataset)["slices"].items():
            series = {name: [one[key] for one in slices] for key, name in names.items() if key in slices[0]}
            if series:
                rows = [f"{one['slice']} ({one['queries']:,})" for one in slices]
                drawn = forest(rows, series, f"difference in {view.metric}")
                caption = (
                    f"Held-out differences with uncorrected {view.level} intervals; queries in brackets."
                )
                yield Chart(f"slices {column}", f"Where each side wins, by {column}", caption, drawn)

    def _queries(self, dataset: str) -> Iterator[Chart]:
        view = self._view
        if (reference := reference_of(view, dataset)) is None:
            return
        order, gains = query_order(view, dataset)
        ids = view.result.queries(dataset)["query_id"].take(order).to_pylist()
        losses, wins = np.flatnonzero(gains < -TIE), np.flatnonzero(gains > TIE)

        def steps(name: str, places: list[int], ink: str) -> Spec:
            # Bars are a shape each, which is slow by the thousand; an area is one shape.
            area = {"type": "scatter", "mode": "none", "fill": "tozeroy", "fillcolor": ink}
            return ({"type": "bar", "marker": {"color": ink}} if len(gains) <= 400 else area) | {
                "name": f"{len(places):,} {name}",
                "x": places,
                "y": gains[places].round(4).tolist(),
                "hovertext": [literal(ids[place]) for place in places],
                "hovertemplate": "%{hovertext}: %{y:+.4f}<extra></extra>",
            }

        drawn = figure(
            [steps("worse", losses.tolist(), LOSS), steps("better", wins.tolist(), GAIN)],
            axis("queries, sorted by gain", range=[-1, len(gains)], showgrid=False, showticklabels=False),
            gain_axis(f"gain in {view.metric}"),
            260,
            hovermode="x",
            bargap=0.1 if len(gains) < 150 else 0,
            barmode="overlay",
            showlegend=True,
        )
        caption = (
            f"{subject_of(view, dataset).name} against {reference.name}: {len(wins):,} better, "
            f"{len(gains) - len(wins) - len(losses):,} the same, {len(losses):,} worse."
        )
        yield Chart("queries", "Gains and losses by query", caption, drawn)

    def _ink(self, family: str) -> str:
        return colour(list(self._grids.planes).index(family))

    def _line(self, dataset: str, family: str, x: list[int] | list[float], columns: list[int]) -> Spec:
        view, means = self._view, self._view.means(dataset)
        hover = [f"{view.plan.systems[column].name}: {means[column]:.4f}" for column in columns]
        return line(label(family), x, means[columns].tolist(), self._ink(family), hover)
