"""What is particular to one prior."""

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, stats
from support import SINE, simulate

import bayesreg as br


@pytest.mark.parametrize("scale", [1e-5, 0.3, 40.0])
def test_the_elastic_net_is_normalised_and_draws_from_its_density(scale):
    distribution = br.ElasticNet(l1_ratio=0.4).distribution(np.float64(scale), 4001)
    grid = np.linspace(-20, 20, 4001) * scale
    cdf = integrate.cumulative_simpson(np.exp(pm.logp(distribution, grid).eval(mode="FAST_COMPILE")), x=grid, initial=0)
    assert cdf[-1] == pytest.approx(1, abs=1e-6)
    draws = pm.draw(distribution, random_seed=0, mode="FAST_COMPILE")
    assert stats.kstest(draws, lambda w: np.interp(w, grid, cdf)).pvalue > 1e-4


@pytest.mark.parametrize(("ratio", "pure"), [(0, br.Ridge()), (1, br.Lasso())])
def test_the_elastic_net_ends_in_ridge_and_lasso(ratio, pure):
    X, y = simulate(30, 4)
    fits = [br.Regression(prior).fit(X, y).coefficients() for prior in (br.ElasticNet(l1_ratio=ratio), pure)]
    np.testing.assert_allclose(*fits)


def test_the_horseshoe_has_no_map_and_finds_a_sparse_truth():
    X, y = simulate(60, 40, correlation=0)
    fits = {prior.name: br.Regression(prior).fit(X, y) for prior in (br.Horseshoe(), br.Ridge())}
    assert fits["horseshoe"].map is None
    assert fits["horseshoe"].coefficients()["map"].isna().all()
    assert br.compare(fits).winner == "horseshoe"


def test_dropout_is_what_training_with_random_masks_reaches():
    rng, (X, y), rate = np.random.default_rng(0), simulate(30, 4), 0.3
    X = X * [1, 5, 0.2, 2] + 1
    runs = []
    for _ in range(20):
        masked = np.tile(X, (500, 1)) * (rng.random((500 * len(X), 4)) > rate) / (1 - rate)
        runs.append(np.linalg.lstsq(masked, np.tile(y, 500))[0])
    mode = br.Regression(br.Dropout(rate), intercept=False, standardize=False).find_map(X, y)
    assert (np.abs(np.mean(runs, axis=0) - mode.w) < 5 * stats.sem(runs)).all()


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("basis", [br.Polynomial(4), br.Spline(7), br.GaussianBasis(6, 0.2, (0, 1), constant=True)])
def test_the_gradient_penalty_is_the_mean_squared_slope(basis, standardize):
    x, y = SINE.sample(40)
    mode = br.Regression(br.GradientPenalty(lam=0.3), basis, standardize=standardize).find_map(x, y)
    inward = 1e-7 * np.sign(x.mean() - x)  # a spline is level beyond the end points
    Z = mode.design.transform(x)
    slopes = (mode.design.transform(x + inward) - Z) / inward * (x.std() if standardize else 1)
    stacked = np.vstack([Z, np.sqrt(0.3 / len(x)) * slopes])
    w = np.linalg.lstsq(stacked, np.r_[y - y.mean(), np.zeros(len(x))], rcond=1e-7)[0]
    np.testing.assert_allclose(mode.predict(x), y.mean() + Z @ w, atol=1e-4)


def test_the_gradient_penalty_is_training_with_a_little_input_noise():
    (x, y), blur, basis = SINE.sample(30), 0.01, br.GaussianBasis(8, 0.15, (0, 1))
    nodes, weights = np.polynomial.hermite_e.hermegauss(9)  # the average over the noise, without sampling it
    roots = np.repeat(np.sqrt(weights), len(x))[:, None]
    blurred = basis((x[:, 0] + blur * nodes[:, None]).ravel())
    trained = np.linalg.lstsq(blurred * roots, np.tile(y, 9) * roots[:, 0])[0]

    def gap(lam):
        regression = br.Regression(br.GradientPenalty(lam=lam), basis, intercept=False, standardize=False)
        return np.abs(regression.find_map(x, y).predict(x) - basis(x[:, 0]) @ trained).max()

    assert gap(len(x) * blur**2) < 0.01
    assert gap(len(x) * blur**2) < gap(10 * len(x) * blur**2) / 3


def test_a_singular_gradient_penalty_is_still_a_proper_prior():
    x, y = SINE.sample(10)
    basis = br.GaussianBasis(24, 0.1, (0, 1), constant=True)
    fit = br.Regression(br.GradientPenalty(), basis, intercept=False, standardize=False).fit(x, y + 5)
    assert np.isfinite(fit.coefficients()).all(axis=None)
    assert fit.predict(x)["mean"].mean() == pytest.approx(y.mean() + 5, abs=0.1)


@pytest.mark.parametrize("factor", [0.001, 1000])
def test_the_learned_elastic_net_owes_nothing_to_the_targets_units(diabetes, factor):
    X, y = diabetes
    plain, rescaled = (br.Regression(br.ElasticNet()).fit(X, y * each) for each in (1, factor))
    np.testing.assert_allclose(rescaled.coefficients() / factor, plain.coefficients(), rtol=1e-5)
    assert np.array_equal(rescaled.map.w == 0, plain.map.w == 0)
