"""Proposals for sigma and scale, and what it takes to accept one."""

import math

from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import helper
from bayesreg.engines.gibbs.state import Spectrum

LEAP_RELAXATION = -0.5
ACCEPTANCE = 0.3  # the best rate for a two-humped random walk (Yang & Rodríguez 2013)
LONGEST_STEP = 5.0


@helper
def walk(rng: Generator, step: float) -> float:
    """A symmetric proposal with a hole in the middle: small moves would waste the evaluation."""
    u = 2 * rng.random() - 1
    return step * (math.copysign(0.5, u) + u)


@helper
def leap(rng: Generator, gap: float, sd: float) -> tuple[float, float]:
    """An over-relaxed move from `gap` above a normal's mean, and the log of the Hastings factor."""
    new_gap = LEAP_RELAXATION * gap + math.sqrt(1 - LEAP_RELAXATION**2) * sd * rng.standard_normal()
    return new_gap - gap, (new_gap**2 - gap**2) / (2 * sd**2)


@helper
def accept(rng: Generator, gain: float) -> bool:
    """True with probability min(1, exp(gain))."""
    return gain > 0 or gain > -rng.standard_exponential()


@helper
def adapt(steps: Array, move: int, accepted: bool, rate: float, longest: float = LONGEST_STEP) -> None:
    """Lengthen a step that is accepted too often, and shorten one that is not."""
    if rate > 0:
        steps[move] = min(steps[move] * math.exp(rate * (accepted - ACCEPTANCE)), longest)


@helper
def log_hyperprior(sigma: float, scale: float, data: Spectrum) -> float:
    """log p(log sigma, log scale): sigma ~ HalfNormal(sd(y)), scale ~ HalfCauchy(sigma / sqrt(V))."""
    density = 1.0
    if data.learns_scale:
        ratio = scale / sigma * math.sqrt(data.variance)
        density = ratio / (1 + ratio**2)
    if data.learns_sigma:
        return math.log(density * sigma / data.y_sd) - (sigma / data.y_sd) ** 2 / 2
    return math.log(density)
