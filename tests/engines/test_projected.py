"""Known weights and free columns, sampled by the plain engines, against the block sampler."""

import numpy as np
import pandas as pd
import pytest
from support import assert_same_posterior, simulate

import bayesreg as br
from bayesreg.engines.blocks import projected


def table(rows):
    X, y = simulate(rows, 64)
    frame = pd.DataFrame(X).add_prefix("x").assign(arm=np.resize(["a", "b", "c"], rows))
    weights = np.random.default_rng(1).uniform(0.3, 30, rows)
    return frame, y + 3 * (frame["arm"] == "b"), weights


@pytest.mark.parametrize("rows", [45, 200])
@pytest.mark.parametrize("prior", [br.Ridge(), br.Lasso(), br.Dropout(0.3)], ids=["ridge", "lasso", "dropout"])
@pytest.mark.slow
def test_the_plain_engines_give_the_block_samplers_posterior(prior, rows, monkeypatch):
    X, y, weights = table(rows)
    regression = br.Regression(prior, unpenalized=["x0", "arm"])
    ours = regression.fit(X, y, weights=weights, draws=4000)
    monkeypatch.setattr(projected, "FEWEST_COLUMNS", 1000)
    theirs = regression.fit(X, y, weights=weights, draws=4000)
    assert ours.training.projected and not theirs.training.projected
    posteriors = [fit.idata.posterior.isel(feature=slice(12)) for fit in (ours, theirs)]
    assert_same_posterior(*posteriors, ("w", "free", "intercept", "sigma", "scale"))


def test_a_weighted_ridge_on_many_columns_is_exact():
    X, y, weights = table(200)
    X = X.drop(columns="arm")
    fit = br.Regression(br.Ridge(lam=40), noise=2.0).fit(X, y, weights=weights)
    design = np.column_stack([np.ones(200), fit.design.transform(X)])
    covariance = np.linalg.inv(design.T @ (weights[:, None] * design) + 40 * np.diag([0] + [1] * 64))
    draws = np.column_stack([fit.predictive.intercept, fit.predictive.w])
    sds = 2 * np.sqrt(covariance.diagonal())
    assert fit.engine == "exact"
    assert np.abs((draws.mean(axis=0) - covariance @ design.T @ (weights * y)) / sds).max() < 4.5 / np.sqrt(4000)
    assert np.abs(draws.std(axis=0) / sds - 1).max() < 4.5 / np.sqrt(8000)


def test_free_columns_that_their_prior_would_move_are_left_to_the_block_sampler():
    X, y, _ = table(200)
    X["twin"] = X["x0"] + 1e-3 * X["x40"]
    assert br.Regression(unpenalized=["x0", "twin"]).fit(X, y, draws=200).engine == "gibbs"
