"""Which steps the Gibbs sampler takes on a problem. Its methods differ in how they move the weights:

    directions   one step along each of the design's singular vectors, so that correlated columns cost nothing;
    columns      one step for each weight, which is better where the prior outweighs the correlations;
    wide         the same, with the moves that free sigma, the scale and the largest weights on wide data;
    block        all weights at once, through a rank x rank system.

Seconds are estimated, and never measured: the draws must depend on the seed alone.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesreg.common.arrays import Indices
from bayesreg.engines.exact import Hyperposterior
from bayesreg.engines.gibbs.state import RELAXATION, Step
from bayesreg.engines.problem import Problem

type Method = Literal["directions", "columns", "wide", "block"]

NARROW = 30  # with no more columns than this, a design is never treated as wide
WIDE_RELAXATION = -0.9
STIFF = 4
SWEEP_SHARE = 2  # under a spiky prior: the time that sweeps get, over that of the blocks
SPIKY_THINNING = 4
# A chain's memory is the number of its draws that make one effective draw.
BLOCK_MEMORY = 3
KEPT_MEMORY = 4  # to which the wide method is thinned


@dataclass(frozen=True)
class Plan:
    method: Method
    iterations: list[list[int]]  # the steps of each, taken in turn
    seconds: float  # for one iteration
    thin: int = 1  # iterations for each draw that is kept, to begin with
    relaxation: float = RELAXATION

    @property
    def table(self) -> Indices:
        """`iterations`, filled up to a rectangle for the kernel."""
        longest = max(map(len, self.iterations))
        return np.array([steps + [Step.REST] * (longest - len(steps)) for steps in self.iterations], dtype=np.intp)

    @property
    def trades(self) -> bool:
        return Step.TRADE in self.iterations[0]


def choose(problem: Problem, ridge: Hyperposterior, method: Method | None = None) -> Plan:
    """By the design's shape, and by what the ridge's posterior, which costs nothing, says of this one."""
    data = problem.data
    rank = len(data.d)
    if method == "block" or (method is None and rank and problem.prior.spiky):
        return blocks(problem)
    if method == "wide":
        return _wide(problem, stiffness=1, sigma_is_held=problem.noise is None)

    # How much stiffer the posterior is along an average column than along its softest direction.
    sigma, scale = ridge.medians
    from_prior = (sigma / scale) ** 2
    from_data = float(data.d @ data.d) / data.columns
    least_from_data = data.d[-1] ** 2 if rank == data.columns else 0
    stiffness = (from_prior + from_data) / (from_prior + least_from_data)

    if method is None and rank and data.columns > max(1.2 * rank, NARROW):
        return _cheaper(problem, ridge, stiffness)
    return _sweeps(problem, method or ("columns" if stiffness < STIFF else "directions"))


def _hyper(problem: Problem) -> list[int]:
    return [Step.HYPER] if problem.noise is None or problem.scale is None else []


def _sweeps(problem: Problem, method: Method) -> Plan:
    columns = problem.data.columns
    sweep = Step.COLUMNS if method == "columns" else Step.DIRECTIONS
    return Plan(method, [[Step.LATENTS, sweep, *_hyper(problem)]], 6e-7 + 3e-8 * columns + 3e-10 * columns**2)


def _cheaper(problem: Problem, ridge: Hyperposterior, stiffness: float) -> Plan:
    """For wide data: many cheap iterations, or few dear ones."""
    # Given the weights, log sigma has the variance 1 / (2 dof). If its own is far larger, they hold it back.
    sigma_is_held = float(np.log(ridge.nodes(34)[0]).var()) * 2 * problem.data.dof > 15
    by_sweeps = _wide(problem, stiffness, sigma_is_held)
    by_blocks = blocks(problem)
    if _wide_memory(stiffness) * by_sweeps.seconds < BLOCK_MEMORY * by_blocks.seconds:
        return by_sweeps
    return by_blocks


def _wide_memory(stiffness: float) -> float:
    """Roughly how many iterations of the wide method make one effective draw."""
    return 6 + stiffness


def _wide(problem: Problem, stiffness: float, sigma_is_held: bool) -> Plan:
    data = problem.data
    scale_is_held = problem.scale is None and (sigma_is_held or data.columns > 3 * len(data.d))
    carries: list[int] = []
    if sigma_is_held:
        carries.append(Step.CARRY_SIGMA)
    if scale_is_held:
        carries.append(Step.CARRY_SCALE)
    if sigma_is_held:
        carries.append(Step.CARRY_SIGMA)

    steps = [Step.LATENTS, Step.COLUMNS, *_hyper(problem), Step.TRADE, *carries]
    passes = 1.5 + len(carries)  # over the design
    seconds = 3e-6 + data.columns * (3e-8 + 7e-11 * passes * len(data.d))
    thin = math.ceil(_wide_memory(stiffness) / KEPT_MEMORY)
    return Plan("wide", [steps], seconds, thin, WIDE_RELAXATION)


def blocks(problem: Problem) -> Plan:
    """Within a block, sigma and scale take turns to move. On wide data sigma mixes only through those."""
    prior = problem.prior
    rank = len(problem.data.d)
    columns = problem.data.columns
    seconds = 2e-6 + 6e-8 * columns + 3e-9 * rank**2 + 2.5e-11 * rank**2 * (columns + rank)
    if columns <= 2 * rank:
        turns = [0, 2]  # a block without turns is cheap, and can over-relax
    elif prior.scales_linearly and (prior.spiky or columns > 8 * rank):
        turns = [20]
    else:
        turns = [4]

    after = _hyper(problem)
    if not prior.spiky and columns > max(2 * rank, NARROW):
        after += [Step.TRADE] * 2
    plan = Plan("block", [[Step.LATENTS, Step.BLOCK + count, *after] for count in turns], seconds)
    return _with_sweeps(plan, problem) if prior.spiky and columns > NARROW else plan


def _with_sweeps(plan: Plan, problem: Problem) -> Plan:
    """A spiky prior's latents, weights and scale hold each other still. Cheap sweeps between the blocks loosen them."""
    data = problem.data
    sweep: list[int] = [Step.LATENTS, Step.COLUMNS, *_hyper(problem)]
    if problem.scale is None:
        sweep.append(Step.STRETCH_SMALL)
    seconds = data.columns * (1.5e-7 + 2e-10 * len(data.d))
    count = max(3, round(SWEEP_SHARE * plan.seconds / seconds))
    iterations = [plan.iterations[0], *[sweep] * count]
    return Plan("block", iterations, (plan.seconds + count * seconds) / len(iterations), SPIKY_THINNING)
