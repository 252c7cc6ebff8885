"""What the lab's controls can say, and the library's objects that they stand for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.fitting.regression import Regression
from bayesreg.priors.base import Prior
from bayesreg.studies.ensemble.problems import Simulation
from bayesreg.terms.bases import Basis, GaussianBasis, Polynomial, Spline

TRUTHS: dict[str, Callable[[Array], Array]] = {
    "wave": lambda x: np.sin(2 * np.pi * x),
    "line": lambda x: 2 * x - 1,
    "step": lambda x: np.where(x < 0.5, -0.8, 0.8),
    "peak": lambda x: 2 * np.exp(-(((x - 0.6) / 0.08) ** 2)) - 0.7,
    "flat": lambda x: 0 * x,
}
ROWS = (3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 70, 100, 150, 200)
NOISES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
BASES = ("bumps", "polynomial", "spline")
MOST_WEIGHTS = 20
PRIORS = ("ridge", "lasso", "horseshoe")
LAMS = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10000)
CURVE_POINTS = 121  # not among ROWS, which is how `World` tells a curve's inputs from a sample's


@dataclass(frozen=True)
class World:
    """Where simulated points come from: y = truth(x) + Normal(0, noise), with x anywhere from 0 to 1."""

    truth: str = "wave"
    rows: int = 15
    noise: float = 0.3

    def simulation(self) -> Simulation:
        return Simulation(lambda X: TRUTHS[self.truth](X[:, 0]), _inputs, self.noise)


def _inputs(rng: np.random.Generator, count: int) -> Array:
    """A simulation draws its test points here too. Those are evenly spaced, so that fits can be drawn through them."""
    if count == CURVE_POINTS:
        return np.linspace(0, 1, count)[:, None]
    return rng.uniform(size=(count, 1))


@dataclass(frozen=True)
class Recipe:
    """The model. A `lam` of None is learned."""

    basis: str = "bumps"
    size: int = 9
    prior: str = "ridge"
    lam: float | None = 1.0

    def regression(self, span: tuple[float, float], noise: float | None) -> Regression:
        """For inputs within `span`. The noise sd is learned if it is None."""
        return Regression(Prior.named(self.prior).with_lam(self.lam), self._basis(span), noise)

    def _basis(self, span: tuple[float, float]) -> Basis:
        if self.basis == "polynomial":
            return Polynomial(self.size)
        if self.basis == "spline":
            return Spline(max(self.size, 4))  # a cubic has no fewer
        low, high = span
        return GaussianBasis(self.size, (high - low) / self.size, span)
