"""One chain of the Gibbs sampler, compiled. The prior enters only through its three `Mixture` functions.

Each iteration draws the latents that make the prior normal, moves the weights, and then moves sigma and scale. A plan
says by which steps: see `plans`.
"""

from typing import Any, NamedTuple

from numba import types
from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import RNG, IntegerMatrix, numba_type
from bayesreg.engines.compiled import MIXTURE, VECTOR, kernel, multiple
from bayesreg.engines.gibbs.block import move_block, renew_residual
from bayesreg.engines.gibbs.hyper import move_hyper
from bayesreg.engines.gibbs.spiky import stretch_small
from bayesreg.engines.gibbs.state import SCALE, SIGMA, Chain, Guide, Record, Scratch, Spectrum, Step
from bayesreg.engines.gibbs.sweeps import sweep_columns, sweep_directions
from bayesreg.engines.gibbs.wide import carry, trade

# The moves update the residual and the weights side by side. A stretch multiplies the rounding error between the two,
# which over thousands of stretches can grow without bound. So the residual is worked out anew at this interval.
RENEWAL = 16


class Schedule(NamedTuple):
    plan: IntegerMatrix  # a row of steps for each iteration, taken in turn
    relaxation: float  # of the sweeps along the columns
    done: int  # iterations so far
    thin: int  # iterations for each draw that is kept
    rate: float  # at which the tuning adapts; 0 after the warm-up


# Functions can be arguments of a kernel that is cached on disk only where its signature is spelt out.
@kernel(
    types.void(RNG, *MIXTURE, VECTOR, *map(numba_type, (Spectrum, Guide, Chain, Scratch, Schedule, Record))),
    notice="Compiling the sampler for the lasso and its kin. This happens once, and takes about ten seconds.",
)
def advance(
    rng: Generator,
    refresh: Any,
    precisions: Any,
    log_density: Any,
    constants: Array,
    data: Spectrum,
    guide: Guide,
    chain: Chain,
    scratch: Scratch,
    schedule: Schedule,
    record: Record,
) -> None:
    """Move `chain` on, until `record` is full."""
    columns = len(chain.w)
    rate = schedule.rate
    iteration = schedule.done
    for draw in range(len(record.w)):
        for _ in range(schedule.thin):
            if iteration % RENEWAL == 0:
                renew_residual(data, chain)
            for step in schedule.plan[iteration % len(schedule.plan)]:
                if step == Step.LATENTS:
                    refresh(rng, chain.w, chain.hyper[SCALE], constants, chain.latents)
                    precisions(chain.latents, chain.hyper[SCALE], constants, chain.precision)
                elif step == Step.DIRECTIONS:
                    sweep_directions(rng, data, chain, scratch, chain.hyper[SIGMA])
                elif step == Step.COLUMNS:
                    sweep_columns(rng, data, chain, scratch, chain.hyper[SIGMA], schedule.relaxation)
                elif step == Step.HYPER:
                    walker = SCALE if iteration % 2 else SIGMA
                    move_hyper(rng, log_density, constants, data, chain, scratch, walker, rate)
                elif step == Step.CARRY_SIGMA or step == Step.CARRY_SCALE:
                    move = SIGMA if step == Step.CARRY_SIGMA else SCALE
                    carry(rng, log_density, constants, data, guide, chain, scratch, move, rate)
                elif step == Step.STRETCH_SMALL:
                    stretch_small(rng, log_density, constants, data, chain, scratch, rate)
                elif step == Step.TRADE:
                    trade(rng, log_density, constants, guide, chain, scratch, rate)
                elif step >= Step.BLOCK:
                    move_block(rng, precisions, constants, data, chain, scratch, step - Step.BLOCK, rate)
            iteration += 1

        multiple(record.w[draw], 1.0, chain.w, columns)
        record.hyper[draw, SIGMA] = chain.hyper[SIGMA]
        record.hyper[draw, SCALE] = chain.hyper[SCALE]
        if record.latents.shape[1]:
            refresh(rng, chain.w, chain.hyper[SCALE], constants, record.latents[draw])
