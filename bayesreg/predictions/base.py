"""What a set of parameter values predicts. A posterior is many such values; a MAP, plugged in, is one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from bayesreg.common.arrays import Array, Indices, chunks
from bayesreg.noise.base import LOG_ROOT_TWO_PI
from bayesreg.terms.rows import Rows


class Predictive(ABC):
    """Methods that return (draws, rows) are for a modest number of rows."""

    @property
    def discrete(self) -> bool:
        """Whether a target has a probability, as counts and 0/1 do, rather than a density."""
        return False

    @property
    def binary(self) -> bool:
        """Whether 0 and 1 are the only targets that it allows."""
        return False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, draws: Indices) -> "Predictive": ...

    @abstractmethod
    def means(self, rows: Rows) -> Array:
        """The regression function, (draws, rows)."""

    @abstractmethod
    def log_likelihood(self, rows: Rows, y: Array) -> Array:
        """(draws, rows)."""

    @abstractmethod
    def replicates(self, rows: Rows, rng: np.random.Generator) -> Array:
        """New targets, noise included, (draws, rows)."""

    def summary(self, rows: Rows, prob: float) -> Array:
        """The predictive mean, sd, and the ends of the equal-tailed interval: (4, rows). Here, by simulation."""
        out = np.empty((4, len(rows)))
        rng = np.random.default_rng(0)
        for part in chunks(len(rows), len(self)):
            new = self.replicates(rows[part], rng)
            out[0, part] = self.means(rows[part]).mean(axis=0)
            out[1, part] = new.std(axis=0)
            out[2:, part] = np.quantile(new, equal_tails(prob), axis=0)
        return out

    def band(self, rows: Rows, prob: float) -> Array:
        """The ends of the regression function's equal-tailed interval, without the noise: (2, rows)."""
        ends = np.empty((2, len(rows)))
        for part in chunks(len(rows), len(self)):
            ends[:, part] = np.quantile(self.means(rows[part]), equal_tails(prob), axis=0)
        return ends

    def halves(self, rows: Rows) -> tuple[Array, Array]:
        """The regression function's mean over each half of the draws, (2, rows), and its variance over all."""
        means = self.means(rows)
        return means.reshape(2, -1, len(rows)).mean(axis=1), means.var(axis=0)

    def below(self, rows: Rows, y: Array) -> Array:
        """Each draw's probability of a target below y, (draws, rows). Here, by simulation."""
        fell_below = self.replicates(rows, np.random.default_rng(0)) < y
        # The target counts as one more replicate, since a simulation cannot show that anything is certain.
        return (len(self) * fell_below + 0.5) / (len(self) + 1)

    def cdf(self, rows: Rows, y: Array) -> Array:
        """The predictive probability of falling strictly below each target."""
        parts = chunks(len(y), len(self))
        return np.concatenate([self.below(rows[part], y[part]).mean(axis=0) for part in parts])

    def pit(self, rows: Rows, y: Array, rng: np.random.Generator | None = None) -> Array:
        """Where each target falls in its prediction, from 0 to 1: uniform if the model is right."""
        if not self.discrete:
            return self.cdf(rows, y)
        return break_ties(partial(self.cdf, rows), y, self.log_score(rows, y), rng or np.random.default_rng(0))

    def log_score(self, rows: Rows, y: Array) -> Array:
        """log p(y_i), averaged over the draws inside the log."""
        parts = chunks(len(y), len(self))
        return np.concatenate([log_mean_exp(self.log_likelihood(rows[part], y[part])) for part in parts])


def equal_tails(prob: float) -> Array:
    """The levels of the two quantiles between which lies the central share `prob`."""
    return np.array([1 - prob, 1 + prob]) / 2


def break_ties(cdf: Callable[[Array], Array], y: Array, log_mass: Array, rng: np.random.Generator) -> Array:
    """A whole number's PIT: a random place within the step that the distribution function takes there."""
    below = cdf(y - 0.5)
    equal = np.exp(log_mass)
    above = 1 - cdf(y + 0.5)
    # The three add up to 1 only roughly where the distribution function is simulated.
    return (below + rng.random(len(y)) * equal) / (below + equal + above)


def covers(pit: Array, prob: float) -> Array:
    """1 where the central interval of level `prob` holds the target, and 0 where it does not."""
    return (np.abs(pit - 0.5) <= prob / 2).astype(float)


def log_mean_exp(values: Array) -> Array:
    """Over the first axis, without overflow."""
    peak = np.maximum(values.max(axis=0), -1e300)
    with np.errstate(divide="ignore"):
        return peak + np.log(np.exp(values - peak).mean(axis=0))


def normal_log_density(residual: Array, sd: Array) -> Array:
    """Overwrites `residual`, which is often large."""
    residual *= residual
    residual *= -0.5 / sd**2
    residual -= np.log(sd) + LOG_ROOT_TWO_PI
    return residual
