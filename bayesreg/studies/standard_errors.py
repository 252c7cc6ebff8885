"""How far the posterior mean would move from one data set to the next, from a single fit.

Weighting a cluster of rows a little more moves the posterior mean by cov(coefficient, the cluster's log likelihood).
The variance over data sets is the sum of those squared moves: the infinitesimal jackknife (Giordano & Broderick 2023).
A cluster is a row, a group or a block of time.
"""

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices, chunks
from bayesreg.common.errors import InputError
from bayesreg.fitting.fit import Fit
from bayesreg.predictions.base import normal_log_density
from bayesreg.studies import splits

MOST_ROWS = 20_000
SMALLEST_SHARE = 0.1  # of the squared moves, that can be told from Monte Carlo error


def standard_errors(fit: Fit) -> pd.DataFrame:
    """Each coefficient's frequentist standard error, which trusts neither the prior nor the noise model.

    It is by cluster where the fit has groups or time. It runs low with few rows, or clusters, for each coefficient.

    Args:
        fit: A `Regression`'s fit.

    Returns:
        A row for each coefficient, with its `posterior_sd` and `frequentist_se` in the user's units.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> errors = br.standard_errors(br.Regression().fit(X, y))
        >>> errors.loc["bmi"].round(0).to_dict()
        {'posterior_sd': 1.0, 'frequentist_se': 1.0}
    """
    if not isinstance(fit, Fit):
        raise InputError(f"standard_errors needs the fit of a br.Regression, not a {type(fit).__name__}.")
    coefficients = fit.coefficient_draws()
    cluster = splits.clusters(fit.data)
    rows = splits.whole_clusters(fit.data, MOST_ROWS, seed=0)
    first, second = _moves(fit, coefficients, rows, cluster[rows])

    # The halves' difference measures what Monte Carlo error adds to the squares. Where that is nearly all of them,
    # taking it away could leave less than nothing.
    squares = ((first + second) / 2).var(axis=0)
    noise = ((first - second) / 2).var(axis=0)
    per_cluster = np.maximum(squares - noise, SMALLEST_SHARE * squares)
    variance = per_cluster * (cluster.max() + 1) * len(first) / max(len(first) - 1, 1)
    columns = {"posterior_sd": coefficients.std(axis=0), "frequentist_se": np.sqrt(variance)}
    return pd.DataFrame(columns, index=fit.coefficient_names)


def _moves(fit: Fit, coefficients: Array, rows: Indices, cluster: Indices) -> Array:
    """Each cluster's move as estimated from each half of the draws: (2, clusters, coefficients)."""
    half = len(coefficients) // 2
    halves = coefficients[: 2 * half].reshape(2, half, -1)
    deviations = halves - halves.mean(axis=1, keepdims=True)
    labels, place = np.unique(cluster, return_inverse=True)
    moves = np.zeros((len(labels), 2, coefficients.shape[1]))
    for part in chunks(len(rows), len(coefficients)):
        terms = _row_log_likelihood(fit, rows[part])[: 2 * half].reshape(2, half, -1)
        np.add.at(moves, place[part], (terms.mT @ deviations / half).swapaxes(0, 1))
    return moves.swapaxes(0, 1)


def _row_log_likelihood(fit: Fit, rows: Indices) -> Array:
    """(draws, rows). Each group's prior is shared among its rows, so that a group is one observation."""
    terms = fit.log_likelihood(rows)
    if fit.design.grouping:
        group = fit.design.grouping.of(fit.data.values)
        others = fit.predictive.others
        priors = normal_log_density(others["group_effect"][:, group[rows]], others["group_scale"][:, None])
        terms += priors.sum(axis=2) / np.bincount(group)[group[rows]]
    return terms
