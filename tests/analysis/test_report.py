"""One small report, read in every way; and then whole reports on tables whose right answer is known."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import bayesreg as br
from bayesreg.analysis.writing.phrases import plain_text
from bayesreg.common.words import literal

QUICK = {"no_nuts_check": True, "draws": 400}
SHOP_EFFECTS = {"north": -2, "south": 0, "east": 2}


def normals(rows, names, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, len(names))), columns=list(names)), rng


@pytest.fixture(scope="module")
def report():
    """y = 3 a² + 2 b + the shop's effect + noise of sd 1."""
    X, rng = normals(150, ["a", "b", "junk"])
    X["a"] = rng.uniform(-2, 2, len(X))
    X["shop"] = rng.choice(list(SHOP_EFFECTS), len(X))
    y = 3 * X["a"] ** 2 + 2 * X["b"] + X["shop"].map(SHOP_EFFECTS) + rng.normal(size=len(X))
    return br.report(X, y.rename("y"), prior="ridge", **QUICK)


@pytest.fixture(scope="module")
def folder(report, tmp_path_factory):
    return report.save(tmp_path_factory.mktemp("report")).parent


def test_the_search_finds_the_curve_and_the_budget_calls_it_bias(report):
    summary = report.summary
    assert summary["best"] == "flexible"
    assert summary["important"] == ["a", "b", "shop"]
    assert summary["models"]["flexible"]["held_out"]["posterior"]["rmse"] == pytest.approx(1.1, abs=0.25)
    assert summary["error_budget"]["noise"] == pytest.approx(1, rel=0.4)
    assert summary["error_budget"]["n"][-1] == 4 * 150
    straight = summary["models"]["ridge"]["ensemble"]
    assert straight["bias2"] == pytest.approx(12.8, rel=0.4)  # the variance of 3 a²


def test_the_page_tells_of_a_code_once_and_names_a_flag_where_a_fit_names_an_argument():
    X, rng = normals(40, ['width 5"', "b"])
    y = X["b"] + rng.normal(size=len(X))
    X.iloc[:3, 0] = -999
    report = br.report(X, y, prior="ridge", no_search=True, **QUICK)
    verdict = report.summary["verdict"]
    assert 'in 3 cells of “width 5"” (--missing none keeps it)' in verdict
    assert verdict.count("3 cells") == 1
    assert "(missing=None keeps it)" in repr(report.fits["ridge"])


def test_the_first_screen_answers_in_order_and_in_the_users_units(report):
    verdict = report.summary["verdict"]
    starts = [verdict.index(words) for words in ("sampling converged", "dips near", "best model is", "is noise")]
    assert starts == sorted(starts)
    slope = re.search(r"b: for each extra 1, “y” is ([\d.]+) higher", verdict)[1]
    assert float(slope) == pytest.approx(2, abs=0.35)
    gap = re.search(r"shop: “y” is ([\d.]+) higher .* for “east” than for “north”", verdict)[1]
    assert float(gap) == pytest.approx(4, abs=0.8)
    assert "flatters" in verdict


def test_the_files_hold_the_best_fit_the_small_one_and_readable_coefficients(report, folder):
    assert json.loads((folder / "summary.json").read_text("utf-8")).items() >= report.summary.items()
    new = pd.DataFrame({"a": [1.5], "b": [0.0], "junk": [0.0], "shop": ["south"]})
    pd.testing.assert_frame_equal(br.load(folder / "best.nc").predict(new), report.fits["flexible"].predict(new))
    assert br.load(folder / "small.nc").predict(new.drop(columns="junk"))["mean"].item() == pytest.approx(6.75, abs=1)

    table = pd.read_csv(folder / "coefficients.csv").query("prior == 'flexible'")
    curve = table.query("column == 'a' and kind == 'curve'")
    assert np.std(curve["mean"] - 3 * curve["at"] ** 2) < 0.1 * np.std(curve["mean"])
    np.testing.assert_allclose(np.sort(table.query("kind == 'level'")["mean"]), [-2, 0, 2], atol=0.6)


def test_every_link_leads_somewhere_and_the_figures_are_handed_over(report):
    page = report.page.html()
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r' id="([^"]+)"', page))
    assert {"importance", "effect: a", "learning curve"} <= set(report.figures)
    assert len(report.figures) == page.count("<svg")
    assert all(isinstance(figure, Figure) for figure in report.figures.values())
    report.figures["importance"].savefig(io.BytesIO(), format="png")
    assert report._repr_html_().startswith("<iframe")


@pytest.mark.parametrize("text", ["a [b](#c)", "**a** `b` \\"])
def test_a_users_text_reaches_the_terminal_as_typed(text):
    assert plain_text(f"**{literal(text)}** [link](#there)") == text


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"priors": "ridge"}, 'no option "priors"'), ({"basis": "splin"}, "like spline:12"), ({"model": 3}, "model must")],
)
def test_wrong_options_are_named(options, cause):
    with pytest.raises(br.InputError, match=cause):
        br.report([1, 2, 3, 5], [1, 3, 2, 4], **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("noise", "best"),
    [
        (lambda rng, a: 2 * a + rng.normal(size=len(a)), "ridge"),
        (lambda rng, a: np.exp(a + 0.5 * rng.normal(size=len(a))), "ridge-log"),
        (lambda rng, a: 2 * a + rng.standard_t(2.5, size=len(a)), "ridge-student-t"),
        (lambda rng, a: 2 * a + np.exp(0.6 * a) * rng.normal(size=len(a)), "ridge-varying"),
    ],
)
def test_the_search_ends_at_the_true_model(noise, best):
    X, rng = normals(500, "ab")
    assert br.report(X, noise(rng, X["a"]), prior="ridge", **QUICK).summary["best"] == best


@pytest.mark.slow
def test_without_the_search_its_advice_is_left_to_the_reader():
    X, rng = normals(200, "ab")
    report = br.report(X, X["a"] ** 2 + 0.3 * rng.normal(size=200), no_search=True, **QUICK)
    assert list(report.fits) == ["ridge", "lasso"]
    assert "Try <code>--smooth</code>" in report.page.html()
    assert "better than the mean" in report.summary["verdict"].splitlines()[0]


@pytest.mark.slow
def test_groups_get_their_slopes_and_both_errors():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(30), 10)
    X = pd.DataFrame({"day": np.tile(np.arange(10), 30) - 4.5, "patient_id": patient})
    y = 2 * rng.normal(size=30)[patient] + (1 + 0.5 * rng.normal(size=30))[patient] * X["day"] + rng.normal(size=300)
    summary = br.report(X, y, prior="ridge", **QUICK).summary
    assert (summary["groups"], summary["time"], summary["best"]) == ("patient_id", None, "ridge-slopes")
    best = summary["models"]["ridge-slopes"]
    assert best["coefficients"]["day"]["sd"] == pytest.approx(0.5 / np.sqrt(30), rel=0.4)
    errors = best["held_out"]["posterior"]
    assert errors["rmse"] == pytest.approx(np.sqrt(4 + 0.25 * 8.25 + 1), rel=0.25)
    assert errors["rmse_known_group"] == pytest.approx(1.1, rel=0.2)


@pytest.mark.slow
def test_an_unpenalized_effect_is_set_against_least_squares():
    X, rng = normals(80, "abcdef")
    X["treated"] = (X["a"] + rng.normal(size=80) > 0).astype(int)
    y = X["treated"] + 0.5 * X["a"] + rng.normal(size=80)
    summary = br.report(X, y, unpenalized=["treated"], no_search=True, **QUICK).summary
    least_squares = np.linalg.lstsq(np.column_stack([np.ones(80), X]), y)[0][-1]
    assert summary["models"]["ridge"]["unpenalized"]["treated"]["without_penalty"] == pytest.approx(least_squares)
    assert "Shrinking the other columns still moves it" in summary["verdict"]


@pytest.mark.slow
def test_on_the_second_example_the_map_misleads():
    summary = br.report(*br.load_example("sensors"), **QUICK).summary
    assert "would mislead" in summary["verdict"]
    assert summary["important"][:2] == ["sensor_5", "sensor_11"]


@pytest.mark.slow
def test_a_target_of_0_and_1_is_scored_as_refits_would_score_it():
    X, rng = normals(300, "abc")
    y = (rng.logistic(size=300) < 2 * X["a"] - 1).astype(int)
    report = br.report(X, y, **QUICK)
    held_out = report.summary["models"]["logistic"]["held_out"]
    assert held_out["folds"] == 300
    assert "each row was predicted from all the others" in report.page.html()

    chances = cross_val_predict(LogisticRegression(), X, y, cv=LeaveOneOut(), method="predict_proba")[:, 1]
    np.testing.assert_allclose(report.findings.best.held_out.rows["posterior"]["error"], y - chances, atol=0.03)
    assert held_out["posterior"]["log_score"] == pytest.approx(-log_loss(y, chances), abs=0.005)
    assert held_out["baseline"] == pytest.approx(y.std(), rel=0.01)


@pytest.mark.slow
def test_effects_never_come_from_a_model_that_ignores_the_groups():
    """The counts are Poisson's, so this model predicts them best. But it is too sure of a trait of the patient."""

    def counts(X, y):
        return br.CustomModel.named("poisson").build(X, y)

    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(10), 30)
    X = pd.DataFrame({"dose": rng.uniform(-2, 2, 300), "trait": rng.normal(size=10)[patient], "patient": patient})
    y = rng.poisson(np.exp(1.5 * X["dose"] + 0.1 * rng.normal(size=10)[patient]))
    model = br.CustomModel(counts, name="counts")
    report = br.report(X, y, prior="ridge", model=model, groups="patient", no_search=True, **QUICK)
    assert report.summary["best"] == "counts"
    assert "The effects below are those of ridge" in report.summary["verdict"]
    assert "On new groups" in report.summary["verdict"]
    assert report.summary["importance"]["trait"]["mean"] == report.fits["ridge"].importance().loc["trait", "mean"]
    with pytest.warns(br.FitWarning, match="takes them as independent"):
        model.fit(X, y, groups="patient")

    aware = br.report(X, y, prior="ridge", model="poisson", groups="patient", no_search=True, **QUICK)
    assert aware.summary["best"] == "poisson"
    assert "as independent" not in aware.summary["verdict"]


@pytest.mark.slow
def test_a_users_model_named_logistic_is_not_taken_for_ours():
    X, rng = normals(60, "ab")
    y = (rng.logistic(size=60) < 2 * X["a"]).astype(int)
    own = br.CustomModel(lambda X, y: br.CustomModel.named("logistic").build(X, y), name="logistic")
    report = br.report(X, y, model=own, **QUICK)
    assert list(report.fits) == ["logistic", "logistic.py"]
    assert "<strong>logistic.py:</strong> a PyMC model" in report.page.html()


@pytest.mark.slow
def test_the_logistic_models_budget_is_for_new_groups():
    """The columns say nothing, so a new patient's outcome is a coin's toss, however well known patients are fitted."""
    X, rng = normals(600, "ab")
    patient = np.repeat(np.arange(60), 10)
    y = (rng.logistic(size=600) < rng.normal(0, 3, 60)[patient]).astype(int)
    budget = br.report(X.assign(patient=patient), y, groups="patient", **QUICK).summary["error_budget"]
    assert budget["noise"] == pytest.approx(1 / 4, rel=0.05)
    # The doubt is that about the average of 60 patients, and a little about the two weights.
    of_the_average = pd.Series(y).groupby(patient).mean().var() / 60
    assert 0.7 < budget["posterior_variance"] / of_the_average < 2
