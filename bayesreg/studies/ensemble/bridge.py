"""Where the two views meet. If the truth is drawn from the prior, then for the posterior mean

    posterior variance = variance + bias², averaged over truths,

and credible bands cover at their nominal rate. For any one truth neither need hold.
"""

from dataclasses import replace

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError, require_count
from bayesreg.common.parallel import each
from bayesreg.fitting.estimator import resolve_seed
from bayesreg.fitting.regression import Regression
from bayesreg.studies.ensemble.decompose import decompose
from bayesreg.studies.ensemble.problems import Simulation

QUANTITIES = ["bias2", "variance", "posterior_variance", "coverage"]


def bridge(
    regression: Regression,
    inputs: ArrayLike,
    *,
    truths: int = 100,
    datasets: int = 4,
    prob: float = 0.9,
    seed: int | None = 0,
) -> xr.Dataset:
    """Draw functions from the model's own prior, and decompose its posterior mean's error against each.

    Averaged over such truths, credible bands cover at their nominal rate, and

        posterior_variance = variance + bias2

    Args:
        regression: A model with a fixed noise, and a fixed scale or lam.
        inputs: The fixed inputs of every data set, a row for each observation.
        truths: How many functions to draw.
        datasets: How many data sets to fit for each of them.
        prob: The level of the bands whose coverage is measured.
        seed: Sets the functions and the data sets.

    Returns:
        `bias2`, `variance`, `posterior_variance`, `coverage`, and the `gap` in the equation above. Each has its
        standard error as `<name>_se`, and its value for each truth as `truth_<name>`.

    Example:
        >>> import bayesreg as br
        >>> import numpy as np
        >>> ridge = br.Regression(br.Ridge(scale=1), noise=0.5)
        >>> result = br.bridge(ridge, np.linspace(0, 1, 20), truths=20)
        >>> bool(abs(result["gap"]) < 4 * result["gap_se"])
        True
    """
    if not isinstance(regression, Regression):
        raise InputError(f"bridge needs a br.Regression, not a {type(regression).__name__}.")
    noise = regression.fixed_sigma
    if regression.terms:
        raise InputError("The bridge draws truths from a fixed prior, and terms have learned scales: leave them out.")
    if noise is None or not regression.fixed_lam:
        raise InputError("The bridge draws truths from a fixed prior: give the regression noise, and a scale or lam.")
    require_count("truths", truths, least=2)
    seed = resolve_seed(seed)
    if callable(inputs):
        raise InputError("The bridge keeps its inputs fixed: give an array, not a function.")
    flat = Simulation(lambda X: np.zeros(len(X)), inputs, noise)
    functions = _from_the_prior(regression, flat.sample()[0], truths, seed)

    def study(index: int) -> xr.Dataset:
        problem = replace(flat, truth=lambda X: functions[index])
        own_seed = (seed * truths + index) % 2**32
        return decompose(regression, problem, datasets=datasets, estimator="mean", seed=own_seed, prob=prob, workers=1)

    results = each(study, range(truths), total=truths, label="Truths")
    found = xr.concat([result[QUANTITIES] for result in results], "truth")
    found["gap"] = found["posterior_variance"] - found["variance"] - found["bias2"]
    errors = found.std("truth", ddof=1) / np.sqrt(truths)
    errors = errors.rename({name: f"{name}_se" for name in found})
    by_truth = found.rename({name: f"truth_{name}" for name in found})
    return xr.merge([found.mean("truth"), errors, by_truth], combine_attrs="drop")


def _from_the_prior(regression: Regression, X: Array, count: int, seed: int) -> Array:
    """Functions at the inputs, as (count, rows)."""
    import pymc as pm

    # With noise and scale fixed, y has no say in the prior on w: any targets will do to build the model.
    model = regression.to_pymc(X, np.arange(len(X)), missing=None)
    return pm.draw(model["w"], count, random_seed=seed) @ model["X"].get_value().T
