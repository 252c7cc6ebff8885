"""The block sampler's entry: warm up, sample, and sample on until the chains have mixed."""

from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.parallel import one_blas_thread
from bayesreg.engines.blocks.chains import Chains
from bayesreg.engines.blocks.problem import BlockProblem
from bayesreg.engines.blocks.wide import WideChains, is_wide
from bayesreg.engines.convergence import judged_variables
from bayesreg.engines.problem import Sampled
from bayesreg.engines.running import sample_on

WARMUP = 100
QUICK_WARMUP = 60


def sample(problem: BlockProblem, draws: int, chains: int, rng: Generator, quick: bool) -> Sampled:
    """`quick` is for one fit among many: one thread, a short warm-up and no sampling on."""
    with one_blas_thread():
        runner = (WideChains if is_wide(problem) else Chains)(problem, chains, rng)
        if quick:
            runner.warm_up(QUICK_WARMUP, label=None)
            return Sampled(runner.named(runner.run(draws, 1)))
        runner.warm_up(WARMUP, label="Warming up")

        def run(count: int, thin: int) -> dict[str, Array]:
            return runner.named(runner.run(count, thin, label="Sampling"))

        return sample_on(run, judged_variables, draws, runner.seconds_per_iteration)
