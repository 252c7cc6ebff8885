"""A prediction as it is scored. Two models' scores compare only if both are of the same thing, in the same units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import logsumexp

from bayesreg.common.arrays import Array
from bayesreg.predictions.base import Predictive, break_ties
from bayesreg.predictions.log_target import in_own_units
from bayesreg.terms.rows import Rows

BIN_NODES = 9


@dataclass(frozen=True, eq=False)
class Forecast:
    """A distribution for each of some rows. Both functions take a value for each row, and give one."""

    log_score: Callable[[Array], Array]  # a log density, or a log probability where `discrete`
    cdf: Callable[[Array], Array]  # the probability of falling strictly below
    discrete: bool

    @classmethod
    def of(cls, predictive: Predictive, rows: Rows) -> "Forecast":
        return cls(partial(predictive.log_score, rows), partial(predictive.cdf, rows), predictive.discrete)

    def score(self, y: Array, rng: np.random.Generator, *, logged: bool, binned: bool) -> tuple[Array, Array]:
        """Each row's log score in the target's own units, and its PIT.

        `y` is as it was modelled. `binned` asks for probabilities of whole numbers, also from a continuous model.
        """
        forecast = self._unlogged() if logged else self
        if binned and not forecast.discrete:
            forecast = forecast._binned()
        y = in_own_units(y, logged)
        log_score = forecast.log_score(y)
        pit = break_ties(forecast.cdf, y, log_score, rng) if forecast.discrete else forecast.cdf(y)
        return log_score, pit

    def _unlogged(self) -> "Forecast":
        """From a forecast of log(y) to one of y. A density gains the Jacobian: p(y) = p(log y) / y."""

        def log_score(y: Array) -> Array:
            log_jacobian = 0 if self.discrete else -np.log(y)
            return self.log_score(np.log(y)) + log_jacobian

        return Forecast(log_score, lambda y: self.cdf(np.log(y)), self.discrete)

    def _binned(self) -> "Forecast":
        """The forecast of the nearest whole number: P(y) = the integral of the density from y - 1/2 to y + 1/2."""
        nodes, weights = np.polynomial.legendre.leggauss(BIN_NODES)

        def log_score(y: Array) -> Array:
            # Quadrature can miss a peak that lies inside the bin, and a difference is all rounding in the tails.
            densities = np.array([self.log_score(y + node / 2) for node in nodes])
            by_quadrature = logsumexp(densities, b=weights[:, None] / 2, axis=0)
            mass = self.cdf(y + 0.5) - self.cdf(y - 0.5)
            return np.where(mass > 0.5, np.log(np.maximum(mass, 0.5)), by_quadrature)

        return Forecast(log_score, lambda y: self.cdf(np.ceil(y) - 0.5), discrete=True)
