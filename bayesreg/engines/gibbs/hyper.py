"""Moving sigma and scale, given the weights. All moves are on the log scale.

Each first leaps about its likely value. Then one of them takes a random-walk step, for when those values mislead.
Last, scale and weights are stretched together, which crosses the funnel that weak data leave.
"""

import math
from typing import Any, NamedTuple

from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import helper
from bayesreg.engines.compiled import multiple
from bayesreg.engines.gibbs.metropolis import accept, adapt, leap, log_hyperprior, walk
from bayesreg.engines.gibbs.state import MEAN, SCALE, SIGMA, STRETCH, VARIANCE, Chain, Scratch, Spectrum


class Point(NamedTuple):
    """A value of sigma and scale, with the two densities that the next proposal is set against."""

    sigma: float
    scale: float
    log_prior: float  # of the weights, given scale
    log_hyperprior: float


class Residuals(NamedTuple):
    """With the weights stretched by 1 + t, the RSS becomes  rss - 2 t cross + t² fitted."""

    rss: float
    cross: float
    fitted: float


@helper
def _residuals(data: Spectrum, chain: Chain) -> Residuals:
    rss = data.rss
    cross = 0.0
    fitted = 0.0
    for k in range(len(data.d)):
        fit = data.z[k] - chain.residual[k]
        rss += chain.residual[k] ** 2
        cross += chain.residual[k] * fit
        fitted += fit**2
    return Residuals(rss, cross, fitted)


@helper
def _mean_size(w: Array) -> float:
    total = 0.0
    for j in range(len(w)):
        total += abs(w[j])
    return total / len(w)


@helper
def _decide(rng: Generator, now: Point, proposal: Point, gain: float) -> tuple[Point, bool]:
    """The next point. `gain` is all of the log acceptance ratio that is not in the two points."""
    gain += proposal.log_prior - now.log_prior + proposal.log_hyperprior - now.log_hyperprior
    if accept(rng, gain):
        return proposal, True
    return now, False


@helper
def _try_sigma(rng: Generator, data: Spectrum, now: Point, rss: float, jump: float, gain: float) -> tuple[Point, bool]:
    sigma = now.sigma * math.exp(jump)
    gain -= data.dof * jump + rss * (1 / sigma**2 - 1 / now.sigma**2) / 2
    return _decide(rng, now, Point(sigma, now.scale, now.log_prior, log_hyperprior(sigma, now.scale, data)), gain)


@helper
def _try_scale(
    rng: Generator, log_density: Any, constants: Array, data: Spectrum, now: Point, w: Array, jump: float, gain: float
) -> tuple[Point, bool]:
    scale = now.scale * math.exp(jump)
    proposal = Point(now.sigma, scale, log_density(w, scale, constants), log_hyperprior(now.sigma, scale, data))
    return _decide(rng, now, proposal, gain)


@helper
def move_hyper(
    rng: Generator,
    log_density: Any,
    constants: Array,
    data: Spectrum,
    chain: Chain,
    scratch: Scratch,
    walker: int,
    rate: float,
) -> None:
    """`walker` is SIGMA or SCALE: the one whose turn it is for a random-walk step."""
    w = chain.w
    sigma = chain.hyper[SIGMA]
    scale = chain.hyper[SCALE]
    now = Point(sigma, scale, log_density(w, scale, constants), log_hyperprior(sigma, scale, data))
    residuals = _residuals(data, chain)
    offset = math.log(scale / _mean_size(w))

    if data.learns_sigma:
        gap = math.log(sigma**2 * data.dof / residuals.rss) / 2
        jump, hastings = leap(rng, gap, math.sqrt(0.5 / data.dof))
        now, _ = _try_sigma(rng, data, now, residuals.rss, jump, hastings)
    if data.learns_scale:
        jump, hastings = leap(rng, offset - chain.offset[MEAN], math.sqrt(chain.offset[VARIANCE]))
        now, _ = _try_scale(rng, log_density, constants, data, now, w, jump, hastings)

    if walker == SIGMA and data.learns_sigma:
        now, accepted = _try_sigma(rng, data, now, residuals.rss, walk(rng, chain.steps[SIGMA]), 0.0)
        adapt(chain.steps, SIGMA, accepted, rate)
    if walker == SCALE and data.learns_scale:
        now, accepted = _try_scale(rng, log_density, constants, data, now, w, walk(rng, chain.steps[SCALE]), 0.0)
        adapt(chain.steps, SCALE, accepted, rate)

    if data.learns_scale:
        jump = walk(rng, chain.steps[STRETCH])
        stretch = math.exp(jump)
        stretched = scratch.first
        multiple(stretched, stretch, w, len(w))
        log_jacobian = len(w) * jump
        better_fit = (stretch - 1) * (residuals.cross - (stretch - 1) * residuals.fitted / 2) / now.sigma**2
        now, accepted = _try_scale(rng, log_density, constants, data, now, stretched, jump, log_jacobian + better_fit)
        if accepted:
            multiple(w, 1.0, stretched, len(w))
            for k in range(len(data.d)):
                chain.residual[k] -= (stretch - 1) * (data.z[k] - chain.residual[k])
        adapt(chain.steps, STRETCH, accepted, rate)

    chain.hyper[SIGMA] = now.sigma
    chain.hyper[SCALE] = now.scale
    if rate > 0:
        chain.offset[MEAN] += rate / 8 * (offset - chain.offset[MEAN])
        chain.offset[VARIANCE] += rate / 8 * ((offset - chain.offset[MEAN]) ** 2 - chain.offset[VARIANCE])
