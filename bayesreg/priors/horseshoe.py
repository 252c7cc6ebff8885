"""w_j ~ Normal(0, scale * local_j),  local_j ~ HalfCauchy(1)  (Carvalho, Polson & Scott 2010).

The density of w_j is unbounded at 0, so there is no penalty and no MAP. lam is only a name for sigma² / scale².
"""

import math
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.priors.base import Mixture, Prior


@dataclass(frozen=True, kw_only=True, repr=False)
class Horseshoe(Prior):
    """For sparse truths: small weights are shrunk hard and large ones hardly at all."""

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
        head, tail = math.log1p(1 / m), 1 / (math.e * (1 + m))
        while True:
            pick = (1 - rng.random()) * (head + tail)
            eta = math.expm1(pick) if pick < head else (1 + rng.standard_exponential()) / m
            if rng.standard_exponential() > m * eta if pick < head else rng.random() * (1 + eta) < 1 + 1 / m:
                break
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
