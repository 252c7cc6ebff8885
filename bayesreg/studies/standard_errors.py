"""How far the posterior mean would move from one data set to the next, from a single fit.

Weighting row i a little more moves the posterior mean by cov(coefficient, log likelihood of row i). The variance
over data sets is the sum of those squared moves: the infinitesimal jackknife (Giordano & Broderick 2023).
"""

import numpy as np
import pandas as pd

from bayesreg.common.arrays import chunks, subsample
from bayesreg.fitting.fit import Fit

MOST_ROWS = 20_000


def standard_errors(fit: Fit) -> pd.DataFrame:
    """Each coefficient's posterior_sd and frequentist_se, in the user's units.

    The second trusts neither the prior nor the noise model. It runs low with few rows for each coefficient.
    """
    coefficients, total = fit.coefficient_draws(), len(fit.data.y)
    rows, half = subsample(total, MOST_ROWS), len(coefficients) // 2
    # Multiplying estimates from two halves of the draws keeps their Monte Carlo error out of the square.
    halves = slice(0, half), slice(half, 2 * half)
    centred = [coefficients[part] - coefficients[part].mean(axis=0) for part in halves]
    products, sums = np.zeros(coefficients.shape[1]), np.zeros((2, coefficients.shape[1]))
    for block in chunks(len(rows), len(coefficients)):
        X, y = fit.design.rows_of(fit.data.take(rows[block])), fit.data.y[rows[block]]
        terms = fit.predictive.log_likelihood(X, y)
        moves = np.array([terms[part].T @ draws / half for part, draws in zip(halves, centred, strict=True)])
        products += (moves[0] * moves[1]).sum(axis=0)
        sums += moves.sum(axis=1)
    variance = (products - sums[0] * sums[1] / len(rows)) * total / (len(rows) - 1)
    columns = {"posterior_sd": coefficients.std(axis=0), "frequentist_se": np.sqrt(np.maximum(variance, 0))}
    return pd.DataFrame(columns, index=["intercept", *fit.design.names])
