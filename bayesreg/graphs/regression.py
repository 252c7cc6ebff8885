"""A plain model as PyMC graphs. This is the definition; the other engines are faster ways to its posterior.

    y_i ~ Normal(intercept + x_i . w, sigma)
    w_j ~ prior(scale)

The priors on sigma, the scale and the intercept are in common/hyperpriors.py.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.tensor.random.op import RandomVariable
from scipy.sparse import sparray

from bayesreg.common.arrays import Array
from bayesreg.common.hyperpriors import WIDE, ratio_width
from bayesreg.engines.problem import Problem, Reduced
from bayesreg.priors.base import Prior
from bayesreg.terms.design import Design


class PartlyCentred(Transform):
    """Standardises each weight by what its posterior would be alone under a normal prior of the current width.

    That is the centred form where the data are strong and the non-centred one where the prior is, so that NUTS
    meets a funnel at neither end. As a change of variables it leaves the posterior as it is.
    """

    name = "standardised"

    def __init__(self, precision: Any, pull: Any) -> None:
        self.precision = precision
        self.pull = pull

    def _variance(self, inputs: Any) -> Any:
        return 1 / (self.precision + 1 / inputs[-1] ** 2)

    def forward(self, value: Any, *inputs: Any) -> Any:
        return (value - self.pull * self._variance(inputs)) / pt.sqrt(self._variance(inputs))

    def backward(self, value: Any, *inputs: Any) -> Any:
        return value * pt.sqrt(self._variance(inputs)) + self.pull * self._variance(inputs)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.log(self._variance(inputs)) / 2 + pt.zeros_like(value)


def evidence_per_weight(data: Reduced, noise: float | None) -> dict[str, Array]:
    """The precision of each weight's least-squares estimate, and the estimate times that. 0 where there is none."""
    if len(data.d) < data.columns or len(data.d) == data.dof:
        return {"precision": np.zeros(data.columns), "pull": np.zeros(data.columns)}
    variance = data.rss / (data.dof - len(data.d)) if noise is None else noise**2
    precision = 1 / (variance * (data.d**-2 @ data.directions**2))
    return {"precision": precision, "pull": precision * (data.z / data.d @ data.directions)}


def hyperpriors(sigma: Any, scale: Any, sigma_width: Any, scale_width: Any, **options: Any) -> tuple[Any, Any]:
    """The variables "sigma" and "scale". Each is fixed at the value given, or learned where that is None."""

    def double(value: Any) -> Any:
        return pt.as_tensor(value if isinstance(value, pt.TensorVariable) else np.float64(value))

    if sigma is None:
        sigma = pm.HalfNormal("sigma", double(sigma_width), **options)
    else:
        sigma = pm.Deterministic("sigma", double(sigma))
    if scale is None:
        return sigma, pm.HalfCauchy("scale", sigma * double(scale_width), **options)
    return sigma, pm.Deterministic("scale", double(scale))


def plain_weights(prior: Prior, scale: Any, size: int, root: sparray | None, transform: Transform | None) -> Any:
    """The variable "w"."""
    if root is not None:
        return pm.MvNormal("w", 0, chol=scale * _lower_root(root.toarray()), dims="feature")
    model = pm.modelcontext(None)
    distribution = prior.distribution(scale, size)
    # Only a plain distribution has its width where the transform looks for it.
    options = {"transform": transform} if transform and isinstance(distribution.owner.op, RandomVariable) else {}
    if prior.mixture and prior.mixture.latent:
        model.named_vars_to_dims[prior.mixture.latent] = ("feature",)
    return model.register_rv(distribution, "w", dims=("feature",), **options)


def add_intercept(wanted: bool, y_mean: float, y_sd: float) -> Any:
    """The variable "intercept", which is 0 in a model that has none."""
    if not wanted:
        return pm.Deterministic("intercept", pt.zeros(()))
    return pm.Normal("intercept", np.float64(y_mean), np.float64(WIDE * y_sd))


def add_coefficients(design: Design, intercept: Any, weights: Any) -> None:
    """The variable "coef": the intercept and the weights in the user's units."""
    matrix = design.units.matrix.tocoo()
    rows = matrix.row.astype(np.int64)
    columns = matrix.col.astype(np.int64)
    coefficients = pt.zeros(matrix.shape[0])[rows].inc(matrix.data * weights[columns])
    pm.Deterministic("coef", coefficients[0].inc(intercept), dims="coefficient")


def full_model(problem: Problem, design: Design, X: Array, y: Array, root: sparray | None) -> pm.Model:
    """The model that users get: every row is in it, and "X" can be swapped for new rows of the design."""
    data = problem.data
    prior = problem.prior
    with pm.Model(coords={name: design.coords[name] for name in ("feature", "coefficient")}) as model:
        matrix = pm.Data("X", X, dims=("obs", "feature"))
        sigma, scale = hyperpriors(problem.noise, problem.scale, data.y_sd, ratio_width(data.variance))
        pm.Deterministic("lam", prior.lam_from(sigma, scale))
        # Under a spiky prior, the centred form would diverge under any NUTS.
        transform = PartlyCentred(**evidence_per_weight(data, problem.noise)) if prior.spiky else None
        w = plain_weights(prior, scale, X.shape[1], root, transform)
        intercept = add_intercept(data.intercept, data.y_mean, data.y_sd)
        add_coefficients(design, intercept, w)
        mu = pm.Deterministic("mu", intercept + matrix @ w, dims="obs")
        pm.Normal("y", mu, sigma, observed=y, shape=matrix.shape[0], dims="obs")
    return model


def _lower_root(root: Array) -> Array:
    """The Cholesky factor of T T', without squaring T's condition number."""
    upper = np.linalg.qr(root.T, mode="r")
    return upper.T * np.sign(np.diag(upper))
