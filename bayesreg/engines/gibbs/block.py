"""Moving all the weights at once, through a system that is only as large as the design's rank.

Given the precisions, and with the weights integrated out,

    z ~ Normal(0, K + sigma² I),      K = R diag(1 / precision) R',      R = diag(d) V

So sigma and scale can move first, free of the weights, and the weights are then drawn given them.
"""

import math
from typing import Any

from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import helper
from bayesreg.engines.compiled import add_multiple, dot, multiple
from bayesreg.engines.gibbs.metropolis import accept, adapt, log_hyperprior, walk
from bayesreg.engines.gibbs.state import RELAXATION, SCALE, SIGMA, Chain, Scratch, Spectrum
from bayesreg.engines.gibbs.tridiagonal import log_normal_density, tridiagonalise
from bayesreg.engines.lapack import cholesky, outer_gram

# From this many turns on, K is first made tridiagonal. The scale must then change K by no more than a factor.
MANY_TURNS = 8


@helper
def _build_K(data: Spectrum, precision: Array, scratch: Scratch) -> float:
    """Make K equal a factor times `scratch.K`, and return the factor.

    Where the precisions are a multiple of those that it was last built for, it need not be built again.
    """
    columns = len(precision)
    factor = scratch.K_precision[0] / precision[0]
    mismatch = 0.0
    for j in range(columns):
        mismatch += abs(scratch.K_precision[j] / (factor * precision[j]) - 1)
    if mismatch < 1e-13 * columns:
        return factor

    prior_sd = scratch.second
    for j in range(columns):
        prior_sd[j] = 1 / math.sqrt(precision[j])
    for k in range(len(data.d)):
        for j in range(columns):
            scratch.scaled[k, j] = data.d[k] * data.V[k, j] * prior_sd[j]
    outer_gram(scratch.scaled, scratch.K, scratch.sizes)
    multiple(scratch.K_precision, 1.0, precision, columns)
    return 1.0


@helper
def _solve_transposed(U: Array, x: Array) -> None:
    """x <- U'⁻¹ x."""
    for k in range(len(U)):
        x[k] /= U[k, k]
        add_multiple(x[k + 1 :], -x[k], U[k, k + 1 :], len(U) - k - 1)


@helper
def _solve(U: Array, x: Array) -> None:
    """x <- U⁻¹ x."""
    for k in range(len(U) - 1, -1, -1):
        x[k] = (x[k] - dot(U[k, k + 1 :], x[k + 1 :], len(U) - k - 1)) / U[k, k]


@helper
def _log_normal_density(data: Spectrum, factor: float, sigma: float, scratch: Scratch, U: Array) -> float:
    """Of z, by a Cholesky factor. It leaves U with U'U = K + sigma² I."""
    rank = len(data.z)
    for k in range(rank):
        multiple(U[k, k:], factor, scratch.K[k, k:], rank - k)
        U[k, k] += sigma**2
    if not cholesky(U, scratch.sizes):
        return -math.inf

    whitened = scratch.first
    multiple(whitened, 1.0, data.z, rank)
    _solve_transposed(U, whitened)
    total = -dot(whitened, whitened, rank) / 2
    for k in range(rank):
        total -= math.log(U[k, k])
    return total


@helper
def renew_residual(data: Spectrum, chain: Chain) -> None:
    for k in range(len(data.V)):
        chain.residual[k] = data.z[k] - data.d[k] * dot(data.V[k], chain.w, len(chain.w))


@helper
def _draw_weights(
    rng: Generator, data: Spectrum, chain: Chain, scratch: Scratch, U: Array, sigma: float, relaxation: float
) -> None:
    """Draw weights and data from the prior, then correct the weights by their regression on the data's surprise.

    That is the method of Bhattacharya, Chakraborty & Mallick (2016).
    """
    rank, columns = data.V.shape
    jitter = math.sqrt(1 - relaxation**2)
    from_prior = scratch.second
    for j in range(columns):
        from_prior[j] = jitter * rng.standard_normal() / math.sqrt(chain.precision[j])
        chain.w[j] = relaxation * chain.w[j] + from_prior[j]

    surprise = scratch.first
    for k in range(rank):
        simulated = data.d[k] * dot(data.V[k], from_prior, columns) + jitter * sigma * rng.standard_normal()
        surprise[k] = (1 - relaxation) * data.z[k] - simulated
    _solve_transposed(U, surprise)
    _solve(U, surprise)

    correction = scratch.second
    correction.fill(0.0)
    for k in range(rank):
        add_multiple(correction, data.d[k] * surprise[k], data.V[k], columns)
    for j in range(columns):
        chain.w[j] += correction[j] / chain.precision[j]
    renew_residual(data, chain)


@helper
def move_block(
    rng: Generator,
    precisions: Any,
    constants: Array,
    data: Spectrum,
    chain: Chain,
    scratch: Scratch,
    turns: int,
    rate: float,
) -> None:
    """Given the latents: scale and sigma take `turns` turns between them, and then all the weights are drawn."""
    current = -math.inf  # the log posterior of log sigma and log scale, less log sigma
    ours = 0  # which of the two roots belongs to the current state
    moved = False
    banded = turns >= MANY_TURNS
    for turn in range(turns + 1):  # turn 0 only evaluates the current state
        move = SCALE if turn % 2 else SIGMA
        sigma = chain.hyper[SIGMA]
        scale = chain.hyper[SCALE]
        if turn > 0:
            if move == SCALE and data.learns_scale:
                scale *= math.exp(walk(rng, chain.collapsed_steps[SCALE]))
            elif move == SIGMA and data.learns_sigma:
                # Sigma walks on its own scale, reflected at 0: on wide data its log has a long, slow tail.
                sigma = abs(sigma + walk(rng, chain.collapsed_steps[SIGMA]) * data.y_sd)
            else:
                continue

        proposed = precisions(chain.latents, scale, constants, chain.precision)
        factor = _build_K(data, chain.precision, scratch)
        if banded:
            if turn == 0:
                tridiagonalise(data, scratch)
            proposed += log_normal_density(scratch.bands, factor, sigma)
        else:
            proposed += _log_normal_density(data, factor, sigma, scratch, scratch.roots[1 - ours])
        # What lies outside the columns' span is noise alone.
        proposed -= (data.dof - len(data.z)) * math.log(sigma) + data.rss / (2 * sigma**2)
        proposed += log_hyperprior(sigma, scale, data) - math.log(sigma)
        accepted = turn == 0 or accept(rng, proposed - current)
        if accepted:
            chain.hyper[SIGMA] = sigma
            chain.hyper[SCALE] = scale
            current = proposed
            ours = 1 - ours
            moved = turn > 0
        if turn > 0:
            adapt(chain.collapsed_steps, move, accepted, rate)

    precisions(chain.latents, chain.hyper[SCALE], constants, chain.precision)
    if banded:
        factor = _build_K(data, chain.precision, scratch)
        current = _log_normal_density(data, factor, chain.hyper[SIGMA], scratch, scratch.roots[ours])
    if current > -math.inf:
        relaxation = 0.0 if moved else RELAXATION  # the old weights can be leant against only if nothing has moved
        _draw_weights(rng, data, chain, scratch, scratch.roots[ours], chain.hyper[SIGMA], relaxation)
