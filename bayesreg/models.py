"""Builders of plain `pm.Model`s. In each, the `pm.Data` "X" holds the design matrix, not the raw table."""

from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError
from bayesreg.fitting.regression import Regression
from bayesreg.priors.lasso import Lasso
from bayesreg.priors.ridge import Ridge
from bayesreg.terms.bases import Basis


def ridge_model(X: Any, y: Any, *, scale: float | None = None, lam: float | None = None, **options: Any) -> pm.Model:
    """w_j ~ Normal(0, scale). `options` are `Regression`'s: basis, noise, intercept, standardize."""
    return Regression(Ridge(scale=scale, lam=lam), **options).to_pymc(X, y)


def lasso_model(X: Any, y: Any, *, scale: float | None = None, lam: float | None = None, **options: Any) -> pm.Model:
    """w_j ~ Laplace(0, scale). `options` are `Regression`'s: basis, noise, intercept, standardize."""
    return Regression(Lasso(scale=scale, lam=lam), **options).to_pymc(X, y)


def _design(X: Any, y: Any, basis: Basis | None, standardize: bool) -> tuple[Array, Array, list[str]]:
    regression = Regression(basis=basis, standardize=standardize)
    data = regression.prepare(X, y)
    design, matrix = regression.learn_design(data)
    return matrix, data.y, design.names


def heteroscedastic_model(X: Any, y: Any, *, basis: Basis | None = None, standardize: bool = True) -> pm.Model:
    """y_i ~ Normal(intercept + x_i . w, sigma_i),  log sigma_i = noise_intercept + x_i . noise_w.

    Both sets of weights are Gaussian with a learned scale.
    """
    matrix, y, names = _design(X, y, basis, standardize)
    spread = np.sqrt(matrix.var(axis=0).sum())
    with pm.Model(coords={"feature": names}) as model:
        design = pm.Data("X", matrix, dims=("obs", "feature"))
        w = pm.Normal("w", 0, pm.HalfCauchy("scale", y.std() / spread), dims="feature")
        mu = pm.Deterministic("mu", pm.Normal("intercept", y.mean(), 10 * y.std()) + design @ w, dims="obs")
        # Non-centred, because constant noise, where this scale is 0, is a real possibility.
        noise_scale = pm.HalfNormal("noise_scale", 1 / spread)
        noise_w = pm.Deterministic("noise_w", noise_scale * pm.Normal("noise_z", dims="feature"), dims="feature")
        log_sigma = pm.Normal("noise_intercept", np.log(y.std()), 2) + design @ noise_w
        sigma = pm.Deterministic("sigma", pt.exp(log_sigma), dims="obs")
        pm.Normal("y", mu, sigma, observed=y, shape=design.shape[0], dims="obs")
    return model


def multioutput_model(
    X: Any, Y: Any, *, basis: Basis | None = None, standardize: bool = True, eta: float = 2.0
) -> pm.Model:
    """y_i ~ MvNormal(intercept + x_i W, Sigma),  Sigma = diag(sigma) corr diag(sigma),  corr ~ LKJ(eta).

    Y has a column per output. Each output has its own learned scale for its weights.
    """
    targets = pd.DataFrame(Y).astype(float)
    if targets.shape[1] < 2 or not np.isfinite(targets.to_numpy()).all():
        raise InputError("Y must have two or more columns, one per output, and no missing or infinite cells.")
    first = targets.iloc[:, 0]
    matrix, _, names = _design(X, first if isinstance(Y, pd.DataFrame) else first.to_numpy(), basis, standardize)
    if isinstance(X, pd.DataFrame | pd.Series) and isinstance(Y, pd.DataFrame) and not X.index.equals(Y.index):
        raise InputError("X and Y have different indexes: put their rows in the same order.")
    observed, outputs = targets.to_numpy(), list(map(str, targets.columns))
    mean, sd = observed.mean(axis=0), observed.std(axis=0)
    with pm.Model(coords={"feature": names, "output": outputs, "other_output": outputs}) as model:
        design = pm.Data("X", matrix, dims=("obs", "feature"))
        scale = pm.HalfCauchy("scale", sd / np.sqrt(matrix.var(axis=0).sum()), dims="output")
        w = pm.Normal("w", 0, scale, dims=("feature", "output"))
        intercept = pm.Normal("intercept", mean, 10 * sd, dims="output")
        mu = pm.Deterministic("mu", intercept + design @ w, dims=("obs", "output"))
        root, corr, sigma = pm.LKJCholeskyCov(
            "root", n=len(outputs), eta=eta, sd_dist=pm.HalfNormal.dist(sd), store_in_trace=False
        )
        pm.Deterministic("sigma", sigma, dims="output")
        pm.Deterministic("corr", corr, dims=("output", "other_output"))
        pm.MvNormal("y", mu, chol=root, observed=observed, shape=mu.shape, dims=("obs", "output"))
    return model
