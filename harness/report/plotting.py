"""The parts of a Plotly figure, as plain dicts, in one style."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.report.model import printable

type Spec = dict[str, Any]

INK, MUTED, FAINT = "#1c2430", "#5b6675", "#e6e9ee"
GAIN, LOSS = "#12805c", "#c2410c"
COLOURS = ("#2563c9", "#d9820b", "#8b4fc7", "#0e8f9c", "#c73e7a", "#6b7d1e", "#8a5a3c", "#475569")
FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif"


@dataclass(frozen=True)
class Chart:
    name: str
    """Its kind, by which users ask for it."""
    title: str
    caption: str
    figure: Spec
    """Plotly's `data` and `layout`."""


def literal(text: str, width: int | None = None) -> str:
    """Text that Plotly shows as it is: no tag, link, formula or template. It wraps at `width`."""
    lines = textwrap.wrap(printable(text), width) if width else [printable(text)]
    return "<br>".join(re.sub(r"[&<>$%]", lambda sign: f"&#{ord(sign[0])};", line) for line in lines)


def colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def axis(title: str = "", **settings: Any) -> Spec:
    named = {"text": literal(title, 50), "standoff": 8, "font": {"size": 12, "color": MUTED}}
    usual = {"automargin": True, "gridcolor": FAINT, "zeroline": False, "fixedrange": True}
    return usual | ({"title": named} if title else {}) | settings


def named_axis(title: str, names: Sequence[str], width: int | None = None, **settings: Any) -> Spec:
    """An axis of places from 0, since Plotly would read names as numbers or dates and join equal ones."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [literal(name, width) for name in names]}
    return axis(title, **ticks | {"showgrid": False, "ticks": ""} | settings)


def gain_axis(title: str) -> Spec:
    return axis(title, zeroline=True, zerolinecolor=INK, zerolinewidth=1, rangemode="tozero")


def line(name: str, x: Sequence[float], y: Sequence[float], ink: str, hover: Sequence[str]) -> Spec:
    """`hover` is plain text for each point."""
    style = {"mode": "lines+markers", "line": {"color": ink, "width": 2}, "marker": {"size": 5}}
    told = {"hovertext": [literal(text, 50) for text in hover], "hoverinfo": "text"}
    return {"type": "scatter", "name": literal(name, 40), "legendgroup": name, "x": x, "y": y} | style | told


def band(name: str, x: Sequence[float], ends: Sequence[Sequence[float]], ink: str) -> Spec:
    """The area between each point's two ends, behind the line of the same name."""
    red, green, blue = bytes.fromhex(ink[1:])
    outline = {"x": [*x, *reversed(x)], "y": [*(low for low, _ in ends), *(high for _, high in ends[::-1])]}
    style = {"mode": "none", "fill": "toself", "fillcolor": f"rgba({red},{green},{blue},0.12)"}
    return (
        {"type": "scatter", "legendgroup": name, "showlegend": False, "hoverinfo": "skip"} | outline | style
    )


def figure(data: list[Spec], x: Spec, y: Spec, height: int = 320, **settings: Any) -> Spec:
    layout = {
        "xaxis": x,
        "yaxis": y,
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8, "pad": 4},
        "font": {"family": FONT, "size": 12, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}},
        "dragmode": False,
    }
    return {"data": data, "layout": layout | settings}


def forest(
    names: Sequence[str], series: Mapping[str, Sequence[Mapping[str, Any] | None]], title: str
) -> Spec:
    """For each name, a dot and a bar for each series' `delta` and `interval`."""
    data = []
    for place, (name, entries) in enumerate(series.items()):
        shift = (place - (len(series) - 1) / 2) * min(0.24, 0.7 / len(series))
        shown = {row: entry for row, entry in enumerate(entries) if entry}
        figures = [(entry["delta"], *entry["interval"]) for entry in shown.values()]
        hover = [f"{name}: {delta:+.4f} ({low:+.4f} to {high:+.4f})" for delta, low, high in figures]
        trace = line(name, [row[0] for row in figures], [row + shift for row in shown], colour(place), hover)
        bars = {
            "array": [high - delta for delta, _, high in figures],
            "arrayminus": [delta - low for delta, low, _ in figures],
        }
        ink = colour(place)
        fills = ["white" if entry.get("outcome") in ("same", "unknown") else ink for entry in shown.values()]
        style = {"mode": "markers", "marker": {"size": 9, "color": fills, "line": {"color": ink, "width": 2}}}
        data.append(trace | style | {"error_x": bars | {"symmetric": False, "width": 0, "color": ink}})
    rows = named_axis("", names, 20, range=[len(names) - 0.5, -0.5])
    stripe = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below", "line": {"width": 0}}
    stripes = [
        stripe | {"y0": row - 0.5, "y1": row + 0.5, "fillcolor": "rgba(28,36,48,0.035)"}
        for row in range(0, len(names), 2)
    ]
    breaks = max(tick.count("<br>") for tick in rows["ticktext"])
    height = 100 + len(names) * max(40, 16 * len(series), 22 + 16 * breaks)
    return figure(data, gain_axis(title), rows, height, shapes=stripes, showlegend=len(series) > 1)


def standalone(chart: Chart) -> Spec:
    """The figure with its title and caption in it, for where no page shows them."""
    layout, caption = chart.figure["layout"], literal(chart.caption, 100)
    room = 80 + 16 * caption.count("<br>")
    title: Spec = {"text": literal(chart.title), "subtitle": {"text": caption}, "font": {"size": 15}}
    title |= {
        "x": 0,
        "xref": "container",
        "y": 1,
        "yref": "container",
        "yanchor": "top",
        "pad": {"t": 12, "l": 4},
    }
    changes = {
        "title": title,
        "height": layout["height"] + room,
        "margin": layout["margin"] | {"t": room + 8},
    }
    return chart.figure | {"layout": layout | changes | {"template": "none"}}
