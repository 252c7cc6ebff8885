"""A network with one hidden layer. Its Gaussian priors are weight decay: lam = sigma² / (the prior's sd)².

Hidden units can swap places or signs without changing a prediction, so the weights' R-hat means nothing here.
bayesreg judges convergence on the predictions.
"""

import numpy as np
import pymc as pm

HIDDEN = 8


def build(X: np.ndarray, y: np.ndarray) -> pm.Model:
    with pm.Model(coords={"feature": range(X.shape[1]), "unit": range(HIDDEN)}) as model:
        # Whatever comes from the data is pm.Data, so that every refit reuses one compilation.
        design = pm.Data("X", X, dims=("obs", "feature"))
        target = pm.Data("target", y)
        centre, spread = pm.Data("centre", y.mean()), pm.Data("spread", y.std())

        w_in = pm.Normal("w_in", 0, 2 / pm.math.sqrt(design.shape[1]), dims=("feature", "unit"))
        hidden = pm.math.tanh(design @ w_in + pm.Normal("bias", 0, 1, dims="unit"))

        # The output layer works in sds of y.
        w_out = pm.Normal("w_out", 0, 2 / HIDDEN**0.5, dims="unit")
        mu = pm.Deterministic("mu", centre + spread * (pm.Normal("intercept", 0, 2) + hidden @ w_out), dims="obs")

        pm.Normal("y", mu, pm.HalfNormal("sigma", spread), observed=target, shape=design.shape[0], dims="obs")
    return model
