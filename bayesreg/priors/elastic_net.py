"""The prior whose MAP is the elastic net. With t = lam / sigma² = 1 / (a scale + b scale²), its density is

    p(w_j) = exp(-t (a |w_j| + b w_j² / 2)) / Z(t),        Z(t) = sqrt(2 pi / (t b)) erfcx(a sqrt(t / (2 b)))

As a mixture it is the lasso's, with t b added to each precision.
"""

import math
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numba.extending import register_jitable
from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError, require_positive
from bayesreg.priors.base import Mixture, Penalty, Prior
from bayesreg.priors.lasso import Lasso, draw_latent
from bayesreg.priors.ridge import Ridge


@dataclass(frozen=True, repr=False)
class ElasticNet(Prior):
    """Both penalties at once, so that correlated columns are kept or dropped together.

        penalty(w) = a sum(|w|) + b sum(w²) / 2        a = l1_ratio,  b = (1 - a) / unit
        p(w) ∝ exp(-lam penalty(w) / sigma²)           lam = sigma² / (a scale + b scale²)

    Args:
        lam: Fixes the strength. The MAP is then that of scikit-learn's `ElasticNet(alpha=lam / n, l1_ratio)` on the
            same design.
        l1_ratio: From 0, the ridge, to 1, the lasso.
        scale: Fixes the strength as a scale, which is the lasso's at a = 1 and the ridge's at a = 0. With neither this
            nor `lam`, the strength is learned.
        unit: The size of weight at which |w| and w² count alike. By default it is sd(y) where the strength is learned,
            so that the units of y change nothing but the units of the fit, and 1 where the strength is given.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> mode = br.Regression(br.ElasticNet(lam=5000, l1_ratio=0.9)).find_map(X, y)
        >>> print(mode.coefficients["age"] == 0, mode.coefficients["bmi"] > 0)
        True True
    """

    lam: float | None = None
    l1_ratio: float = 0.5
    unit: float | None = field(default=None, kw_only=True)

    formulas = (
        r"p(w_j) \propto \exp\left(-\frac{a |w_j| + b w_j^2 / 2}{a s + b s^2}\right), \quad "
        r"b = (1 - a) / \mathrm{sd}(y)",
        r"a \sum_j |w_j| + \tfrac{b}{2} \sum_j w_j^2",
        r"\sigma^2 / (a s + b s^2)",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.l1_ratio, Real) and 0 <= self.l1_ratio <= 1):
            raise InputError(f"l1_ratio must lie from 0 (ridge) to 1 (lasso), not {self.l1_ratio!r}.")
        if self.unit is not None:
            require_positive("unit", self.unit)

    def for_target(self, y_sd: float) -> Self:
        if self._pure or (self.lam, self.scale, self.unit) != (None, None, None):
            return self
        return replace(self, unit=y_sd)

    @property
    def _pure(self) -> Prior | None:
        return {0.0: Ridge(), 1.0: Lasso()}.get(self.l1_ratio)

    def distribution(self, scale: Any, size: int) -> Any:
        import pymc as pm

        if self._pure:
            return self._pure.distribution(scale, size)
        a, b = self._mix
        return pm.CustomDist.dist(a, b, scale, logp=_logp, dist=_random, support_point=_start, size=size)

    @property
    def _mix(self) -> tuple[float, float]:
        """a and b."""
        if self._pure:
            return float(self.l1_ratio), 1.0 - self.l1_ratio
        return float(self.l1_ratio), (1 - self.l1_ratio) / (self.unit or 1)

    @property
    def penalty(self) -> Penalty:
        return Penalty(*self._mix)

    @property
    def mixture(self) -> Mixture | None:
        if self._pure:
            return self._pure.mixture
        return Mixture(_refresh, _precisions, _log_density, constants=self._mix)


@register_jitable
def _rates(a: Any, b: Any, scale: Any) -> tuple[Any, Any]:
    """t a and t b."""
    t = 1 / (a * scale + b * scale**2)
    return t * a, t * b


def _logp(w: Any, a: Any, b: Any, scale: Any) -> Any:
    import pytensor.tensor as pt

    l1, l2 = _rates(a, b, scale)
    return -l1 * abs(w) - l2 * w**2 / 2 - pt.log(pt.sqrt(2 * np.pi / l2) * pt.erfcx(l1 / pt.sqrt(2 * l2)))


def _random(a: Any, b: Any, scale: Any, size: Any) -> Any:
    """|w| is a normal's tail beyond x, in sds. Newton's method inverts its cumulative hazard, however large x is."""
    import pymc as pm
    import pytensor.tensor as pt

    l1, l2 = _rates(a, b, scale)
    x = l1 / pt.sqrt(l2)
    hazard = pm.Exponential.dist(1, size=size)
    beyond = 2 * hazard / (pt.sqrt(x**2 + 2 * hazard) + x)
    for _ in range(4):
        ratio = pt.erfcx((x + beyond) / np.sqrt(2))
        excess = x * beyond + beyond**2 / 2 - pt.log(ratio / pt.erfcx(x / np.sqrt(2))) - hazard
        beyond -= excess * ratio * np.sqrt(np.pi / 2)
    return pt.sign(pm.Normal.dist(size=size)) * beyond / pt.sqrt(l2)


def _start(w: Any, size: Any, a: Any, b: Any, scale: Any) -> Any:
    return w.zeros_like()


@register_jitable
def _log_normaliser(l1: float, l2: float) -> float:
    """log Z, up to a constant. Past x = 25 erfc underflows, and the series for erfcx is exact to 1e-10."""
    x = l1 / math.sqrt(2 * l2)
    if x < 25:
        return math.log(math.erfc(x) / math.sqrt(l2)) + x**2
    return math.log((1 - 0.5 / x**2 + 0.75 / x**4 - 1.875 / x**6) / (x * math.sqrt(math.pi * l2)))


def _refresh(rng: Generator, w: Array, scale: float, constants: Array, latents: Array) -> None:
    l1, _ = _rates(constants[0], constants[1], scale)
    for j in range(len(w)):
        latents[j] = draw_latent(rng, abs(w[j]) * l1)


def _precisions(latents: Array, scale: float, constants: Array, out: Array) -> float:
    l1, l2 = _rates(constants[0], constants[1], scale)
    log_latents = -len(out) * _log_normaliser(l1, l2)
    for j in range(len(out)):
        out[j] = l1**2 / latents[j] + l2
        log_latents -= math.log(out[j]) / 2
    return log_latents


def _log_density(w: Array, scale: float, constants: Array) -> float:
    l1, l2 = _rates(constants[0], constants[1], scale)
    total = -len(w) * _log_normaliser(l1, l2)
    for j in range(len(w)):
        total -= l1 * abs(w[j]) + l2 * w[j] ** 2 / 2
    return total
