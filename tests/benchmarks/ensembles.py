"""`decompose` on one core, against scikit-learn and nutpie used as well as they can be."""

import warnings

import numpy as np
import nutpie
import pymc as pm
import sklearn
from sklearn.linear_model import Ridge, lars_path_gram
from timing import SEED, duration, head, row, smallest_ess, timed, use_one_core, warm

import bayesreg as br

BASIS, NOISE, DATASETS = br.GaussianBasis(24, 0.05, (0, 1), constant=True), 0.3, 200
SINE = br.Simulation(lambda X: np.sin(2 * np.pi * X[:, 0]), lambda rng, n: rng.uniform(size=(n, 1)), NOISE)
LAMS = np.geomspace(0.01, 20, 50)


def book(prior):
    return br.Regression(prior, BASIS, noise=NOISE, intercept=False, standardize=False)


def ridge_path(X, y):
    return Ridge(LAMS, fit_intercept=False, solver="svd").fit(X, np.tile(y[:, None], len(LAMS))).coef_


def lasso_path(X, y):
    alphas = LAMS / len(y)
    knots, _, w = lars_path_gram(X.T @ y, X.T @ X, n_samples=len(y), method="lasso", alpha_min=alphas[0])
    return np.column_stack([np.interp(alphas, knots[::-1], weights[::-1]) for weights in w])


def with_scikit_learn(path, n):
    """On the very data sets that `decompose` draws, so that the answers can be compared."""
    ensemble = SINE.ensemble(n, DATASETS, 1000, SEED)
    test, batch = BASIS(ensemble.points[:, 0]).T.copy(), next(ensemble.batches(DATASETS))
    total, squares, errors = np.zeros((3, len(LAMS), 1000))
    for x, y, targets in zip(batch.values, batch.y, batch.targets, strict=True):
        fits = path(BASIS(x[:, 0]), y) @ test
        total += fits
        squares += fits**2
        errors += (fits - targets) ** 2
    return ((squares - total**2 / DATASETS) / (DATASETS - 1)).mean(axis=1)


def maps(prior, path, n):
    ours, result = warm(lambda: br.decompose(book(prior), SINE, LAMS, n, DATASETS, posterior=False, seed=SEED), 7)
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore"),
    ):
        theirs, variance = warm(lambda: with_scikit_learn(path, n), 5)

    as_it_comes, _ = warm(lambda: with_scikit_learn(path, n), 5)
    np.testing.assert_allclose(result["variance"], variance, rtol=1e-4, atol=1e-12)
    label = f"{prior.name} MAPs, {n} rows: 200 data sets x 50 lam x 1,000 points"
    peer = f"scikit-learn, {duration(theirs)} with its input checks off ({duration(as_it_comes)} on)"
    row(label, duration(ours), peer, f"{theirs / ours:.0f} ({as_it_comes / ours:.0f})")


def posteriors():
    """nutpie is timed on 2 of the 100 data sets, and its time is scaled to the ESS that `decompose` reaches."""
    lams, draws = np.geomspace(0.05, 5, 20), 1000
    with pm.Model() as model:
        w = pm.Laplace("w", 0, pm.Data("scale", 1.0), shape=25)
        pm.Normal("y", pm.Data("X", np.eye(25)) @ w, NOISE, observed=pm.Data("target", np.zeros(25)))
    compiled, theirs, our_ess, their_ess = nutpie.compile_pymc_model(model), [], [], []
    for x, y in (SINE.sample(seed=SEED + index) for index in range(2)):
        for lam in lams:
            regression = book(br.Lasso(lam=lam))
            quick = regression.fit_data(
                regression.prepare(x, y), draws=draws // 2, chains=2, engine="auto", seed=1, quick=True
            )
            our_ess.append(smallest_ess(quick.idata.posterior, ["w"]))
            loaded = compiled.with_data(X=BASIS(x[:, 0]), target=y, scale=NOISE**2 / lam)
            options = {
                "draws": draws // 2,
                "chains": 2,
                "cores": 1,
                "seed": 1,
                "progress_bar": False,
                "save_warmup": False,
            }
            seconds, tree = timed(lambda loaded=loaded, options=options: nutpie.sample(loaded, **options))
            theirs.append(seconds)
            their_ess.append(smallest_ess(tree.posterior, ["w"]))
    ours, _ = timed(
        lambda: br.decompose(book(br.Lasso()), SINE, lams, datasets=100, estimator="mean", draws=draws, seed=SEED)
    )
    equal = 2000 * np.mean(theirs) * np.mean(our_ess) / np.mean(their_ess)
    label = f"lasso posteriors: 100 data sets x 20 lam, smallest ESS {np.mean(our_ess):.0f} each"
    row(label, duration(ours), f"nutpie `with_data`, {duration(equal)} at equal ESS", f"{equal / ours:.0f}")


use_one_core()
head("Study", "bayesreg", "Peer", "Ratio")
for n in (25, 100):
    maps(br.Ridge(), ridge_path, n)
    maps(br.Lasso(), lasso_path, n)
posteriors()
