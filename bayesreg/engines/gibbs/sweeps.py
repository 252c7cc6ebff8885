"""Moving the weights along one line at a time. Given the precisions, the posterior along any line is a normal:

    step ~ Normal(slope / stiffness, 1 / sqrt(stiffness))

where slope and -stiffness are the log posterior's first and second derivatives along it. Each draw is over-relaxed.
"""

import math

from numpy.random import Generator

from bayesreg.common.kernel_tools import helper
from bayesreg.engines.compiled import add_multiple, dot
from bayesreg.engines.gibbs.state import RELAXATION, Chain, Scratch, Spectrum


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
        data_slope = data.d[k] * chain.residual[k] / sigma**2
        step[k] *= math.sqrt((1 - RELAXATION**2) * variance[k])
        step[k] += (1 - RELAXATION) * variance[k] * data_slope

    for k in range(size):
        prior_pull = 0.0
        for j in range(size):
            prior_pull += V[k, j] * chain.precision[j] * chain.w[j]
        change = step[k] - (1 - RELAXATION) * variance[k] * prior_pull
        chain.residual[k] -= data.d[k] * change
        add_multiple(chain.w, change, V[k], size)


@helper
def sweep_columns(
    rng: Generator, data: Spectrum, chain: Chain, scratch: Scratch, sigma: float, relaxation: float
) -> None:
    """Along each weight in turn, where it is the prior that is diagonal."""
    columns, width = data.R_by_column.shape
    residual = chain.residual
    response = scratch.first  # of a weight's step, to its column's overlap with the residual
    step = scratch.second

    for j in range(columns):
        step[j] = rng.standard_normal()
    for j in range(columns):
        variance = 1 / (chain.precision[j] + data.column_squares[j] / sigma**2)
        response[j] = (1 - relaxation) * variance / sigma**2
        step[j] *= math.sqrt((1 - relaxation**2) * variance)
        step[j] -= (1 - relaxation) * variance * chain.precision[j] * chain.w[j]

    # One pass takes a weight's change out of the residual, and finds the overlap with the next column.
    overlap = dot(data.R_by_column[0], residual, width)
    for j in range(columns):
        change = step[j] + response[j] * overlap
        chain.w[j] += change
        column = data.R_by_column[j]
        following = data.R_by_column[min(j + 1, columns - 1)]
        overlap = 0.0
        for k in range(width):
            residual[k] -= change * column[k]
            overlap += following[k] * residual[k]
