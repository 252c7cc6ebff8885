"""The small model as a fit of its own: every draw projected, with noise that takes in what was left out."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bayesreg.common.arrays import Array, Mask, chunks, generator
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.fitting.trees import SAMPLE_DIMS
from bayesreg.studies import splits
from bayesreg.studies.selection.narrowing import narrowed
from bayesreg.studies.selection.search import Projector
from bayesreg.tables.names import find_column

NOISE_ROWS = 1000  # on which the size of the noise is matched
SERIES_ROWS = 5000


def small_fit(projector: Projector, chosen: list[int]) -> Fit:
    """`chosen` holds the places of the table columns that stay."""
    fit = projector.fit
    design = fit.design
    inside = projector.features(chosen)
    data, small_design = narrowed(fit.data, design, chosen)
    draws = {name: np.concatenate(values) for name, values in fit.posterior.items()}
    dims = {name: own_dims for name, (own_dims, _) in fit.samples["posterior"].items()}

    shift, w = projector.project(chosen, fit.predictive.w)
    lost = np.column_stack([-shift, fit.predictive.w - w])  # the weights of what the small model leaves out
    draws |= _widened_noise(projector, draws, dims, inside, lost)
    draws["intercept"] = draws["intercept"] + shift
    spans = {"feature": design.plain, "free_feature": design.free, "block_feature": design.in_blocks}
    draws |= {name: w[:, spans[dims[name][-1]]] for name in ("w", "free", "u") if name in draws}

    kept = {dim: inside[span] for dim, span in (spans | {"noise_feature": design.main_effects}).items()}
    kept["block"] = np.array([inside[span].any() for span in design.block_spans], dtype=bool)
    posterior = {}
    for name, values in draws.items():
        if dims[name][-1] in kept:
            values = values[:, kept[dims[name][-1]]]
        if values.size:
            posterior[name] = (dims[name], values.reshape(*fit.shape, *values.shape[1:]))
    if not chosen:
        posterior |= _of_the_dead_column(fit)
    info = {key: value for key, value in fit.info.items() if key != "log_evidence"} | {"engine": "projection"}
    return Fit(_narrowed_recipe(fit, chosen), data, small_design, fit.samples | {"posterior": posterior}, info)


def _of_the_dead_column(fit: Fit) -> dict[str, tuple[tuple[str, ...], Array]]:
    """The model of the mean alone has one design column, which is always 0. No prediction depends on these draws."""
    unit = generator(0).standard_normal((*fit.shape, 1))
    variables = fit.samples["posterior"]
    found = {name: (dims, values[..., :1]) for name, (dims, values) in variables.items() if "noise_feature" in dims}
    return found | {"w": ((*SAMPLE_DIMS, "feature"), fit.draws("scale")[..., None] * unit)}


def _narrowed_recipe(fit: Fit, chosen: list[int]) -> Regression:
    regression = fit.estimator
    names = [column.name for column in fit.design.columns]
    present = {fit.groups, *(names[index] for index in chosen)}

    def stays(name: str) -> bool:
        return find_column(names, name) in present

    terms: dict[str, Any] = {}
    if regression.smooth is not True:
        terms["smooth"] = list(filter(stays, regression.smooth))
    if regression.interactions is not True:
        terms["interactions"] = [pair for pair in regression.interactions if all(map(stays, pair))]
    return replace(regression, **terms)


def _widened_noise(
    projector: Projector, draws: dict[str, Array], dims: dict[str, tuple[str, ...]], inside: Mask, lost: Array
) -> dict[str, Array]:
    """The variables that describe the noise, such that a row's predictive variance is on average what it was."""
    fit = projector.fit
    design = fit.design
    noise = fit.estimator.noise_model
    found = {}
    X = design.matrix(splits.smaller_table(fit.data, NOISE_ROWS, 0).values)[:, design.main_effects]
    staying = inside[design.main_effects]
    for name in draws:
        if dims[name][-1] == "noise_feature":
            found[name] = np.zeros_like(draws[name])
            found[name][:, staying] = draws[name] @ np.linalg.lstsq(X[:, staying], X)[0].T

    def unit_variance(parameters: dict[str, Array]) -> Array:
        """Of the noise, were sigma 1."""
        variance = np.atleast_2d(noise.spread(parameters, X) ** 2 * noise.variance(parameters))
        return variance.mean(axis=1)

    variance = draws["sigma"] ** 2 * unit_variance(draws)
    added = np.sum((lost[:, 1:] @ projector.X.T) ** 2, axis=1) / len(fit.data.y)
    if design.grouping:
        shared, of_groups = _shared_by_groups(fit, draws, lost, added)
        found |= of_groups
        variance = variance + added - shared
    elif design.series:
        variance, of_series = _carried_in_time(fit, draws, lost, variance, added)
        found |= of_series
    else:
        variance = variance + added
    return found | {"sigma": np.sqrt(variance / unit_variance(draws | found))}


def _shared_by_groups(fit: Fit, draws: dict[str, Array], lost: Array, added: Array) -> tuple[Array, dict[str, Array]]:
    """The part of the `added` variance that a group's rows share, and the groups' variables once they take it in."""
    data = fit.data
    group = splits.clusters(data)
    weights = np.ones(len(group)) if data.weights is None else data.weights
    sizes = np.bincount(group, weights)
    averaging = csr_array((weights / sizes[group], (group, np.arange(len(group)))))
    means = np.zeros((len(sizes), len(fit.design.kept)))
    for rows in chunks(len(group), means.shape[1]):
        means += averaging[:, rows] @ fit.design.matrix(data.values[rows])
    by_group = lost[:, :1] + lost[:, 1:] @ means.T

    # A one-way analysis of variance: group means scatter a little even where the rows share nothing.
    within = (added * len(group) - by_group**2 @ sizes) / max(len(group) - len(sizes), 1)
    shared = np.clip(added - within, 0, added)
    effects = draws["group_effect"].copy()
    scales = draws["group_scale"].copy()
    between = shared / weights.mean()
    effects[..., 0] += by_group * between[:, None] / (between[:, None] + (added - shared)[:, None] / sizes + 1e-300)
    scales[:, 0] = np.sqrt(scales[:, 0] ** 2 + between)
    return shared, {"group_effect": effects, "group_scale": scales}


def _carried_in_time(
    fit: Fit, draws: dict[str, Array], lost: Array, variance: Array, added: Array
) -> tuple[Array, dict[str, Array]]:
    """The new noise of the AR(1) that has the variance and the lag-1 covariance of the old one plus what was lost."""
    latest = splits.smaller_table(fit.data, SERIES_ROWS, 0)
    X = fit.design.matrix(latest.values[np.argsort(latest.values[:, latest.time], kind="stable")])
    steps = np.linalg.qr(np.diff(X, axis=0), mode="r")
    lagged = added - np.sum((lost[:, 1:] @ steps.T) ** 2, axis=1) / (2 * len(X))
    total = variance / (1 - draws["rho"] ** 2)
    rho = np.maximum(draws["rho"] * total + lagged, 1e-6 * total) / (total + added)
    last_residual = draws["last_residual"] + lost[:, 0] + lost[:, 1:] @ X[-1]
    return (total + added) * (1 - rho**2), {"rho": rho, "last_residual": last_residual}
