"""A report, built and opened in the Chromium on PATH. Run with: pytest -m browser -n 0"""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    command = [sys.executable, "-m", "bayesreg", "report", "--example", "diabetes", "--out", folder]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, "Warning" in run.stderr) == (0, False), run.stderr
    return folder


def test_a_report_works_offline_on_a_phone(pages, browser):
    page, faults = browser.new_page(viewport={"width": 375, "height": 800}, offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.goto((pages / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator("svg").count() == page.locator("svg .legend").count()
    prose = "".join(page.locator("p, li, figcaption").all_inner_texts())
    assert [mark for mark in ("$", "\\", "**") if mark in prose] == []
    assert page.locator(".slider").count() == 0
    assert faults == []


SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("svg text")].map((text) =>
    parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)))"""
CLIPPED_TEXT = """() => [...document.querySelectorAll("svg text")].filter((text) => {
    const [inner, outer] = [text, text.closest("svg")].map((element) => element.getBoundingClientRect());
    return inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.top < outer.top - 1;
}).map((text) => text.textContent)"""
TOO_WIDE = "() => [...document.querySelectorAll('table')].filter((t) => t.offsetWidth > innerWidth).length"


def test_the_report_is_legible_on_a_phone_and_whole_on_paper(pages, browser):
    page = browser.new_page(viewport={"width": 375, "height": 800})
    page.goto((pages / "report.html").as_uri())
    assert not page.locator("#checks").is_visible()
    page.locator(".findings a[href='#checks']").click()
    assert page.locator("#checks").is_visible()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(SMALLEST_TEXT) >= 11
    assert page.evaluate(CLIPPED_TEXT) == []

    page.set_viewport_size({"width": 672, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    assert page.evaluate(TOO_WIDE) == 0
