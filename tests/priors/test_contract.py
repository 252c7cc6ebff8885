"""What every prior must do. A new file in bayesreg/priors/ is picked up here by itself."""

import numpy as np
import nutpie
import pymc as pm
import pytest
from support import assert_same_posterior, plain_model, simulate, standardised

import bayesreg as br
from bayesreg.engines.gibbs import plans
from bayesreg.engines.gibbs.plans import choose

FAMILIES = [family for family in br.Prior.families.values() if family.__module__.startswith("bayesreg.")]
every_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)


def reference(model):
    compiled = nutpie.compile_pymc_model(model)
    return nutpie.sample(compiled, draws=3000, tune=1000, chains=4, seed=1, target_accept=0.99, progress_bar=False)


def check_every_engine(regression, X, y, expected, monkeypatch):
    for engine in ["exact"] * regression.prior.gaussian + ["nuts"]:
        assert_same_posterior(regression.fit(X, y, engine=engine, draws=1500).idata.posterior, expected)
    for method in ["block"] + ["directions", "columns", "wide"] * (not regression.prior.spiky):
        monkeypatch.setattr(plans, "choose", lambda problem, ridge, _, method=method: choose(problem, ridge, method))
        fit = regression.fit(X, y, engine="gibbs", draws=20_000)
        assert fit.info["method"] == method
        assert_same_posterior(fit.idata.posterior, expected)


@every_family
@pytest.mark.slow
def test_engines_agree_with_nuts_on_few_rows_and_large_noise(family, monkeypatch):
    """Ridge and lasso are held to the plain files in models/, and the others to their own PyMC view."""
    noise = 0.05 if family is br.ElasticNet else 40
    X, y = simulate(14, 3, noise=noise)
    y += 4 * noise * X[:, 0]  # with a weak signal the centred reference would miss the funnel at scale = 0
    regression = br.Regression(family())
    if regression.prior.shaped:
        X, regression = X[:, 0], br.Regression(family(), br.Polynomial(3), standardize=False)
    plain = family in (br.Ridge, br.Lasso)
    model = plain_model(family.name, standardised(X), y) if plain else regression.to_pymc(X, y)
    check_every_engine(regression, X, y, reference(model).posterior, monkeypatch)


@pytest.mark.parametrize("family", [br.Ridge, br.Lasso], ids=["ridge", "lasso"])
@pytest.mark.slow
def test_engines_agree_with_nuts_under_a_strong_prior_on_wide_data(family, monkeypatch):
    X, y = simulate(8, 10, noise=0.02)
    model = pm.do(plain_model(family.name, standardised(X), y), {"scale": 0.004})
    expected = reference(model).posterior
    check_every_engine(br.Regression(family(scale=0.004)), X, y, expected, monkeypatch)


@every_family
def test_pymc_log_density_differences_are_penalty_differences(family):
    X, y = simulate(20, 2, noise=3)
    regression = br.Regression(family(lam=2.5), br.Polynomial(2), noise=3.0)
    if regression.prior.penalty is None:
        with pytest.raises(br.InputError, match="no MAP"):
            regression.find_map(X, y)
        return
    model, training = regression.to_pymc(X, y), regression.train(regression.prepare(X, y))
    w = np.random.default_rng(0).normal(size=(5, 4))
    logp = model.compile_logp(vars=[model["w"]], mode="FAST_COMPILE")
    densities = [logp({"w": row, "intercept": 0.0}) for row in w]
    penalties = regression.prior.penalty.of_each(training.whitened_weights(w)).sum(axis=1)
    np.testing.assert_allclose(-(3.0**2) * np.diff(densities), 2.5 * np.diff(penalties), rtol=1e-7)


@pytest.mark.parametrize("family", [family for family in FAMILIES if family().penalty], ids=lambda family: family.name)
@pytest.mark.parametrize("seed", range(12))
def test_the_map_meets_its_optimality_conditions(family, seed):
    rng = np.random.default_rng(seed)
    X, y = simulate(
        rng.integers(5, 40), rng.integers(2, 60), rng.choice([0, 0.9, 0.9999]), 10 ** rng.uniform(-2, 2), seed
    )
    X = np.column_stack([X, -2 * X[:, 0], X[:, 0] + X[:, 1]])
    lam = np.abs(standardised(X).T @ y).max() * 10 ** rng.uniform(-5, 0.2)
    regression = br.Regression(family(lam=lam))
    mode, training = regression.find_map(X, y), regression.train(regression.prepare(X, y))
    Z, penalty = standardised(X), regression.prior.penalty
    u = training.whitened_weights(mode.w[None])[0]
    pull = training.whiten(Z).T @ (y - mode.predict(X)) / lam - penalty.l2 * u
    tolerance = 1e-7 * (1 + np.abs(penalty.l2 * u).max())
    np.testing.assert_allclose(pull[u != 0], penalty.l1 * np.sign(u[u != 0]), atol=tolerance)
    assert (np.abs(pull[u == 0]) <= penalty.l1 + tolerance).all()


@every_family
def test_it_works_in_compare_decompose_and_a_saved_fit(family, tmp_path):
    X, y = simulate(40, 3)
    regression = br.Regression(br.Prior.named(family.name), br.Spline(4))
    fit = regression.fit(X, y)
    fit.save(tmp_path / "fit.nc")
    assert br.load(tmp_path / "fit.nc").predict(X).equals(fit.predict(X))
    assert br.compare({"it": fit, "null": br.Regression(br.Ridge(scale=1e-6)).fit(X, y)}).winner == "it"
    result = br.decompose(regression, br.Resampling(X, y), lam=[0.05], datasets=6, estimator="mean")
    assert 0 < result["posterior_variance"].item() < result["test_error"].item() < y.var()


@every_family
def test_lam_and_scale_say_the_same(family):
    prior = family()
    assert prior.lam_from(3.0, prior.scale_from(3.0, 0.7)) == pytest.approx(0.7)
    for options in ({"scale": 0}, {"scale": np.nan}, {"lam": -1}, {"scale": 1, "lam": 1}):
        with pytest.raises(br.InputError):
            family(**options)
