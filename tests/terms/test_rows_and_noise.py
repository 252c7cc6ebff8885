"""What groups, time, weights and the noise models do to estimates and predictions."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.signal import lfilter
from sklearn.linear_model import Lasso
from support import simulate, standardised

import bayesreg as br
from bayesreg.cli.main import main
from bayesreg.tables.columns import encode


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 10)
    X = pd.DataFrame({"patient": patient, "day": np.tile(np.arange(10.0), 40)})
    slopes = rng.normal(10, 5, 40)
    y = 250 + rng.normal(0, 35, 40)[patient] + slopes[patient] * (X["day"] - 4.5) + rng.normal(0, 25, 400)
    return X, y


def test_balanced_groups_match_the_analysis_of_variance(visits):
    X, y = visits
    fit = br.Regression().fit(X, y, groups="patient")
    slope = np.polyfit(X["day"], y, 1)[0]
    within = ((y - y.groupby(X["patient"]).transform("mean") - slope * (X["day"] - 4.5)) ** 2).sum() / (400 - 41)
    between = y.groupby(X["patient"]).mean().var() - within / 10
    assert (fit.groups, fit.time) == ("patient", None)
    assert fit.coefficients().loc["day", "sd"] == pytest.approx(np.sqrt(within / 400 / X["day"].var(ddof=0)), rel=0.05)
    assert np.median(fit.draws("sigma")) == pytest.approx(np.sqrt(within), rel=0.01)
    assert np.median(fit.draws("group_scale")) == pytest.approx(np.sqrt(between), rel=0.03)

    known, new = (row for _, row in fit.predict(pd.DataFrame({"patient": [3, 999], "day": 4.5})).iterrows())
    assert known["mean"] == pytest.approx(y.mean() + fit.effect("patient")["mean"].iloc[3], abs=0.5)
    assert known["sd"] == pytest.approx(np.sqrt(1.1 * within), rel=0.02)
    assert new["mean"] == pytest.approx(y.mean(), abs=0.5)
    assert new["sd"] == pytest.approx(np.sqrt(within + between), rel=0.04)


def test_varying_slopes_count_each_group_once(visits):
    X, y = visits
    fit = br.Regression(interactions=[("day", "patient")]).fit(X, y, groups="patient")
    own_slopes = np.polyfit(np.arange(10), y.to_numpy().reshape(40, 10).T, 1)[0]
    assert fit.coefficients().loc["day", "sd"] == pytest.approx(stats.sem(own_slopes), rel=0.06)


def test_a_forecast_starts_from_the_last_residual_and_widens():
    rng = np.random.default_rng(0)
    series = pd.DataFrame({"month": pd.date_range("1950-01-01", periods=900, freq="MS"), "x": rng.normal(size=900)})
    noise = lfilter([1], [1, -0.8], np.append(rng.normal(size=899), 6))
    shuffled = rng.permutation(900)
    fit = br.Regression().fit(series.iloc[shuffled], (series["x"] + noise).iloc[shuffled], time="month", features=["x"])
    rho, sigma = fit.draws("rho").mean(), fit.draws("sigma").mean()
    assert rho == pytest.approx(np.corrcoef(noise[1:], noise[:-1])[0, 1], abs=0.02)

    ahead = np.arange(1, 61)
    forecast = fit.predict(pd.DataFrame({"month": pd.date_range("2025-01-01", periods=60, freq="MS"), "x": 0.0}))
    np.testing.assert_allclose(forecast["mean"], noise.mean() + rho**ahead * (noise[-1] - noise.mean()), atol=0.1)
    np.testing.assert_allclose(forecast["sd"], sigma * np.sqrt((1 - rho ** (2 * ahead)) / (1 - rho**2)), rtol=0.03)


def test_weights_are_those_of_weighted_least_squares():
    mode = br.Regression(br.Ridge(lam=0)).find_map([0, 1, 2, 3], [0, 1, 2, 9], weights=[100, 100, 100, 1])
    assert mode.coefficients.iloc[1] == pytest.approx(np.polyfit([0, 1, 2, 3], [0, 1, 2, 9], 1, w=[10, 10, 10, 1])[0])

    X, y = simulate(40, 6)
    weights = np.random.default_rng(0).uniform(1, 9, 40)
    peer = Lasso(60 / weights.sum(), tol=1e-13).fit(standardised(X), y, sample_weight=weights)
    np.testing.assert_allclose(br.Regression(br.Lasso(lam=60)).find_map(X, y, weights=weights).w, peer.coef_, atol=1e-8)


def test_a_new_rows_weight_sets_its_noise():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=2000), rng.uniform(1, 100, 2000)
    fit = br.Regression().fit(x, x + 3 * rng.normal(size=2000) / np.sqrt(weights), weights=weights)
    np.testing.assert_allclose(fit.predict([0, 0], weights=[1, 9])["sd"], [3, 1], rtol=0.06)


def test_heavy_tails_ignore_outliers_and_learn_their_weight():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    y = 2 * x + rng.standard_t(2.5, 600)
    fit = br.Regression(noise=br.StudentT()).fit(x, y, missing=None)

    def cost(p):
        return -stats.t.logpdf(y, np.exp(p[0]), p[1] + p[2] * x, np.exp(p[3])).sum()

    log_nu, _, slope, _ = optimize.minimize(cost, [1, 0, 1, 0]).x
    assert np.median(fit.draws("nu")) == pytest.approx(np.exp(log_nu), rel=0.1)
    assert fit.coefficients().iloc[1][["map", "mean"]].tolist() == pytest.approx([slope, slope], abs=0.01)


def test_varying_noise_gives_each_row_its_own_interval():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 800)
    fit = br.Regression(noise=br.Varying(), smooth=True).fit(x, x + rng.normal(size=800) * np.exp(-2 * x**2))
    at = np.array([-0.8, 0, 0.8])
    np.testing.assert_allclose(fit.predict(at)["sd"], np.exp(-2 * at**2), rtol=0.2)


@pytest.mark.parametrize("noise", [None, br.StudentT(), br.Varying()], ids=str)
@pytest.mark.parametrize("role", [{"groups": "patient"}, {"time": "week", "groups": None}], ids=["groups", "time"])
def test_intervals_are_the_quantiles_of_simulated_rows(visits, noise, role):
    X, y = visits[0][:120].assign(week=np.arange(120)), visits[1][:120]
    fit = br.Regression(noise=noise).fit(X, y, features=["day"], **role)
    new = pd.DataFrame({"patient": [1, 999, 999], "day": [2, 8, np.nan], "week": [120, 123, 200]})
    rows = fit.design.rows(encode(fit.design.columns, new)[0])
    rng = np.random.default_rng(0)
    simulated = np.concatenate([fit.predictive.replicates(rows, rng) for _ in range(25)])
    predictions = fit.predict(new)
    np.testing.assert_allclose((simulated < predictions["lower"].to_numpy()).mean(axis=0), 0.05, atol=0.008)
    np.testing.assert_allclose((simulated < predictions["upper"].to_numpy()).mean(axis=0), 0.95, atol=0.008)


def test_new_rows_take_their_weights_from_the_column_that_the_fit_did(tmp_path, capsys):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"people": rng.uniform(100, 10_000, 300), "x": rng.normal(size=300)})
    y = X["x"] + rng.normal(0, 50 / np.sqrt(X["people"]))
    new = pd.DataFrame({"People": [100, 10_000, np.nan], "x": 0.0})
    fit = br.Regression().fit(X, y, weights="people")
    expected = pytest.approx([5, 0.5, 50], rel=0.15)
    assert fit.predict(new)["sd"].tolist() == expected
    assert fit.predict(new.to_numpy())["sd"].tolist() == expected
    assert fit.predict(new.iloc[0])["sd"].item() == pytest.approx(5, rel=0.15)
    assert fit.predict(new[["x"]], weights=[100, 10_000, 1])["sd"].tolist() == expected
    assert fit.predict(new[["x"]])["sd"].tolist() == pytest.approx([50] * 3, rel=0.15)

    fit.save(tmp_path / "fit.nc")
    new.to_csv(tmp_path / "new.csv", index=False)
    assert main(["predict", str(tmp_path / "fit.nc"), str(tmp_path / "new.csv")]) == 0
    assert pd.read_csv(io.StringIO(capsys.readouterr().out))["sd"].tolist() == expected
