"""The PyMC models are ordinary PyMC, and are the plain files in models/."""

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytest
from support import ERRORS, assert_same_posterior, plain_model, simulate, standardised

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


@pytest.mark.slow
def test_the_heteroscedastic_model_recovers_its_parameters():
    rng = np.random.default_rng(0)
    X = standardised(rng.normal(size=(500, 2)))
    posterior = sample(models.heteroscedastic_model(X, rng.normal(4 + X @ [2, -1], np.exp(-0.5 + X @ [0.6, 0]))))
    for name, truth in {"intercept": 4, "w": [2, -1], "noise_intercept": -0.5, "noise_w": [0.6, 0]}.items():
        assert_recovers(posterior[name], truth)


@pytest.mark.slow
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


def test_the_builders_take_terms_and_give_coefficients_in_the_users_units():
    X, y = simulate(40, 3)
    X = pd.DataFrame(X * [1, 10, 100] + 5, columns=["a", "b", "c"]).assign(shop=np.arange(40) % 5)
    terms = {"smooth": ["a"], "interactions": [("a", "b")], "unpenalized": ["c"]}
    model = models.lasso_model(X, y, groups="shop", **terms)
    fit = br.Regression(br.Lasso(), **terms).fit(X, y, groups="shop")
    assert {variable.name for variable in model.free_RVs} == set(fit.posterior) - {"lam"}
    point = {model[name]: fit.draws(name)[0, 0] for name in ("intercept", "w", "free", "u")}
    np.testing.assert_allclose(model["coef"].eval(point, mode="FAST_COMPILE"), fit.coefficient_draws()[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "prior", [br.Ridge(lam=3), br.Lasso(), br.Horseshoe(), br.Dropout(), br.ElasticNet(unit=2)], ids=repr
)
def test_a_priors_weights_give_its_posterior_in_a_model_of_ones_own(prior):
    X, y = simulate(40, 6, noise=3)
    X = standardised(X)
    with pm.Model() as model:
        w = prior.weights("w", X, sigma=3.0)
        pm.Normal("y", pm.Normal("intercept", y.mean(), 10 * y.std()) + X @ w, 3.0, observed=y)
    tree = nutpie.sample(nutpie.compile_pymc_model(model), draws=2000, chains=2, seed=1, progress_bar=False)
    assert tree.sample_stats["diverging"].mean() <= 0.002
    assert_same_posterior(br.Regression(prior, noise=3.0).fit(X, y).idata.posterior, tree.posterior, ["w"])


def test_two_sets_of_weights_share_a_model():
    X, _ = simulate(20, 5)
    with pm.Model(coords={"feature": ["one"]}) as model:
        sigma = pm.HalfNormal("sigma")
        first = br.Horseshoe().weights("first", X[:, :2], sigma)
        second = br.Horseshoe().weights("second", pm.Data("X", X[:, 2:]), sigma)
    assert [draw.shape for draw in pm.draw([first, second], mode="FAST_COMPILE")] == [(2,), (3,)]
    assert {"first::scale", "second::local"} < set(model.named_vars)
