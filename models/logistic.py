"""A ridge for a target that is 0 or 1: the log odds of a 1 are linear in x, and mu is its probability.

y_i ~ Bernoulli(logistic(intercept + x_i . w)),    w_j ~ Normal(0, scale)
"""

import numpy as np
import pymc as pm

NOISE_SD = np.pi / np.sqrt(3)  # of the logistic distribution: it does for the prior what sigma does in the ridge


def build(X: np.ndarray, y: np.ndarray, group: np.ndarray | None = None) -> pm.Model:
    if not np.isin(y, [0, 1]).all():
        raise ValueError("the target must be 0 or 1")
    rate = (y.sum() + 0.5) / (len(y) + 1)

    with pm.Model(coords={"feature": range(X.shape[1])}) as model:
        design = pm.Data("X", X, dims=("obs", "feature"))

        # Lighter tails than a Cauchy's: where a line separates the classes, only the prior keeps the weights finite.
        scale = pm.HalfStudentT("scale", nu=4, sigma=NOISE_SD / np.sqrt(X.shape[1]))

        # w ~ Normal(0, scale), sampled in units of its rough posterior sd. NUTS then meets no funnel, whether it is
        # the data or the prior that pins the weights down.
        information = len(y) * rate * (1 - rate)
        if information < 2 * X.shape[1]:  # a line can then nearly separate the classes, and the prior sets the weights
            information = 0.0
        unit = 1 / pm.math.sqrt(information + 1 / scale**2)
        w = pm.Deterministic("w", unit * pm.Normal("z", 0, scale / unit, dims="feature"), dims="feature")
        intercept = pm.Normal("intercept", np.log(rate / (1 - rate)), 5)

        log_odds = intercept + design @ w
        if group is not None:
            # Each group has an intercept of its own. The extra one meets no row, and so stands for a new group.
            model.add_coord("group_or_new", range(group.max() + 2))
            group_scale = pm.HalfStudentT("group_scale", nu=4, sigma=NOISE_SD)
            effects = group_scale * pm.Normal("group_z", dims="group_or_new")
            log_odds += effects[pm.Data("group", group, dims="obs")]

        pm.Deterministic("mu", pm.math.sigmoid(log_odds), dims="obs")
        pm.Bernoulli("y", logit_p=log_odds, observed=y, shape=design.shape[0], dims="obs")
    return model
