"""w_j ~ Normal(0, scale * local_j),  local_j ~ HalfCauchy(1)  (Carvalho, Polson & Scott 2010).

The density of w_j is unbounded at 0, so there is no penalty and no MAP. lam is only a name for sigma² / scale².
"""

import math
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from bayesreg.arrays import Array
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

        return pm.Normal.dist(0, scale * pm.HalfCauchy("local", 1, dims="feature"), size=size)

    @property
    def mixture(self) -> Mixture:
        return Mixture(_refresh, _precisions, _log_density, latent="local", spiky=True)


def _refresh(rng: Generator, w: Array, scale: float, constants: Array, latents: Array) -> None:
    """eta = 1 / local² has density exp(-rate eta) / (1 + eta): slice under the second factor, invert the first."""
    for j in range(len(w)):
        rate, eta = (w[j] / scale) ** 2 / 2 + 1e-300, 1 / latents[j] ** 2
        for _ in range(2):
            limit = (1 + eta) / (1 - rng.random()) - 1
            eta = -math.log1p(rng.random() * math.expm1(-rate * limit)) / rate
        latents[j] = 1 / math.sqrt(eta)


def _precisions(latents: Array, scale: float, constants: Array, out: Array) -> float:
    for j in range(len(out)):
        out[j] = 1 / (scale * latents[j]) ** 2
    return 0.0


def _log_density(w: Array, latents: Array, scale: float, constants: Array) -> float:
    squares = 0.0
    for j in range(len(w)):
        squares += (w[j] / latents[j]) ** 2
    return -len(w) * math.log(scale) - squares / (2 * scale**2)
