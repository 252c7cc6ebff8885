"""The Laplace prior, whose MAP is the lasso.

As a mixture (Park & Casella 2008):  w_j | u_j ~ Normal(0, scale * sqrt(u_j)),  u_j ~ Exponential(mean 2).
"""

import math
from dataclasses import dataclass
from typing import Any

from numba.extending import register_jitable
from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.priors.base import Mixture, Penalty, Prior


@dataclass(frozen=True, kw_only=True, repr=False)
class Lasso(Prior):
    """The Laplace prior, whose MAP sets some weights to exactly 0. Its posterior sets none to 0.

        w_j ~ Laplace(0, scale)        penalty(w) = sum(|w|)        lam = sigma² / scale

    Its MAP is scikit-learn's `Lasso(alpha=lam / n)` on the same design.

    Args:
        scale: Fixes the strength, as the scale in the formula. Smaller is stronger.
        lam: Fixes it as the penalty's weight. Larger is stronger. With neither, the strength is learned.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> table = br.Regression(br.Lasso(lam=5000)).fit(X, y).coefficients()
        >>> table.index[table["map"] != 0].tolist()
        ['intercept', 'bmi', 'bp', 's3', 's5']
    """

    formulas = (r"w_j \sim \mathrm{Laplace}(0, s)", r"\sum_j |w_j|", r"\sigma^2 / s")

    def distribution(self, scale: Any, size: int) -> Any:
        import pymc as pm

        return pm.Laplace.dist(0, scale, size=size)

    @property
    def penalty(self) -> Penalty:
        return Penalty(l1=1, l2=0)

    @property
    def mixture(self) -> Mixture:
        return Mixture(_refresh, _precisions, _log_density)


@register_jitable(fastmath=True, error_model="numpy")
def draw_latent(rng: Generator, size: float) -> float:
    """u given size = |w| / scale: 1 / u ~ InverseGaussian(1 / size, 1), in a form that is stable at size = 0."""
    half_square = rng.standard_normal() ** 2 / 2
    larger_root = size + half_square + math.sqrt(half_square * (2 * size + half_square))
    return larger_root if rng.random() * (larger_root + size) <= larger_root else size**2 / larger_root


def _refresh(rng: Generator, w: Array, scale: float, constants: Array, latents: Array) -> None:
    for j in range(len(w)):
        latents[j] = draw_latent(rng, abs(w[j]) / scale)


def _precisions(latents: Array, scale: float, constants: Array, out: Array) -> float:
    for j in range(len(out)):
        out[j] = 1 / (scale**2 * latents[j])
    return 0.0


def _log_density(w: Array, scale: float, constants: Array) -> float:
    total = 0.0
    for j in range(len(w)):
        total += abs(w[j])
    return -len(w) * math.log(scale) - total / scale
