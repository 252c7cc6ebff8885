"""Scores of logged and discrete targets, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats
from support import simulate

import bayesreg as br
from bayesreg.predictions.base import covers
from bayesreg.predictions.forecast import Forecast

RNG = np.random.default_rng(0)


def forecast(distribution):
    return Forecast(distribution.logpdf, distribution.cdf, discrete=False)


def test_a_forecast_of_the_log_is_scored_as_a_log_normal():
    y = np.array([0.01, 1, 7, 3000])
    log_score, pit = forecast(stats.norm(1, 2)).score(np.log(y), RNG, logged=True, binned=False)
    np.testing.assert_allclose(log_score, stats.lognorm.logpdf(y, 2, scale=np.e))
    np.testing.assert_allclose(pit, stats.lognorm.cdf(y, 2, scale=np.e))


@pytest.mark.parametrize("sd", [0.01, 0.2, 1, 300])
@pytest.mark.parametrize("logged", [False, True])
def test_a_bin_has_the_normals_mass(sd, logged):
    y = np.array([1.0] if sd < 0.1 else [1.0, 2, 4])
    scale = np.log if logged else np.asarray
    normal = stats.norm(scale(1.1), sd)
    log_score, _ = forecast(normal).score(scale(y), RNG, logged=logged, binned=True)
    np.testing.assert_allclose(log_score, np.log(normal.sf(scale(y - 0.5)) - normal.sf(scale(y + 0.5))), rtol=1e-3)


def test_ties_are_broken_so_that_counts_are_covered_as_promised():
    rng = np.random.default_rng(0)
    counts = stats.poisson(0.4)
    y = counts.rvs(20_000, random_state=rng).astype(float)
    _, pit = Forecast(counts.logpmf, lambda y: counts.cdf(np.ceil(y) - 1), True).score(
        y, rng, logged=False, binned=True
    )
    assert covers(pit, 0.9).mean() == pytest.approx(0.9, abs=0.01)
    assert stats.kstest(pit, "uniform").pvalue > 0.001


@pytest.mark.parametrize("noise", [0.5, 3, 20])
@pytest.mark.parametrize("prob", [0.9, 0.99])
def test_a_log_targets_mean_stays_inside_its_interval(noise, prob):
    X, log_y = simulate(12, 5, noise=noise)
    fit = br.Regression().fit(X, np.exp(log_y), log_target=True)
    new = np.vstack([X, 4 * X])
    predictions = fit.predict(new, prob)
    assert np.isfinite(predictions).all(axis=None)
    assert predictions["mean"].between(predictions["lower"], predictions["upper"]).all()
    assert predictions["mean"].between(predictions["mu_lower"], predictions["mu_upper"]).all()
    np.testing.assert_allclose(predictions["mean"], fit.predict(new, 0.5)["mean"])


def test_a_log_targets_band_is_of_its_mean_and_not_of_its_median():
    X, log_y = simulate(5000, 1, noise=0.7)
    row = br.Regression().fit(X, np.exp(log_y), log_target=True).predict([[0.0]], prob=0.999).iloc[0]
    median = np.exp(0.7 * 3)
    assert median < row["mu_lower"] < median * np.exp(0.7**2 / 2) < row["mu_upper"]


def test_held_out_scores_of_a_log_target_are_in_its_own_units():
    X, log_y = simulate(100, 2, noise=0.3)
    y = np.exp(log_y)
    cents = br.cross_validate(br.Regression(), X, 100 * y, log_target=True).table
    euros = br.cross_validate(br.Regression(), X, y, log_target=True)
    np.testing.assert_allclose(cents[["rmse", "width"]], 100 * euros.table[["rmse", "width"]], rtol=1e-6)
    on_log_scale = br.cross_validate(br.Regression(), X, log_y).rows
    np.testing.assert_allclose(euros.rows["map"]["error"], y - np.exp(log_y - on_log_scale["map"]["error"]), atol=1e-6)
    np.testing.assert_allclose(euros.rows["posterior"]["log_score"], on_log_scale["posterior"]["log_score"] - log_y)
