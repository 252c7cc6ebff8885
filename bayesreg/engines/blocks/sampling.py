"""The block sampler's entry: warm up, sample, and sample on until the chains have mixed."""

from numpy.random import Generator

from bayesreg.common.parallel import one_blas_thread
from bayesreg.engines.blocks.chains import Chains
from bayesreg.engines.blocks.problem import BlockProblem
from bayesreg.engines.blocks.wide import WideChains, is_wide
from bayesreg.engines.convergence import MIN_ESS, has_mixed, judged_variables
from bayesreg.engines.problem import Sampled

WARMUP = 100
QUICK_WARMUP = 60
MAX_THINNING = 64
MAX_SECONDS = 120  # estimated, for all the chains together


def sample(problem: BlockProblem, draws: int, chains: int, rng: Generator, quick: bool) -> Sampled:
    """`quick` is for one fit among many: one thread, a short warm-up and no sampling on."""
    with one_blas_thread():
        runner = (WideChains if is_wide(problem) else Chains)(problem, chains, rng)
        if quick:
            runner.warm_up(QUICK_WARMUP, label=None)
            return Sampled(runner.named(runner.run(draws, 1)))
        runner.warm_up(WARMUP, label="Warming up")
        thin = 1
        while True:
            posterior = runner.named(runner.run(draws, thin, label="Sampling"))
            # With few draws even independent ones would fall short, and sampling on could not help.
            if chains * draws < 2 * MIN_ESS:
                return Sampled(posterior, attrs={"thinning": thin})
            if has_mixed(list(judged_variables(posterior).values())):
                return Sampled(posterior, attrs={"thinning": thin, "mixed": 1})
            if 2 * thin > MAX_THINNING or 2 * thin * chains * draws * runner.seconds_per_iteration > MAX_SECONDS:
                return Sampled(posterior, attrs={"thinning": thin})
            del posterior  # with many groups, it is most of the memory in use
            thin *= 2
