import subprocess
import sys
from dataclasses import replace

import arviz as az
import numpy as np
import pytest
from scipy import stats
from support import SINE, assert_same_posterior, simulate, standardised

import bayesreg as br
from bayesreg.engines import running
from bayesreg.engines.gibbs import chains as gibbs
from bayesreg.engines.gibbs import plans
from bayesreg.engines.gibbs.state import Step
from bayesreg.engines.problem import Problem, Reduced
from bayesreg.priors.lasso import draw_latent

PLAIN_BLOCKS = plans.Plan("block", [[Step.LATENTS, Step.BLOCK + 4, Step.HYPER]], seconds=1e-5)


def force_wide_moves(monkeypatch):
    choose = plans.choose
    monkeypatch.setattr(plans, "choose", lambda problem, ridge, _: choose(problem, ridge, "wide"))


def wrong_refresh(rng, w, scale, constants, latents):
    """The lasso's conditional, with a stray factor of 2."""
    for j in range(len(w)):
        latents[j] = draw_latent(rng, 2 * abs(w[j]) / scale)


class WrongLasso(br.Lasso):
    @property
    def mixture(self):
        return replace(super().mixture, refresh=wrong_refresh)


def elastic_weights(rng, scale, size):
    t = 1 / (scale + scale**2)
    return stats.truncnorm.rvs(t**0.5, np.inf, -1, t**-0.5, size, random_state=rng) * rng.choice([-1, 1], size)


PRIOR_DRAWS = {
    br.Ridge: lambda rng, scale, size: rng.normal(0, scale, size),
    br.Lasso: lambda rng, scale, size: rng.laplace(0, scale, size),
    br.ElasticNet: elastic_weights,
    br.Horseshoe: lambda rng, scale, size: rng.normal(0, scale, size) * rng.standard_cauchy(size),
}


def statistics(w, sigma, scale, data):
    size = np.abs(w)
    return sigma, scale, w[..., 0], size.max(axis=-1), np.median(size, axis=-1) / scale, data.residual_squares(w)


def calibration(prior, draw_weights, method, shape, runs=800):
    """Simulation-based calibration (Talts et al. 2018): the smallest p-value for uniform ranks of the truth."""
    rng, X, y_sd, ranks = np.random.default_rng(0), standardised(simulate(*shape)[0]), 3.0, []
    for _ in range(runs):
        sigma = abs(rng.normal(0, y_sd))
        scale = abs(rng.standard_cauchy()) * sigma / np.sqrt(shape[1])
        w = draw_weights(rng, scale, shape[1])
        data = replace(Reduced.of(X, X @ w + rng.normal(0, sigma, shape[0]), True), y_sd=y_sd)
        chains = gibbs.Chains(Problem(data, prior, None, None), 1, rng, method)
        chains.warm_up(300)
        draws = chains.run(19, 60)
        sampled = statistics(draws["w"], draws["sigma"], draws["scale"], data)
        truths = statistics(w, sigma, scale, data)
        ranks.append([(values < truth).sum() for values, truth in zip(sampled, truths, strict=True)])
    # Uniform ranks have a known mean, which a bias would shift, and a known spread, which a wrong width would.
    offsets, uniform = np.array(ranks) - 9.5, np.arange(20) - 9.5
    z = [((offsets**k).mean(axis=0) - (uniform**k).mean()) / (uniform**k).std() * np.sqrt(runs) for k in (1, 2)]
    return 2 * stats.norm.sf(np.abs(z).max())


KERNELS = [
    ("directions", (12, 4)),
    ("columns", (12, 4)),
    ("wide", (6, 12)),
    ("block", (12, 4)),
    ("block", (6, 12)),
]


@pytest.mark.parametrize(
    ("family", "method", "shape"),
    [(family, *kernel) for family in PRIOR_DRAWS for kernel in KERNELS if kernel[0] == "block" or not family().spiky],
)
@pytest.mark.slow
def test_each_kernel_is_calibrated(family, method, shape):
    assert calibration(family(), PRIOR_DRAWS[family], method, shape) > 1e-4


@pytest.mark.parametrize("family", [br.Lasso, br.Horseshoe])
@pytest.mark.slow
def test_the_steps_that_go_with_blocks_on_many_columns_are_calibrated(family, monkeypatch):
    monkeypatch.setattr(plans, "NARROW", 0)
    assert calibration(family(), PRIOR_DRAWS[family], "block", (6, 12)) > 1e-4


@pytest.mark.parametrize(("method", "shape"), KERNELS)
@pytest.mark.slow
def test_calibration_catches_a_wrong_conditional(method, shape):
    assert calibration(WrongLasso(), PRIOR_DRAWS[br.Lasso], method, shape) < 1e-4


def spectra():
    """60 smooth curves at 400 wavelengths, and a target that reads a few of their peaks."""
    rng = np.random.default_rng(0)
    amounts = rng.normal(size=(60, 12))
    X = amounts @ br.GaussianBasis(12, 0.06, (0, 1))(np.linspace(0, 1, 400)).T + 0.003 * rng.normal(size=(60, 400))
    return X, amounts[:, 2] - amounts[:, 7] + 0.1 * rng.normal(size=60)


HARD = {
    "degree 9 on 10 points": (br.Polynomial(9), SINE.sample(10)),
    "24 bumps on 25 points": (br.GaussianBasis(24, 0.1, (0, 1)), SINE.sample(25)),
    "spectra": (None, spectra()),
    "wide": (None, simulate(40, 150, 0.9)),
    "no signal": (None, (simulate(100, 20)[0], simulate(100, 1, seed=5)[1])),
}


@pytest.mark.parametrize("case", HARD)
def test_the_lasso_mixes_by_default(case):
    basis, data = HARD[case]
    posterior = br.Regression(br.Lasso(), basis).fit(*data).idata.posterior.to_dataset()
    assert az.rhat(posterior).max().to_dataarray().max() < 1.01
    assert az.ess(posterior).min().to_dataarray().min() > 400


def test_a_short_run_samples_on_and_keeps_its_shape():
    fit = br.Regression(br.Horseshoe()).fit(*simulate(30, 30, 0.9), draws=400)
    assert fit.info["thinning"] > 1
    assert fit.shape == (4, 400)
    assert fit.convergence.ok


def test_sampling_on_is_bounded(monkeypatch):
    monkeypatch.setattr(running, "MAX_SECONDS", 0)
    with pytest.warns(br.FitWarning, match="not converged"):
        br.Regression(br.Horseshoe()).fit(*simulate(30, 30, 0.9), draws=400)


def test_draws_do_not_depend_on_how_the_run_is_cut_up(monkeypatch):
    regression, data = br.Regression(br.Lasso()), simulate(30, 60)
    whole = regression.fit(*data).draws("w")
    monkeypatch.setattr(running, "SEGMENT_SECONDS", 1e-3)
    np.testing.assert_allclose(regression.fit(*data).draws("w"), whole, atol=1e-6)


def test_fast_engines_import_no_pymc():
    code = """
import sys, bayesreg as br
for prior in br.Ridge(), br.Lasso():
    fit = br.Regression(prior).fit(*br.load_example())
    fit.idata, fit.coefficients()
assert not {"pymc", "pytensor", "nutpie", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("prior", [br.Lasso(), br.Horseshoe()], ids=["lasso", "horseshoe"])
def test_many_turns_on_a_tridiagonal_give_the_posterior_of_a_few_on_cholesky_factors(prior, monkeypatch):
    X, y = simulate(6, 50, noise=30)
    fit = br.Regression(prior).fit(X, y, draws=2000)
    assert fit.info["method"] == "block"
    ours = fit.idata.posterior
    monkeypatch.setattr(plans, "blocks", lambda *_, **__: PLAIN_BLOCKS)
    assert_same_posterior(ours, br.Regression(prior).fit(X, y, draws=8000).idata.posterior, ("sigma", "scale"))


@pytest.mark.parametrize(
    ("prior", "noise"),
    [(br.Lasso(), None), (br.ElasticNet(), None), (br.Lasso(), 1.5), (br.Lasso(scale=0.1), None)],
    ids=["lasso", "elastic net", "known noise", "known scale"],
)
@pytest.mark.slow
def test_the_moves_for_wide_data_give_the_posterior_of_plain_blocks(prior, noise, monkeypatch):
    regression = br.Regression(prior, noise=noise)
    X, y = simulate(70, 260)
    force_wide_moves(monkeypatch)
    fit = regression.fit(X, y, draws=4000)
    assert fit.info["method"] == "wide"
    monkeypatch.setattr(plans, "choose", lambda *_: PLAIN_BLOCKS)
    monkeypatch.setattr(plans, "blocks", lambda *_, **__: PLAIN_BLOCKS)
    largest = {"feature": np.argsort(-np.abs(fit.predictive.w.mean(axis=0)))[:12]}
    expected = regression.fit(X, y, draws=4000).idata.posterior.isel(largest)
    assert_same_posterior(fit.idata.posterior.isel(largest), expected, ("w", *fit.learned[1:]))


def test_sweeps_that_do_not_mix_give_way_to_blocks(monkeypatch):
    force_wide_moves(monkeypatch)
    fit = br.Regression(br.Lasso(), noise=0.001).fit(*simulate(20, 60))
    assert fit.info["method"] == "block"
    assert fit.convergence.ok


def test_sampling_on_keeps_the_draws_so_far_evenly_spaced():
    steps = []

    def run(draws, thin):
        start = sum(steps)
        steps.append(draws * thin)
        return {"sigma": np.tile(start + thin * np.arange(1.0, draws + 1), (4, 1))}

    sampled = running.sample_on(run, lambda found: {"x": found["sigma"][..., None]}, 501, 1e-9, most_thinning=4)
    assert sampled.attrs == {"thinning": 4}
    assert sampled.posterior["sigma"].shape == (4, 501)
    assert set(np.diff(sampled.posterior["sigma"]).ravel()) == {4}


@pytest.mark.slow
def test_stretching_the_small_weights_leaves_the_horseshoes_posterior_alone(monkeypatch):
    regression = br.Regression(br.Horseshoe())
    X, y = simulate(80, 40)
    ours = regression.fit(X, y, draws=8000).idata.posterior
    monkeypatch.setattr(plans, "NARROW", 40)
    assert_same_posterior(ours, regression.fit(X, y, draws=30_000).idata.posterior, ("w", "sigma", "scale"))


@pytest.mark.parametrize("method", ["directions", "columns", "wide"])
def test_the_residual_stays_that_of_the_weights_in_a_long_run(method):
    """Without a signal, stretches are long and often accepted, and each multiplies the rounding error."""
    X, _ = simulate(14, 3)
    data = Reduced.of(standardised(X), np.random.default_rng(1).normal(size=14), intercept=True)
    chains = gibbs.Chains(Problem(data, br.Lasso(), None, None), 4, np.random.default_rng(0), method)
    chains.warm_up(150)
    chains.run(1, 50_000)
    for chain in chains.chains:
        np.testing.assert_allclose(chain.residual[:3], data.z - data.R @ chain.w, atol=1e-8)
