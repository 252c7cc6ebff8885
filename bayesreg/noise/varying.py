"""Noise whose log sd is a second ridge regression on the design."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.hyperpriors import log_half_normal, ratio_width
from bayesreg.common.kernel_tools import helper, quick_exp, scale_sampler, slice_sampler
from bayesreg.noise.base import Noise, NoiseChain, Parameters, Sampler, SigmaPrior

# g stands for noise_w. The sampler's state is these three, and then g and its features' sums of squares,
# each along X's singular vectors.
SCALE, WIDTH, STEP, FIRST_WEIGHT = range(4)
SQUARES, LOG_SPREADS, SLOPES, POSITION, MOMENTUM = range(5)  # what its work vectors hold
TRAJECTORY = 1.7  # a little over a quarter turn of the Hamiltonian orbit
MOST_STEPS = 20
# On x . g: a row's sd stays within about 1,000 times of sigma, or rows that can be fitted exactly would have none.
LIMIT = 7.0


@dataclass(frozen=True)
class Varying(Noise):
    """Gaussian noise whose sd follows the predictors, and their curves if the model has any.

        y_i ~ Normal(mu_i, sigma * exp(x_i . noise_w))
        noise_w ~ Normal(0, noise_scale)        noise_scale ~ HalfNormal(1 / sqrt(V))

    V is the sum of the columns' variances, and `sigma` is the sd at the average row. Where the noise is in truth
    constant, `noise_scale` is learned to be near 0, and little is lost.

    Example:
        >>> import numpy as np
        >>> import bayesreg as br
        >>> rng = np.random.default_rng(0)
        >>> x = rng.uniform(0, 3, 200)
        >>> fit = br.Regression(noise=br.Varying()).fit(x, 2 * x + rng.normal(0, np.exp(x)))
        >>> quiet, noisy = fit.predict([0.5, 2.5])["sd"]
        >>> noisy > 3 * quiet
        True
    """

    name = "varying"
    formula = r"y_i \sim \mathrm{Normal}(\mu_i, \sigma e^{x_i \cdot g}), \quad g_j \sim \mathrm{Normal}(0, s_g)"

    def observe(self, mu: Any, sd: Any, X: Any, **observed: Any) -> Any:
        import pymc as pm

        scale = pm.HalfNormal("noise_scale", np.float64(_width(X.eval())))
        # Non-centred, because constant noise, where the scale is 0, is a real possibility.
        unit = pm.Normal("noise_z", dims="noise_feature")
        g = pm.Deterministic("noise_w", scale * unit, dims="noise_feature")
        return pm.Normal("y", mu, sd * pm.math.exp(pm.math.clip(X @ g, -LIMIT, LIMIT)), **observed)

    def sampler(self, X: Array) -> Sampler:
        """It works along X's singular vectors, where the weights are all but independent."""
        U, d, directions = np.linalg.svd(X, full_matrices=False)
        width = _width(X)

        def parameters(states: Array, rng: Generator) -> Parameters:
            scale = states[:, SCALE]
            along = states[:, FIRST_WEIGHT : FIRST_WEIGHT + len(d)]
            # With more columns than rows, the directions that no row sees keep their prior.
            prior = scale[:, None] * rng.standard_normal((len(states), X.shape[1]))
            g = prior + (along - prior @ directions.T) @ directions
            return {"noise_w": g, "noise_scale": scale, "noise_z": g / scale[:, None]}

        start = (width / 4, width, 0.5, *np.zeros(len(d)), *d**2)
        return Sampler(_refresh, start, parameters, features=(U * d).T)

    def spread(self, parameters: Parameters, X: Array) -> Array:
        return np.exp(np.clip(parameters["noise_w"] @ X.T, -LIMIT, LIMIT))


def _width(X: Array) -> float:
    return float(ratio_width(X.var(axis=0).sum() or 1.0))


@helper
def _log_likelihood(log_spreads: Array, stretch: float, squares: Array, precisions: Array) -> float:
    """With the log spreads stretched by a factor. `squares` holds (residual / sigma)². Fills `precisions`."""
    total = 0.0
    for i in range(len(precisions)):
        log_spread = min(max(stretch * log_spreads[i], -LIMIT), LIMIT)
        precisions[i] = quick_exp(-2 * log_spread)
        total -= log_spread + squares[i] * precisions[i] / 2
    return total


@helper
def _fill_log_spreads(g: Array, features: Array, out: Array) -> None:
    out.fill(0.0)
    for j in range(len(features)):
        feature = features[j]
        weight = g[j]
        for i in range(len(out)):
            out[i] += weight * feature[i]


@helper
def _hamiltonian_move(rng: Generator, chain: NoiseChain, g: Array, rate: float) -> None:
    """Move g. Each weight's mass is its expected curvature, so that a few long steps cross the posterior."""
    count = len(g)
    feature_squares = chain.state[FIRST_WEIGHT + count :]
    squares = chain.scratch[SQUARES]
    log_spreads = chain.scratch[LOG_SPREADS]
    slopes = chain.scratch[SLOPES]
    position = chain.scratch[POSITION]
    momentum = chain.scratch[MOMENTUM]
    prior = 1 / chain.state[SCALE] ** 2
    step = chain.state[STEP] * (0.8 + 0.4 * rng.random())
    steps = min(math.ceil(TRAJECTORY / chain.state[STEP]), MOST_STEPS)

    gain = 0.0  # in log density less kinetic energy, from the start to the end
    for j in range(count):
        position[j] = g[j]
        momentum[j] = rng.standard_normal()
        gain += (momentum[j] ** 2 + prior * g[j] ** 2) / 2
    for turn in range(steps + 1):
        _fill_log_spreads(position, chain.features, log_spreads)
        log_likelihood = _log_likelihood(log_spreads, 1.0, squares, chain.precisions)
        if turn == 0:
            gain -= log_likelihood
        if turn == steps:
            gain += log_likelihood
        for i in range(len(slopes)):
            slopes[i] = squares[i] * chain.precisions[i] - 1 if abs(log_spreads[i]) < LIMIT else 0.0
        for j in range(count):
            feature = chain.features[j]
            gradient = 0.0
            for i in range(len(slopes)):
                gradient += feature[i] * slopes[i]
            reach = step / math.sqrt(2 * feature_squares[j] + prior)
            momentum[j] += (reach if 0 < turn < steps else reach / 2) * (gradient - prior * position[j])
            if turn < steps:
                position[j] += reach * momentum[j]
    for j in range(count):
        gain -= (momentum[j] ** 2 + prior * position[j] ** 2) / 2

    accepted = gain > -rng.standard_exponential()
    if accepted:
        for j in range(count):
            g[j] = position[j]
    else:
        _fill_log_spreads(g, chain.features, log_spreads)
    chance = math.exp(min(gain, 0.0)) if gain > -50 else 0.0
    chain.state[STEP] = min(chain.state[STEP] * math.exp(2 * rate * (chance - 0.8)), 0.9)


@slice_sampler
def _move_scale_alone(log_scale: float, count: int, squares: float, width: float) -> float:
    return log_half_normal(log_scale - math.log(width)) - count * log_scale - squares * math.exp(-2 * log_scale) / 2


@scale_sampler
def _move_scale_with_weights(log_scale: float, scale: float, chain: NoiseChain) -> float:
    """g / scale is held, which lets the scale leave 0 where the data hardly constrain g."""
    stretch = math.exp(log_scale) / scale
    likelihood = _log_likelihood(chain.scratch[LOG_SPREADS], stretch, chain.scratch[SQUARES], chain.precisions)
    return likelihood + log_half_normal(log_scale - math.log(chain.state[WIDTH]))


def _refresh(rng: Generator, chain: NoiseChain, sigma: float, prior: SigmaPrior, rate: float) -> float:
    state = chain.state
    g = state[FIRST_WEIGHT : FIRST_WEIGHT + len(chain.features)]
    squares = chain.scratch[SQUARES]
    for i in range(len(squares)):
        squares[i] = (chain.residuals[i] / sigma) ** 2
    _hamiltonian_move(rng, chain, g, rate)

    g_squares = 0.0
    for j in range(len(g)):
        g_squares += g[j] ** 2
    log_scale = math.log(state[SCALE])
    if g_squares > 0:  # a chain starts at g = 0, which says nothing of the scale
        log_scale = _move_scale_alone(rng, log_scale, chain.brackets, 0, rate, (len(g), g_squares, state[WIDTH]))
    scale = math.exp(log_scale)
    state[SCALE] = _move_scale_with_weights(rng, scale, state[WIDTH], chain.brackets, 1, rate, (scale, chain))
    for j in range(len(g)):
        g[j] *= state[SCALE] / scale
    return sigma
