"""The model as PyMC graphs. This is the definition; the other engines are faster ways to its posterior.

y_i           ~ Normal(intercept + x_i . w, sigma)
w_j           ~ prior(scale)
scale | sigma ~ HalfCauchy(sigma / sqrt(V))        V = the sum of the design columns' variances
sigma         ~ HalfNormal(sd(y))
intercept     ~ Normal(mean(y), 10 sd(y))
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from scipy.sparse import sparray

from bayesreg.common.arrays import Array
from bayesreg.engines.problem import Problem, Reduced
from bayesreg.priors.base import Prior


class RelativeLog(Transform):
    """log(value / the distribution's width): free of units, so that one compiled model starts well on any data."""

    name = "relative"

    def forward(self, value: Any, *inputs: Any) -> Any:
        return pt.log(value / inputs[-1])

    def backward(self, value: Any, *inputs: Any) -> Any:
        return pt.exp(value) * inputs[-1]

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return value + pt.log(inputs[-1])


class PartlyCentred(Transform):
    """Standardises each weight by what its posterior would be alone under a normal prior of the current width.

    That is the centred form where the data are strong and the non-centred one where the prior is, so that NUTS
    meets a funnel at neither end. As a change of variables it leaves the posterior as it is.
    """

    name = "standardised"

    def __init__(self, precision: Any, pull: Any) -> None:
        self.precision, self.pull = precision, pull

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


def _hyperpriors(noise: Any, scale: Any, y_sd: Any, variance: Any, **options: Any) -> tuple[Any, Any]:
    def fixed(name: str, value: Any) -> Any:
        return pm.Deterministic(name, pt.as_tensor(value).astype("float64"))

    sigma = pm.HalfNormal("sigma", y_sd, **options) if noise is None else fixed("sigma", noise)
    if scale is None:
        return sigma, pm.HalfCauchy("scale", sigma / variance**0.5, **options)
    return sigma, fixed("scale", scale)


def full_model(problem: Problem, X: Array, y: Array, names: list[str], root: sparray | None) -> pm.Model:
    """The model that users get: every row is in it, and "X" can be swapped for new rows of the design."""
    data, prior = problem.data, problem.prior
    with pm.Model(coords={"feature": names}) as model:
        design = pm.Data("X", X, dims=("obs", "feature"))
        noise, width = (None if value is None else np.float64(value) for value in (problem.noise, problem.scale))
        sigma, scale = _hyperpriors(noise, width, np.float64(data.y_sd), np.float64(data.variance))
        pm.Deterministic("lam", prior.lam_from(sigma, scale))
        if root is not None:
            w = pm.MvNormal("w", 0, chol=scale * _lower_root(root.toarray()), dims="feature")
        elif prior.spiky:  # the centred form would diverge under any NUTS
            transform = PartlyCentred(**evidence_per_weight(data, problem.noise))
            w = model.register_rv(prior.distribution(scale, len(names)), "w", dims=("feature",), transform=transform)
        else:
            w = model.register_rv(prior.distribution(scale, len(names)), "w", dims=("feature",))
        if data.intercept:
            intercept = pm.Normal("intercept", np.float64(data.y_mean), np.float64(10 * data.y_sd))
        else:
            intercept = pm.Deterministic("intercept", pt.zeros(()))
        mu = pm.Deterministic("mu", intercept + design @ w, dims="obs")
        pm.Normal("y", mu, sigma, observed=y, shape=design.shape[0], dims="obs")
    return model


def _lower_root(root: Array) -> Array:
    """The Cholesky factor of T T', without squaring T's condition number."""
    upper = np.linalg.qr(root.T, mode="r")
    return upper.T * np.sign(np.diag(upper))


def reduced_inputs(problem: Problem) -> dict[str, Any]:
    data = problem.data
    inputs = {"directions": data.directions, "d": data.d, "z": data.z, "rss": data.rss, "dof": data.dof}
    inputs |= {"y_sd": data.y_sd} if problem.noise is None else {"fixed_noise": problem.noise}
    inputs |= {"variance": data.variance} if problem.scale is None else {"fixed_scale": problem.scale}
    return inputs | (evidence_per_weight(data, problem.noise) if problem.prior.spiky else {})


def reduced_model(prior: Prior, inputs: dict[str, Any]) -> pm.Model:
    """The same posterior with the intercept integrated out and the rows reduced. Every number in it is data.

    NUTS moves in "standardised" weights. PyMC's transforms cannot hold data, so the change is written out.
    """
    with pm.Model(coords={"feature": range(inputs["directions"].shape[1])}) as model:
        data = {name: pm.Data(name, np.asarray(value, dtype=float)) for name, value in inputs.items()}
        V, d, z, columns = data["directions"], data["d"], data["z"], model.dim_lengths["feature"]
        fixed = data.get("fixed_noise"), data.get("fixed_scale")
        sigma, scale = _hyperpriors(*fixed, data.get("y_sd"), data.get("variance"), default_transform=RelativeLog())
        weights, standardised = prior.distribution(scale, columns), pm.Flat("standardised", dims="feature")
        if prior.spiky:
            transform = PartlyCentred(data["precision"], data["pull"])
            width = weights.owner.op.dist_params(weights.owner)[-1]
            w, log_jacobian = transform.backward(standardised, width), transform.log_jac_det(standardised, width).sum()
        else:
            # By the ridge's posterior at the same sigma and scale, which undoes both funnels and collinearity.
            variance = 1 / ((d / sigma) ** 2 + 1 / scale**2)
            w = (
                scale * standardised
                + (variance * d * z / sigma**2 + (pt.sqrt(variance) - scale) * (V @ standardised)) @ V
            )
            log_jacobian = pt.log(variance).sum() / 2 + (columns - d.shape[0]) * pt.log(scale)
        pm.Potential("prior", pm.logp(weights, pm.Deterministic("w", w)).sum() + log_jacobian)
        rss = data["rss"] + pt.sum((z - d * (V @ w)) ** 2)
        pm.Potential("likelihood", -data["dof"] * pt.log(sigma) - rss / (2 * sigma**2))
    return model
