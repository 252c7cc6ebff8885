"""A ridge whose noise has heavy tails, so that a few outliers do not drag the fit.

The degrees of freedom, nu, are learned: below about 10 the tails matter, and above 30 the noise is all but Gaussian.
"""

import numpy as np
import pymc as pm


def build(X: np.ndarray, y: np.ndarray) -> pm.Model:
    with pm.Model(coords={"feature": range(X.shape[1])}) as model:
        design = pm.Data("X", X, dims=("obs", "feature"))
        target = pm.Data("target", y)
        centre = pm.Data("centre", y.mean())
        spread = pm.Data("spread", y.std())

        sigma = pm.HalfNormal("sigma", spread)
        nu = pm.Gamma("nu", alpha=2, beta=0.1)  # Juárez & Steel 2010

        scale = pm.HalfCauchy("scale", sigma / pm.math.sqrt(design.shape[1]))
        w = pm.Deterministic("w", scale * pm.Normal("z", dims="feature"), dims="feature")
        intercept = pm.Normal("intercept", centre, 10 * spread)

        mu = pm.Deterministic("mu", intercept + design @ w, dims="obs")
        pm.StudentT("y", nu=nu, mu=mu, sigma=sigma, observed=target, shape=design.shape[0], dims="obs")
    return model
