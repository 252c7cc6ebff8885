"""Every lesson is built once, opened in Chromium, and run again with each exercise's settings.

Run one with: pytest -m browser -n 0 -k 3_bias_variance
"""

import dataclasses
import importlib
import re
from functools import cache

import numpy as np
import pytest
from course import prose, settings
from course.contents import lessons
from course.page import Page
from matplotlib.axes import Axes
from pytest import approx

pytestmark = pytest.mark.browser
ENTRIES = {entry.script.stem: entry for entry in lessons()}
each_lesson = pytest.mark.parametrize("name", ENTRIES)

# Besides the exercises' own.
HARD_SETTINGS = {"2_overfitting": [{"rows": 7}, {"rows": 26}]}
PHONE = {"width": 375, "height": 800}
LAPTOP = {"width": 1366, "height": 650}
PAPER = {"width": 680, "height": 1000}
CLIPPED = """(texts) => texts.filter((text) => {
    const [inner, outer] = [text, text.ownerSVGElement].map((element) => element.getBoundingClientRect());
    return inner.left < outer.left - 1 || inner.right > outer.right + 1;
}).map((text) => text.textContent)"""


def lesson_class(name):
    module = importlib.import_module(name)
    (found,) = (
        value for value in vars(module).values() if dataclasses.is_dataclass(value) and value.__module__ == name
    )
    return found


def run(name, **changes):
    return settings.with_settings(lesson_class(name), changes)


@cache
def built(name):
    return prose.write(lesson_class(name), {})


def faults_of(axes):
    """Curves that leave the chart, and curves that only their colour tells apart."""
    low, high = sorted(axes.get_ylim())
    looks = {}
    for line in axes.lines:
        label = line.get_label()
        heights = line.get_xydata()[:, 1]
        if line.get_transform() == axes.transData and np.any((heights < low) | (heights > high)):
            yield f"{axes.get_title('left')}: {label} leaves the chart"
        look = (line.get_linestyle(), line.get_marker(), line.get_linewidth())
        if not label.startswith("_") and looks.setdefault(look, label) != label:
            yield f"{axes.get_title('left')}: {label} looks like {looks[look]}"


@each_lesson
def test_a_page_works_offline_by_keyboard_on_any_screen_and_in_print(name, browser, tmp_path):
    page = browser.new_page(viewport=PHONE, offline=True)
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.goto(built(name).page.save(tmp_path / "lesson.html").as_uri())

    assert page.locator(".question details:not([open])").count() == page.locator(".question").count() >= 3
    page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    text = "".join(page.locator("p, li, figcaption").all_text_contents())
    assert [mark for mark in ("$", "\\", "**", "{{", "{%") if mark in text] == []
    assert "with pm.Model(" in "".join(page.locator("main > pre").all_inner_texts())
    links = set(page.evaluate("[...document.querySelectorAll('.onward a')].map((a) => a.getAttribute('href'))"))
    neighbours = {entry.page for entry in ENTRIES.values() if abs(entry.number - ENTRIES[name].number) == 1}
    assert links == neighbours | {"index.html"}

    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    pixels = """(texts) => texts.map(
        (text) => parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a
    )"""
    assert min(page.locator("svg:visible text").evaluate_all(pixels)) >= 10.5

    assert page.locator("svg:visible text").evaluate_all(CLIPPED) == []

    page.set_viewport_size(LAPTOP)
    controls = page.locator(".slider, .choice").all()
    for control in controls:
        shown = control.locator(".frame:visible")
        before = shown.inner_html()
        control.locator("input").first.press("ArrowRight")
        assert shown.inner_html() != before
        assert shown.get_attribute("data-value") in control.locator(".control").inner_text()
        assert control.locator(".control").bounding_box()["height"] + shown.bounding_box()["height"] < LAPTOP["height"]

    page.set_viewport_size(PAPER)
    page.emulate_media(media="print")
    assert page.locator(".frame:visible").count() == len(controls)
    assert page.locator("pre").evaluate_all("(all) => all.every((pre) => pre.scrollWidth <= pre.clientWidth)")
    assert faults == []


@each_lesson
def test_a_lesson_holds_up_under_its_exercises_settings(name, monkeypatch):
    lesson = lesson_class(name)
    variants = [{}, *filter(None, built(name).exercises), *HARD_SETTINGS.get(name, [])]
    faults = []

    def inspect_instead_of_drawing(page, panels):
        for panel in panels if isinstance(panels, list) else [panels]:
            if isinstance(panel, Axes):
                faults.extend(faults_of(panel))
        return []

    monkeypatch.setattr(Page, "_svgs", inspect_instead_of_drawing)
    pages = {}
    for changes in variants:
        typed = re.findall(r"--set (\S+)", prose.command(ENTRIES[name], changes))
        assert settings.parse(lesson, typed) == changes
        html = prose.write(lesson, changes).page.html().partition("Exercises</h2>")[0]
        assert re.findall(r"\b(?:nan|inf|dtype|xarray)\b| – |∞", html) == [], changes
        assert faults == [], changes
        pages[str(changes)] = html
    assert len(set(pages.values())) == len(pages), "an exercise's setting changes nothing on the page"


# The numbers are computed, but the explanations around them are fixed. These are the results that they explain.


def test_1_likelihood_is_least_squares():
    lesson = run("1_likelihood")
    assert [lesson.likeliest, lesson.by_pymc] == approx([lesson.least_squares] * 2, abs=1e-4)
    assert lesson.least_squares in lesson.slopes
    slipped = run("1_likelihood", slip=8.0)
    assert slipped.least_squares - lesson.least_squares > 3 * abs(slipped.least_absolute - lesson.least_absolute)
    assert lesson.pair["gain"] == approx(-np.log(1 - lesson.pair["correlation"] ** 2) / 2)


def test_2_overfitting_follows_its_formula_and_peaks_at_the_threshold():
    lesson = run("2_overfitting")
    free = lesson.rows - 8
    monte_carlo = np.sqrt(2 / (free * lesson.datasets))
    assert lesson.training_error(7) == approx(lesson.noise**2 * free / lesson.rows, rel=4 * monte_carlo)
    assert lesson.pymc_gap < 1e-4
    larger = run("2_overfitting", rows=20)
    assert [each.beyond["plain"].idxmax() for each in (lesson, larger)] == [lesson.threshold, larger.threshold]
    assert larger.beyond["plain"].max() > lesson.beyond["plain"].max()
    assert run("2_overfitting", noise=0.01).errors["test"].idxmin() > lesson.errors["test"].idxmin()


def test_3_bias_variance_has_its_best_lam_at_a_stop():
    lesson = run("3_bias_variance")
    noisy = run("3_bias_variance", noise=0.6)
    assert lesson.pymc_gap < 1e-3
    assert lesson.best["log_lam"] in lesson.stops
    assert lesson.best["log_lam"] == approx(-0.31, abs=0.2)  # as in Bishop's figure 3.6
    assert lesson.best["log_lam"] < noisy.best["log_lam"] < noisy.stops[-1]
    wide = run("3_bias_variance", width=0.1)
    sparse = run("3_bias_variance", penalty="lasso")
    assert wide.best["test_error"] < lesson.best["test_error"] < sparse.best["test_error"]


def test_4_priors_win_where_they_resemble_the_truth():
    lesson = run("4_priors")
    assert lesson.check["gap"] < 1e-3
    assert lesson.lams[0] < lesson.first_zero < lesson.lams[-1]
    assert [result["winner"] for result in lesson.contests.values()] == ["horseshoe", "ridge"]
    assert lesson.draw_belief("lasso")[1]["huge"] == approx(2.0**-5, rel=0.02)  # a Laplace tail halves at each median


def test_5_pymc_shows_a_good_run_and_a_failed_one():
    lesson = run("5_pymc")
    assert lesson.health["passes"]
    assert not lesson.funnel["first"]["passes"]
    assert lesson.funnel["mended"]["passes"]
    assert run("5_pymc", scale=1.0).loo.elpd < lesson.loo.elpd - 4


def test_6_map_vs_posterior_differ_as_it_says():
    lesson = run("6_map_vs_posterior")
    peaks = [lesson.one_weight("lasso", factor * lesson.sticking_scale)["peak"] for factor in (0.99, 1.01)]
    assert peaks[0] == 0 < peaks[1]
    assert (lesson.lasso["exact"] == 0).any()
    assert not (lesson.lasso["draws"] == 0).any()
    assert lesson.covered(15)["plug_in"] < 0.8 < lesson.covered(15)["posterior"]
    assert lesson.search["scale"] < 0.01 < run("6_map_vs_posterior", start=15.0).search["scale"]


def test_7_ensemble_vs_posterior_meet_on_the_bridge():
    lesson = run("7_ensemble_vs_posterior")
    assert lesson.check["pymc"] == approx(lesson.check["algebra"], rel=4 * np.sqrt(2 / 1000))
    for result in lesson.bridges.values():
        assert abs(result["gap"]) < 4 * result["gap_se"]
    tall = run("7_ensemble_vs_posterior", height=3.0)
    assert tall.at(1)["posterior_variance"] == approx(lesson.at(1)["posterior_variance"])
    assert tall.at(1)["coverage"] < 0.5 < 0.8 < tall.learned["coverage"]


def test_8_dependent_rows_raise_false_alarms_unless_modelled():
    lesson = run("8_dependent_rows")
    by_chance = 0.1 + 3 * np.sqrt(0.09 / lesson.trials)
    for results in (lesson.by_patient, lesson.by_month):
        assert results["aware"]["rate"] < by_chance < results["naive"]["rate"]
    assert min(lesson.pooling_taus, key=lesson.pooling_error) == lesson.clinic["true_tau"]


def test_9_networks_are_maps_whose_ensemble_misses_the_posteriors_spread():
    lesson = run("9_networks")
    assert lesson.check["loss"] == approx(lesson.check["pymc"])
    assert 1 < lesson.stopping_errors.idxmin() < lesson.steps[-1]
    assert lesson.spread("the posterior")["outside"] > 2 * lesson.spread("the posterior")["among the data"]
    assert lesson.spread("the posterior")["outside"] > lesson.spread("new starts")["outside"]
    assert run("9_networks", blur=0.1).corrupted["blur"]["gap"] > 2 * lesson.corrupted["blur"]["gap"]


def test_10_workflow_calls_a_heavy_penalty_underfitting():
    lesson = run("10_workflow")
    diagnoses = lesson.steps["diagnosis"].tolist()
    assert (diagnoses[0], diagnoses[3], diagnoses[-1]) == ("underfits", "overfits", "underfits")
    assert lesson.lam_by_pymc[0] < lesson.test.loc["Bayesian", "λ"] < lesson.lam_by_pymc[2]
    assert lesson.shares.idxmax() == "noise"
    assert run("10_workflow", patients=60).shares["variance"] > lesson.shares["variance"]
