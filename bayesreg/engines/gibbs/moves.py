"""The moves that a Gibbs iteration is made of. V holds the design's singular vectors as rows, and along = V w.

`vectors` holds w, along, the latents, the precisions, the precisions that K was built for, and two rows of scratch.
`data` is (V, d, z, facts, learned): `facts` is (dof, rss, sd(y), the sum of column variances),
and `learned` says which of (sigma, scale) move.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.engines.compiled import (
    add_multiple,
    cholesky,
    dot,
    helper,
    multiple,
    outer_gram,
)

# Places in `tuning`, which only the warm-up changes. First the step of each random-walk move: given the weights, and
# then with them integrated out.
SIGMA, SCALE, STRETCH, COLLAPSED = 0, 1, 2, 3
# The mean and variance of log(scale / mean|w|).
OFFSET, OFFSET_VARIANCE = 5, 6

# Over-relaxation (Adler 1981): a draw lands on the far side of its conditional mean. More would slow down the tails.
RELAXATION, LEAP_RELAXATION = -0.7, -0.5
ACCEPTANCE = 0.3  # the best rate for a two-humped random walk (Yang & Rodríguez 2013)


def initial_tuning(dof: int, columns: int, relative_noise: float) -> Array:
    sigma, scale = 1.6 / dof**0.5, 2.3 / columns**0.5
    return np.array([sigma, scale, 0.1, sigma * relative_noise, scale, 0, 1 / columns])


@helper
def _walk(rng: Generator, step: float) -> float:
    """A symmetric proposal with a hole in the middle: small moves would waste the evaluation."""
    u = 2 * rng.random() - 1
    return step * (math.copysign(0.5, u) + u)


@helper
def _leap(rng: Generator, gap: float, sd: float) -> tuple[float, float]:
    """An over-relaxed move from `gap` above a normal's mean, and the log of the Hastings factor."""
    new_gap = LEAP_RELAXATION * gap + math.sqrt(1 - LEAP_RELAXATION**2) * sd * rng.standard_normal()
    return new_gap - gap, (new_gap**2 - gap**2) / (2 * sd**2)


@helper
def _accept(rng: Generator, gain: float) -> bool:
    return gain > 0 or gain > -rng.standard_exponential()


@helper
def _adapt(tuning: Array, move: int, accepted: bool, rate: float) -> None:
    if rate > 0:
        tuning[move] = min(tuning[move] * math.exp(rate * (accepted - ACCEPTANCE)), 5.0)


@helper
def _log_hyperprior(sigma: float, scale: float, facts: Any, learned: Any) -> float:
    """log p(log sigma, log scale): sigma ~ HalfNormal(sd(y)), scale ~ HalfCauchy(sigma / sqrt(V))."""
    y_sd, variance = facts[2], facts[3]
    ratio = scale / sigma * math.sqrt(variance)
    density = ratio / (1 + ratio**2) if learned[SCALE] else 1.0
    return math.log(density * sigma / y_sd) - (sigma / y_sd) ** 2 / 2 if learned[SIGMA] else math.log(density)


@helper
def sweep_directions(rng: Generator, data: Any, sigma: float, vectors: Array) -> None:
    """Given the precisions, an over-relaxed normal draw along each singular vector."""
    V, d, z, _, _ = data
    w, along, precision, variance, noise = vectors[0], vectors[1], vectors[3], vectors[5], vectors[6]
    size = len(V)
    # All that does not wait on the previous step comes first, where it runs in SIMD.
    for k in range(size):
        stiffness = 0.0
        for j in range(size):
            stiffness += V[k, j] * V[k, j] * precision[j]
        variance[k], noise[k] = stiffness, rng.standard_normal()
    for k in range(size):
        variance[k] = 1 / (variance[k] + (d[k] / sigma) ** 2)
        noise[k] *= math.sqrt((1 - RELAXATION**2) * variance[k])
        variance[k] *= 1 - RELAXATION
        noise[k] += variance[k] * d[k] * (z[k] - d[k] * along[k]) / sigma**2
    for k in range(size):
        pull = 0.0
        for j in range(size):
            pull += V[k, j] * precision[j] * w[j]
        change = noise[k] - variance[k] * pull
        along[k] += change
        add_multiple(w, change, V[k], size)


@helper
def sweep_columns(rng: Generator, data: Any, columns: Array, sigma: float, vectors: Array) -> None:
    """The same along each weight in turn, where it is the prior that is diagonal. `columns` is V'."""
    _, d, z, _, _ = data
    w, along, precision, pull, sharpness = vectors[0], vectors[1], vectors[3], vectors[5], vectors[6]
    rank = len(d)
    for k in range(rank):
        pull[k], sharpness[k] = d[k] * z[k] / sigma**2, (d[k] / sigma) ** 2
    for j in range(len(w)):
        stiffness, slope = precision[j], -precision[j] * w[j]
        for k in range(rank):
            stiffness += columns[j, k] ** 2 * sharpness[k]
            slope += columns[j, k] * (pull[k] - sharpness[k] * along[k])
        sd = 1 / math.sqrt(stiffness)
        change = sd * ((1 - RELAXATION) * slope * sd + math.sqrt(1 - RELAXATION**2) * rng.standard_normal())
        w[j] += change
        add_multiple(along, change, columns[j], rank)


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
def _whiten(U: Array, x: Array) -> None:
    """x <- U'⁻¹ x."""
    for k in range(len(U)):
        x[k] /= U[k, k]
        add_multiple(x[k + 1 :], -x[k], U[k, k + 1 :], len(U) - k - 1)


@helper
def _log_marginal(K: Array, factor: float, sigma: float, z: Array, facts: Any, U: Array, x: Array, sizes: Any) -> float:
    """log p(y | sigma, precisions), from z ~ Normal(0, factor K + sigma² I). Leaves that matrix's root in U."""
    rank = len(z)
    for k in range(rank):
        multiple(U[k, k:], factor, K[k, k:], rank - k)
        U[k, k] += sigma**2
    if not cholesky(U, sizes):
        return -math.inf
    multiple(x, 1.0, z, rank)
    _whiten(U, x)
    total = -dot(x, x, rank) / 2 - (facts[0] - rank) * math.log(sigma) - facts[1] / (2 * sigma**2)
    for k in range(rank):
        total -= math.log(U[k, k])
    return total


@helper
def block(
    rng: Generator,
    precisions: Any,
    constants: Array,
    data: Any,
    sigma: float,
    scale: float,
    tuning: Array,
    vectors: Array,
    work: Any,
    turns: int,
    rate: float,
) -> tuple[float, float]:
    """Given the latents: sigma and scale in `turns` turns, with the weights integrated out; then all the weights."""
    (V, d, z, facts, learned), (scaled, squares, sizes) = data, work
    w, along, latents, precision, held = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    K, U, spare, surprise, change = squares[0], squares[1], squares[2], vectors[5], vectors[6]
    current, moved = -math.inf, False
    for turn in range(turns + 1):  # turn 0 evaluates the current state
        move = turn % 2
        if turn and not learned[move]:
            continue
        jump = _walk(rng, tuning[COLLAPSED + move]) if turn else 0.0
        # Sigma walks on its own scale, reflected at 0: on wide data its log has a long, slow tail.
        new_sigma, new_scale = (
            (abs(sigma + jump * facts[2]), scale) if move == SIGMA else (sigma, scale * math.exp(jump))
        )
        proposed = precisions(latents, new_scale, constants, precision) - math.log(new_sigma)
        factor = _spread_factor(V, d, precision, held, scaled, K, sizes)
        proposed += _log_marginal(K, factor, new_sigma, z, facts, spare, surprise, sizes)
        proposed += _log_hyperprior(new_sigma, new_scale, facts, learned)
        accepted = turn == 0 or _accept(rng, proposed - current)
        if accepted:
            sigma, scale, current, U, spare, moved = new_sigma, new_scale, proposed, spare, U, turn > 0
        _adapt(tuning, COLLAPSED + move, accepted, rate * (turn > 0))
    if not current > -math.inf:
        return sigma, scale

    # Draw weights and data from the prior, then correct the weights by their regression on the data's surprise
    # (Bhattacharya, Chakraborty & Mallick 2016). The old weights can be leant against only if nothing has moved.
    (rank, size), relaxation = V.shape, 0.0 if moved else RELAXATION
    jitter = math.sqrt(1 - relaxation**2)
    precisions(latents, scale, constants, precision)
    for j in range(size):
        change[j] = jitter * rng.standard_normal() / math.sqrt(precision[j])
        w[j] = relaxation * w[j] + change[j]
    for k in range(rank):
        surprise[k] = (1 - relaxation) * z[k] - d[k] * dot(V[k], change, size) - jitter * sigma * rng.standard_normal()
    _whiten(U, surprise)
    change.fill(0.0)
    for k in range(rank - 1, -1, -1):
        surprise[k] = (surprise[k] - dot(U[k, k + 1 :], surprise[k + 1 :], rank - k - 1)) / U[k, k]
        add_multiple(change, d[k] * surprise[k], V[k], size)
    for j in range(size):
        w[j] += change[j] / precision[j]
    for k in range(rank):
        along[k] = dot(V[k], w, size)
    return sigma, scale


@helper
def given_weights(
    rng: Generator,
    log_density: Any,
    constants: Array,
    data: Any,
    sigma: float,
    scale: float,
    tuning: Array,
    vectors: Array,
    walker: int,
    rate: float,
) -> tuple[float, float]:
    """Leaps of sigma and scale about their likely values, and a random-walk move of one, for when those mislead.

    Last, STRETCH moves scale and weights together, which crosses the funnel that weak data leave.
    """
    _, d, z, facts, learned = data
    w, along, trial, size, dof = vectors[0], vectors[1], vectors[5], vectors.shape[1], facts[0]
    rss, cross, fitted, typical = facts[1], 0.0, 0.0, 0.0  # RSS is a quadratic in the factor that stretches w
    for k in range(len(d)):
        fit = d[k] * along[k]
        rss, cross, fitted = rss + (z[k] - fit) ** 2, cross + (z[k] - fit) * fit, fitted + fit**2
    for j in range(size):
        typical += abs(w[j]) / size
    density, hyperprior = log_density(w, scale, constants), _log_hyperprior(sigma, scale, facts, learned)
    offset = math.log(scale / typical)
    for turn in range(4):
        move = walker if turn == 2 else min(turn, STRETCH)
        if not learned[min(move, SCALE)]:
            continue
        if turn == SIGMA:
            jump, gain = _leap(rng, math.log(sigma**2 * dof / rss) / 2, math.sqrt(0.5 / dof))
        elif turn == SCALE:
            jump, gain = _leap(rng, offset - tuning[OFFSET], math.sqrt(tuning[OFFSET_VARIANCE]))
        else:
            jump, gain = _walk(rng, tuning[move]), 0.0
        stretch = math.exp(jump)
        new_sigma, new_scale = (sigma * stretch, scale) if move == SIGMA else (sigma, scale * stretch)
        if move == SIGMA:
            new_density = density
            gain -= dof * jump + rss * (1 / new_sigma**2 - 1 / sigma**2) / 2
        elif move == SCALE:
            new_density = log_density(w, new_scale, constants)
        else:
            multiple(trial, stretch, w, size)
            new_density = log_density(trial, new_scale, constants)
            gain += size * jump + (stretch - 1) * (cross - (stretch - 1) * fitted / 2) / sigma**2
        new_hyperprior = _log_hyperprior(new_sigma, new_scale, facts, learned)
        accepted = _accept(rng, gain + new_density - density + new_hyperprior - hyperprior)
        if accepted:
            sigma, scale, density, hyperprior = new_sigma, new_scale, new_density, new_hyperprior
            if move == STRETCH:
                multiple(w, 1.0, trial, size)
                multiple(along, stretch, along, len(d))
        _adapt(tuning, move, accepted, rate * (turn >= 2))
    if rate > 0:
        tuning[OFFSET] += rate / 8 * (offset - tuning[OFFSET])
        tuning[OFFSET_VARIANCE] += rate / 8 * ((offset - tuning[OFFSET]) ** 2 - tuning[OFFSET_VARIANCE])
    return sigma, scale
