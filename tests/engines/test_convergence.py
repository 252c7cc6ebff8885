import numpy as np
import pytest
from scipy.signal import lfilter
from support import SINE, simulate

import bayesreg as br
from bayesreg.engines.convergence import Convergence, has_mixed
from bayesreg.engines.nuts import sampling as nuts


@pytest.mark.parametrize("seed", range(30))
def test_the_screen_never_passes_what_arviz_fails(seed):
    rng = np.random.default_rng(seed)
    draws = lfilter([1], [1, -rng.uniform(-0.9, 0.95)], rng.normal(size=(4, 1000, 3)), axis=1)
    draws[0] = draws[0] * rng.choice([1, 1.5]) + rng.choice([0, 0.3]) * draws.std()
    assert has_mixed([draws]) == Convergence.of([draws]).ok


def test_divergences_are_a_fault():
    draws = [np.random.default_rng(0).normal(size=(4, 1000, 1))]
    assert Convergence.of(draws).ok
    assert "40 draws diverged" in str(Convergence.of(draws, divergences=40))


def test_nuts_compiles_once_for_any_shape_and_units():
    regression = br.Regression(br.Ridge())
    regression.fit(*simulate(30, 3), engine="nuts")
    compiled = len(nuts._families)
    fit = regression.fit(*simulate(50_000, 7, noise=1e7), engine="nuts")
    assert len(nuts._families) == compiled
    assert fit.draws("sigma").mean() == pytest.approx(1e7, rel=0.02)


def test_heavy_tails_do_not_slip_through_the_screen():
    for seed in range(15):
        fit = br.Regression(br.Horseshoe(), br.Polynomial(9)).fit(*SINE.sample(10, seed), seed=seed)
        assert fit.convergence.ok


@pytest.mark.parametrize("seed", range(30))
def test_the_screen_never_passes_heavy_tails_that_arviz_fails(seed):
    """Independent draws, under a width that drifts."""
    rng = np.random.default_rng(seed)
    memory = 1 - 10 ** rng.uniform(-2.5, -0.3)
    log_width = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(4, 1000, 3)), axis=1)
    draws = rng.normal(size=log_width.shape) * np.exp(rng.uniform(0.5, 2) * log_width)
    assert has_mixed([draws]) == Convergence.of([draws]).ok


def test_exact_draws_are_never_said_to_disagree():
    X, y = simulate(200, 60)
    fit = br.Regression().fit(X, y, draws=150)
    assert fit.convergence.r_hat > 1.01  # by chance, among so many variables
    assert fit.convergence.ok
    with pytest.warns(br.FitWarning, match="too few effective draws"):
        br.Regression().fit(X, y, draws=50)


def test_a_single_draw_has_not_converged():
    X, y = simulate(50, 3)
    with pytest.warns(br.FitWarning, match="not converged"):
        br.Regression(unpenalized=["x1"]).fit(X, y, draws=1, chains=1)
