"""One chain of the Gibbs sampler for  w_j | latent_j ~ Normal(0, 1 / sqrt(precision_j)),  compiled.

An iteration draws the weights given the latents, in one of two ways:

    sweep   one over-relaxed normal draw along each of the design's singular vectors, where the likelihood is
            diagonal, so that correlated columns cost nothing;
    block   sigma and scale with the weights integrated out, then all weights at once through a rank x rank system
            (Bhattacharya, Chakraborty & Mallick 2016).

Then come Metropolis steps given the weights, on sigma, on scale, and on scale and weights stretched together (which
crosses the funnel that weak data leave), and last the latents. The prior enters only through three functions.
"""

import math
from typing import Any

import numba
import numpy as np
from numba import types
from numpy.random import Generator

from bayesreg.arrays import Array
from bayesreg.engines.compiled import (
    add_multiple,
    cholesky,
    dot,
    helper,
    kernel,
    multiple,
    outer_gram,
    solve_lower,
    solve_transposed,
)

RNG, VECTOR, MATRIX, FLOAT = numba.typeof(np.random.default_rng(0)), types.f8[::1], types.f8[:, ::1], types.f8
REFRESH = types.void(RNG, VECTOR, FLOAT, VECTOR, VECTOR)
PRECISIONS = FLOAT(VECTOR, FLOAT, VECTOR, VECTOR)
LOG_DENSITY = FLOAT(VECTOR, VECTOR, FLOAT, VECTOR)
FACTS = types.UniTuple(FLOAT, 4)  # dof, rss, sd(y), the sum of column variances

SIGMA, SCALE, STRETCH = 0, 1, 2
RELAXATION = -0.3  # more speeds up means and slows down tails
ACCEPTANCE = 0.3  # the best rate for a two-humped proposal (Yang & Rodríguez 2013)


@helper
def _jump(rng: Generator, step: float) -> float:
    """A symmetric proposal with a hole in the middle: small moves would waste the evaluation."""
    u = 2 * rng.random() - 1
    return step * (math.copysign(0.5, u) + u)


@helper
def _accept(rng: Generator, gain: float, steps: Array, move: int, adaptation: float) -> bool:
    accepted = gain > -rng.standard_exponential()
    if adaptation > 0:
        steps[move] = min(steps[move] * math.exp(adaptation * (accepted - ACCEPTANCE)), 5.0)
    return accepted


@helper
def _log_hyperprior(sigma: float, scale: float, facts: Any, learned: Any) -> float:
    """log p(log sigma, log scale): sigma ~ HalfNormal(sd(y)), scale ~ HalfCauchy(sigma / sqrt(V))."""
    y_sd, variance = facts[2], facts[3]
    ratio = scale / sigma * math.sqrt(variance)
    density = ratio / (1 + ratio**2) if learned[SCALE] else 1.0
    return math.log(density * sigma / y_sd) - (sigma / y_sd) ** 2 / 2 if learned[SIGMA] else math.log(density)


@helper
def _sweep(rng: Generator, V: Array, d: Array, z: Array, sigma: float, precision: Array, w: Array) -> None:
    for k in range(len(V)):
        position, stiffness, pull = 0.0, 0.0, 0.0
        for j in range(len(w)):
            position += V[k, j] * w[j]
            stiffness += V[k, j] * precision[j] * V[k, j]
            pull += V[k, j] * precision[j] * w[j]
        variance = 1 / (stiffness + (d[k] / sigma) ** 2)
        to_mean = variance * (d[k] * (z[k] - d[k] * position) / sigma**2 - pull)
        change = (1 - RELAXATION) * to_mean + math.sqrt((1 - RELAXATION**2) * variance) * rng.standard_normal()
        for j in range(len(w)):
            w[j] += change * V[k, j]


@helper
def _spread_factor(V: Array, d: Array, precision: Array, held: Array, scaled: Array, K: Array, sizes: Any) -> float:
    """Make factor * K equal R diag(1 / precision) R', and return the factor.

    K was built for the precisions in `held`. Where the new ones are a multiple of those, it is not built again.
    """
    factor, mismatch = held[0] / precision[0], 0.0
    for j in range(len(held)):
        mismatch += abs(held[j] / (factor * precision[j]) - 1)
    if mismatch < 1e-13 * len(held):
        return factor
    for j in range(len(held)):
        held[j] = 1 / math.sqrt(precision[j])
    for k in range(len(V)):
        for j in range(len(held)):
            scaled[k, j] = d[k] * V[k, j] * held[j]
    multiple(held, 1.0, precision, len(held))
    outer_gram(scaled, K, sizes)
    return 1.0


@helper
def _log_marginal(K: Array, factor: float, sigma: float, z: Array, facts: Any, L: Array, x: Array, sizes: Any) -> float:
    """log p(y | sigma, precisions), from z ~ Normal(0, factor K + sigma² I). Leaves that matrix's root in L."""
    rank = len(z)
    for k in range(rank):
        for i in range(k + 1):
            L[k, i] = factor * K[k, i]
        L[k, k] += sigma**2
    if not cholesky(L, sizes):
        return -math.inf
    multiple(x, 1.0, z, rank)
    solve_lower(L, x, rank)
    total = -dot(x, x, rank) / 2 - (facts[0] - rank) * math.log(sigma) - facts[1] / (2 * sigma**2)
    for k in range(rank):
        total -= math.log(L[k, k])
    return total


@helper
def _block(
    rng: Generator, V: Array, d: Array, z: Array, sigma: float, precision: Array, L: Array, w: Array, work: Array
) -> None:
    """Draw weights and data from the prior, then correct the weights by the regression on the data's surprise."""
    rank, size = V.shape
    surprise, correction = work[0], work[1]
    for j in range(size):
        w[j], correction[j] = rng.standard_normal() / math.sqrt(precision[j]), 0.0
    for k in range(rank):
        surprise[k] = z[k] - d[k] * dot(V[k], w, size) - sigma * rng.standard_normal()
    solve_lower(L, surprise, rank)
    solve_transposed(L, surprise, rank)
    for k in range(rank):
        add_multiple(correction, d[k] * surprise[k], V[k], size)
    for j in range(size):
        w[j] += correction[j] / precision[j]


@kernel(
    types.void(
        *(RNG, *map(types.FunctionType, (REFRESH, PRECISIONS, LOG_DENSITY)), VECTOR),
        *(MATRIX, VECTOR, VECTOR, FACTS, types.UniTuple(types.b1, 2), types.intp),
        *(MATRIX, VECTOR, MATRIX, MATRIX, types.f8[:, :, ::1], types.i4[::1]),
        *(types.intp, FLOAT, MATRIX, MATRIX, MATRIX),
    )
)
def advance(
    rng: Generator,
    refresh: Any,
    precisions: Any,
    log_density: Any,
    constants: Array,
    V: Array,
    d: Array,
    z: Array,
    facts: Any,
    learned: Any,
    block_rounds: int,
    vectors: Array,
    hyper: Array,
    steps: Array,
    scaled: Array,
    squares: Array,
    sizes: Any,
    thin: int,
    adaptation: float,
    out_w: Array,
    out_hyper: Array,
    out_latents: Array,
) -> None:
    """Fill the outputs with every `thin`-th state. `vectors`, `hyper` and `steps` carry the state between calls.

    With no `block_rounds` the weights are swept, and V must be square.
    """
    w, latents, precision, held, work = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4:]
    K, L, spare, trial = squares[0], squares[1], squares[2], work[0]
    sigma, scale, size = hyper[SIGMA], hyper[SCALE], len(w)
    dof, rss = facts[0], facts[1]
    for iteration in range(len(out_w) * thin):
        current = -math.inf
        # The first evaluation is of the current state; then sigma and scale take turns.
        for turn in range(2 * block_rounds + 1 if block_rounds else 0):
            move = turn % 2
            if turn and not learned[move]:
                continue
            stretch = math.exp(_jump(rng, steps[1, move])) if turn else 1.0
            new_sigma, new_scale = (sigma * stretch, scale) if move == SIGMA else (sigma, scale * stretch)
            proposed = precisions(latents, new_scale, constants, precision)
            factor = _spread_factor(V, d, precision, held, scaled, K, sizes)
            proposed += _log_marginal(K, factor, new_sigma, z, facts, spare, trial, sizes)
            proposed += _log_hyperprior(new_sigma, new_scale, facts, learned)
            if turn == 0 or _accept(rng, proposed - current, steps[1], move, adaptation):
                sigma, scale, current, L, spare = new_sigma, new_scale, proposed, spare, L
        precisions(latents, scale, constants, precision)
        if not block_rounds:
            _sweep(rng, V, d, z, sigma, precision, w)
        elif current > -math.inf:
            _block(rng, V, d, z, sigma, precision, L, w, work)

        if learned[SIGMA] or learned[SCALE]:
            # RSS is a quadratic in the factor by which w is stretched.
            misfit, cross, fitted = rss, 0.0, 0.0
            for k in range(len(V)):
                fit = d[k] * dot(V[k], w, size)
                misfit, cross, fitted = misfit + (z[k] - fit) ** 2, cross + (z[k] - fit) * fit, fitted + fit**2
            prior = log_density(w, latents, scale, constants)
            hyperprior = _log_hyperprior(sigma, scale, facts, learned)
            for move in (SIGMA, SCALE, SIGMA, SCALE, SIGMA, SCALE, STRETCH):
                if not learned[min(move, SCALE)]:
                    continue
                jump = _jump(rng, steps[0, move])
                stretch = math.exp(jump)
                new_sigma, new_scale = (sigma * stretch, scale) if move == SIGMA else (sigma, scale * stretch)
                if move == SIGMA:
                    new_prior, gain = prior, -dof * jump - misfit * (1 / new_sigma**2 - 1 / sigma**2) / 2
                elif move == SCALE:
                    new_prior, gain = log_density(w, latents, new_scale, constants), 0.0
                else:
                    multiple(trial, stretch, w, size)
                    new_prior = log_density(trial, latents, new_scale, constants)
                    gain = size * jump + (stretch - 1) * (cross - (stretch - 1) * fitted / 2) / sigma**2
                new_hyperprior = _log_hyperprior(new_sigma, new_scale, facts, learned)
                if _accept(rng, gain + new_prior - prior + new_hyperprior - hyperprior, steps[0], move, adaptation):
                    sigma, scale, prior, hyperprior = new_sigma, new_scale, new_prior, new_hyperprior
                    if move == STRETCH:
                        multiple(w, 1.0, trial, size)
        refresh(rng, w, scale, constants, latents)

        if (iteration + 1) % thin == 0:
            draw = iteration // thin
            multiple(out_w[draw], 1.0, w, size)
            multiple(out_latents[draw], 1.0, latents, out_latents.shape[1])
            out_hyper[draw, SIGMA], out_hyper[draw, SCALE] = sigma, scale
    hyper[SIGMA], hyper[SCALE] = sigma, scale
