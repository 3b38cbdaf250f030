"""report.html in headless Chromium, with no network."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.report import drilldown, write_reports
from harness.store.result import StoredResult
from tests.report import cases
from tests.support import need

PATIENCE = 60_000


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    need(program, "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open a result's page. The test fails on any console error, and on any request beyond the file."""
    context, faults = browser.new_context(offline=True), []
    context.set_default_timeout(PATIENCE)
    context.on("console", lambda line: line.type in ("error", "warning") and faults.append(line.text))
    context.on("weberror", lambda error: faults.append(str(error.error)))

    def open_page(folder, width=1280):
        page, address = context.new_page(), (folder / "report.html").as_uri()
        page.on("request", lambda sent: sent.url.startswith((address, "blob:")) or faults.append(sent.url))
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    context.close()
    assert faults == []


def choose(page, query):
    page.locator("input:visible").fill(query)
    page.locator(".query-list:visible button").first.click()
    expect(page.locator(".query:visible h3")).to_have_text(f"Query {query}")


def test_choosing_a_query_shows_its_lists_with_grades_and_shares_and_markup_as_text(visit, pair):
    page = visit(pair.folder)
    assert page.locator("h2").first.inner_text().endswith(pair.verdict["datasets"]["shop"]["recommended"])
    charts = page.locator(".chart:has(.main-svg)").evaluate_all("all => all.map(one => one.dataset.chart)")
    assert set(charts) == set(pair.charts()) >= {"grid", "weights", "window", "learning", "queries"}

    choose(page, "q0")
    assert page.locator(".query-text").inner_text() == cases.MARKUP
    hits = pair.explain("q0")
    for column, system in zip(page.locator(".rankings > div").all(), hits.index.unique(0), strict=True):
        own = hits.loc[system]
        assert column.locator("h4 span").all_inner_texts() == [
            system,
            f"NDCG@10 {pair.per_query().loc['q0', system]:.4f}",
        ]
        assert column.locator(".title").all_inner_texts() == list(own["title"])
        grades = [f"grade {grade:g}".replace("grade nan", "unjudged") for grade in own["grade"]]
        assert column.locator(".grade").all_inner_texts() == grades
    widths = column.locator(".shares i:first-child").evaluate_all(
        "all => all.map(one => +one.style.flexGrow)"
    )
    assert widths == pytest.approx(list(100 * own["share lex"]), abs=0.51)

    assert cases.MARKUP in page.locator(".title").all_inner_texts()
    ticks = "".join(page.locator('[data-chart="slices kind"] .ytick').all_text_contents())
    assert "".join(cases.MARKUP.split()) in "".join(ticks.split())
    assert page.locator("main img, main a, .query b").count() == 0
    assert page.evaluate("window.ran") is None

    bar = page.locator('[data-chart="queries"] .point').last
    bar.scroll_into_view_if_needed()
    bar.click(force=True)
    gains = (
        pair.per_query()[system]
        - pair.per_query()[pair.verdict["datasets"]["shop"]["tuned"]["single"]["system"]]
    )
    expect(page.locator(".query h3")).to_have_text(f"Query {gains.idxmax()}")


def test_each_dataset_has_its_own_tab(visit, results):
    result = results("several")
    page = visit(result.folder, width=390)
    assert "broken" in page.locator(".failed").inner_text()
    page.get_by_role("tab", name="second").click()
    page.wait_for_selector("body[data-ready]")
    assert page.locator(".panel:visible .eyebrow").all_inner_texts() == ["Verdict on second (subset)"]
    assert page.locator(".chart:visible:not(:has(.main-svg))").count() == 0
    choose(page, "q3")
    assert page.locator(".title:visible").all_inner_texts() == list(
        result.explain("q3", "second")["title"].fillna(result.explain("q3", "second")["doc_id"])
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("shape", ["alone", "stack", "four lists", "one query", "no text"])
def test_other_shapes_open_on_a_phone(visit, results, shape):
    result = results(shape)
    page = visit(result.folder, width=390)
    choose(page, "q0")
    assert page.locator(".hit").count() == len(result.explain("q0"))
    assert page.locator(".chart:has(.main-svg)").count() == len(result.charts())
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_ten_thousand_queries_stay_usable_and_the_page_says_what_it_lacks(visit, tmp_path):
    fusion = {"fusion": {"method": "rrf"}, "metrics": "ndcg@10"}
    result = cases.run(tmp_path, queries=10_000, settings=fusion)
    assert (result.folder / "report.html").stat().st_size < 10_000_000
    page = visit(result.folder)
    assert "only the 2,500 of 10,000 queries that change most" in page.locator(".limit").inner_text()
    assert page.locator(".query-list button").count() <= 200
    single = result.verdict["datasets"]["shop"]["tuned"]["single"]["system"]
    change = (result.per_query()["rrf k=60 n=100"] - result.per_query()[single]).abs()
    choose(page, change.idxmax())
    assert page.locator(".hit").count() == 30
    choose(page, change.idxmin())
    assert "not in this file" in page.locator(".query").inner_text()


def test_a_page_with_all_its_queries_claims_no_limit(pair, tmp_path, monkeypatch):
    notice = "To keep this file small"
    assert notice not in (pair.folder / "report.html").read_text(encoding="utf-8")
    monkeypatch.setattr(drilldown, "MAX_DETAILED", 39)
    write_reports(StoredResult(shutil.copytree(pair.folder, tmp_path / "copy")))
    assert notice in (tmp_path / "copy/report.html").read_text(encoding="utf-8")
