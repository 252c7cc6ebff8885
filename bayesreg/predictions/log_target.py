"""From a model of log(y) back to y's own units.

Quantiles carry over exactly. The mean does not: with sigma learned, log(y) has tails like a Student-t's, and then
exp of it has no mean at all. In its place stand the moments of the log-normal that has the same centre m and the same
90% width, whose sd on the log scale is s:

    mean = exp(m + s² / 2),    sd = mean * sqrt(exp(s²) - 1),    with s at most 2

Past s = 2 the interval spans a factor of 700, and a log-normal's mean is made by its rare, huge values, of which the
data say nothing. With the limit, the mean lies inside the 90% interval, and at most 7.4 times above the median.
"""

import numpy as np
from scipy.special import ndtri

from bayesreg.common.arrays import Array
from bayesreg.predictions.base import Predictive
from bayesreg.terms.rows import Rows

MATCHED_PROB = 0.9
WIDEST_SPREAD = 2
LARGEST_LOG = np.log(1e150)  # so that even a square is finite


def in_own_units(values: Array, logged: bool) -> Array:
    """Targets, or quantiles of a prediction, from the scale on which they were modelled."""
    return np.exp(np.minimum(values, LARGEST_LOG)) if logged else values


def summary_in_own_units(predictive: Predictive, rows: Rows, prob: float, logged: bool, by_sd: bool = False) -> Array:
    """As `Predictive.summary`: the mean, the sd and the interval's two ends, (4, rows).

    `by_sd` takes s from the sd and not from the width, as a saved fit of format 1 does.
    """
    summary = predictive.summary(rows, prob)
    if not logged:
        return summary
    centre, sd, lower, upper = summary if prob == MATCHED_PROB else predictive.summary(rows, MATCHED_PROB)
    variance = np.minimum(sd, WIDEST_SPREAD) ** 2 if by_sd else _matched_variance(lower, upper)
    mean = in_own_units(centre + variance / 2, logged)
    return np.vstack([mean, mean * np.sqrt(np.expm1(variance)), in_own_units(summary[2:], logged)])


def band_in_own_units(predictive: Predictive, rows: Rows, prob: float, logged: bool) -> Array:
    """As `Predictive.band`, (2, rows). exp(mu) is a median, and the mean lies above it by half the noise variance."""
    band = predictive.band(rows, prob)
    if not logged:
        return band
    total = _matched_variance(*predictive.summary(rows, MATCHED_PROB)[2:])
    of_mu = _matched_variance(*predictive.band(rows, MATCHED_PROB))
    return in_own_units(band + np.maximum(total - of_mu, 0) / 2, logged)


def _matched_variance(lower: Array, upper: Array) -> Array:
    """s², for an interval of level MATCHED_PROB."""
    spread = (upper - lower) / (2 * ndtri((1 + MATCHED_PROB) / 2))
    return np.minimum(spread, WIDEST_SPREAD) ** 2
