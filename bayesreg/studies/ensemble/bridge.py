"""Where the two views meet. If the truth is drawn from the prior, then for the posterior mean

    posterior variance = variance + bias², averaged over truths,

and credible bands cover at their nominal rate. For any one truth neither need hold.
"""

from typing import Any

import numpy as np
import xarray as xr

from bayesreg.common.errors import InputError, require_count
from bayesreg.common.parallel import each
from bayesreg.fitting.regression import Regression
from bayesreg.studies.ensemble.decompose import decompose
from bayesreg.studies.ensemble.problems import Simulation

QUANTITIES = ["bias2", "variance", "posterior_variance", "coverage"]


def bridge(
    regression: Regression, inputs: Any, *, truths: int = 100, datasets: int = 4, prob: float = 0.9, seed: int = 0
) -> xr.Dataset:
    """Draw `truths` functions from the PyMC prior, and decompose each on `datasets` data sets at the fixed `inputs`.

    Returns bias2, variance, posterior_variance, coverage and gap (posterior_variance - variance - bias2), each with
    an `_se` twin and, as `truth_<name>`, its value for each truth.
    """
    import pymc as pm

    noise = regression.fixed_sigma
    if regression.terms:
        raise InputError("The bridge draws truths from a fixed prior, and terms have learned scales: leave them out.")
    if noise is None or not regression.fixed_lam:
        raise InputError("The bridge draws truths from a fixed prior: give the regression noise, and a scale or lam.")
    require_count("truths", truths, least=2)
    # With noise and scale fixed, y has no say in the prior on w: any targets will do to build the model.
    model = regression.to_pymc(inputs, np.arange(len(inputs)))
    functions = pm.draw(model["w"], truths, random_seed=seed) @ model["X"].get_value().T

    def study(index: int) -> xr.Dataset:
        problem, own_seed = Simulation(lambda X: functions[index], inputs, noise), seed * truths + index
        options: dict[str, Any] = {"datasets": datasets, "estimator": "mean", "prob": prob, "workers": 1}
        return decompose(regression, problem, seed=own_seed, **options)[QUANTITIES]

    found = xr.concat(list(each(study, range(truths), total=truths, label="Truths")), "truth")
    found["gap"] = found["posterior_variance"] - found["variance"] - found["bias2"]
    errors = found.std("truth", ddof=1) / np.sqrt(truths)
    parts = [found.mean("truth"), errors.rename({name: f"{name}_se" for name in found})]
    return xr.merge([*parts, found.rename({name: f"truth_{name}" for name in found})], combine_attrs="drop")
