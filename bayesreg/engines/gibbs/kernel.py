"""One chain of the Gibbs sampler, compiled. The prior enters only through its three `Mixture` functions.

Each iteration draws the latents that make the prior normal, and then moves the weights in one of three ways:

    directions   one step along each of the design's singular vectors, so that correlated columns cost nothing;
    columns      one step for each weight, which is better where the prior outweighs the correlations;
    block        all weights at once, through a rank x rank system.

Then sigma and scale move, given the weights.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numpy.random import Generator

from bayesreg.common.arrays import Array, Indices
from bayesreg.engines.compiled import LOG_DENSITY, PRECISIONS, REFRESH, dot, kernel, multiple
from bayesreg.engines.gibbs.moves import SCALE, SIGMA, block, given_weights, sweep_columns, sweep_directions

# A plan's steps. DIRECTIONS needs a square V. Any number from 0 up is a block, with that many turns.
DIRECTIONS, COLUMNS = -1, -2

RNG, VECTOR, MATRIX, FLOAT = numba.typeof(np.random.default_rng(0)), types.f8[::1], types.f8[:, ::1], types.f8
DATA = types.Tuple((MATRIX, VECTOR, VECTOR, types.UniTuple(FLOAT, 4), types.UniTuple(types.b1, 2)))
WORK = types.Tuple((MATRIX, types.f8[:, :, ::1], types.i4[::1]))


# Functions can be arguments of a kernel that is cached on disk only where its signature is spelt out.
@kernel(
    types.void(
        *(
            RNG,
            *map(types.FunctionType, (REFRESH, PRECISIONS, LOG_DENSITY)),
            VECTOR,
            DATA,
            MATRIX,
            types.intp[::1],
        ),
        *(MATRIX, VECTOR, VECTOR, WORK, types.intp, types.intp, FLOAT, MATRIX, MATRIX, MATRIX),
    )
)
def advance(
    rng: Generator,
    refresh: Any,
    precisions: Any,
    log_density: Any,
    constants: Array,
    data: Any,
    columns: Array,
    plan: Indices,
    vectors: Array,
    hyper: Array,
    tuning: Array,
    work: Any,
    done: int,
    thin: int,
    rate: float,
    out_w: Array,
    out_hyper: Array,
    out_latents: Array,
) -> None:
    """Fill the outputs with every `thin`-th state, after `done` iterations, adapting `tuning` at `rate`.

    `vectors` (w first), `hyper` and `tuning` carry the state between calls.
    Iterations take the steps of `plan` in turn.
    """
    V, _, _, _, learned = data
    w, along, size, sigma, scale = vectors[0], vectors[1], vectors.shape[1], hyper[SIGMA], hyper[SCALE]
    for k in range(len(V)):
        along[k] = dot(V[k], w, size)
    for draw in range(len(out_w)):
        for iteration in range(done + draw * thin, done + (draw + 1) * thin):
            step = plan[iteration % len(plan)]
            refresh(rng, w, scale, constants, vectors[2])
            precisions(vectors[2], scale, constants, vectors[3])
            if step == DIRECTIONS:
                sweep_directions(rng, data, sigma, vectors)
            elif step == COLUMNS:
                sweep_columns(rng, data, columns, sigma, vectors)
            else:
                sigma, scale = block(rng, precisions, constants, data, sigma, scale, tuning, vectors, work, step, rate)
            if learned[SIGMA] or learned[SCALE]:
                sigma, scale = given_weights(
                    rng, log_density, constants, data, sigma, scale, tuning, vectors, iteration % 2, rate
                )
        multiple(out_w[draw], 1.0, w, size)
        out_hyper[draw, SIGMA], out_hyper[draw, SCALE] = sigma, scale
        if out_latents.shape[1]:
            refresh(rng, w, scale, constants, out_latents[draw])
    hyper[SIGMA], hyper[SCALE] = sigma, scale
