"""A prediction is a mixture: the noise's distribution, once for each draw's centre and width."""

from functools import cache

import numpy as np
from scipy.special import ndtri

from bayesreg.common.arrays import Array, scattered_ranks
from bayesreg.noise.base import Noise, Parameters


@cache
def normal_scores(count: int) -> Array:
    """(count, 1) evenly spread values of a standard normal, in an order that follows no trend in the draws."""
    scores = ndtri((scattered_ranks(count) + 0.5) / count)
    return (scores / (scores.std() or 1))[:, None]


def mixture_quantile(centres: Array, widths: Array, level: float, noise: Noise, parameters: Parameters) -> Array:
    """Of each column's mixture, whose mean is 0 and variance 1: Newton's method inside a bracket."""
    count = centres.shape[1]
    # Chebyshev's bound, with room for tails so heavy that the variance is only nominal.
    bound = (1 if noise.gaussian else 1000) / np.sqrt(min(level, 1 - level))
    x = np.full(count, ndtri(level))
    low = np.full(count, -bound)
    high = np.full(count, bound)
    unsettled = np.arange(count)
    for _ in range(100):
        here = x[unsettled]
        z = (here - centres) / widths
        excess = noise.cdf(z, parameters).mean(axis=0) - level
        density = (np.exp(noise.log_density(z, parameters)) / widths).mean(axis=0)
        low = np.where(excess < 0, here, low)
        high = np.where(excess > 0, here, high)
        newton = here - excess / (density + 1e-300)
        x[unsettled] = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
        moving = np.abs(x[unsettled] - here) > 1e-4
        if not moving.any():
            break
        if not moving.all():
            unsettled = unsettled[moving]
            low = low[moving]
            high = high[moving]
            centres = centres[:, moving]
            widths = widths[:, moving]
    return x
