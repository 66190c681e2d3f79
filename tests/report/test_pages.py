"""The pages, in a real browser, and the exports."""

import os
import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from support import ROOT
from synthetic import replicates

from pytest_studies import Margins, judge, load
from pytest_studies.report import markup
from pytest_studies.report.page import Grid

FLAGSHIP = ROOT / "studies/point-survival-hazard/evidence/point-survival-hazard/report.html"
GRID = ROOT / "studies/binomial-intervals/evidence/binomial-intervals/report.html"
PAGES = sorted(
    path
    for pattern in ("*/report.html", "*/html/report.html")
    for path in ROOT.glob(f"studies/*/evidence/{pattern}")
)
HOSTILE = '=<script>document.title="run"</script><img src=x>$\\frac{$_&%#|*[a](b)'


@pytest.fixture(scope="module")
def browser():
    chromium = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if chromium is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("width", [1280, 375])
def test_every_shipped_page_is_self_contained_and_fits_the_screen(browser, width):
    page, requests, errors = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    for path in PAGES:
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)"), path
        assert page.locator(".headline").bounding_box()["y"] < 300
    assert (requests, errors) == ([path.as_uri() for path in PAGES], [])
    assert len(PAGES) >= 12


def test_the_flagships_page_has_every_verdict_and_every_kind_of_plot(browser):
    page = browser.new_page()
    page.goto(FLAGSHIP.as_uri())
    assert page.locator(".headline").inner_text() == "All 48 verdicts pass."
    assert page.locator("td a:not(.idle)").count() == 48
    text = page.locator("body").inner_text()
    assert all(
        name in text
        for name in (
            "Zip plot",
            "Lollipop plot",
            "Bland-Altman plot",
            "Rate plot",
            "survtmle is pending",
        )
    )
    assert FLAGSHIP.stat().st_size < 2_000_000


def opened(browser, path=GRID, **options):
    page = browser.new_page(viewport={"width": 1280, "height": 720}, **options)
    page.goto(path.as_uri())
    return page


def test_the_first_screen_has_the_verdict_the_worst_and_the_best_without_scripts(browser):
    page = opened(browser, java_script_enabled=False)
    box = page.locator(".glance").bounding_box()
    assert box["y"] + box["height"] < 720
    assert page.locator(".worst a").first.inner_text() == "wald: n=20,p=0.05, p"
    assert re.search("mean width: jeffreys in . of 9", page.locator(".glance").inner_text())
    assert page.locator("article:visible, select:visible").count() == 0
    page.locator("td a").first.click()
    assert "0.637" in page.locator("article:visible").inner_text()
    page.locator("article:visible h3 a").click()
    assert page.locator("article:visible").count() == 0


def test_the_matrix_filters_and_takes_any_measure(browser):
    page = opened(browser)
    page.get_by_label("Colour by").select_option(label="mean width")
    page.select_option(".filter >> nth=0", "40")
    page.select_option(".filter >> nth=1", "0.2")
    shown = page.locator("td a:visible").all_inner_texts()
    expected = load(GRID.parent).table("mean_width", n=40, p=0.2).to_frame()
    assert list(map(float, shown)) == list(expected.iloc[0])
    page.select_option(".filter >> nth=0", index=0)
    assert (
        len({each.get_attribute("data-shade") for each in page.locator("td a:visible").all()}) > 1
    )


def test_outcomes_need_no_colour_and_print_shows_all_that_is_red(browser):
    page = opened(browser, GRID.parents[3] / "zepid-aiptw/evidence/zepid-aiptw/report.html")
    marks = "each => getComputedStyle(each, '::before').content"
    assert (
        len({page.locator(f"td .{tone}").first.evaluate(marks) for tone in ("green", "red")}) == 2
    )
    page.emulate_media(media="print")
    assert page.locator("article:visible").count() == 2


def test_a_page_in_a_notebook_keeps_its_links(browser):
    page = opened(browser)
    page.set_content(load(GRID.parent)._repr_html_())
    inside = page.frame_locator("iframe")
    inside.locator("td a").first.click()
    inside.locator("article:visible").wait_for(timeout=5000)
    assert inside.locator("select:visible").count() == 3


def test_no_page_has_float_noise_and_a_bound_is_no_interval(browser):
    for path in PAGES:
        # A cross-check's subject is the exact difference.
        if not any(path.parents[2].glob("crosscheck_*")):
            text = (
                opened(browser, path)
                .locator("header, section:not(:last-child)")
                .all_text_contents()
            )
            assert not re.findall(r"\.\d+e-[1-9]\d", " ".join(text)), path
    gauge = opened(browser, FLAGSHIP).locator(".gauge", has_text="RMSE ratio").first
    assert (gauge.locator(".line").count(), gauge.locator(".bound.upper").count()) == (0, 1)


def test_an_interval_is_drawn_where_it_lies_against_its_margin(browser):
    page = browser.new_page()
    page.set_content(judge(replicates(shift=0.5), margins=Margins(bootstrap_replicates=200)).html())
    assert page.locator("h2").first.inner_text() == "What is worst"
    bias, ratio = (
        page.locator(".gauge", has_text=title).first for title in ("bias in SDs", "SE ratio")
    )
    band, line = (bias.locator(part).bounding_box() for part in (".band", ".line"))
    assert line["x"] > band["x"] + band["width"]
    band, line = (ratio.locator(part).bounding_box() for part in (".band", ".line"))
    assert band["x"] < line["x"] < line["x"] + line["width"] < band["x"] + band["width"]


def test_users_text_stays_text_on_the_page_and_in_csv(browser, tmp_path):
    frames = [
        replicates(HOSTILE, 300, scenario=f"{HOSTILE}{i // 2}", estimand=f"{HOSTILE}{i % 2}")
        for i in range(6)
    ]
    judge(pd.concat(frames), margins=Margins(bootstrap_replicates=200)).write(tmp_path)
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    page.select_option(".filter >> nth=0", index=2)
    page.select_option(".measure", index=2)
    assert page.locator(".matrix tbody tr:visible").count() == 2
    assert (page.locator("script").count(), page.locator("img[src=x]").count()) == (1, 0)
    assert HOSTILE in page.locator("h3").first.text_content()
    assert page.title() == "A table of replicates"
    assert set(pd.read_csv(tmp_path / "summary.csv")["implementation"]) == {f"'{HOSTILE}"}


def test_users_text_stays_text_in_markdown_and_latex():
    from markdown import markdown

    grid = Grid(["name"], [[HOSTILE], ["a_b _c_\nd"]])
    html = markdown(markup.markdown(grid), extensions=["tables"])
    assert html.count("<td>") == 2
    assert not any(tag in html for tag in ("<script", "<img", "<a ", "<em"))
    assert r"\$\textbackslash{}frac\{\$\_\&\%\#\textbar{}{*}{[}a{]}(b)" in markup.latex(grid)


def test_report_rebuilds_the_page_from_evidence_with_an_index_and_exports(project, browser):
    project.cli("init", ".").green()
    project.run().green()
    page = project / "evidence/sample-mean/report.html"
    original = page.read_bytes()
    page.unlink()
    project.cli("report", "--out", "out").green()
    assert page.read_bytes() == original
    suffixes = {path.suffix for path in (project / "out/sample-mean").rglob("*.*")}
    assert suffixes == {".html", ".md", ".tex", ".png", ".pdf"}
    index = browser.new_page()
    index.goto((project / "out/index.html").as_uri())
    index.get_by_role("link", name="sample-mean").first.click()
    assert index.locator(".headline").inner_text() == "The one verdict passes."
    project.edit("evidence/sample-mean/summary.csv", ",0.9", ",0.8").cli("report").red(
        "summary.csv"
    )
