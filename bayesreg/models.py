"""Builders of plain `pm.Model`s. In each, the `pm.Data` "X" holds the design matrix, not the raw table."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from bayesreg.common.errors import InputError, require_positive
from bayesreg.common.hyperpriors import WIDE, ratio_width
from bayesreg.fitting.regression import Regression
from bayesreg.noise.varying import Varying
from bayesreg.priors.base import Prior
from bayesreg.priors.lasso import Lasso
from bayesreg.priors.ridge import Ridge
from bayesreg.terms.bases import Basis


def ridge_model(X: Any, y: Any, *, scale: float | None = None, lam: float | None = None, **options: Any) -> pm.Model:
    """The PyMC model with w_j ~ Normal(0, scale). It is short for `Regression(Ridge()).to_pymc(X, y)`.

    Args:
        X: The predictors, as for `Regression.fit`.
        y: The target.
        scale: Fixes the strength, as the prior's scale.
        lam: Fixes it as the penalty's weight. With neither, the strength is learned.
        **options: The arguments of `Regression`, and those of its `fit` that describe the table.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> model = br.models.ridge_model(X, y, smooth=["bmi"])
        >>> [variable.name for variable in model.free_RVs]
        ['sigma', 'scale', 'w', 'block_scale', 'u', 'intercept']
    """
    return _model(Ridge(scale=scale, lam=lam), X, y, options)


def lasso_model(X: Any, y: Any, *, scale: float | None = None, lam: float | None = None, **options: Any) -> pm.Model:
    """The PyMC model with w_j ~ Laplace(0, scale). It takes the arguments of `ridge_model`.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> model = br.models.lasso_model(X, y, lam=500, noise=54)
        >>> [variable.name for variable in model.free_RVs]
        ['w', 'intercept']
    """
    return _model(Lasso(scale=scale, lam=lam), X, y, options)


def heteroscedastic_model(X: Any, y: Any, **options: Any) -> pm.Model:
    """The PyMC model of the ridge with `Varying` noise. It takes the arguments of `ridge_model`, but for `noise`.

        log(sd_i) = noise_intercept + x_i . noise_w

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> "noise_w" in br.models.heteroscedastic_model(X, y).named_vars
        True
    """
    with ridge_model(X, y, noise=Varying(), **options) as model:
        pm.Deterministic("noise_intercept", pt.log(model["sigma"]))
    return model


def _model(prior: Prior, X: Any, y: Any, options: dict[str, Any]) -> pm.Model:
    of_recipe = {field.name: options.pop(field.name) for field in fields(Regression) if field.name in options}
    return Regression(prior, **of_recipe).to_pymc(X, y, **options)


def multioutput_model(
    X: Any, Y: Any, *, basis: Basis | None = None, standardize: bool = True, eta: float = 2.0
) -> pm.Model:
    """The PyMC model of several targets at once, whose noise is correlated.

        y_i ~ MvNormal(intercept + x_i W, Sigma)        Sigma = diag(sigma) corr diag(sigma)        corr ~ LKJ(eta)

    Each output has its own learned scale for its weights. Every row is used as it is given.

    Args:
        X: The predictors, as for `Regression.fit`.
        Y: The targets, with a column for each output and no missing cell.
        basis: As for `Regression`.
        standardize: As for `Regression`.
        eta: Larger values expect weaker correlations.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> model = br.models.multioutput_model(X[["age", "bmi"]], X[["s1", "s2"]])
        >>> model.coords["output"]
        ('s1', 's2')
    """
    require_positive("eta", eta)
    targets = _read_targets(X, Y)
    first = targets.iloc[:, 0] if isinstance(Y, pd.DataFrame) else targets.iloc[:, 0].to_numpy()
    regression = Regression(basis=basis, standardize=standardize)
    data = regression.prepare(X, first, groups=None, time=None, missing=None, copies="weigh")
    design, matrix = regression.learn_design(data)
    observed = targets.to_numpy()
    outputs = [str(name) for name in targets.columns]
    mean = observed.mean(axis=0)
    sd = observed.std(axis=0)
    with pm.Model(coords={"feature": design.names, "output": outputs, "other_output": outputs}) as model:
        rows = pm.Data("X", matrix, dims=("obs", "feature"))
        scale = pm.HalfCauchy("scale", sd * ratio_width(matrix.var(axis=0).sum()), dims="output")
        w = pm.Normal("w", 0, scale, dims=("feature", "output"))
        intercept = pm.Normal("intercept", mean, WIDE * sd, dims="output")
        mu = pm.Deterministic("mu", intercept + rows @ w, dims=("obs", "output"))
        root, corr, sigma = pm.LKJCholeskyCov(
            "root", n=len(outputs), eta=eta, sd_dist=pm.HalfNormal.dist(sd), store_in_trace=False
        )
        pm.Deterministic("sigma", sigma, dims="output")
        pm.Deterministic("corr", corr, dims=("output", "other_output"))
        pm.MvNormal("y", mu, chol=root, observed=observed, shape=mu.shape, dims=("obs", "output"))
    return model


def _read_targets(X: Any, Y: Any) -> pd.DataFrame:
    targets = pd.DataFrame(Y).apply(pd.to_numeric, errors="coerce").astype(float)
    if targets.shape[1] < 2 or not np.isfinite(targets.to_numpy()).all():
        raise InputError("Y must have two or more columns of numbers, one per output, and no missing or infinite cell.")
    for name, values in targets.items():
        if values.nunique() == 1:
            raise InputError(f'The output "{name}" is constant, so there is nothing to predict: leave it out.')
    if isinstance(X, pd.DataFrame | pd.Series) and isinstance(Y, pd.DataFrame) and not X.index.equals(Y.index):
        raise InputError("X and Y have different indexes: put their rows in the same order.")
    return targets
