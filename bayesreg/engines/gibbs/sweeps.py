"""Moving the weights along one line at a time. Given the precisions, the posterior along any line is a normal:

    step ~ Normal(slope / stiffness, 1 / sqrt(stiffness))

where slope and -stiffness are the log posterior's first and second derivatives along it. Each draw is over-relaxed.
"""

import math

from numpy.random import Generator

from bayesreg.common.kernel_tools import helper
from bayesreg.engines.compiled import add_multiple
from bayesreg.engines.gibbs.metropolis import RELAXATION
from bayesreg.engines.gibbs.state import Chain, Scratch, Spectrum


@helper
def sweep_directions(rng: Generator, data: Spectrum, chain: Chain, scratch: Scratch, sigma: float) -> None:
    """Along each singular vector, where it is the likelihood that is diagonal. V must be square."""
    V = data.V
    size = len(V)
    variance = scratch.first
    step = scratch.second

    # All that does not wait on the previous step comes first, where it runs in SIMD.
    for k in range(size):
        prior_stiffness = 0.0
        for j in range(size):
            prior_stiffness += V[k, j] * V[k, j] * chain.precision[j]
        variance[k] = prior_stiffness  # for the next loop to complete
        step[k] = rng.standard_normal()
    for k in range(size):
        variance[k] = 1 / (variance[k] + (data.d[k] / sigma) ** 2)
        data_slope = data.d[k] * (data.z[k] - data.d[k] * chain.along[k]) / sigma**2
        step[k] *= math.sqrt((1 - RELAXATION**2) * variance[k])
        step[k] += (1 - RELAXATION) * variance[k] * data_slope

    for k in range(size):
        prior_pull = 0.0
        for j in range(size):
            prior_pull += V[k, j] * chain.precision[j] * chain.w[j]
        change = step[k] - (1 - RELAXATION) * variance[k] * prior_pull
        chain.along[k] += change
        add_multiple(chain.w, change, V[k], size)


@helper
def sweep_columns(rng: Generator, data: Spectrum, chain: Chain, scratch: Scratch, sigma: float) -> None:
    """Along each weight in turn, where it is the prior that is diagonal."""
    columns = data.V_by_column
    rank = len(data.d)
    pull = scratch.first
    sharpness = scratch.second
    for k in range(rank):
        pull[k] = data.d[k] * data.z[k] / sigma**2
        sharpness[k] = (data.d[k] / sigma) ** 2

    for j in range(len(chain.w)):
        stiffness = chain.precision[j]
        slope = -chain.precision[j] * chain.w[j]
        for k in range(rank):
            stiffness += columns[j, k] ** 2 * sharpness[k]
            slope += columns[j, k] * (pull[k] - sharpness[k] * chain.along[k])
        sd = 1 / math.sqrt(stiffness)
        change = sd * ((1 - RELAXATION) * slope * sd + math.sqrt(1 - RELAXATION**2) * rng.standard_normal())
        chain.w[j] += change
        add_multiple(chain.along, change, columns[j], rank)
