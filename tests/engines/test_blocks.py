"""The block sampler against independent answers: algebra, NUTS on the PyMC graph, and the plain files in models/."""

import importlib
import pkgutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import stats
from support import assert_same_posterior, plain_model, simulate, standardised

import bayesreg as br
import bayesreg.noise
from bayesreg.engines.blocks import layout, wide

for module in pkgutil.iter_modules(bayesreg.noise.__path__):
    importlib.import_module(f"bayesreg.noise.{module.name}")
NOISES = [noise for noise in br.Noise.__subclasses__() if noise.__module__.startswith("bayesreg.")]
WEIGHTS = np.random.default_rng(1).uniform(5, 60, 36)


def table(rows=36):
    """Few rows and units far from 1, so that every prior matters."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.uniform(0, 6, rows), "b": rng.normal(50, 9, rows), "c": rng.normal(size=rows)})
    X["kind"] = rng.choice(list("pqr"), rows)
    shop = rng.integers(7, size=rows)
    mean = np.sin(X["a"]) + X["b"] / 9 + X["c"] * X["a"] / 4 + rng.normal(size=7)[shop]
    y = 30 * (mean + rng.standard_t(4, rows) * np.exp(X["c"] / 3) / 2)
    return X.assign(shop=shop, day=rng.permutation(np.cumsum(rng.choice([1, 1, 1, 2, 5], rows)))), y


def reference(model):
    compiled = nutpie.compile_pymc_model(model)
    return nutpie.sample(compiled, draws=4000, tune=1000, chains=2, seed=1, target_accept=0.99, progress_bar=False)


def posterior_of(fit):
    return xr.Dataset(fit.samples["posterior"])


FLEXIBLE = {"smooth": True, "interactions": True}
NAMED = {"smooth": ["a"], "interactions": [("a", "c"), ("kind", "b")], "unpenalized": ["b"]}
SLOPES = {"interactions": [("shop", "c"), ("shop", "b")]}
CASES = {
    "all terms": (br.Regression(**FLEXIBLE), {}),
    "named terms, lasso, weights": (br.Regression(br.Lasso(), **NAMED), {"weights": WEIGHTS}),
    "horseshoe, groups": (br.Regression(br.Horseshoe()), {"groups": "shop"}),
    "elastic net, slopes": (br.Regression(br.ElasticNet(), smooth=["a"], **SLOPES), {"groups": "shop"}),
    "dropout, time, weights": (br.Regression(br.Dropout(), smooth=["a"]), {"time": "day", "weights": WEIGHTS}),
    "fixed, no intercept": (br.Regression(br.Lasso(lam=40), noise=25.0, intercept=False, **NAMED), {}),
    "nothing plain": (br.Regression(unpenalized=["a", "b", "c", "kind"]), {}),
}
for noise in NOISES:  # a new file in bayesreg/noise/ is picked up here by itself
    CASES[f"{noise.name}, groups"] = (br.Regression(noise=noise(), **SLOPES), {"groups": "shop", "weights": WEIGHTS})
    CASES[f"{noise.name}, time"] = (br.Regression(br.Lasso(), noise=noise(), smooth=["a"]), {"time": "day"})


def prepared(case):
    regression, options = CASES[case]
    X, y = table()
    features = ["a", "b", "c", "kind"]
    return regression, X, y, {"features": features, "groups": None, "time": None, "missing": None} | options


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_gibbs_agrees_with_nuts_on_the_pymc_graph(case):
    regression, X, y, options = prepared(case)
    ours = posterior_of(regression.fit(X, y, draws=10_000, **options))
    theirs = reference(regression.to_pymc(X, y, **options)).posterior
    assert_same_posterior(ours, theirs, set(ours) - {"lam", "local"})


@pytest.mark.parametrize("case", [case for case in CASES if "horseshoe" not in case and "fixed" not in case])
def test_the_map_is_a_peak_of_the_pymc_density_in_every_weight(case):
    regression, X, y, options = prepared(case)
    fit = regression.fit(X, y, **options)
    mode, design = fit.map, fit.design
    held = {name: values[0] for name, values in fit.held.values.items()}
    held["scale"] = fit.estimator.prior.scale_from(held["sigma"], mode.lam)
    if "noise_z" in held:
        held["noise_z"] = held["noise_w"] / held["noise_scale"]
    weights = {"intercept": np.array(mode.intercept), "w": mode.w[design.plain], "free": mode.w[design.free]}
    weights |= {"u": mode.w[design.in_blocks], "group_effect": mode.others.get("group_effect", [None])[0]}
    model = pm.model.transform.conditioning.remove_value_transforms(fit.model)
    point = {variable.name: (weights | held)[variable.name] for variable in model.free_RVs}
    # The MAP takes the wide priors of the intercept and the free columns as flat.
    terms = [variable for variable in model.basic_RVs if variable.name in ("y", "w", "u", "group_effect")]
    density = model.compile_fn(
        model.logp(terms), inputs=model.value_vars, on_unused_input="ignore", mode="FAST_COMPILE"
    )
    peak = density(point)
    rng = np.random.default_rng(0)
    for name in set(weights) & set(point):
        for _ in range(3):
            step = 1e-2 * rng.normal(size=point[name].shape)
            assert max(density(point | {name: point[name] + sign * step}) for sign in (1, -1)) < peak


@pytest.mark.parametrize("prior", [br.Ridge(), br.Lasso()], ids=["ridge", "lasso"])
@pytest.mark.parametrize("columns", [3, 30])
def test_with_weights_of_one_it_gives_the_plain_engines_posterior(prior, columns):
    X, y = simulate(20, columns, noise=30)
    regression = br.Regression(prior)
    ours = regression.fit(X, y, weights=np.ones(20), draws=3000)
    assert not ours.plain
    assert_same_posterior(posterior_of(ours), posterior_of(regression.fit(X, y, draws=3000)))


@pytest.mark.slow
@pytest.mark.parametrize("prior", [br.Lasso(), br.Horseshoe(), br.ElasticNet()], ids=lambda prior: prior.name)
def test_the_wide_chains_give_the_usual_ones_posterior(prior, monkeypatch):
    X, y = simulate(12, 18, noise=30)
    X = pd.DataFrame(X).assign(shop=np.arange(12) % 4)
    usual = br.Regression(prior).fit(X, y, groups="shop", draws=10_000)
    monkeypatch.setattr(wide, "FEWEST_COLUMNS", 0)
    assert wide.is_wide(usual.training.as_given)
    ours = br.Regression(prior).fit(X, y, groups="shop", draws=4000)
    assert_same_posterior(posterior_of(ours), posterior_of(usual), ("w", "sigma", "scale", "group_effect"))


def test_sums_by_gap_give_the_same_chain_as_the_rows(monkeypatch):
    regression, X, y, options = prepared("dropout, time, weights")
    data = regression.prepare(X, y, **options)
    chains = []
    for rows_per_gap in (1, 1000):
        monkeypatch.setattr(layout, "ROWS_PER_GAP", rows_per_gap)
        chains.append(regression.fit_data(data, draws=5, chains=1, engine="auto", seed=0, quick=True).draws("rho"))
    np.testing.assert_allclose(*chains, rtol=1e-4)


def test_the_series_likelihood_is_the_multivariate_normals():
    regression, X, y, options = prepared("dropout, time, weights")
    fit = regression.fit(X, y, **options | {"weights": None})
    rho, sigma = fit.draws("rho")[0, 0], fit.draws("sigma")[0, 0]
    day = X["day"].to_numpy()
    covariance = sigma**2 / (1 - rho**2) * rho ** np.abs(day[:, None] - day)
    mean = fit.draws("intercept")[0, 0] + fit.design.transform(X) @ fit.predictive.w[0]
    total = fit.idata.log_likelihood["y"][0, 0].sum().item()
    assert total == pytest.approx(stats.multivariate_normal(mean, covariance).logpdf(y))


@pytest.mark.slow
def test_curves_agree_with_the_plain_additive_model():
    X, y = table(60)
    X = X[["a", "b"]]
    fit = br.Regression(smooth=True).fit(X, y, draws=5000)
    theirs = reference(plain_model("additive", standardised(X), y.to_numpy())).posterior.to_dataset()
    means = fit.predictive.means(fit.design.rows_of(fit.data)).reshape(4, 5000, -1)
    sizes = np.sqrt([block.size for block in fit.design.blocks])
    ours = posterior_of(fit).assign(mu=(("chain", "draw", "obs"), means))
    ours["curve_scale"] = ours["block_scale"] * sizes
    assert_same_posterior(ours, theirs, ("mu", "w", "sigma", "scale", "curve_scale"))


@pytest.mark.slow
def test_heavy_tails_agree_with_the_plain_student_t_model():
    X, y = table()
    X = X[["a", "b", "c"]]
    fit = br.Regression(noise=br.StudentT()).fit(X, y, draws=5000)
    theirs = reference(plain_model("student_t", standardised(X), y.to_numpy())).posterior
    assert_same_posterior(posterior_of(fit), theirs, ("w", "intercept", "sigma", "scale", "nu"))


@pytest.mark.slow
def test_varying_noise_agrees_with_the_plain_heteroscedastic_model():
    X, y = table()
    X = X[["a", "b", "c"]]
    fit = br.Regression(noise=br.Varying()).fit(X, y, draws=5000)
    theirs = reference(plain_model("heteroscedastic", standardised(X), y.to_numpy())).posterior
    assert_same_posterior(posterior_of(fit), theirs, ("w", "intercept", "sigma", "scale", "noise_w", "noise_scale"))


@pytest.mark.slow
def test_a_prior_without_a_mixture_takes_terms_through_nuts():
    regression, X, y, options = prepared("named terms, lasso, weights")
    ours = regression.fit(X, y, draws=5000, **options)
    theirs = regression.fit(X, y, engine="nuts", **options)
    assert_same_posterior(posterior_of(ours), posterior_of(theirs), ("w", "free", "u", "sigma"))
    np.testing.assert_allclose(theirs.predict(X)["mean"], ours.predict(X)["mean"], atol=0.05 * y.std())


def calibration_p_values(case, distort=1.0, runs=300):
    """Draw truths from the PyMC prior and data from them: each truth's rank in its posterior must be uniform."""
    regression, X, y, options = prepared(case)
    training = regression.train(regression.prepare(X, y, **options))
    problem = training.as_given
    model = training.pymc_model()
    names = [variable.name for variable in model.free_RVs if variable.name != "noise_z"]
    truths = dict(
        zip([*names, "y"], pm.draw([model[name] for name in [*names, "y"]], runs, random_seed=0), strict=True)
    )
    ranks = {name: [] for name in names}
    for run in range(runs):
        simulated = replace(problem, y=truths["y"][run], weights=distort * problem.weights)
        # The hyperpriors follow the spread of y. Here they must stay those that the truths were drawn from.
        vars(simulated).update(y_mean=problem.y_mean, y_sd=problem.y_sd)
        rng = np.random.default_rng(run)
        posterior = replace(training, as_given=simulated).sample("gibbs", 790, 1, rng, quick=True).posterior
        for name in names:
            ranks[name].append((posterior[name][0, ::10].reshape(79, -1)[:, -1] < truths[name][run].flat[-1]).sum())
    return {
        name: stats.chisquare(np.bincount(np.array(rank) // 10, minlength=8)).pvalue for name, rank in ranks.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", ["all terms", "named terms, lasso, weights", *(f"{noise.name}, groups" for noise in NOISES)]
)
def test_the_posterior_is_calibrated(case):
    assert min(calibration_p_values(case).values()) > 1e-4


@pytest.mark.slow
def test_the_calibration_fails_for_a_wrong_model():
    assert calibration_p_values("all terms", distort=1.5)["sigma"] < 1e-4


INTERRUPTED_REFIT = """
import _thread, threading
import numpy as np
import bayesreg as br

X = np.random.default_rng(0).normal(size=(1000, 9))
model = br.Regression(basis=br.Spline(20), smooth=["x1"])
data = model.prepare(X[:, 1:], X.sum(axis=1))
model.refit(data, seed=0, draws=10)
threading.Timer(0.5, _thread.interrupt_main).start()
try:
    model.refit(data, seed=0, draws=50_000)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.slow
def test_ctrl_c_inside_the_kernel_is_an_ordinary_interruption():
    result = subprocess.run([sys.executable, "-c", INTERRUPTED_REFIT], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "interrupted\n")
