"""The PyMC models are ordinary PyMC, and are the plain files in models/."""

import numpy as np
import nutpie
import pymc as pm
import pytest
from support import ERRORS, plain_model, simulate, standardised

import bayesreg as br
from bayesreg import models


def sample(model):
    return nutpie.sample(nutpie.compile_pymc_model(model), draws=500, chains=2, seed=1, progress_bar=False).posterior


def assert_recovers(draws, truth):
    assert (np.abs(draws.mean(["chain", "draw"]) - truth) < ERRORS * draws.std(["chain", "draw"])).all()
    assert (draws.std(["chain", "draw"]) < 0.15).all()


@pytest.mark.parametrize("name", ["ridge", "lasso"])
def test_the_library_builds_the_plain_files_density(name):
    X, y = simulate(20, 3, noise=30)
    ours, plain = getattr(models, f"{name}_model")(X, y), plain_model(name, standardised(X), y)
    assert set(plain.named_vars) == {"X", "w", "intercept", "sigma", "scale", "lam", "mu", "y"}
    assert set(ours.named_vars) == {*plain.named_vars, "coef"}
    densities, rng = [model.compile_logp(mode="FAST_COMPILE") for model in (ours, plain)], np.random.default_rng(0)
    for _ in range(3):
        point = {key: value + rng.normal(size=value.shape) for key, value in ours.initial_point().items()}
        assert densities[0](point) == pytest.approx(densities[1](point), rel=1e-7)


@pytest.mark.parametrize("options", [{}, {"noise": 1.0, "lam": 2.0, "intercept": False}], ids=["learned", "fixed"])
def test_the_usual_pymc_calls_work(options):
    X, y = simulate(25, 3)
    quiet = {"random_seed": 1, "progressbar": False}
    with models.lasso_model(X, y, **options) as model:
        assert pm.sample_prior_predictive(20, random_seed=1).prior["w"].dims == ("chain", "draw", "feature")
        idata = pm.sample(200, chains=2, nuts_sampler="nutpie", **quiet)
        pm.compute_log_likelihood(idata, progressbar=False)
        pm.set_data({"X": model["X"].get_value()[:4]})
        new = pm.sample_posterior_predictive(idata, predictions=True, **quiet).predictions["y"]
    assert idata.log_likelihood["y"].sizes == {"chain": 2, "draw": 200, "obs": 25}
    assert new.sizes == {"chain": 2, "draw": 200, "obs": 4}


@pytest.mark.parametrize("prior", [br.Ridge(), br.Horseshoe()], ids=repr)
def test_pymc_predicts_from_a_fast_engines_tree(prior):
    X, y = simulate(25, 3)
    fit = br.Regression(prior).fit(X, y)
    draws = pm.sample_posterior_predictive(fit.idata, model=fit.model, random_seed=1, progressbar=False)
    expected = fit.predict(X)
    gap = draws.posterior_predictive["y"].mean(["chain", "draw"]) - expected["mean"].to_numpy()
    assert (np.abs(gap) < ERRORS * expected["sd"].to_numpy() / np.sqrt(4000)).all()
    terms = pm.compute_log_likelihood(fit.idata, model=fit.model, extend_inferencedata=False, progressbar=False)
    np.testing.assert_allclose(terms["y"], fit.idata.log_likelihood["y"], rtol=1e-6)


def test_the_heteroscedastic_model_recovers_its_parameters():
    rng = np.random.default_rng(0)
    X = standardised(rng.normal(size=(500, 2)))
    posterior = sample(models.heteroscedastic_model(X, rng.normal(4 + X @ [2, -1], np.exp(-0.5 + X @ [0.6, 0]))))
    for name, truth in {"intercept": 4, "w": [2, -1], "noise_intercept": -0.5, "noise_w": [0.6, 0]}.items():
        assert_recovers(posterior[name], truth)


def test_the_multioutput_model_recovers_its_parameters():
    rng, w, sds, corr = (
        np.random.default_rng(0),
        np.array([[2, 0], [-1, 1]]),
        [0.5, 2],
        np.array([[1, -0.7], [-0.7, 1]]),
    )
    X = standardised(rng.normal(size=(500, 2)))
    posterior = sample(
        models.multioutput_model(X, X @ w + rng.multivariate_normal([1, -3], np.outer(sds, sds) * corr, 500))
    )
    for name, truth in {"intercept": [1, -3], "w": w, "sigma": sds}.items():
        assert_recovers(posterior[name], truth)
    assert_recovers(posterior["corr"][..., 0, 1], -0.7)
