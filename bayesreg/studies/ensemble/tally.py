"""Running sums over an ensemble's fits, and the bias² and variance that follow from them (PRML eqs. 3.45-3.47).

With e_l = f_l - h, the error of data set l's fit at a point, over L data sets:

    variance = sum((e_l - mean(e))²) / (L - 1)          bias² = mean(e)² - variance / L

The second term removes what a finite ensemble's own variance adds to the squared mean, so bias² can fall below 0.
Both are sums of squares, so they can as well be taken in any orthonormal coordinates for the curves.
"""

import numpy as np

from bayesreg.common.arrays import Array, Indices

GROUPS = 20


class Tally:
    """Sums are kept by group of data sets, so that a jackknife over the groups gives the standard errors."""

    def __init__(self, datasets: int, curves: int, points: int) -> None:
        groups = min(GROUPS, datasets)
        self.count = np.zeros((groups, 1, points))
        self.errors = np.zeros((groups, curves, points))
        self.squares = np.zeros_like(self.errors)
        self.noise = np.zeros_like(self.errors)  # the sampler's

    def add(self, group: int, at: Indices | slice, errors: Array, sampler_noise: Array | float = 0.0) -> None:
        """`errors` is (data sets, curves, points `at`)."""
        self.count[group][:, at] += len(errors)
        self.errors[group][:, at] += errors.sum(axis=0)
        self.squares[group][:, at] += np.einsum("lcp,lcp->cp", errors, errors)
        self.noise[group][:, at] += sampler_noise

    def _sums(self) -> tuple[Array, ...]:
        return self.count, self.errors, self.squares, self.noise

    def pointwise(self) -> tuple[Array, Array, Array]:
        """The mean error, bias² and variance, each (curves, points). NaN where a point was scored less than twice."""
        return _moments(*(sums.sum(axis=0) for sums in self._sums()))

    def standard_errors(self) -> Array:
        """Of bias², variance and their sum, each averaged over the points: (3, curves)."""
        without_each_group = [sums.sum(axis=0) - sums for sums in self._sums()]
        _, bias2, variance = map(average, _moments(*without_each_group))
        return np.sqrt(len(self.count) - 1) * np.std([bias2, variance, bias2 + variance], axis=1)


def _moments(count: Array, errors: Array, squares: Array, noise: Array) -> tuple[Array, Array, Array]:
    count = np.where(count > 1, count, np.nan)
    mean = errors / count
    spread = np.maximum(squares - errors * mean, 0) / (count - 1)
    return mean, mean**2 - spread / count, spread - noise / count


def average(values: Array) -> Array:
    """The mean along the last axis of what is not NaN."""
    known = ~np.isnan(values)
    if known.all():
        return values.mean(axis=-1)
    return np.where(known, values, 0).sum(axis=-1) / np.where(known.any(axis=-1), known.sum(axis=-1), np.nan)


def standard_error(values: Array) -> Array:
    """Of `average(values)`."""
    freedom = (~np.isnan(values)).sum(axis=-1) - 1
    return np.sqrt(average((values - average(values)[..., None]) ** 2) / np.where(freedom > 0, freedom, np.nan))
