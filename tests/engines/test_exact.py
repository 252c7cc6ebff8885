import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp
from support import ERRORS, simulate, standardised

import bayesreg as br
from bayesreg.engines import factoring
from bayesreg.engines.problem import Reduced


@pytest.mark.parametrize("shape", [(5, 2), (8, 12)])
@pytest.mark.parametrize("scale", [None, 9.0])
@pytest.mark.parametrize("noise", [None, 5.0])
def test_evidence_and_hyperparameters_match_a_brute_force_integral(shape, scale, noise):
    """The oracle is the dense n x n marginal likelihood, summed over a plain grid."""
    X, y = simulate(*shape, noise=7)
    Z = standardised(X)
    logs = np.arange(-14, 12, 0.05)
    sigma, s = np.meshgrid(np.exp(logs) if noise is None else noise, np.exp(logs) if scale is None else scale)
    signal, vectors = np.linalg.eigh(Z @ Z.T + np.ones((len(y), len(y))) * 1e3)  # the last one is the constant
    signal = np.append(np.maximum(signal[:-1], 0), 0)
    variances = s[..., None] ** 2 * signal + sigma[..., None] ** 2
    variances[..., -1] += len(y) * 100 * y.var()
    log_p = stats.norm.logpdf((y - y.mean()) @ vectors, 0, np.sqrt(variances)).sum(axis=-1)
    if noise is None:
        log_p += stats.halfnorm.logpdf(sigma, scale=y.std()) + np.log(sigma * 0.05)
    if scale is None:
        log_p += stats.halfcauchy.logpdf(s, scale=sigma / np.sqrt(shape[1])) + np.log(s * 0.05)

    fit = br.Regression(br.Ridge(scale=scale), noise=noise).fit(X, y, draws=10_000)
    assert fit.idata.posterior.attrs["log_evidence"] == pytest.approx(logsumexp(log_p), abs=1e-3)
    for name, grid in {"sigma": sigma, "scale": s}.items():
        draws, expected = np.log(fit.draws(name)).ravel(), np.average(np.log(grid), weights=np.exp(log_p - log_p.max()))
        assert draws.mean() == pytest.approx(expected, abs=ERRORS * draws.std() / 200 + 1e-12)


def test_the_grid_follows_a_sharp_posterior():
    X, y = simulate(200_000, 3, noise=0.01)
    sigma = br.Regression(br.Ridge(scale=1)).fit(X, y).draws("sigma")
    assert sigma.std() / sigma.mean() == pytest.approx(1 / np.sqrt(2 * 200_000), rel=0.06)


@pytest.mark.parametrize("shape", [(900, 150), (150, 900), (3000, 70)])
@pytest.mark.parametrize("oddity", ["none", "a copied column", "a near copy", "tiny units", "no noise"])
def test_the_shortcut_for_large_designs_gives_the_factors_of_qr(shape, oddity, monkeypatch):
    X, y = simulate(*shape)
    if oddity in ("a copied column", "a near copy"):
        X[:, 1] = X[:, 0] + (1e-8 * X[:, 1] if oddity == "a near copy" else 0)
    if oddity == "tiny units":
        X[:, 0] *= 1e-14
    if oddity == "no noise":
        y = X[:, :5].sum(axis=1)
    X -= X.mean(axis=0)
    ours = Reduced.of(X, y, intercept=True)
    monkeypatch.setattr(factoring, "WORTH_A_SHORTCUT", np.inf)
    expected = Reduced.of(X, y, intercept=True)
    np.testing.assert_allclose(ours.d, expected.d, rtol=1e-9)
    assert ours.rss == pytest.approx(expected.rss, rel=1e-9, abs=1e-18)
    assert ours.exact_fit == expected.exact_fit
    least_squares = [data.z / data.d @ data.directions for data in (ours, expected)]
    np.testing.assert_allclose(*least_squares, rtol=1e-7, atol=1e-9)
