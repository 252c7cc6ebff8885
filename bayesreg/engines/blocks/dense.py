"""The weights that share one matrix: the blocks first, then the head, which is the free and the plain columns.

Blocks are integrated out one by one, and drawn back in the reverse order. Each scale is drawn while its own weights
are still integrated out, so it cannot stick near 0 as it would given weights that it has itself shrunk.

A block's scale is kept as its ratio to sigma. Everything that the blocks add to the matrix is then free of sigma.
"""

import math
from typing import Any, NamedTuple

from numpy.random import Generator

from bayesreg.common.hyperpriors import log_half_cauchy
from bayesreg.common.kernel_tools import (
    FortranIntegers,
    Integers,
    Matrix,
    Vector,
    helper,
    scale_sampler,
    slice_sampler,
    sum_of_logs,
)
from bayesreg.engines.blocks.algebra import draw_back, eliminate, log_determinant, quadratic_form
from bayesreg.engines.compiled import dot, multiple
from bayesreg.noise.base import SigmaPrior, log_sigma_prior

# The head's brackets: for each variable with the weights integrated out, and given them.
SIGMA, SCALE, SCALE_GIVEN_WEIGHTS = range(3)


class Dense(NamedTuple):
    edges: Integers  # block k's weights run from edges[k] to edges[k + 1], and the head's from the last edge on
    weights: Vector  # followed by -1, so that [X y] @ weights is minus the residual
    ratios: Vector
    ratio_widths: Vector  # of their half-Cauchy priors
    brackets: Vector
    system: Matrix  # [X y]'[X y], from which weights are eliminated
    before: Matrix  # each block's rows of `system`, as they were just before its own turn
    trial: Matrix  # one block's own matrix, under the scale that is being tried
    integers: FortranIntegers


class Head(NamedTuple):
    rows: int
    free_precisions: Vector
    latents: Vector  # of the plain weights' prior, as are the next two
    precisions: Vector
    constants: Vector
    learns_sigma: bool
    learns_scale: bool
    moves_scale: bool  # here, rather than leaving a learned scale to the caller
    sigma_width: float
    scale_width: float
    wide: bool  # whether the head's weights are many enough to pin sigma down
    period: int  # iterations between the costly moves, in which the head's weights are integrated out
    relaxation: float  # of the head's weights, in the other iterations
    brackets: Vector


@helper
def sigma_prior(head: Head, scale: float, normals: float, squares: float) -> SigmaPrior:
    relative_scale = scale / head.scale_width if head.learns_scale else 0.0
    return SigmaPrior(head.learns_sigma, head.sigma_width, relative_scale, normals, squares)


@helper
def integrate_blocks_out(dense: Dense) -> None:
    size = len(dense.weights)
    for k in range(len(dense.ratios)):
        for i in range(dense.edges[k], dense.edges[k + 1]):
            multiple(dense.before[i, i:], 1.0, dense.system[i, i:], size - i)
            dense.system[i, i] += 1 / dense.ratios[k] ** 2
        eliminate(dense.system, dense.edges[k], dense.edges[k + 1], size, dense.integers)


@helper
def _log_evidence(sigma: float, scale: float, dense: Dense, head: Head, prior_precisions: Any) -> float:
    """log p(y, log sigma, log scale), with every weight integrated out. Leaves the head's factor in `dense.trial`."""
    start = dense.edges[-1]
    free = len(head.free_precisions)
    count = free + len(head.precisions)
    log_latents = prior_precisions(head.latents, scale, head.constants, head.precisions)
    for i in range(count + 1):
        multiple(dense.trial[i, i:], 1.0, dense.system[start + i, start + i :], count + 1 - i)
    for i in range(count):
        dense.trial[i, i] += sigma**2 * (head.free_precisions[i] if i < free else head.precisions[i - free])
    eliminate(dense.trial, 0, count, count + 1, dense.integers)
    prior = sigma_prior(head, scale, float(head.rows - count), dense.trial[count, count])
    log_volume = sum_of_logs(head.precisions) / 2 - log_determinant(dense.trial, count)
    return log_latents + log_volume + log_sigma_prior(math.log(sigma), prior)


@slice_sampler
def _move_sigma(log_sigma: float, scale: float, dense: Dense, head: Head, prior_precisions: Any) -> float:
    return _log_evidence(math.exp(log_sigma), scale, dense, head, prior_precisions)


@scale_sampler
def _move_scale(log_scale: float, sigma: float, dense: Dense, head: Head, prior_precisions: Any) -> float:
    return _log_evidence(sigma, math.exp(log_scale), dense, head, prior_precisions)


@helper
def _sigma_given_head(rng: Generator, dense: Dense, head: Head, sigma: float, scale: float, rate: float) -> float:
    """Propose from the likelihood alone, under which squares / sigma² is chi-squared. The priors then decide."""
    squares = quadratic_form(dense.system, dense.weights, dense.edges[-1])
    proposal = math.sqrt(squares / (2 * rng.standard_gamma(head.rows / 2)))
    prior = sigma_prior(head, scale, 0.0, 0.0)
    gain = log_sigma_prior(math.log(proposal), prior) - log_sigma_prior(math.log(sigma), prior)
    accepted = gain > -rng.standard_exponential()
    # The scale's prior nearly always refuses a long way down, so a chain that starts far too high would stay there.
    warming_up_from_afar = rate > 0 and proposal < sigma / 2
    return proposal if accepted or warming_up_from_afar else sigma


@helper
def draw_head(
    rng: Generator, dense: Dense, head: Head, prior_precisions: Any, sigma: float, scale: float, turn: int, rate: float
) -> tuple[float, float]:
    """Draw sigma, the plain scale and the head's weights, with the blocks integrated out."""
    costly_turn = turn % head.period == 0
    if costly_turn and head.learns_sigma and head.wide:
        given = (scale, dense, head, prior_precisions)
        sigma = math.exp(_move_sigma(rng, math.log(sigma), head.brackets, SIGMA, rate, given))
    if costly_turn and head.moves_scale:
        given = (sigma, dense, head, prior_precisions)
        scale = _move_scale(rng, scale, sigma * head.scale_width, head.brackets, SCALE, rate, given)
    else:
        _log_evidence(sigma, scale, dense, head, prior_precisions)
    # Once a move has integrated the weights out, their old values mean nothing.
    relaxation = 0.0 if costly_turn else head.relaxation
    draw_back(rng, dense.trial, sigma, dense.weights[dense.edges[-1] : -1], relaxation)
    if head.learns_sigma:
        sigma = _sigma_given_head(rng, dense, head, sigma, scale, rate)
    return sigma, scale


@scale_sampler
def _move_ratio(log_ratio: float, dense: Dense, k: int, sigma: float) -> float:
    """With block k and those before it integrated out. The last column of `before` holds what is left to explain."""
    start = dense.edges[k]
    count = dense.edges[k + 1] - start
    precision = math.exp(-2 * log_ratio)
    for i in range(count):
        multiple(dense.trial[i, i:], 1.0, dense.before[start + i, start + i :], count - i)
        dense.trial[i, i] += precision
        dense.trial[i, count] = dense.before[start + i, -1]
    dense.trial[count, count] = 0.0
    eliminate(dense.trial, 0, count, count + 1, dense.integers)
    log_volume = -count * log_ratio - log_determinant(dense.trial, count)
    explained = -dense.trial[count, count]
    return log_volume + explained / (2 * sigma**2) + log_half_cauchy(log_ratio - math.log(dense.ratio_widths[k]))


@helper
def draw_blocks(rng: Generator, dense: Dense, sigma: float, rate: float) -> None:
    size = len(dense.weights)
    for k in range(len(dense.ratios) - 1, -1, -1):
        start = dense.edges[k]
        stop = dense.edges[k + 1]
        for i in range(start, stop):
            dense.before[i, -1] = -dot(dense.before[i, stop:], dense.weights[stop:], size - stop)
        given = (dense, k, sigma)
        dense.ratios[k] = _move_ratio(rng, dense.ratios[k], dense.ratio_widths[k], dense.brackets, k, rate, given)
        draw_back(rng, dense.trial, sigma, dense.weights[start:stop], 0.0)


@slice_sampler
def _move_scale_given_weights(log_scale: float, w: Vector, head: Head, log_density: Any, sigma: float) -> float:
    """With the prior's latents integrated out."""
    log_hyperprior = log_half_cauchy(log_scale - math.log(sigma * head.scale_width))
    return log_density(w, math.exp(log_scale), head.constants) + log_hyperprior


@helper
def refresh_prior(
    rng: Generator, head: Head, w: Vector, refresh: Any, log_density: Any, sigma: float, scale: float, rate: float
) -> float:
    """Draw the plain scale, and then the prior's latents, given the plain weights."""
    if head.moves_scale:
        given = (w, head, log_density, sigma)
        scale = math.exp(
            _move_scale_given_weights(rng, math.log(scale), head.brackets, SCALE_GIVEN_WEIGHTS, rate, given)
        )
    refresh(rng, w, scale, head.constants, head.latents)
    return scale


@helper
def squares_over_ratios(dense: Dense) -> float:
    total = 0.0
    for k in range(len(dense.ratios)):
        block = dense.weights[dense.edges[k] : dense.edges[k + 1]]
        total += dot(block, block, len(block)) / dense.ratios[k] ** 2
    return total
