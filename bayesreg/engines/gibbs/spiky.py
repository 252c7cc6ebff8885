"""A move of the scale for spiky priors, with the latents integrated out.

Under such a prior most weights are too small for the data to see, and yet their sizes pin the scale down. So they are
stretched along with it. Weights that the data do see would spoil the fit if stretched, and are only shifted a little.
With each weight in units of the least that the data see, the move adds the same step to log(scale) and to

    g(w) = log|w|   below 1,      |w| - 1   above.
"""

import math
from typing import Any

from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import helper, sum_of_logs
from bayesreg.engines.compiled import add_multiple, dot, multiple
from bayesreg.engines.gibbs.metropolis import accept, adapt, log_hyperprior, walk
from bayesreg.engines.gibbs.state import SCALE, SIGMA, Chain, Scratch, Spectrum

SEEN = 0.4  # standard errors: the least weight that the data see


@helper
def _moved(size: float, step: float, stretch: float) -> float:
    """The size at which g is greater by `step`. `stretch` is exp(step)."""
    if max(size, size * stretch) < 1:
        return size * stretch
    g = step + (math.log(size) if size < 1 else size - 1)
    return math.exp(g) if g < 0 else g + 1


@helper
def stretch_small(
    rng: Generator, log_density: Any, constants: Array, data: Spectrum, chain: Chain, scratch: Scratch, rate: float
) -> None:
    columns, width = data.R_by_column.shape
    rank = len(data.d)
    sigma = chain.hyper[SIGMA]
    scale = chain.hyper[SCALE]
    step = walk(rng, chain.carried_steps[SCALE])
    stretch = math.exp(step)

    w = scratch.first
    slopes = scratch.second  # of each new weight against the old
    residual = scratch.padded
    multiple(residual, 1.0, chain.residual, rank)
    for j in range(columns):
        size = abs(chain.w[j]) * math.sqrt(data.column_squares[j]) / (SEEN * sigma) + 1e-300
        new_size = _moved(size, step, stretch)
        w[j] = chain.w[j] * new_size / size
        slopes[j] = min(new_size, 1.0) / min(size, 1.0)
    for j in range(columns):
        add_multiple(residual, chain.w[j] - w[j], data.R_by_column[j], width)

    gain = sum_of_logs(slopes)
    gain += (dot(chain.residual, chain.residual, rank) - dot(residual, residual, rank)) / (2 * sigma**2)
    gain += log_density(w, stretch * scale, constants) - log_density(chain.w, scale, constants)
    gain += log_hyperprior(sigma, stretch * scale, data) - log_hyperprior(sigma, scale, data)
    accepted = accept(rng, gain)
    if accepted:
        multiple(chain.w, 1.0, w, columns)
        multiple(chain.residual, 1.0, residual, rank)
        chain.hyper[SCALE] = stretch * scale
    adapt(chain.carried_steps, SCALE, accepted, rate)
