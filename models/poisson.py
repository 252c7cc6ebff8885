"""A ridge for counts: the logarithm of the expected count is linear in x, and mu is that count.

    y_i ~ Poisson(exp(intercept + x_i . w)),    w_j ~ Normal(0, scale)

A Poisson's variance equals its mean. For counts that vary more, put pm.NegativeBinomial in its place.
"""

import numpy as np
import pymc as pm


def build(X: np.ndarray, y: np.ndarray, group: np.ndarray | None = None) -> pm.Model:
    if (y < 0).any() or (y % 1).any():
        raise ValueError("the target must hold counts: 0, 1, 2 and so on")
    total = y.sum() + 0.5

    with pm.Model(coords={"feature": range(X.shape[1])}) as model:
        design = pm.Data("X", X, dims=("obs", "feature"))
        scale = pm.HalfStudentT("scale", nu=4, sigma=1 / np.sqrt(X.shape[1]))

        # w ~ Normal(0, scale), sampled in units of its rough posterior sd. NUTS then meets no funnel, whether it is
        # the data or the prior that pins the weights down.
        unit = 1 / pm.math.sqrt(total + 1 / scale**2)
        w = pm.Deterministic("w", unit * pm.Normal("z", 0, scale / unit, dims="feature"), dims="feature")
        intercept = pm.Normal("intercept", np.log(total / len(y)), 5)

        log_mean = intercept + design @ w
        if group is not None:
            # Each group has an intercept of its own. The extra one meets no row, and so stands for a new group.
            model.add_coord("group_or_new", range(group.max() + 2))
            group_scale = pm.HalfStudentT("group_scale", nu=4, sigma=1)
            effects = group_scale * pm.Normal("group_z", dims="group_or_new")
            log_mean += effects[pm.Data("group", group, dims="obs")]

        mu = pm.Deterministic("mu", pm.math.exp(log_mean), dims="obs")
        pm.Poisson("y", mu, observed=y, shape=design.shape[0], dims="obs")
    return model
