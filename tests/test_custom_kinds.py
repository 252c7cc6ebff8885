"""Custom models of 0/1 and of counts, and what a custom fit keeps and shares."""

import io
import pickle
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy.signal import lfilter
from scipy.special import expit, log_expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from support import simulate
from tqdm import tqdm

import bayesreg as br
from bayesreg.engines.nuts import sampling
from bayesreg.engines.nuts.likelihood import log_likelihood
from bayesreg.engines.nuts.predictive import PREDICTORS
from bayesreg.engines.nuts.program import DENSITIES

slow = pytest.mark.slow


def baked(X, y):
    """Its priors hold numbers from the data as constants, and y is no pm.Data."""
    with pm.Model(coords={"feature": range(X.shape[1])}) as model:
        design = pm.Data("X", X)
        w = pm.Deterministic("w", y.std() * pm.Normal("z", dims="feature"), dims="feature")
        sigma = pm.HalfNormal("sigma", y.std())
        mu = pm.Deterministic("mu", y.mean() + design @ w)
        pm.Deterministic("residual", y - mu)
        pm.Deterministic("r2", mu.var() / (mu.var() + sigma**2))
        pm.Normal("y", mu, sigma, observed=y)
    return model


@slow
@pytest.mark.parametrize("name", ["logistic", "poisson"])
def test_coefficients_match_maximum_likelihood_on_many_rows(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(50, 10, 3000), "b": rng.normal(0, 5, 3000)})
    linear = 0.08 * (X["a"] - 50) - 0.1 * X["b"]
    y = rng.binomial(1, expit(linear - 4)) if name == "logistic" else rng.poisson(np.exp(linear))
    peer = LogisticRegression() if name == "logistic" else PoissonRegressor(alpha=0)
    peer.set_params(solver="newton-cholesky", tol=1e-9).fit(X, y)
    fit = br.CustomModel.named(name).fit(X, y)
    table = fit.coefficients()
    assert fit.predictive.discrete
    rows = fit.design.rows_of(fit.data)[:20]
    simulated = (fit.predictive.replicates(rows, rng) == 0).mean(axis=0)
    np.testing.assert_allclose(fit.predictive.cdf(rows, np.full(20, 0.5)), simulated, atol=0.05)
    assert list(table.index) == ["intercept", "a", "b"]
    assert ((table["mean"] - [peer.intercept_.item(), *peer.coef_.ravel()]).abs() < 0.4 * table["sd"]).all()
    assert fit.predict(X[:500])["mean"].mean() == pytest.approx(y[:500].mean(), rel=0.1, abs=0.015)


@slow
def test_one_compilation_serves_any_table_and_the_seed_alone_fixes_the_draws():
    model = br.CustomModel(baked)
    X, y = simulate(30, 2)
    alone = model.fit(X, y)
    assert set(alone.idata.posterior) == {"z", "sigma", "w", "r2"}
    assert not alone.predictive.discrete
    assert np.isnan(alone.coefficients().loc["intercept", "mean"])

    DENSITIES.recent.clear()
    PREDICTORS.recent.clear()
    model.fit(*simulate(50, 4, noise=1000))
    after = model.fit(X, y)
    assert (len(DENSITIES.recent), len(PREDICTORS.recent)) == (1, 1)
    np.testing.assert_allclose(after.draws("w"), alone.draws("w"))
    pd.testing.assert_frame_equal(after.predict(X), alone.predict(X))


@slow
def test_a_fit_whose_model_was_read_unpickles_in_another_process(tmp_path):
    X, y = simulate(30, 2)
    fit = br.CustomModel.named("student_t").fit(X, y)
    assert "nu" in fit.model
    (tmp_path / "fit").write_bytes(pickle.dumps((fit, X, fit.predict(X))))
    code = "import pickle; fit, X, known = pickle.load(open('fit', 'rb')); assert fit.predict(X).equals(known)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@slow
@pytest.mark.parametrize("model", [br.CustomModel(baked), br.Regression(br.Lasso())], ids=["custom", "built-in"])
def test_ctrl_c_stops_nuts(model, monkeypatch):
    """Ctrl-C comes with the first report of progress. Most of the draws must then never be made."""
    shares_done = []

    class Interrupting(tqdm):
        def update(self, draws):
            super().update(draws)
            if self.n and not shares_done:
                signal.raise_signal(signal.SIGINT)
            if self.n:
                shares_done.append(self.n / self.total)

    monkeypatch.setattr(sampling, "progress", lambda label, total: Interrupting(total=total, file=io.StringIO()))
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(*simulate(30, 2), engine="nuts", draws=2_000_000)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert max(shares_done) < 0.5


@pytest.mark.parametrize("y", [0, 1, 2])
def test_the_logistic_likelihood_and_its_slope_hold_far_into_the_tails(y):
    log_odds = pt.dvector()
    target = pm.Bernoulli.dist(logit_p=log_odds)
    ours = log_likelihood(target, pt.as_tensor(y))
    at = np.array([-800, -30, -1, 0, 2, 30, 800], dtype=float)
    wanted = log_expit((2 * y - 1) * at) if y < 2 else -np.inf
    np.testing.assert_allclose(ours.eval({log_odds: at}, mode="FAST_COMPILE"), wanted, atol=1e-15)
    slopes = pt.grad(ours.sum(), log_odds).eval({log_odds: at}, mode="FAST_COMPILE")
    np.testing.assert_allclose(slopes, y - expit(at) if y < 2 else 0, atol=1e-15)


@slow
def test_a_second_process_compiles_nothing_and_samples_its_own_table(tmp_path):
    code = (
        "import sys, numpy as np, bayesreg as br; from bayesreg.engines.nuts.program import DENSITIES;"
        "slope = float(sys.argv[1]); X = np.random.default_rng(0).normal(size=(int(sys.argv[2]), int(sys.argv[3])));"
        "fit = br.CustomModel.named('ridge').fit(X, slope * X[:, 0] + np.sin(np.arange(len(X))));"
        "print(fit.coefficients()['mean'].iloc[1], DENSITIES.recent[0][1]._callback.cache_hits)"
    )
    subprocess.run([sys.executable, "-c", code, "3", "100", "2"], check=True)
    slope, hits = subprocess.check_output([sys.executable, "-c", code, "-5", "150", "3"], text=True).split()
    assert float(slope) == pytest.approx(-5, abs=0.3)
    assert hits == "1"


def test_a_file_with_a_dataclass_and_postponed_annotations_loads_and_pickles(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from __future__ import annotations\nfrom dataclasses import dataclass\n"
        "@dataclass\nclass Settings:\n    width: float = 2.5\n"
        "def build(X, y):\n    return Settings().width\n"
    )
    model = br.CustomModel.from_file(tmp_path / "mine.py")
    (tmp_path / "mine.py").unlink()
    assert pickle.loads(pickle.dumps(model)).build(None, None) == 2.5


def test_shipped_models_are_found_from_any_folder_and_refuse_the_wrong_target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert br.CustomModel.named("student-t").name == "student_t"
    with pytest.raises(br.InputError, match=r'no model "probit".*logistic'):
        br.CustomModel.named("probit")
    with pytest.raises(br.InputError, match="must be 0 or 1"):
        br.CustomModel.named("logistic").fit(*simulate(10, 1))


@pytest.mark.slow
def test_the_logistic_model_gives_each_group_an_intercept(tmp_path):
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(30), 25)
    effects = rng.normal(0, 2, 30)
    X = pd.DataFrame(rng.normal(size=(30, 3))[patient], columns=list("abc")).assign(patient=patient)
    y = (rng.logistic(size=750) < effects[patient]).astype(int)
    model = br.CustomModel.named("logistic")
    fit = model.fit(X, y, groups="patient", draws=2000)
    assert np.median(fit.draws("group_scale")) == pytest.approx(effects.std(), rel=0.3)

    new = X.iloc[[0, 0, 0]].assign(patient=[effects.argmin(), effects.argmax(), 99])
    lowest, highest, stranger = (row for _, row in fit.predict(new).iterrows())
    assert lowest["mu_upper"] < 0.3 < 0.7 < highest["mu_lower"]
    assert stranger["mu_lower"] < 0.15 < 0.85 < stranger["mu_upper"]
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(br.load(tmp_path / "fit.nc").predict(new), fit.predict(new))


def drifting(rows, seed):
    """Five unrelated random walks, and a target of 0 and 1 whose log odds drift with a correlation of 0.95."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 5)).cumsum(axis=0), columns=list("abcde"))
    log_odds = lfilter([0.62], [1, -0.95], rng.normal(size=rows + 100))[100:]
    return X.assign(date=pd.date_range("2000", periods=rows, freq="MS")), rng.binomial(1, expit(log_odds))


def test_time_is_found_for_a_target_of_0_and_1_only_where_it_drifts():
    model = br.CustomModel.named("logistic")
    tables = [drifting(300, seed) for seed in range(20)]
    assert sum(model.prepare(X, y).time is not None for X, y in tables) >= 14
    rng = np.random.default_rng(0)
    assert all(model.prepare(X, rng.permutation(y)).time is None for X, y in tables)


@slow
def test_stretches_of_time_keep_the_logistic_model_from_false_alarms():
    model = br.CustomModel.named("logistic")

    def false_alarms(time):
        fits = [model.refit(model.prepare(*drifting(200, seed), time=time), seed=0, draws=300) for seed in range(16)]
        ends = pd.concat(fit.coefficients().loc[list("abcde")] for fit in fits)
        return np.mean((ends["lower"] > 0) | (ends["upper"] < 0))

    assert false_alarms("date") < 0.1 + 2 * np.sqrt(0.1 * 0.9 / 80) < false_alarms(None)


@pytest.mark.slow
def test_the_logistic_model_converges_with_few_rows_for_its_columns():
    X, y = simulate(100, 60)
    assert br.CustomModel.named("logistic").fit(X, y > np.median(y)).convergence.ok
