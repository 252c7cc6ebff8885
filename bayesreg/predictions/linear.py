"""What the draws of a linear model predict."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr, ndtri

from bayesreg.common.arrays import Array, Indices, chunks
from bayesreg.predictions.base import LOG_ROOT_TWO_PI, Predictive, normal_log_density
from bayesreg.terms.rows import Rows


@dataclass(frozen=True, eq=False)
class LinearPredictive(Predictive):
    """y ~ Normal(intercept + x . w, sigma), for each of the draws."""

    intercept: Array
    w: Array
    sigma: Array

    def __len__(self) -> int:
        return len(self.sigma)

    def take(self, draws: Indices) -> "LinearPredictive":
        return LinearPredictive(self.intercept[draws], self.w[draws], self.sigma[draws])

    def halves(self, X: Rows) -> tuple[Array, Array]:
        intercept, w = self.intercept.reshape(2, -1), self.w.reshape(2, len(self) // 2, -1)
        return intercept.mean(axis=1, keepdims=True) + np.full(w.shape[1], 1 / w.shape[1]) @ w @ X.X.T, self.moments(X)[
            2
        ]

    def means(self, X: Rows) -> Array:
        return np.column_stack([self.w, self.intercept]) @ np.vstack([X.X.T, np.ones(len(X))])

    def noise_sd(self, X: Rows) -> Array:
        """(draws, rows)."""
        return np.broadcast_to(self.sigma[:, None], (len(self), len(X)))

    def log_likelihood(self, X: Rows, y: Array) -> Array:
        means = self.means(X)
        return normal_log_density(np.subtract(means, y, out=means), self.sigma[:, None])

    def replicates(self, X: Rows, rng: np.random.Generator) -> Array:
        return self.means(X) + self.sigma[:, None] * rng.standard_normal((len(self), len(X)))

    def below(self, X: Rows, y: Array) -> Array:
        return ndtr((y - self.means(X)) / self.sigma[:, None])

    @cached_property
    def _spread(self) -> Array:
        """F with F'F the covariance of (intercept, w), and no more rows than it needs."""
        draws = np.column_stack([self.intercept, self.w])
        deviations = np.subtract(draws, np.full(len(self), 1 / len(self)) @ draws, out=draws)
        deviations /= np.sqrt(len(self))
        if len(self) <= 4 * draws.shape[1]:
            return deviations
        # Cholesky is several times quicker than QR, and as good unless the covariance is nearly singular.
        covariance = deviations.T @ deviations
        covariance[0, 0] = covariance[0, 0] or 1e-300  # an intercept that is fixed at 0
        root, failed = lapack.dpotrf(covariance)
        sound = not failed and (np.diag(root) ** 2 > 1e-6 * np.diag(covariance)).all()
        return root if sound else np.linalg.qr(deviations, mode="r")

    def moments(self, X: Rows) -> tuple[Array, Array, Array]:
        """The predictive mean and sd, and the variance of the regression function alone."""
        variance = np.empty(len(X))
        for rows in chunks(len(X), len(self._spread)):
            deviations = self._spread[:, 1:] @ X.X[rows].T
            deviations += self._spread[:, :1]
            variance[rows] = np.einsum("kr,kr->r", deviations, deviations)
        return self.intercept.mean() + X.X @ self.w.mean(axis=0), np.sqrt(variance + np.mean(self.sigma**2)), variance

    def summary(self, X: Rows, prob: float) -> Array:
        """The interval solves the mixture's own distribution function, so a row's owes nothing to other rows."""
        mean, sd, variance = self.moments(X)
        levels = np.array([1 - prob, 1 + prob]) / 2
        ends = mean + sd * ndtri(levels)[:, None]
        if len(self) > 1:
            # Where noise dominates, the mixture is nearly normal, and a few draws with the right moments shape it.
            needed = np.array([32, 400, len(self)])[np.digitize(variance / sd**2, [0.02, 0.2])]
            for count in np.unique(needed):
                few, group = self._thinned(count), np.flatnonzero(needed == count)
                for part in chunks(len(group), len(few)):
                    rows = group[part]
                    centres = few.means(X[rows])
                    centres -= centres.mean(axis=0)
                    centres *= np.sqrt(variance[rows] / (centres.var(axis=0) + 1e-300)) / sd[rows]
                    for end, level in zip(ends, levels, strict=True):
                        end[rows] = mean[rows] + sd[rows] * _quantile(centres, few.sigma[:, None] / sd[rows], level)
        return np.vstack([mean, sd, ends])

    def _thinned(self, count: int) -> "LinearPredictive":
        """Draws spread evenly over sigma's range, with its mean square kept."""
        if count >= len(self):
            return self
        chosen = np.argsort(self.sigma, kind="stable")[((np.arange(count) + 0.5) * len(self) / count).astype(int)]
        sigma = self.sigma[chosen] * np.sqrt(np.mean(self.sigma**2) / np.mean(self.sigma[chosen] ** 2))
        return LinearPredictive(self.intercept[chosen], self.w[chosen], sigma)


def _quantile(centres: Array, widths: Array, level: float) -> Array:
    """Of each column's mixture of normals, whose mean is 0 and variance 1: Newton's method inside a bracket."""
    count, bound = centres.shape[1], 1 / np.sqrt(min(level, 1 - level))  # Chebyshev's
    x, low, high = np.full(count, ndtri(level)), np.full(count, -bound), np.full(count, bound)
    unsettled = np.arange(count)
    for _ in range(100):
        here = x[unsettled]
        z = (here - centres) / widths
        excess = ndtr(z).mean(axis=0) - level
        density = (np.exp(-z * z / 2 - LOG_ROOT_TWO_PI) / widths).mean(axis=0)
        low, high = np.where(excess < 0, here, low), np.where(excess > 0, here, high)
        newton = here - excess / (density + 1e-300)
        x[unsettled] = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
        moving = np.abs(x[unsettled] - here) > 1e-4
        if not moving.any():
            break
        if not moving.all():
            unsettled, low, high = unsettled[moving], low[moving], high[moving]
            centres, widths = centres[:, moving], widths[:, moving]
    return x
