"""The page in headless Chromium."""

import io
import re
import shutil
from datetime import date
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

playwright = pytest.importorskip("playwright.sync_api")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the report of some results, which must neither complain nor fetch anything."""
    page, events = browser.new_page(), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, events.append)
    page.on("request", lambda request: request.url.endswith("/report.html") or events.append(request.url))

    def open_report(results):
        results.save(tmp_path)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert events == []


@pytest.mark.parametrize("name", ["small", "grid", "hostile"])
def test_nothing_overflows(name, request, opened):
    page = opened(request.getfixturevalue(name))
    page.evaluate("document.querySelectorAll('.fold > input').forEach(each => each.checked = true)")
    for width in (400, 720, 1400):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        spilling = "each => each.clientWidth && each.scrollWidth > each.clientWidth + 1"
        assert page.evaluate(f"[...document.querySelectorAll('td, th, p, dd')].filter({spilling}).length") == 0
    assert page.evaluate("document.images.length && [...document.images].every(each => each.naturalWidth > 0)")


def test_the_answer_is_on_the_first_screen(small, opened):
    page = opened(small)
    assert page.inner_text("h1") == "Neither defense is shown to be safe."
    for words in ("Recommendation", "Of 100 homes flagged", "95% confidence", "Neither a leak nor safety"):
        assert page.get_by_text(words).first.bounding_box()["y"] < page.viewport_size["height"]


def test_markup_shows_as_text(hostile, markup, opened):
    page = opened(hostile)
    assert page.locator("img[onerror], script").count() == 0
    for words in (f"household {markup}", f"Which homes have “{markup}\\x1b[2J”", f"under none: {markup}"):
        assert words in page.inner_text("body")


@pytest.mark.parametrize("width", [400, 1400])
def test_precision_recall_and_miou_are_in_one_open_table(grid, opened, width):
    page = opened(grid)
    page.set_viewport_size({"width": width, "height": 900})
    for name in ("precision", "recall", "mIoU"):
        cells = page.locator(f'.scores td[data-label="{name} (locate)"]:visible').all_inner_texts()
        figures = [row["metrics"][name.lower()] for row in grid.record["results"] if row["question"] == "locate"]
        assert sorted(cell.split()[0] for cell in cells if cell) == sorted(
            f"{figure['value']:.2f}" if figure else "–" for figure in figures
        )


def test_a_defense_has_one_number_and_the_control_has_none(proved, opened):
    page = opened(proved)
    words = " ".join(page.inner_text("body").split())
    assert set(re.findall(r"No\. (\d+) (\S+)", words)) == {("1", "dp:epsilon=0.5"), ("2", "coarsen:minutes=1440")}
    for place in (".recommended", ".answer", ".sign .choice"):
        assert re.search(r"No\.\s1 dp:epsilon=0.5", page.locator(place).first.inner_text())
    assert "none" not in page.inner_text(".sign").split()


BOXES = """chart => [...chart.querySelectorAll('.mark')].map(mark => {
    const {left, right, top, bottom} = mark.getBoundingClientRect()
    return [left, right, top, bottom]
})"""


def test_no_mark_or_number_covers_another(grid, opened):
    charts = opened(grid).locator(".costs .chart").all()
    boxes = [chart.evaluate(BOXES) for chart in charts]
    assert [len(each) for each in boxes] == [11, 8, 6]
    for one, other in (pair for each in boxes for pair in combinations(each, 2)):
        assert min(one[1], other[1]) <= max(one[0], other[0]) or min(one[3], other[3]) <= max(one[2], other[2])


def test_the_first_screen_gives_the_step_that_can_change_the_verdict(small, opened):
    page = opened(small)
    step = page.locator(".callout .step").first
    assert re.match(r"Next step for no\.\s\d.*\. Audit more homes", step.inner_text())
    assert step.bounding_box()["y"] < page.viewport_size["height"]


def test_a_defense_is_said_in_words_where_it_is_judged_and_where_it_is_signed_for(proved, opened):
    page = opened(proved)
    for place in (".answer:has-text('coarsen')", ".sign"):
        assert "into longer intervals" in page.inner_text(place)
        assert "Length of a released interval (minutes): 1440." in page.inner_text(place)
    assert {"Risk", "Exposed", "Control", "AUC"} <= set(page.locator(".glossary dt").all_inner_texts())


def test_the_signing_page_stands_by_itself(proved, opened):
    signing = " ".join(opened(proved).inner_text(".sign").split())
    assert abs(date.today() - date.fromisoformat(proved.record["date"])).days <= 1
    for words in (
        f"Date of the audit {proved.record['date']}",
        "1 of the 2 defenses holds.",
        "from 1 Jun 2023 to 7 Jun 2023",
        "Assumed public The defense and its settings",
        "☐ Release No. 1 dp:epsilon=0.5",
        "at most a risk of 0.081",
        "It gives away which homes have a pool.",
        "Who gets the release Why they need it",
    ):
        assert words in signing
    assert "☐ Release No. 2" not in signing


def test_sections_fold_on_a_screen_and_print_open(grid, opened):
    page = opened(grid)
    assert page.locator(".confusion:visible").count() == 0
    page.locator(".fold > label").first.click()
    assert 0 < page.locator(".confusion:visible").count() < page.locator(".confusion").count()
    page.emulate_media(media="print")
    assert page.locator(".confusion:visible").count() == page.locator(".confusion").count()
    assert page.locator("details").count() == 0  # not every browser can print a closed one


def brightness(page):
    return np.array(Image.open(io.BytesIO(page.screenshot())).convert("L"), float)


def test_a_forced_dark_mode_changes_nothing(proved, opened):
    page = opened(proved)
    light = brightness(page)
    page.emulate_media(color_scheme="dark")
    session = page.context.new_cdp_session(page)
    session.send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    assert np.array_equal(brightness(page), light)
    page.add_style_tag(content=":root { color-scheme: light }")  # without its opt-out, the page does go dark
    assert brightness(page).mean() < 100


def test_charts_keep_their_background_in_high_contrast(proved, opened):
    page = opened(proved)
    page.emulate_media(color_scheme="dark", forced_colors="active")
    assert brightness(page.locator(".costs .chart").first).mean() > 200
