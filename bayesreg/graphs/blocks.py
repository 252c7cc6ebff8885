"""The PyMC graph of a model with terms, groups, time, weights or another noise. It is that model's definition.

    mu_i = intercept + free columns . free + plain columns . w + block columns . u + group features . group_effect[g_i]
    u_k          ~ Normal(0, block_scale_k)
    group_effect ~ Normal(0, group_scale)
    y_i          ~ noise(mu_i + rho^gap * (the previous row's residual),  sigma * (the gap's spread) / sqrt(weight_i))

The priors on the scales are in common/hyperpriors.py.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesreg.common.arrays import Array
from bayesreg.engines.blocks.problem import BlockProblem
from bayesreg.graphs.regression import PartlyCentred, add_coefficients, add_intercept, hyperpriors, plain_weights
from bayesreg.terms.dependence import carried_and_spread


def block_model(problem: BlockProblem) -> pm.Model:
    """The data "X" holds the design matrix. Where the model has them, "group_of" and "weights" go with its rows."""
    design = problem.design
    precisions = _rough_precisions(problem)
    with pm.Model(coords=design.coords) as model:
        X = pm.Data("X", problem.X, dims=("obs", "column"))
        sigma, scale = hyperpriors(problem.sigma, problem.scale, problem.sigma_width, problem.scale_width)
        pm.Deterministic("lam", problem.prior.lam_from(sigma, scale))

        parts = []
        if design.plain.stop:
            transform = PartlyCentred(precisions[design.plain], 0.0)
            parts.append(plain_weights(problem.prior, scale, design.plain.stop, problem.root, transform))
        if design.free_count:
            parts.append(pm.Normal("free", 0, problem.free_sds[-design.free_count :], dims="free_feature"))
        if design.blocks:
            block_scale = pm.HalfCauchy("block_scale", sigma * problem.block_widths, dims="block")
            block_of = np.repeat(np.arange(len(design.blocks)), [block.size for block in design.blocks])
            transform = PartlyCentred(precisions[design.in_blocks], 0.0)
            parts.append(pm.Normal("u", 0, block_scale[block_of], dims="block_feature", default_transform=transform))
        weights = pt.concatenate(parts)
        intercept = add_intercept(problem.intercept, problem.y_mean, problem.y_sd)
        add_coefficients(design, intercept, weights)

        mu = intercept + X @ weights
        if design.grouping:
            mu += _group_effects(problem, X, sigma)
        mu = pm.Deterministic("mu", mu, dims="obs")

        sd = sigma if (problem.weights == 1).all() else sigma / pt.sqrt(pm.Data("weights", problem.weights, dims="obs"))
        if problem.links:
            mu, sd = _given_previous_row(problem, mu, sd)
        problem.noise.observe(mu, sd, X[:, design.main_effects], observed=problem.y, shape=X.shape[0], dims="obs")
    return model


def _rough_noise_variance(problem: BlockProblem) -> float:
    """It only guides NUTS's change of variables, so a loose ridge's residuals will do."""
    if problem.sigma is not None:
        return problem.sigma**2
    roots = np.sqrt(problem.weights)
    U, d, _ = np.linalg.svd(roots[:, None] * problem.X, full_matrices=False)
    y = roots * (problem.y - problem.offset)
    fitted_share = d**2 / (d**2 + problem.weights.mean())
    residuals = y - U @ (fitted_share * (y @ U))
    return float(residuals @ residuals / max(len(y) - fitted_share.sum(), 1)) or problem.sigma_width**2


def _rough_precisions(problem: BlockProblem) -> Array:
    """What the data alone say of each weight, given all the others."""
    return problem.weights @ problem.X**2 / _rough_noise_variance(problem)


def _group_effects(problem: BlockProblem, X: Any, sigma: Any) -> Any:
    assert problem.design.grouping is not None
    group = pm.Data("group_of", problem.group, dims="obs")
    scale = pm.HalfCauchy("group_scale", sigma * problem.group_widths, dims="group_term")
    squares = problem.sums_by_group(problem.weights[:, None], problem.group_features**2)[:, 0]
    transform = PartlyCentred(squares / _rough_noise_variance(problem), 0.0)
    effect = pm.Normal("group_effect", 0, scale, dims=("group", "group_term"), default_transform=transform)
    total = effect[:, 0][group]
    for term, column in enumerate(problem.design.grouping.slopes, start=1):
        total += effect[:, term][group] * X[:, column]
    return total


def _given_previous_row(problem: BlockProblem, mu: Any, sd: Any) -> tuple[Any, Any]:
    """Each row's mean and noise, once the residual of the row before it in time is known."""
    assert problem.links is not None
    rho = pm.Uniform("rho", 0, 1)
    residuals = problem.y - mu
    pm.Deterministic("last_residual", residuals[problem.links.order[-1]])
    # The first row's gap is infinite, which has no gradient. Nothing is carried over a gap this long either.
    gaps, gap_of = np.unique(np.minimum(problem.links.gaps, 1e15), return_inverse=True)
    carried, spread = carried_and_spread(rho, gaps)
    return mu + carried[gap_of] * residuals[problem.links.previous], sd * spread[gap_of]
