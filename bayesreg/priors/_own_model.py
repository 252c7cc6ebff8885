"""A prior's weights, for a PyMC model that someone else is writing."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor.random.op import RandomVariable

from bayesreg.common.errors import InputError
from bayesreg.common.hyperpriors import ratio_width

if TYPE_CHECKING:
    from bayesreg.priors.base import Prior


def add_weights(prior: "Prior", name: str, X: Any, sigma: Any, dims: str | None) -> Any:
    """See `Prior.weights`."""
    model = pm.Model.get_context(error_if_none=False)
    if model is None:
        raise InputError("weights adds variables to a PyMC model: call it inside `with pm.Model():`.")
    matrix = np.asarray(X.eval() if isinstance(X, pt.TensorVariable) else X, dtype=float)
    if matrix.ndim != 2 or not np.isfinite(matrix).all():
        raise InputError("X must be a matrix of finite numbers, with a column for each weight.")
    if prior.fixed_lam == 0:
        raise InputError("lam=0 is no proper prior: use lam above 0.")
    factors = prior.column_factors(matrix)
    matrix = matrix * factors
    if isinstance(sigma, int | float):
        prior = prior.for_target(sigma)

    with pm.Model(name=name) as inner:  # its variables are called name::scale and so on
        if prior.fixed_lam is not None:
            scale = prior.scale_from(sigma, prior.fixed_lam)
        elif prior.scale is not None:
            scale = prior.scale
        else:
            scale = pm.HalfCauchy("scale", sigma * ratio_width(matrix.var(axis=0).sum() or 1.0))
        # NUTS moves in z = w / unit, where unit is about w's posterior sd. That is the centred form where the data
        # are strong and the non-centred one where the prior is, so there is a funnel at neither end.
        precision = (matrix**2).sum(axis=0) / sigma**2
        distribution = prior.distribution(scale, matrix.shape[1]).owner
        if prior.scales_linearly and isinstance(distribution.op, RandomVariable):
            width = distribution.inputs[-1]
            unit = 1 / pt.sqrt(precision + 1 / width**2)
            standardised = distribution.op.make_node(*distribution.inputs[:-1], width / unit).default_output()
            w = unit * inner.register_rv(standardised, "z")
        else:
            w = inner.register_rv(distribution.default_output(), "z")
    return pm.Deterministic(name, factors * w, dims=dims)
