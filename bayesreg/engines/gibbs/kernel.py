"""One chain of the Gibbs sampler, compiled. The prior enters only through its three `Mixture` functions.

Each iteration draws the latents that make the prior normal, and then moves the weights in one of three ways:

    directions   one step along each of the design's singular vectors, so that correlated columns cost nothing;
    columns      one step for each weight, which is better where the prior outweighs the correlations;
    block        all weights at once, through a rank x rank system.

Then sigma and scale move, given the weights.
"""

from typing import Any, NamedTuple

from numba import types
from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import RNG, Integers, numba_type
from bayesreg.engines.compiled import LOG_DENSITY, PRECISIONS, REFRESH, VECTOR, dot, kernel, multiple
from bayesreg.engines.gibbs.block import move_block
from bayesreg.engines.gibbs.hyper import move_hyper
from bayesreg.engines.gibbs.state import SCALE, SIGMA, Chain, Record, Scratch, Spectrum
from bayesreg.engines.gibbs.sweeps import sweep_columns, sweep_directions

# A plan's steps. Any number from 0 up is a block, with that many turns.
DIRECTIONS = -1
COLUMNS = -2
COLUMNS_ALONE = -3  # with no move of sigma and scale after it


class Schedule(NamedTuple):
    plan: Integers  # the steps that iterations take in turn
    done: int  # iterations so far
    thin: int  # iterations for each draw that is kept
    rate: float  # at which the tuning adapts; 0 after the warm-up


# Functions can be arguments of a kernel that is cached on disk only where its signature is spelt out.
SIGNATURE = types.void(
    RNG,
    *map(types.FunctionType, (REFRESH, PRECISIONS, LOG_DENSITY)),
    VECTOR,
    *map(numba_type, (Spectrum, Chain, Scratch, Schedule, Record)),
)


@kernel(SIGNATURE)
def advance(
    rng: Generator,
    refresh: Any,
    precisions: Any,
    log_density: Any,
    constants: Array,
    data: Spectrum,
    chain: Chain,
    scratch: Scratch,
    schedule: Schedule,
    record: Record,
) -> None:
    """Move `chain` on, until `record` is full."""
    columns = len(chain.w)
    for k in range(len(data.V)):
        chain.along[k] = dot(data.V[k], chain.w, columns)

    iteration = schedule.done
    for draw in range(len(record.w)):
        for _ in range(schedule.thin):
            refresh(rng, chain.w, chain.hyper[SCALE], constants, chain.latents)
            precisions(chain.latents, chain.hyper[SCALE], constants, chain.precision)

            step = schedule.plan[iteration % len(schedule.plan)]
            if step == DIRECTIONS:
                sweep_directions(rng, data, chain, scratch, chain.hyper[SIGMA])
            elif step in (COLUMNS, COLUMNS_ALONE):
                sweep_columns(rng, data, chain, scratch, chain.hyper[SIGMA])
            else:
                move_block(rng, precisions, constants, data, chain, scratch, step, schedule.rate)

            if step != COLUMNS_ALONE and (data.learns_sigma or data.learns_scale):
                walker = SCALE if iteration % 2 else SIGMA
                move_hyper(rng, log_density, constants, data, chain, scratch, walker, schedule.rate)
            iteration += 1

        multiple(record.w[draw], 1.0, chain.w, columns)
        record.hyper[draw, SIGMA] = chain.hyper[SIGMA]
        record.hyper[draw, SCALE] = chain.hyper[SCALE]
        if record.latents.shape[1]:
            refresh(rng, chain.w, chain.hyper[SCALE], constants, record.latents[draw])
