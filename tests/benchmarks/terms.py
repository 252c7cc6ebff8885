"""Terms, groups, time and noise: the smallest bulk or tail ESS a second, over all variables, on one core.

Ours is a whole warm fit. nutpie's compiling is free. It samples the same model twice: as a user would write it, with
each scale's weights non-centred, and as `to_pymc` gives it, in a parameterisation that is tuned to the data.
"""

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
from scipy.signal import lfilter
from sklearn.datasets import make_friedman1
from timing import SEED, head, row, simulate, smallest_ess, timed, use_one_core, warm

import bayesreg as br


def by_hand(problem):
    """The model of a `BlockProblem`, in everyday PyMC."""
    design, X, y = problem.design, problem.X, problem.y
    with pm.Model() as model:
        sigma = pm.HalfNormal("sigma", y.std())
        w = pm.Normal("w", 0, pm.HalfCauchy("scale", sigma * problem.scale_width), shape=design.plain.stop)
        mu = pm.Normal("intercept", y.mean(), 10 * y.std()) + X[:, design.plain] @ w
        if design.blocks:
            block_of = np.repeat(np.arange(len(design.blocks)), [block.size for block in design.blocks])
            scales = pm.HalfCauchy("block_scale", sigma * problem.block_widths)
            mu += X[:, design.in_blocks] @ (scales[block_of] * pm.Normal("z", shape=len(block_of)))
        if design.grouping:
            effects = pm.HalfCauchy("group_scale", sigma) * pm.Normal("group_z", shape=len(design.grouping.seen))
            mu += effects[problem.group]
        if design.series:
            rho = pm.Uniform("rho", 0, 1)
            pm.Normal("first", mu[0], sigma / pm.math.sqrt(1 - rho**2), observed=y[0])
            pm.Normal("y", mu[1:] + rho * (y[:-1] - mu[:-1]), sigma, observed=y[1:])
        elif isinstance(problem.noise, br.StudentT):
            pm.StudentT("y", nu=pm.Gamma("nu", 2, 0.1), mu=mu, sigma=sigma, observed=y)
        elif isinstance(problem.noise, br.Varying):
            g = pm.HalfNormal("noise_scale", X.shape[1] ** -0.5) * pm.Normal("noise_z", shape=X.shape[1])
            pm.Normal("y", mu, sigma * pm.math.exp(X @ g), observed=y)
        else:
            pm.Normal("y", mu, sigma, observed=y)
    return model


def cases():
    rng = np.random.default_rng(SEED)
    flexible = br.Regression(smooth=True, interactions=True)
    yield "Curves and products, diabetes", flexible, *br.load_example("diabetes"), {}
    yield "Curves and products, Friedman 500 x 10", flexible, *make_friedman1(500, noise=1, random_state=SEED), {}
    X, y = simulate(500, 13)
    yield "Curves and products, 500 x 13 correlated", flexible, X, y + np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2], {}

    X, y = simulate(7000, 4)
    school = rng.integers(160, size=7000)
    table = pd.DataFrame(X).assign(size=rng.normal(size=160)[school], school=school)
    yield "7,000 rows in 160 groups", br.Regression(), table, y + rng.normal(0, 0.4, 160)[school], {"groups": "school"}

    for rows, rho in ((200, 0.95), (2000, 0.8)):
        table = pd.DataFrame(rng.normal(size=(rows, 5)).cumsum(axis=0)).assign(day=np.arange(rows))
        y = table[0] / 5 + lfilter([1], [1, -rho], rng.normal(size=rows))
        yield f"AR(1) at {rho}, {rows:,} x 5", br.Regression(), table, y, {"time": "day"}

    X, _ = simulate(500, 10)
    mean = X @ rng.normal(size=10)
    yield "Student-t, 500 x 10", br.Regression(noise=br.StudentT()), X, mean + rng.standard_t(3, 500), {}
    yield "Varying noise, 500 x 10", br.Regression(noise=br.Varying()), X, rng.normal(mean, np.exp(X[:, 0] / 2)), {}


def under_nutpie(model):
    names = [variable.name for variable in model.free_RVs]
    compiled = nutpie.compile_pymc_model(model, var_names=names)
    options = {"chains": 4, "cores": 1, "seed": SEED + 1, "progress_bar": False, "save_warmup": False}
    seconds, tree = timed(lambda: nutpie.sample(compiled, draws=1000, **options))
    return smallest_ess(tree.posterior, names) / seconds


def compare(label, regression, X, y, options):
    seconds, fit = warm(lambda: regression.fit(X, y, seed=SEED, **options))
    ours = smallest_ess(fit.posterior, fit.posterior) / seconds
    everyday, tuned = under_nutpie(by_hand(fit.training.as_given)), under_nutpie(fit.model)
    row(label, f"{1000 * seconds:,.0f} ms", f"{ours:,.0f}", f"{ours / everyday:,.0f}", f"{ours / tuned:,.0f}")


use_one_core()
head("Model", "A fit", "ESS/s", "Times nutpie, by hand", "Times nutpie, `to_pymc`")
for case in cases():
    compare(*case)
