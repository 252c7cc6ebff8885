"""A ridge whose noise varies with x: log sigma is a second linear model on the same design.

With a spline basis, both the curve and the width of the band around it can bend.
"""

import numpy as np
import pymc as pm


def build(X: np.ndarray, y: np.ndarray) -> pm.Model:
    with pm.Model(coords={"feature": range(X.shape[1])}) as model:
        design = pm.Data("X", X, dims=("obs", "feature"))
        target = pm.Data("target", y)
        centre = pm.Data("centre", y.mean())
        spread = pm.Data("spread", y.std())
        per_column = 1 / pm.math.sqrt(design.shape[1])

        sigma = pm.HalfNormal("sigma", spread)  # the noise sd at the average row
        scale = pm.HalfCauchy("scale", sigma * per_column)
        w = pm.Normal("w", 0, scale, dims="feature")
        intercept = pm.Normal("intercept", centre, 10 * spread)
        mu = pm.Deterministic("mu", intercept + design @ w, dims="obs")

        # Non-centred, because constant noise, where noise_scale is 0, is a real possibility.
        noise_scale = pm.HalfNormal("noise_scale", per_column)
        noise_w = pm.Deterministic("noise_w", noise_scale * pm.Normal("noise_z", dims="feature"), dims="feature")
        sd = sigma * pm.math.exp(design @ noise_w)

        pm.Normal("y", mu, sd, observed=target, shape=design.shape[0], dims="obs")
    return model
