"""`report.html`: one file that opens offline. Tables and prose need no script; charts and queries do."""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import orjson

from harness.errors import InputError
from harness.report import details
from harness.report.charts import Charts
from harness.report.drilldown import allowances, drilldown
from harness.report.explain import reference_of
from harness.report.model import Passage, Table
from harness.report.outline import Outline
from harness.report.plotting import COLOURS, Chart
from harness.report.summary import Summary, summary

ASSETS = Path(__file__).parent / "assets"


@dataclass(frozen=True)
class Panel:
    """What the page shows of one dataset, or of all."""

    heading: str
    summary: Summary
    verdict: Passage
    tables: dict[str, Table]
    charts: dict[str, Chart]
    account: Passage | None
    limit: str
    """Says which queries have their hits on the page, if not all do."""


def render_page(outline: Outline) -> bytes:
    view, allowed = outline.view, allowances(outline.view)
    charts, panels, queries = Charts(view, outline.grids), {}, []
    for scope in view.scopes:
        panels[scope] = Panel(
            view.heading(scope),
            summary(view, scope),
            outline.verdict(scope),
            {table.name: table for table in outline.tables_of(scope)},
            {chart.name: chart for chart in charts.of(scope)},
            details.account_passage(view, scope) if scope else None,
            _limit(outline, scope, allowed[scope]) if scope else "",
        )
        queries += [drilldown(view, scope, allowed[scope])] if scope else []
    page = environment().get_template("page.html.jinja")
    body = page.render(
        result=view.result,
        view=view,
        whole=panels[view.whole],
        panels=[panels[dataset] for dataset in view.datasets],
        scores=outline.tables[0],
        alerts=outline.alerts,
    )
    figures = [{name: chart.figure for name, chart in panel.charts.items()} for panel in panels.values()]
    scripts = [json_script("page", {"figures": figures, "colours": COLOURS})]
    scripts += [json_script(f"queries-{number}", data) for number, data in enumerate(queries)]
    scripts += [b'<script type="text/plain" id="plotly">', plotly_js().read_bytes(), b"</script>\n"]
    for name in ("queries.js", "page.js"):
        scripts += [b"<script>", (ASSETS / name).read_bytes(), b"</script>\n"]
    return b"".join([body.encode(errors="replace"), *scripts, b"</body>\n</html>\n"])


def render_card(outline: Outline) -> str:
    """The verdict and the first table, for a notebook."""
    view = outline.view
    passages = [outline.verdict(scope) for scope in dict.fromkeys([view.whole, *view.datasets])]
    template = environment().get_template("card.html.jinja")
    return str(template.render(passages=passages, scores=outline.tables[0], alerts=outline.alerts))


def _limit(outline: Outline, dataset: str, allowed: int) -> str:
    count: int = outline.view.verdict(dataset)["queries"]
    which = "change most" if reference_of(outline.view, dataset) else "score least"
    return (
        f"To keep this file small, only the {allowed:,} of {count:,} queries that {which} have their hits "
        "here. In Python, harness.load(RESULT).explain(query) shows those of any query."
    ) * (allowed < count)


@cache
def environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def json_script(name: str, values: Any) -> bytes:
    """With no `<`, so that no text can end the element or open a comment in it."""
    data = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY).replace(b"<", rb"\u003c")
    return b'<script type="application/json" id="%b">%b</script>\n' % (name.encode(), data)


def plotly_js() -> Path:
    """Found without importing the package, which is slow."""
    spec = find_spec("plotly")
    if spec is None or spec.origin is None:
        raise InputError("report.html needs the plotly package. Install relevance-harness again.")
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"
