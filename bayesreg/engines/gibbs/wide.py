"""Two moves for wide data, where the weights can fit the rows in many ways. Both integrate the latents out.

Given the weights, the residual pins sigma down, and their sizes pin the scale. So `carry` takes the weights along
when those move, leaving each as many sds from its posterior mean as it was.

Given its latent, a large weight cannot go far. So `trade` changes one, and makes up for it with all the others.

Both are worked out as if the prior were normal. The prior's own density then decides whether they are accepted.
"""

import math
from typing import Any

from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import helper, sum_of_logs
from bayesreg.engines.compiled import add_multiple, dot, multiple
from bayesreg.engines.gibbs.metropolis import accept, adapt, log_hyperprior, walk
from bayesreg.engines.gibbs.state import SCALE, SIGMA, Chain, Guide, Scratch, Spectrum

LONGEST_TRADE = 100.0  # in units of the scale


@helper
def _log_posterior(
    log_density: Any, constants: Array, data: Spectrum, w: Array, residual: Array, sigma: float, scale: float
) -> float:
    """The density of the weights, sigma and log scale."""
    squares = data.rss + dot(residual, residual, len(data.d))
    log_likelihood = -data.dof * math.log(sigma) - squares / (2 * sigma**2)
    log_prior = log_density(w, scale, constants) + log_hyperprior(sigma, scale, data) - math.log(sigma)
    return log_likelihood + log_prior


@helper
def carry(
    rng: Generator,
    log_density: Any,
    constants: Array,
    data: Spectrum,
    guide: Guide,
    chain: Chain,
    scratch: Scratch,
    move: int,
    rate: float,
) -> None:
    """Along singular vector k, under a normal prior of sd t, the residual has

        mean = share z,      sd = t d sqrt(share),      where share = sigma² / (sigma² + t² d²).

    In the directions that the data do not see, the weights simply stretch with the scale.
    """
    columns, width = data.R_by_column.shape
    rank = len(data.d)
    sigma = chain.hyper[SIGMA]
    scale = chain.hyper[SCALE]
    # Sigma walks on its own scale, reflected at 0: on wide data its log has a long, slow tail.
    step = walk(rng, chain.carried_steps[move])
    new_sigma = abs(sigma + step * data.y_sd) if move == SIGMA else sigma
    stretch = math.exp(step) if move == SCALE else 1.0
    new_scale = stretch * scale

    residual = scratch.second
    widening = scratch.first[:rank]  # of each sd, beyond the stretch
    correction = scratch.padded  # the weights gain R' times this
    for k in range(rank):
        signal = guide.variance_per_scale * data.d[k] ** 2
        share = sigma**2 / (sigma**2 + signal * scale**2)
        new_share = new_sigma**2 / (new_sigma**2 + signal * new_scale**2)
        widening[k] = math.sqrt(new_share / share)
        residual[k] = new_share * data.z[k] + stretch * widening[k] * (chain.residual[k] - share * data.z[k])
        stretched_fit = stretch * (data.z[k] - chain.residual[k])
        correction[k] = (data.z[k] - residual[k] - stretched_fit) / data.d[k] ** 2
    log_jacobian = columns * math.log(stretch) + sum_of_logs(widening)

    w = scratch.first
    for j in range(columns):
        w[j] = stretch * chain.w[j] + dot(data.R_by_column[j], correction, width)

    before = _log_posterior(log_density, constants, data, chain.w, chain.residual, sigma, scale)
    after = _log_posterior(log_density, constants, data, w, residual, new_sigma, new_scale)
    accepted = accept(rng, after - before + log_jacobian)
    if accepted:
        multiple(chain.w, 1.0, w, columns)
        multiple(chain.residual, 1.0, residual, rank)
        chain.hyper[SIGMA] = new_sigma
        chain.hyper[SCALE] = new_scale
    adapt(chain.carried_steps, move, accepted, rate)


@helper
def trade(
    rng: Generator, log_density: Any, constants: Array, guide: Guide, chain: Chain, scratch: Scratch, rate: float
) -> None:
    """One random-walk step along each of the guide's lines."""
    columns = len(chain.w)
    rank = guide.fits.shape[1]
    sigma = chain.hyper[SIGMA]
    scale = chain.hyper[SCALE]
    w = scratch.first
    log_prior = log_density(chain.w, scale, constants)
    for index in range(len(guide.lines)):
        line = guide.lines[index]
        fit = guide.fits[index]
        length = scale * walk(rng, chain.trade_steps[index])
        for j in range(columns):
            w[j] = chain.w[j] + length * line[j]
        new_log_prior = log_density(w, scale, constants)
        better_fit = length * (dot(chain.residual, fit, rank) - length * dot(fit, fit, rank) / 2) / sigma**2
        accepted = accept(rng, new_log_prior - log_prior + better_fit)
        if accepted:
            multiple(chain.w, 1.0, w, columns)
            add_multiple(chain.residual, -length, fit, rank)
            log_prior = new_log_prior
        adapt(chain.trade_steps, index, accepted, rate, LONGEST_TRADE)
