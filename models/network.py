"""A network with one hidden layer. Its Gaussian priors are weight decay: lam = sigma² / (the prior's sd)².

Hidden units can swap places or signs without changing a prediction, so the weights' R-hat means nothing here.
bayesreg judges convergence on the predictions.
"""

import numpy as np
import pymc as pm

HIDDEN = 8


def build(X: np.ndarray, y: np.ndarray) -> pm.Model:
    with pm.Model(coords={"feature": range(X.shape[1]), "unit": range(HIDDEN)}) as model:
        design = pm.Data("X", X, dims=("obs", "feature"))
        target = pm.Data("target", y)
        centre = pm.Data("centre", y.mean())
        spread = pm.Data("spread", y.std())

        w_in = pm.Normal("w_in", 0, 2 / pm.math.sqrt(design.shape[1]), dims=("feature", "unit"))
        bias = pm.Normal("bias", 0, 1, dims="unit")
        hidden = pm.math.tanh(design @ w_in + bias)

        # The output layer works in sds of y.
        w_out = pm.Normal("w_out", 0, 2 / HIDDEN**0.5, dims="unit")
        intercept = pm.Normal("intercept", 0, 2)
        mu = pm.Deterministic("mu", centre + spread * (intercept + hidden @ w_out), dims="obs")

        sigma = pm.HalfNormal("sigma", spread)
        pm.Normal("y", mu, sigma, observed=target, shape=design.shape[0], dims="obs")
    return model
