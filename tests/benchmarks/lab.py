"""How long the lab takes from a key press to the repaint, in the Chromium on PATH."""

import runpy
import shutil
import statistics
import subprocess
import sys

from playwright.sync_api import sync_playwright
from timing import ROOT, head, row

shared = runpy.run_path(str(ROOT / "tests" / "lab" / "test_lab_in_browser.py"))
answered, control = shared["answered"], shared["control"]
SETTINGS = [("bumps", "ridge", False), ("polynomial", "lasso", True), ("spline", "horseshoe", True)]
ROWS = {"3 rows": "Home", "15 rows": "", "200 rows": "End"}  # and the key that sets the slider so


def milliseconds(page, basis, prior, learned, key):
    if key:
        control(page, "rows").get_by_role("slider").press(key)
    for label, choice in {"basis": basis, "prior": prior}.items():
        control(page, label).locator("select").select_option(choice)
    page.get_by_role("checkbox").set_checked(learned)
    page.wait_for_timeout(1500)
    times = []
    control(page, "weights").get_by_role("slider").focus()
    for _ in range(9):
        with answered(page, times):
            page.keyboard.press("ArrowRight")
    return times


command = [sys.executable, "-m", "bayesreg", "lab", "--no-browser"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
    try:
        address = next(word for line in server.stderr for word in line.split() if word.startswith("http://"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        head("The lab", *ROWS)
        for basis, prior, learned in SETTINGS:
            medians = []
            for key in ROWS.values():
                page = browser.new_page(viewport={"width": 1366, "height": 680})
                page.goto(address)
                page.locator(".board section").first.wait_for()
                medians.append(statistics.median(milliseconds(page, basis, prior, learned, key)))
                page.close()
            row(f"{basis}, {prior}, lam {'learned' if learned else 'given'}", *(f"{one:.0f} ms" for one in medians))
    finally:
        server.terminate()
