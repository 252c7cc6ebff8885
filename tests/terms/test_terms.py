"""Curves, interactions, categories and free columns, and rows that the training never saw the like of."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from support import ERRORS

import bayesreg as br

FLEXIBLE = br.Regression(smooth=True, interactions=True)


@pytest.fixture(scope="module")
def bent():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-2, 2, (300, 3)), columns=["wave", "line", "junk"])
    X["kind"] = rng.choice(["low", "middle", "high"], 300, p=[0.5, 0.3, 0.2])
    levels = X["kind"].map({"low": -1.0, "middle": 0.0, "high": 2.0})
    y = 2 * np.sin(2 * X["wave"]) + X["line"] / 2 + levels + rng.normal(0, 0.3, 300)
    return X, y, FLEXIBLE.fit(X, y)


def covered(predictions, y):
    return ((predictions["lower"] < y) & (y < predictions["upper"])).mean()


def test_an_effect_is_the_curve_about_the_average_row(bent):
    X, _, fit = bent
    effect = fit.effect("wave")
    truth = 2 * np.sin(2 * effect.index) - 2 * np.sin(2 * X["wave"]).mean()
    assert effect.index[[0, -1]].tolist() == [X["wave"].min(), X["wave"].max()]
    assert (np.abs(effect["mean"] - truth) < 4 * effect["sd"]).all()
    assert effect["sd"].max() < 0.2
    np.testing.assert_allclose(effect["map"], effect["mean"], atol=0.05)


def test_a_category_is_shown_as_centred_levels_and_a_curve_has_no_coefficients(bent):
    X, _, fit = bent
    effect, coefficients = fit.effect("kind"), fit.coefficients()
    assert effect["mean"] @ X["kind"].value_counts()[effect.index] == pytest.approx(0, abs=1e-8)
    assert effect.loc["high", "mean"] - effect.loc["low", "mean"] == pytest.approx(3, abs=0.2)
    assert coefficients.index.tolist() == ["intercept", "wave", "line", "junk", *(f"kind = {k}" for k in effect.index)]
    np.testing.assert_allclose(coefficients["mean"].iloc[4:], effect["mean"])
    np.testing.assert_allclose(fit.idata.posterior["coef"].mean(["chain", "draw"]), coefficients["mean"])


def test_importance_is_the_spread_that_each_column_gives_the_mean(bent):
    X, _, fit = bent
    importance = fit.importance()["mean"]
    assert importance.index.tolist() == ["wave", "kind", "line", "junk"]
    assert importance["wave"] == pytest.approx((2 * np.sin(2 * X["wave"])).std(), rel=0.05)
    assert importance["junk"] < 0.1


def test_the_means_band_is_that_of_the_draws(bent):
    X, _, fit = bent
    predictions = fit.predict(X[:20])
    means = fit.predictive.intercept[:, None] + fit.predictive.w @ fit.design.transform(X[:20]).T
    below = (means[..., None] < predictions[["mu_lower", "mu_upper"]].to_numpy()).mean(axis=0)
    assert np.abs(below - [0.05, 0.95]).max() < ERRORS * np.sqrt(0.05 * 0.95 / 4000)


def test_units_change_nothing_but_units(bent):
    X, y, fit = bent
    moved = X.assign(wave=2000 + X["wave"] / 100, line=X["line"] * 1e6)
    predictions = FLEXIBLE.fit(moved, 1e-5 * y + 7).predict(moved[:20])
    expected = fit.predict(X[:20])
    np.testing.assert_allclose((predictions["mean"] - 7) * 1e5, expected["mean"], atol=0.015)
    np.testing.assert_allclose(predictions["sd"] * 1e5, expected["sd"], rtol=0.02)


def test_a_named_interaction_has_the_products_coefficient():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.normal(10, 3, 400), "age": rng.normal(50, 10, 400)})
    y = 0.2 * X["dose"] * X["age"] + rng.normal(size=400)
    coefficients = br.Regression(interactions=[("dose", "age")]).fit(X, y).coefficients()
    assert coefficients.loc["dose × age", "mean"] == pytest.approx(0.2, abs=0.01)
    assert coefficients.loc["dose", "mean"] == pytest.approx(0.2 * X["age"].mean(), rel=0.01)


def test_an_unpenalized_column_is_a_ridge_on_what_it_leaves():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(50, 3)), columns=["treat", "a", "b"]).eval("a = a + treat")
    y = X.sum(axis=1) + rng.normal(size=50)
    path = br.Regression(unpenalized=["treat"]).map_path(X, y, [0, 30])
    np.testing.assert_allclose(path.iloc[0, 1:], LinearRegression().fit(X, y).coef_)
    # A column that is huge needs a tiny weight, which a ridge does not notice.
    units = X.std(ddof=0) * [1e-6, 1, 1]
    np.testing.assert_allclose(path.iloc[1, 1:], Ridge(30, solver="svd").fit(X / units, y).coef_ / units, rtol=1e-6)


def test_a_spline_stays_near_the_target_in_a_gap():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.integers(1, 9, 300), np.full(100, 24)]).astype(float)
    y = 20 + x / 4 + rng.normal(0, 3, 400)
    for regression in (br.Regression(basis=br.Spline(12)), br.Regression(smooth=True)):
        prediction = regression.fit(x, y).predict([16.0]).iloc[0]
        assert y.min() - 10 < prediction["lower"] < prediction["upper"] < y.max() + 10


def test_bumps_without_data_under_them_stay_small():
    x = np.linspace(0, 0.5, 30)
    y = np.sin(6 * x) + np.random.default_rng(0).normal(0, 0.1, 30)
    prediction = br.Regression(basis=br.GaussianBasis(12, 0.05, (0, 1))).fit(x, y).predict([0.9]).iloc[0]
    assert max(abs(prediction["lower"]), abs(prediction["upper"])) < 3


def test_a_polynomial_of_years_is_that_of_centred_years():
    years = np.arange(1990.0, 2021)
    y = ((years - 2005) / 10) ** 3 + np.random.default_rng(0).normal(0, 0.2, 31)
    regression = br.Regression(basis=br.Polynomial(3))
    fit = regression.fit(years, y)
    np.testing.assert_allclose(fit.predict(years), regression.fit(years - 2005, y).predict(years - 2005), atol=1e-8)
    np.testing.assert_allclose(np.polyval(fit.map.coefficients[::-1], years), fit.map.predict(years), atol=1e-6)


def test_a_rare_level_is_shrunk_more():
    rng = np.random.default_rng(0)
    shop = np.repeat(np.arange(30), [60] * 5 + [2] * 25)
    y = pd.Series(rng.normal(0, 0.5, 30)[shop] + rng.normal(size=len(shop)))
    X = pd.DataFrame({"kind": [f"k{code:02}" for code in shop]})
    effects = br.Regression().fit(X, y, groups=None).effect("kind")["map"].to_numpy()
    raw = y.groupby(shop).mean().to_numpy()
    common, rare = np.polyfit(raw[:5], effects[:5], 1)[0], np.polyfit(raw[5:], effects[5:], 1)[0]
    # A level of n rows keeps n / (n + k) of its departure, with one k for all the levels.
    assert 60 / common - 60 == pytest.approx(2 / rare - 2)
    assert rare < common / 2


@pytest.mark.parametrize("gappy", [0, 0.2])
@pytest.mark.parametrize("noise", [None, br.StudentT(), br.Varying()], ids=str)
def test_a_missing_cell_widens_the_interval_by_what_it_could_have_been(gappy, noise):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2500, 2)), columns=["a", "b"])
    y = 5 * X["a"] + X["b"] + rng.normal(size=2500)
    training = X[:1000].assign(a=X["a"][:1000].mask(rng.random(1000) < gappy))
    fit = br.Regression(noise=noise).fit(training, y[:1000], draws=500)
    without, whole = fit.predict(X[1000:].assign(a=np.nan)), fit.predict(X[1000:])
    assert without["sd"].mean() == pytest.approx(5.1, rel=0.1)
    assert covered(without, y[1000:]) == pytest.approx(0.9, abs=0.04)
    assert covered(whole, y[1000:]) == pytest.approx(0.9, abs=0.04)


def test_an_unseen_level_is_predicted_as_one_more_of_its_kind():
    rng = np.random.default_rng(0)
    effects = rng.normal(0, 3, 12)
    town = np.repeat(np.arange(12), 20)
    X = pd.DataFrame({"town": [f"t{code}" for code in town]})
    fit = br.Regression().fit(X, effects[town] + rng.normal(size=240), groups=None)
    predictions = fit.predict(pd.DataFrame({"town": ["t0", "elsewhere"]}))
    assert predictions["unseen"].tolist() == [0, 1]
    assert predictions["mean"][1] == pytest.approx(effects.mean(), abs=0.25)
    assert predictions["sd"][1] == pytest.approx(np.sqrt(1 + effects.var(ddof=1) * 13 / 12), rel=0.1)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"smooth": ["wove"]}, 'smooth.*"wove"'),
        ({"interactions": [("wave", "wave")]}, "itself"),
        ({"interactions": ["wave", "line"]}, "pairs"),
        ({"unpenalized": True}, "list of column names"),
        ({"noise": "student-t"}, "StudentT"),
    ],
)
def test_a_wrong_term_names_its_cause(bent, terms, cause):
    with pytest.raises(br.InputError, match=cause):
        br.Regression(**terms).fit(*bent[:2])


def test_a_curve_in_whole_numbers_is_shown_at_those_and_a_printed_fit_points_to_it():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"floor": rng.integers(0, 20, 200), "area": rng.uniform(0, 20, 200)})
    fit = br.Regression(smooth=["floor"]).fit(X, np.sqrt(X["floor"]) + rng.normal(0, 0.3, 200))
    assert fit.effect("floor").index.tolist() == list(range(20))
    assert len(fit.effect("area")) == 51
    assert "only the straight line" in repr(fit)
