"""What else can be a member of an ensemble, and the ways through one."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import SINE, assert_near

import bayesreg as br
from bayesreg.common import parallel
from bayesreg.studies.ensemble import bulk

SMALL = {"datasets": 6, "test_points": 30}


def test_scikit_learns_least_squares_is_the_ridge_at_lam_0():
    models = {"theirs": LinearRegression(), "ours": br.Regression()}
    result = br.decompose(models, SINE, lam=[0, 5], estimator=["map", "mean"], **SMALL)
    theirs = result.sel(model="theirs")
    np.testing.assert_allclose(theirs["member_fit"][0, 0], result["member_fit"].sel(model="ours")[0, 0])
    assert np.ptp(theirs["variance"].values) == 0
    assert theirs["posterior_variance"].isnull().all()
    assert result["posterior_variance"].sel(model="ours", lam=5) > 0


def test_nearest_neighbours_have_the_noise_over_k_as_their_variance():
    problem = br.Simulation(SINE.truth, np.geomspace(0.1, 1, 30), 0.5)
    result = br.decompose(KNeighborsRegressor(4), problem, datasets=60)
    assert_near(result, "variance", 0.5**2 / 4)
    assert "posterior_variance" not in result


def test_a_forest_is_seeded_and_left_unfitted():
    forest = make_pipeline(StandardScaler(), RandomForestRegressor(2))
    first, again = (br.decompose(forest, SINE, posterior=False, workers=count, **SMALL) for count in (1, 2))
    assert first.identical(again)
    assert not hasattr(forest[-1], "estimators_")


def test_a_regressor_is_given_categories_gaps_and_weights():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=90), "kind": rng.choice(list("abc"), 90)})
    y = X["x"] + 5 * (X["kind"] == "b") + rng.normal(size=90)
    X.loc[::7, "x"] = np.nan
    problem = br.Resampling(X, y, weights=rng.uniform(0.2, 5, 90))
    models = {"ours": br.Regression(br.Ridge(lam=0)), "theirs": LinearRegression()}
    result = br.decompose(models, problem, posterior=False, datasets=8)
    np.testing.assert_allclose(*result["member_fit"], atol=1e-6)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (LogisticRegression(), {}, "scikit-learn regressor, not LogisticRegression"),
        (LinearRegression, {}, "scikit-learn regressor, not"),
        (LinearRegression(), {"lam": [1]}, "no lam to vary"),
    ],
)
def test_what_cannot_be_a_member_is_refused(model, options, cause):
    with pytest.raises(br.InputError, match=cause):
        br.decompose(model, SINE, **options)


@pytest.mark.parametrize("noise", [None, br.StudentT(), br.Varying()], ids=repr)
def test_a_curve_removes_a_lines_bias_under_any_noise(noise):
    models = {"line": br.Regression(noise=noise), "curve": br.Regression(noise=noise, smooth=True)}
    result = br.decompose(models, SINE, n=60, estimator=["map", "mean"], draws=60, datasets=4, test_points=200)
    # The best line leaves 1/2 - 3/pi² of a sine.
    assert_near(result.sel(model="line"), "bias2", 0.5 - 3 / np.pi**2, slack=0.02)
    assert (result["bias2"].sel(model="curve") < 0.02).all()
    assert result["coverage"].sel(model="curve") > 0.6 > result["coverage"].sel(model="line")


def test_interactions_and_free_columns_are_learned_on_each_resample():
    X = np.random.default_rng(0).normal(size=(80, 3))
    y = X[:, 0] + 2 * X[:, 1] * X[:, 2] + 0.3 * np.random.default_rng(1).normal(size=80)
    model = br.Regression(br.Lasso(), interactions=[("x2", "x3")], unpenalized=["x1"])
    assert br.decompose(model, br.Resampling(X, y), datasets=4, draws=60)["test_error"] < 2 * 0.3**2


def years_dose_and_switch(rng, n):
    return np.column_stack([rng.uniform(1990, 2020, n), rng.exponential(size=n), np.arange(n) % 2])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("prior", [br.Ridge(), br.Lasso()], ids=repr)
def test_standardised_polynomials_are_solved_in_bulk(prior, intercept, monkeypatch):
    problem = br.Simulation(lambda X: np.sin(X[:, 0] / 5) + X[:, 1] * X[:, 2], years_dose_and_switch, 0.3)
    model = br.Regression(prior, br.Polynomial(7), intercept=intercept)
    options = {"lam": [0.05, 2], "n": 40, "posterior": False} | SMALL
    with monkeypatch.context() as patch:
        patch.setattr(br.Regression, "train", None)  # which fitting one by one would call
        together = br.decompose(model, problem, **options)
    monkeypatch.setattr(bulk, "MOST_FEATURES", 0)
    xr.testing.assert_allclose(together, br.decompose(model, problem, **options), rtol=1e-6)


def test_a_data_set_that_lacks_a_columns_third_value_is_not_solved_in_bulk():
    problem = replace(SINE, inputs=lambda rng, n: rng.choice([0, 0.2, 0.7], (n, 1), p=[0.45, 0.45, 0.1]))
    options = {"regression": br.Regression(basis=br.Polynomial(2)), "problem": problem, "lam": [1], "n": 6} | SMALL
    np.testing.assert_allclose(*(br.decompose(**options, posterior=both)["member_fit"] for both in (True, False)))


def test_jobs_wait_for_a_slow_reader():
    started = []
    results = parallel.each(started.append, range(1000), total=1000, label="Jobs", workers=2)
    next(results)
    time.sleep(0.1)
    assert len(started) <= parallel.SMALLEST_ROUND
    assert len(list(results)) == 999
