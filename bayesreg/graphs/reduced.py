"""A plain model as NUTS samples it: the same posterior, with the intercept integrated out and the rows reduced.

Every number in this graph is data, so that one compilation serves every table of its width. NUTS moves in
"standardised" weights. PyMC's transforms cannot hold data, so that change of variables is written out.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayesreg.common.hyperpriors import ratio_width
from bayesreg.engines.problem import Problem
from bayesreg.graphs.regression import PartlyCentred, evidence_per_weight, hyperpriors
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


def reduced_inputs(problem: Problem) -> dict[str, Any]:
    """The graph's data, by name."""
    data = problem.data
    inputs = {"directions": data.directions, "d": data.d, "z": data.z, "rss": data.rss, "dof": data.dof}
    if problem.noise is None:
        inputs["y_sd"] = data.y_sd
    else:
        inputs["fixed_noise"] = problem.noise
    if problem.scale is None:
        inputs["scale_width"] = ratio_width(data.variance)
    else:
        inputs["fixed_scale"] = problem.scale
    if problem.prior.spiky:
        inputs |= evidence_per_weight(data, problem.noise)
    return inputs


def reduced_model(prior: Prior, inputs: dict[str, Any]) -> pm.Model:
    with pm.Model(coords={"feature": range(inputs["directions"].shape[1])}) as model:
        data = {name: pm.Data(name, np.asarray(value, dtype=float)) for name, value in inputs.items()}
        columns = model.dim_lengths["feature"]
        sigma, scale = hyperpriors(
            sigma=data.get("fixed_noise"),
            scale=data.get("fixed_scale"),
            sigma_width=data.get("y_sd"),
            scale_width=data.get("scale_width"),
            default_transform=RelativeLog(),
        )
        distribution = prior.distribution(scale, columns)
        standardised = pm.Flat("standardised", dims="feature")
        if prior.spiky:
            w, log_jacobian = _weight_by_weight(standardised, data, distribution)
        else:
            w, log_jacobian = _by_the_ridge(standardised, data, sigma, scale, columns)
        pm.Potential("prior", pm.logp(distribution, pm.Deterministic("w", w)).sum() + log_jacobian)
        rss = data["rss"] + pt.sum((data["z"] - data["d"] * (data["directions"] @ w)) ** 2)
        pm.Potential("likelihood", -data["dof"] * pt.log(sigma) - rss / (2 * sigma**2))
    return model


def _weight_by_weight(standardised: Any, data: dict[str, Any], distribution: Any) -> tuple[Any, Any]:
    """The weights and the log Jacobian, where each weight has a prior width of its own."""
    transform = PartlyCentred(data["precision"], data["pull"])
    width = distribution.owner.op.dist_params(distribution.owner)[-1]
    return transform.backward(standardised, width), transform.log_jac_det(standardised, width).sum()


def _by_the_ridge(standardised: Any, data: dict[str, Any], sigma: Any, scale: Any, columns: Any) -> tuple[Any, Any]:
    """The same, by the ridge's posterior at this sigma and scale, which undoes both funnels and collinearity."""
    V = data["directions"]
    d = data["d"]
    variance = 1 / ((d / sigma) ** 2 + 1 / scale**2)  # along each of V's rows; across them it is scale²
    mean = variance * d * data["z"] / sigma**2
    w = scale * standardised + (mean + (pt.sqrt(variance) - scale) * (V @ standardised)) @ V
    log_jacobian = pt.log(variance).sum() / 2 + (columns - d.shape[0]) * pt.log(scale)
    return w, log_jacobian
