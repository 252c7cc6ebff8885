"""Smallest bulk or tail ESS a second of a warm fit on one core, against plain PyMC under nutpie (compiling free)."""

import runpy

import numpy as np
import nutpie
import pymc as pm
from timing import ROOT, SEED, head, row, simulate, smallest_ess, timed, use_one_core, warm

import bayesreg as br

CASES = [
    ("lasso", 400, 10, 0.7),
    ("lasso", 400, 10, 0.9),
    ("lasso", 500, 64, 0.7),
    ("lasso", 500, 64, 0.9),
    ("lasso", 20_000, 50, 0.7),
    ("lasso", 90, 450, 0.7),
    ("ridge", 500, 64, 0.7),
    ("horseshoe", 400, 10, 0.7),
    ("horseshoe", 500, 64, 0.7),
    ("horseshoe", 90, 450, 0.7),
]


def horseshoe(X, y):
    """Non-centred, with each half-Cauchy as a half-normal times the root of an inverse gamma (Piironen & Vehtari)."""

    def half_cauchy(name, shape=()):
        return pm.HalfNormal(f"{name}_a", shape=shape) * pm.InverseGamma(f"{name}_b", 0.5, 0.5, shape=shape) ** 0.5

    with pm.Model() as model:
        sigma = pm.HalfNormal("sigma", y.std())
        scale = pm.Deterministic("scale", sigma / np.sqrt(X.shape[1]) * half_cauchy("global"))
        w = pm.Deterministic("w", scale * half_cauchy("local", X.shape[1]) * pm.Normal("z", shape=X.shape[1]))
        pm.Normal("y", pm.Normal("intercept", y.mean(), 10 * y.std()) + X @ w, sigma, observed=y)
    return model


def compare(name, rows, columns, correlation):
    (X, y), draws = simulate(rows, columns, correlation), 1000 if columns > rows else 5000
    regression = br.Regression(br.Prior.named(name))
    seconds, fit = warm(lambda: regression.fit(X, y, draws=draws, seed=SEED))
    ours = smallest_ess(fit.idata.posterior) / seconds
    build = horseshoe if name == "horseshoe" else runpy.run_path(str(ROOT / "models" / f"{name}.py"))["build"]
    compiled = nutpie.compile_pymc_model(build(X, y), var_names=["w", "sigma", "scale"])  # storing mu would slow it
    options = {"chains": 4, "cores": 1, "seed": SEED + 1, "progress_bar": False, "save_warmup": False}
    seconds, tree = timed(lambda: nutpie.sample(compiled, draws=draws, **options))
    theirs = smallest_ess(tree.posterior) / seconds
    row(
        f"{name}, {rows:,} x {columns}",
        correlation,
        f"{ours:,.0f}",
        f"{theirs:,.{int(theirs < 100)}f}",
        f"{ours / theirs:,.0f}",
    )


use_one_core()
head("Data", "Correlation", "bayesreg, ESS/s", "nutpie, ESS/s", "Ratio")
for case in CASES:
    compare(*case)
