"""Ridge regression as a Bayesian model: a Gaussian likelihood and a Gaussian prior on the weights.

Given sigma and scale, its MAP minimises RSS / 2 + lam * sum(w²) / 2, with lam = sigma² / scale².
X must have centred columns, as the design that bayesreg passes to `build` has.
"""

import numpy as np
import pymc as pm


def build(X: np.ndarray, y: np.ndarray) -> pm.Model:
    with pm.Model(coords={"feature": range(X.shape[1])}) as model:
        design = pm.Data("X", X, dims=("obs", "feature"))

        sigma = pm.HalfNormal("sigma", y.std())
        # This width puts Beta(1/2, 1/2) on R², whatever the number of columns.
        scale = pm.HalfCauchy("scale", sigma / np.sqrt(X.var(axis=0).sum()))
        pm.Deterministic("lam", sigma**2 / scale**2)

        w = pm.Normal("w", 0, scale, dims="feature")
        intercept = pm.Normal("intercept", y.mean(), 10 * y.std())

        mu = pm.Deterministic("mu", intercept + design @ w, dims="obs")
        pm.Normal("y", mu, sigma, observed=y, shape=design.shape[0], dims="obs")
    return model
