"""The Gaussian prior, whose MAP is ridge regression."""

import math
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.priors.base import Mixture, Penalty, Prior


@dataclass(frozen=True, kw_only=True, repr=False)
class Ridge(Prior):
    """The Gaussian prior, which shrinks every weight smoothly and sets none to 0.

        w_j ~ Normal(0, scale)        penalty(w) = sum(w²) / 2        lam = sigma² / scale²

    Its MAP is scikit-learn's `Ridge(alpha=lam)` on the same design.

    Args:
        scale: Fixes the strength, as the scale in the formula. Smaller is stronger.
        lam: Fixes it as the penalty's weight. Larger is stronger. With neither, the strength is learned.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> weak = br.Regression(br.Ridge(lam=1)).find_map(X, y)
        >>> strong = br.Regression(br.Ridge(lam=1000)).find_map(X, y)
        >>> print(round(weak.coefficients["bmi"], 1), round(strong.coefficients["bmi"], 1))
        5.6 2.2
    """

    formulas = (r"w_j \sim \mathrm{Normal}(0, s)", r"\tfrac{1}{2} \sum_j w_j^2", r"\sigma^2 / s^2")

    def distribution(self, scale: Any, size: int) -> Any:
        import pymc as pm

        return pm.Normal.dist(0, scale, size=size)

    @property
    def penalty(self) -> Penalty:
        return Penalty(l1=0, l2=1)

    @property
    def mixture(self) -> Mixture:
        return Mixture(_refresh, _precisions, _log_density)


def _refresh(rng: Generator, w: Array, scale: float, constants: Array, latents: Array) -> None:
    """A Gaussian is a mixture of one."""


def _precisions(latents: Array, scale: float, constants: Array, out: Array) -> float:
    out.fill(1 / scale**2)
    return 0.0


def _log_density(w: Array, scale: float, constants: Array) -> float:
    squares = 0.0
    for j in range(len(w)):
        squares += w[j] ** 2
    return -len(w) * math.log(scale) - squares / (2 * scale**2)
