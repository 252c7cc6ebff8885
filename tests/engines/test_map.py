from fractions import Fraction

import numpy as np
import pytest
from sklearn import linear_model
from support import simulate, standardised

import bayesreg as br
from bayesreg.engines.map.paths import many_paths, path
from bayesreg.engines.problem import Reduced

TIGHT = {"tol": 1e-14, "max_iter": 10**6}


@pytest.mark.parametrize("lam", [0.5, 40, 2000, 1e6])
def test_it_agrees_with_scikit_learn(diabetes, lam):
    X, y = diabetes
    peers = {
        br.Ridge(lam=lam): linear_model.Ridge(lam),
        br.Lasso(lam=lam): linear_model.Lasso(lam / len(y), **TIGHT),
        br.ElasticNet(lam, 0.7): linear_model.ElasticNet(lam / len(y), l1_ratio=0.7, **TIGHT),
    }
    for prior, peer in peers.items():
        mode = br.Regression(prior).find_map(X, y)
        peer.fit(standardised(X), y)
        np.testing.assert_allclose(mode.w, peer.coef_, atol=1e-8)
        np.testing.assert_array_equal(mode.w == 0, peer.coef_ == 0)
        np.testing.assert_allclose(mode.predict(X), peer.predict(standardised(X)), atol=1e-7)


@pytest.mark.parametrize("intercept", [True, False])
def test_unscaled_columns_agree_with_scikit_learn(intercept):
    X, y = simulate(40, 5)
    X = np.column_stack([X * [1, 3, 0.3, 10, 1] + 1, np.full(40, 2.0)])
    mode = br.Regression(br.Lasso(lam=3), intercept=intercept, standardize=False).find_map(X, y)
    peer = linear_model.Lasso(3 / 40, fit_intercept=intercept, **TIGHT).fit(X, y)
    np.testing.assert_allclose(mode.coefficients, [peer.intercept_, *peer.coef_[: 5 if intercept else 6]], atol=1e-8)


def test_least_squares_keeps_seven_digits_on_a_polynomial_as_ill_conditioned_as_nists_filip():
    rng = np.random.default_rng(0)
    x = rng.uniform(-8.8, -3.1, 82)
    y = 0.85 + 0.06 * np.tanh(2 * (x + 6.5)) + 0.003 * rng.normal(size=82)
    rows = np.array([[Fraction(a) ** k for k in range(11)] + [Fraction(b)] for a, b in zip(x, y, strict=True)])
    system = rows[:, :-1].T @ rows  # the normal equations, solved without rounding
    for k in range(11):
        system[k] /= system[k, k]
        system -= np.outer(system[:, k] * (np.arange(11) != k), system[k])
    mode = br.Regression(br.Ridge(lam=0), br.Polynomial(10)).find_map(x, y)
    np.testing.assert_allclose(mode.coefficients, system[:, -1].astype(float), rtol=1e-7 * 10**0.5)


@pytest.mark.parametrize("prior", [br.Ridge(), br.Lasso(), br.ElasticNet()], ids=repr)
@pytest.mark.parametrize("shape", [(12, 20), (60, 5), (9, 1)])
@pytest.mark.parametrize("lams", [[3.0, 1e-3, 50.0], [0.0, 1.0]])
def test_many_paths_are_the_single_paths(prior, shape, lams):
    X, y = map(np.array, zip(*(simulate(*shape, seed=seed) for seed in range(3)), strict=True))
    single = [
        path(Reduced.of(*pair, intercept=False), prior.penalty, np.array(lams)) for pair in zip(X, y, strict=True)
    ]
    np.testing.assert_allclose(many_paths(X, y, prior.penalty, np.array(lams)), single, atol=1e-8)


def test_reducing_in_chunks_keeps_the_residual_sum_of_squares():
    X, y = simulate(300_000, 8)
    X, w = standardised(X), np.arange(8.0)
    assert Reduced.of(X, y, True).residual_squares(w) == pytest.approx(np.sum((y - y.mean() - X @ w) ** 2), rel=1e-12)


@pytest.mark.parametrize("lam", [1e-16, 1e-10, 1e-5])
def test_a_vanishing_elastic_net_is_least_squares(diabetes, lam):
    found, plain = (br.Regression(br.ElasticNet(value)).find_map(*diabetes).w for value in (lam, 0))
    np.testing.assert_allclose(found, plain, atol=1e-4)


@pytest.mark.parametrize("prior", [br.Ridge(lam=0), br.Ridge(lam=1e-20), br.Lasso(lam=1e-14)], ids=repr)
def test_unscaled_columns_of_very_different_sizes_all_count(prior):
    X, y = simulate(30, 3)
    sizes = np.array([1e9, 1e-4, 1])
    found = br.Regression(prior, standardize=False).find_map(X * sizes, y).w * sizes
    np.testing.assert_allclose(found, linear_model.LinearRegression().fit(X, y).coef_, rtol=1e-6)
