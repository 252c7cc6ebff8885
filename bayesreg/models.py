"""Builders of plain `pm.Model`s. In each, the `pm.Data` "X" holds the design matrix, not the raw table."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError
from bayesreg.fitting.regression import Regression
from bayesreg.noise.varying import Varying
from bayesreg.priors.base import Prior
from bayesreg.priors.lasso import Lasso
from bayesreg.priors.ridge import Ridge
from bayesreg.terms.bases import Basis


def ridge_model(X: Any, y: Any, *, scale: float | None = None, lam: float | None = None, **options: Any) -> pm.Model:
    """The model with w_j ~ Normal(0, scale).

    Args:
        X, y: The table, as for `Regression.fit`.
        scale, lam: Either fixes the prior's strength. With neither, it is learned.
        options: `Regression`'s (basis, noise, intercept, standardize, smooth, interactions, unpenalized), and those of
            `fit` that describe the table (such as groups, time and weights).

    >>> model = br.models.ridge_model(*br.load_example("diabetes"), smooth=["bmi"])
    """
    return _model(Ridge(scale=scale, lam=lam), X, y, options)


def lasso_model(X: Any, y: Any, *, scale: float | None = None, lam: float | None = None, **options: Any) -> pm.Model:
    """The model with w_j ~ Laplace(0, scale). The arguments are those of `ridge_model`.

    >>> model = br.models.lasso_model(*br.load_example("diabetes"), lam=500, unpenalized=["sex"])
    """
    return _model(Lasso(scale=scale, lam=lam), X, y, options)


def heteroscedastic_model(X: Any, y: Any, **options: Any) -> pm.Model:
    """The ridge with `Varying` noise: log sd_i = noise_intercept + x_i . noise_w. It takes `ridge_model`'s options.

    >>> model = br.models.heteroscedastic_model(*br.load_example("diabetes"))
    """
    with ridge_model(X, y, noise=Varying(), **options) as model:
        pm.Deterministic("noise_intercept", pt.log(model["sigma"]))
    return model


def _model(prior: Prior, X: Any, y: Any, options: dict[str, Any]) -> pm.Model:
    of_recipe = {field.name: options.pop(field.name) for field in fields(Regression) if field.name in options}
    return Regression(prior, **of_recipe).to_pymc(X, y, **options)


def _design(X: Any, y: Any, basis: Basis | None, standardize: bool) -> tuple[Array, Array, list[str]]:
    regression = Regression(basis=basis, standardize=standardize)
    data = regression.prepare(X, y, groups=None, time=None, missing=None, copies="weigh")  # every row, as given
    design, matrix = regression.learn_design(data)
    return matrix, data.y, design.names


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
