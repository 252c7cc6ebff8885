"""The lab, started as a user starts it and worked in the Chromium on PATH."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

# From a key or a click to the first frame that is painted with new panels.
STOPWATCH = """() => {
    let started;
    for (const kind of ["keydown", "click", "input"]) {
        addEventListener(kind, event => started ??= event.timeStamp, {capture: true, once: true});
    }
    window.answered = new Promise((done, fail) => {
        setTimeout(() => fail(new Error("The panels did not change.")), 30000);
        const watcher = new MutationObserver(() => {
            watcher.disconnect();
            requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
        });
        watcher.observe(document.querySelector(".board"), {childList: true});
    });
}"""


@pytest.fixture(scope="module")
def lab():
    command = [sys.executable, "-m", "bayesreg", "lab", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(word for line in server.stderr for word in line.split() if word.startswith("http://"))
            yield SimpleNamespace(address=address, process=psutil.Process(server.pid))
            server.terminate()
            assert (server.wait(timeout=20), server.stderr.read()) == (0, "")
        finally:
            server.kill()


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    assert path, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(lab, browser):
    """On a small laptop's screen. It may show no error, and ask nothing of any other host."""
    page = browser.new_page(viewport={"width": 1366, "height": 680})
    faults = []
    own = (lab.address, "data:", "blob:")
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.goto(lab.address)
    expect(page.locator(".board section")).to_have_count(6)
    expect(page.get_by_role("slider")).to_have_count(4)
    yield page
    page.close()
    assert faults == []


@contextmanager
def answered(page, times=None):
    page.evaluate(STOPWATCH)
    yield
    milliseconds = page.evaluate("window.answered")
    if times is not None:
        times.append(milliseconds)


def control(page, label):
    return page.locator(".control").filter(has=page.get_by_text(label, exact=True))


def open_table(page, name, text):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def test_it_fits_the_screen_and_every_control_changes_the_panels(page):
    assert page.evaluate("[...document.querySelectorAll('.board, .controls')].every(e => e.scrollHeight <= 680)")
    for label in ("rows", "noise", "weights", "λ"):
        with answered(page):
            control(page, label).get_by_role("slider").press("ArrowRight")
    expect(page.locator("#prior")).to_contain_text("λ = 3")
    expect(page.locator("#map")).to_contain_text("20 points")
    for label, choice in {"truth": "step", "basis": "spline", "prior": "horseshoe"}.items():
        with answered(page):
            control(page, label).locator("select").select_option(choice)
    expect(page.locator("#map")).to_contain_text("no most probable curve")
    with answered(page):
        page.get_by_role("button", name="New sample").click()
    page.get_by_role("checkbox").click()
    expect(page.locator("#prior")).to_contain_text("learned from the points")


def test_a_click_adds_a_point_under_the_pointer_and_another_removes_it(page):
    area = page.locator("#map .clickable")
    area.click(position={"x": 200, "y": 12})
    expect(page.locator("#posterior")).to_contain_text("16 points")
    x, y = page.evaluate("""() => {
        const dots = [...document.querySelectorAll("#map .chart .mark")].at(-1);
        const [x, y] = dots.getAttribute("d").split("M").at(-1).split(",").map(parseFloat);
        const place = new DOMPoint(x, y).matrixTransform(dots.getScreenCTM());
        return [place.x, place.y];
    }""")
    assert x == pytest.approx(area.bounding_box()["x"] + 200, abs=1.5)
    page.mouse.click(x, y)
    expect(page.locator("#posterior")).to_contain_text("15 points")
    page.locator("#posterior .clickable").click(position={"x": 20, "y": 5})
    expect(page.locator("#map")).to_contain_text("16 points")
    page.get_by_role("button", name="Undo my clicks").click()
    expect(page.locator("#map")).to_contain_text("15 points")


def test_a_table_of_ones_own(page):
    with answered(page):
        control(page, "basis").locator("select").select_option("spline")
    page.get_by_role("radio", name="my table").click()
    expect(page.locator(".message")).to_contain_text("Open a CSV")
    open_table(page, "words.csv", "a,b\nx,y\nz,w\n")
    expect(page.locator(".message")).to_contain_text("words.csv: the lab needs two columns of numbers")
    rows = "".join(f"{day * 0.7:.1f},{day % 7 * 1.5},{day**2 % 11 + 0.5}\n" for day in range(40))
    open_table(page, "rain.csv", f"wind,<i>hour</i>,rain\n{rows}")
    expect(page.locator("#map")).to_contain_text("<i>hour</i>")
    expect(page.locator("#errors")).to_contain_text("bias cannot be told from noise")
    control(page, "y").locator("select").select_option("wind")
    expect(page.locator("#map")).to_contain_text("wind")
    control(page, "x").locator("select").select_option("wind")
    expect(page.locator(".message")).to_contain_text("two different columns")
    page.get_by_role("radio", name="simulated").click()
    expect(page.locator("#map")).to_contain_text("15 points")
    expect(control(page, "basis").locator("select")).to_have_value("spline")


def test_it_is_for_its_own_page_alone_and_runs_no_visitors_code(lab, page, tmp_path):
    listening = [each.laddr.ip for each in lab.process.net_connections() if each.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    for header in ({"Origin": "http://other.invalid"}, {"Host": "other.invalid"}):
        assert page.request.get(lab.address, headers=header).status == 403

    with page.expect_request("**/set_ui_element_value") as sent:
        page.get_by_role("button", name="New sample").click()
    session = {name: value for name, value in sent.value.headers.items() if name.startswith("marimo-")}
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    for route in ("execute", "scratchpad/run"):
        reply = page.request.post(f"{lab.address}/api/kernel/{route}", headers=session, data={"code": code})
        assert reply.status in (401, 403)
    assert not (tmp_path / "ran").exists()
