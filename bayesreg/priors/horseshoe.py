"""The horseshoe prior (Carvalho, Polson & Scott 2010)."""

import math
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.priors.base import Mixture, Prior


@dataclass(frozen=True, kw_only=True, repr=False)
class Horseshoe(Prior):
    """A prior for sparse truths: small weights are shrunk hard, and large ones hardly at all.

        w_j ~ Normal(0, scale * local_j)        local_j ~ HalfCauchy(1)

    The density of a weight is unbounded at 0, so there is no penalty and no MAP.

    Args:
        scale: Fixes the strength, as the scale in the formula. Smaller is stronger.
        lam: Only a name for sigma² / scale². With neither, the strength is learned.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> fit = br.Regression(br.Horseshoe()).fit(X, y)
        >>> fit.map is None, fit.no_map_reason
        (True, 'its prior density is unbounded at zero')
    """

    formulas = (
        r"w_j \sim \mathrm{Normal}(0, s\,h_j), \quad h_j \sim \mathrm{HalfCauchy}(1)",
        "",
        r"\sigma^2 / s^2",
    )

    def distribution(self, scale: Any, size: int) -> Any:
        import pymc as pm

        return pm.Normal.dist(0, scale * pm.HalfCauchy("local", 1, shape=(size,)), size=size)

    @property
    def mixture(self) -> Mixture:
        return Mixture(_refresh, _precisions, _log_density, latent="local", spiky=True)


def _refresh(rng: Generator, w: Array, scale: float, constants: Array, latents: Array) -> None:
    """eta = 1 / local² has density exp(-m eta) / (1 + eta), with m = w² / (2 scale²).

    Draw it by rejection from a bound in two pieces: 1 / (1 + eta) up to a knee at 1 / m, and exponential beyond.
    """
    for j in range(len(w)):
        m = (w[j] / scale) ** 2 / 2 + 1e-300
        head = math.log1p(1 / m)  # the area under each piece
        tail = 1 / (math.e * (1 + m))
        accepted = False
        while not accepted:
            pick = (1 - rng.random()) * (head + tail)
            if pick < head:
                eta = math.expm1(pick)
                accepted = rng.standard_exponential() > m * eta
            else:
                eta = (1 + rng.standard_exponential()) / m
                accepted = rng.random() * (1 + eta) < 1 + 1 / m
        latents[j] = 1 / math.sqrt(eta)


def _precisions(latents: Array, scale: float, constants: Array, out: Array) -> float:
    for j in range(len(out)):
        out[j] = 1 / (scale * latents[j]) ** 2
    return 0.0


def _log_density(w: Array, scale: float, constants: Array) -> float:
    """p(w_j | scale) ∝ exp(m) E1(m) / scale, by Abramowitz & Stegun's 5.1.53 and 5.1.56, which are good to 1e-6."""
    total = -len(w) * math.log(scale)
    for j in range(len(w)):
        m = (w[j] / scale) ** 2 / 2 + 1e-300
        if m < 1:
            series = m * (0.99999193 + m * (-0.24991055 + m * (0.05519968 + m * (-0.00976004 + m * 0.00107857))))
            total += m + math.log(series - 0.57721566 - math.log(m))
        else:
            r = 1 / m
            above = 1 + r * (8.5733287401 + r * (18.0590169730 + r * (8.6347608925 + r * 0.2677737343)))
            below = 1 + r * (9.5733223454 + r * (25.6329561486 + r * (21.0996530827 + r * 3.9584969228)))
            total += math.log(r * above / below)
    return total
