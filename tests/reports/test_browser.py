"""The page in headless Chromium."""

import shutil

import pytest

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
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width in (400, 720, 1400):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        spilling = "each => each.clientWidth && each.scrollWidth > each.clientWidth + 1"
        assert page.evaluate(f"[...document.querySelectorAll('td, th, p, dd')].filter({spilling}).length") == 0
    assert page.evaluate("document.images.length && [...document.images].every(each => each.naturalWidth > 0)")


def test_the_answer_is_on_the_first_screen(small, opened):
    page = opened(small)
    assert page.inner_text("h1") == "Neither defense is shown to be safe."
    for words in ("Recommendation", "Of 100 homes flagged", "95% confidence", "No leak was proved"):
        assert page.get_by_text(words).first.bounding_box()["y"] < page.viewport_size["height"]


def test_markup_shows_as_text(hostile, markup, opened):
    page = opened(hostile)
    assert page.locator("img[onerror], script").count() == 0
    for words in (f"household {markup}", f"Which homes have “{markup}\\x1b[2J”", f"under none: {markup}"):
        assert words in page.inner_text("body")


def test_printing_unfolds_the_details(grid, opened):
    page = opened(grid)
    assert not page.locator(".confusion").first.is_visible()
    page.emulate_media(media="print")
    assert page.evaluate("document.querySelector('.confusion').checkVisibility()")
