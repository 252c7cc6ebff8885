"""The priors on everything but the plain weights. Each is set by the data's own spread, so units do not matter.

    sigma             ~ HalfNormal(sd(y))
    scale | sigma     ~ HalfCauchy(sigma / sqrt(V))        V = the sum of the plain columns' variances
    a block's scale   ~ HalfCauchy(sigma / sqrt(K V))      V = the same for its columns; K = the number of blocks
    a group's scale   ~ HalfCauchy(sigma / sqrt(V))        V = 1 for intercepts, and the column's variance for slopes
    intercept         ~ Normal(mean(y), 10 sd(y))
    a free weight     ~ Normal(0, 10 sd(y) / sd(x))
    rho               ~ Uniform(0, 1)

A width of sigma / sqrt(V) puts even odds on those columns explaining more than the noise does. The blocks share those
odds, so that adding many of them does not add up to a belief in a wild function.
"""

from typing import Any

import numpy as np

WIDE = 10  # the intercept's prior sd, in sds of y


def ratio_width(variance: Any, sharing: int = 1) -> Any:
    """The width of the half-Cauchy on scale / sigma, for columns whose variances add up to `variance`."""
    return (variance * sharing) ** -0.5


def log_half_cauchy(log_relative: Any) -> Any:
    """The log density of log(x / width), where x ~ HalfCauchy(width)."""
    return -np.log(np.pi * np.cosh(log_relative))


def log_half_normal(log_relative: Any) -> Any:
    """The log density of log(x / width), where x ~ HalfNormal(width)."""
    return log_relative - np.exp(2 * log_relative) / 2 + np.log(2 / np.pi) / 2
