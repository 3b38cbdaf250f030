"""A history as one page that opens offline, with a chart and a table for each dataset."""

from pathlib import Path

from harness.monitor.history import History
from harness.monitor.tables import changes_passage, history_tables
from harness.report.page import environment, json_script, plotly_js
from harness.report.plotting import LOSS, Spec, axis, colour, figure, line

PAGE = "history.html"
LEGEND: Spec = {"showlegend": True, "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"}}
TEMPLATE = Path(__file__).with_name("history.html.jinja")


def write_chart(history: History, path: Path | None) -> Path:
    """By default beside the runs. Returns where it went."""
    path = path or Path(history.runs[-1].folder).parent / PAGE
    template = environment().from_string(TEMPLATE.read_text(encoding="utf-8"))
    body = template.render(history=history, tables=history_tables(history), changes=changes_passage(history))
    figures = [_figure(history, dataset) for dataset in history.systems]
    scripts = [json_script("figures", figures), b"<script>", plotly_js().read_bytes(), b"</script>\n"]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join([body.encode(errors="replace"), *scripts, b"</body>\n</html>\n"]))
    return path


def _figure(history: History, dataset: str) -> Spec:
    traces = []
    times = [run.time for run in history.runs]
    for place, system in enumerate(history.systems[dataset]):
        scores = [run.scores[dataset][system] for run in history.runs]
        hover = [
            "" if score is None else f"{system}: {score:.4f} at {run.time} ({run.status})"
            for score, run in zip(scores, history.runs, strict=True)
        ]
        traces.append(line(system, [], [], colour(place), hover) | {"x": times, "y": scores})
    mark = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    mark_style = {"line": {"color": LOSS, "width": 1, "dash": "dot"}}
    marks = [
        mark | mark_style | {"x0": run.time, "x1": run.time}
        for run in history.runs
        if run.status in ("failed", "incomplete")
    ]
    return figure(traces, axis("started (UTC)", type="date"), axis(history.metric), shapes=marks, **LEGEND)
