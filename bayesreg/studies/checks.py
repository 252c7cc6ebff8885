"""Checks on one fit: does the prior drive it, and does NUTS agree with it."""

import warnings

import numpy as np
import pandas as pd
import xarray as xr

from bayesreg.common.arrays import Array, chunks
from bayesreg.common.hyperpriors import WIDE, log_half_cauchy, log_half_normal, ratio_width
from bayesreg.engines.convergence import Convergence
from bayesreg.engines.problem import Sampled
from bayesreg.fitting.block_training import BlockTraining
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.trees import SAMPLE_DIMS

SENSITIVE = 0.05  # Kallioinen et al. 2023
MOST_VARIABLES = 25


def largest_effects(fits: list[Fit], count: int) -> list[int]:
    """The plain features with the largest posterior mean weight in any of the fits, in the design's order."""
    sizes = np.abs([fit.predictive.w[:, fit.design.plain].mean(axis=0) for fit in fits]).max(axis=0)
    return sorted(np.argsort(-sizes, kind="stable")[:count].tolist())


def _log_top_priors(fit: Fit) -> Array:
    """For each draw. The weights' own prior is top-level only where its scale is fixed."""
    prior = fit.estimator.prior
    data = fit.held.reduced  # whose y_sd and variance set the widths of sigma's prior and the scale's
    draws = {name: np.concatenate(values) for name, values in fit.posterior.items() if name != "group_effect"}
    sigma = draws["sigma"]

    def half_cauchy(scale: Array, width: Array) -> Array:
        return log_half_cauchy(np.log(scale / width)) - np.log(scale)

    total = np.zeros(len(sigma))
    if "intercept" in fit.learned:
        total -= ((draws["intercept"] - fit.data.y.mean()) / (WIDE * (fit.data.y.std() or 1))) ** 2 / 2
    if "sigma" in fit.learned:
        total += log_half_normal(np.log(sigma / data.y_sd)) - np.log(sigma)
    if "scale" in fit.learned:
        total += half_cauchy(draws["scale"], sigma * ratio_width(data.variance))
    elif prior.penalty and "w" in draws:
        penalties = prior.penalty.of_each(fit.held.whitened_weights(draws["w"])).sum(axis=1)
        total -= prior.lam_from(1, draws["scale"]) * penalties
    if isinstance(fit.training, BlockTraining):
        problem = fit.training.as_given
        for name, widths in {"block_scale": problem.block_widths, "group_scale": problem.group_widths}.items():
            if name in draws:
                total += half_cauchy(draws[name], sigma[:, None] * widths).sum(axis=1)
    return total


def _log_likelihood(fit: Fit) -> Array:
    """Of all the rows, for each draw."""
    draws = fit.predictive
    rows = len(fit.data.y)
    if not fit.plain:
        parts = [np.arange(rows)[part] for part in chunks(rows, len(draws))]
        return np.sum([fit.log_likelihood(part).sum(axis=1) for part in parts], axis=0)
    data = fit.held.reduced
    squares = data.residual_squares(fit.held.whitened_weights(draws.w)) + rows * (draws.intercept - data.offset) ** 2
    return -rows * np.log(draws.sigma) - squares / (2 * draws.sigma**2)


def prior_sensitivity(fit: Fit) -> pd.DataFrame:
    """ArviZ's power-scaling: how far each variable moves as the top-level priors, or the likelihood, are raised.

    The rows are the largest weights, as w[name], and then the intercept, sigma and scale. `feature` names a weight.
    """
    from arviz_stats import psense

    totals = {"log_prior": _log_top_priors(fit), "log_likelihood": _log_likelihood(fit)}
    weights = {fit.design.names[index]: fit.draws("w")[..., index] for index in largest_effects([fit], MOST_VARIABLES)}
    variables = {f"w[{name}]": draws for name, draws in weights.items()}
    variables |= {name: fit.draws(name) for name in fit.learned}
    groups = {
        group: xr.Dataset({"total": (SAMPLE_DIMS, values.reshape(fit.shape))}) for group, values in totals.items()
    }
    groups["posterior"] = xr.Dataset({"all": ((*SAMPLE_DIMS, "variable"), np.stack(list(variables.values()), axis=-1))})
    tree = xr.DataTree.from_dict(groups)
    with warnings.catch_warnings(action="ignore"):
        found = {group: psense(tree, group=group)["all"].values for group in ("prior", "likelihood")}
    features = list(weights) + [""] * len(fit.learned)
    return pd.DataFrame(found | {"feature": features}, index=list(variables))


def agreement(fit: Fit, reference: Sampled) -> pd.DataFrame:
    """Each variable's posterior in the fit and in other draws. `z` is the gap in means, in Monte Carlo errors.

    Sigma and scale are compared in logs: scale's posterior can be too heavy-tailed to have a mean.
    """
    from arviz_stats.base import array_stats

    hyper = [name for name in fit.learned if name != "intercept"]

    def summarise(w: Array, others: list[Array]) -> tuple[Array, Array, Array]:
        values = np.array([*np.moveaxis(w, -1, 0), *map(np.log, others)])
        return values.mean(axis=(1, 2)), values.std(axis=(1, 2)), array_stats.mcse(values)

    mean, sd, error = summarise(fit.draws("w"), [fit.draws(name) for name in hyper])
    their_hyper = [reference.posterior[name] for name in hyper]
    their_mean, their_sd, their_error = summarise(fit.held.weights(reference.posterior["w"]), their_hyper)
    gap = mean - their_mean
    columns = {"gap_in_sds": gap / their_sd, "sd_ratio": sd / their_sd, "z": gap / np.hypot(error, their_error)}
    return pd.DataFrame(columns, index=[*(f"w[{name}]" for name in fit.design.names), *hyper])


def agrees(table: pd.DataFrame, reference: Convergence) -> bool | None:
    """None where the reference, a short run, mixed too badly to say.

    Among 100 variables, a gap of 4.5 Monte Carlo errors arises by chance about once in 1,500 runs.
    """
    if reference.r_hat > 1.05 or reference.ess_bulk < 100 or reference.divergences > 0.02 * reference.draws:
        return None
    return bool((table["z"].abs() < 4.5).all() and abs(np.log(table["sd_ratio"]).median()) < 0.2)
