"""Runs the Gibbs kernel: picks its way of drawing weights, starts the chains, and samples on until they have mixed."""

from dataclasses import replace
from typing import Literal

import numpy as np

from bayesreg.common.arrays import Indices
from bayesreg.common.parallel import one_blas_thread
from bayesreg.engines import exact
from bayesreg.engines.compiled import LOG_DENSITY, PRECISIONS, REFRESH, compile_function
from bayesreg.engines.convergence import MIN_ESS, has_mixed
from bayesreg.engines.gibbs.kernel import COLUMNS, COLUMNS_ALONE, DIRECTIONS, Schedule, advance
from bayesreg.engines.gibbs.state import SCALE, SIGMA, Chain, Record, Scratch, Spectrum
from bayesreg.engines.problem import Draws, Problem, Reduced
from bayesreg.engines.running import run_chains

type Method = Literal["directions", "columns", "block"]

WARMUP = 150
ADAPTATION = 0.15
MAX_THINNING = 64
SWEEPS = (COLUMNS_ALONE, COLUMNS_ALONE, COLUMNS) * 2
MAX_SECONDS = 120  # estimated, never measured: the draws must depend on the seed alone
# Past numba's dispatcher, which would spend longer typing the arguments than a short chain takes to run.
_advance = advance.get_overload(advance.signatures[0])


def seconds_per_iteration(method: Method, data: Reduced) -> float:
    rank = len(data.d)
    columns = data.columns
    if method == "block":
        return 2e-6 + 6e-8 * columns + 3e-9 * rank**2 + 2.5e-11 * rank**2 * (columns + rank)
    return 6e-7 + 3e-8 * columns + 3e-10 * columns**2


def choose_method(problem: Problem, sigma: float, scale: float) -> Method:
    """By the design's shape, and by the conditioning of the posterior at a typical sigma and scale."""
    data = problem.data
    rank = len(data.d)
    wide = data.columns > max(1.2 * rank, 30)
    if rank and (wide or problem.prior.spiky):
        return "block"
    from_prior = (sigma / scale) ** 2 / 2
    softest = from_prior + (data.d[-1] ** 2 if rank == data.columns else 0)
    average = from_prior + data.d @ data.d / data.columns
    return "columns" if softest > 0.25 * average else "directions"


def _plan(method: Method, problem: Problem) -> Indices:
    rank = len(problem.data.d)
    columns = problem.data.columns
    if method == "directions":
        steps = [DIRECTIONS]
    elif method == "columns":
        steps = [COLUMNS]
    elif columns <= 2 * rank:
        steps = [0, 2]  # a block without turns is cheap, and can over-relax
    elif problem.prior.scales_linearly and (problem.prior.spiky or columns > 8 * rank):
        steps = [20]  # on wide data, sigma mixes only through a block's turns
    else:
        steps = [4]
    return np.array(steps, dtype=np.intp)


class Chains:
    """Chains started from the ridge's posterior, and the means to advance them."""

    def __init__(self, problem: Problem, count: int, rng: np.random.Generator, method: Method | None = None) -> None:
        data = problem.data
        mixture = problem.prior.mixture
        assert mixture is not None
        self.problem = problem
        self.latent = mixture.latent
        self.prior = (
            compile_function(mixture.refresh, REFRESH),
            compile_function(mixture.precisions, PRECISIONS),
            compile_function(mixture.log_density, LOG_DENSITY),
            np.array(mixture.constants, dtype=float),
        )
        self.rngs = rng.spawn(count)

        sigma, scale = exact.Hyperposterior(problem).quantiles(rng.random((2, count)))
        w = exact.draw_weights(data, sigma, scale, rng)
        relative_noise = sigma.mean() / data.y_sd
        self.chains = [Chain.at(*start, data.dof, relative_noise) for start in zip(w, sigma, scale, strict=True)]
        self.use(method or choose_method(problem, sigma.mean(), scale.mean()))

    def use(self, method: Method) -> None:
        self.method = method
        self.cost = seconds_per_iteration(method, self.problem.data)
        self.plan = _plan(method, self.problem)
        self.steps_per_draw = 1
        self.spectrum = Spectrum.of(self.problem, square=method == "directions")

    def add_sweeps(self) -> None:
        """A spiky prior's latents and weights hold each other still. Cheap sweeps between the blocks loosen them."""
        self.plan = np.array([*self.plan, *SWEEPS], dtype=np.intp)
        self.steps_per_draw = len(self.plan)
        self.cost += len(SWEEPS) * 1e-7 * self.problem.data.columns

    def run(self, draws: int, thin: int = 1, *, adaptation: float = 0.0, alone: bool = False) -> Draws:
        """`alone` says that this fit has the machine to itself: it then uses threads and shows progress."""
        count = len(self.chains)
        columns = self.problem.data.columns
        block_rank = len(self.problem.data.d) if self.method == "block" else 0
        w = np.empty((count, draws, columns))
        hyper = np.empty((count, draws, 2))
        latents = np.empty((count, draws, columns if self.latent else 0))

        def advance_one(chain: int, some: slice) -> None:
            scratch = Scratch.of_size(block_rank, columns)
            steps = thin * self.steps_per_draw
            schedule = Schedule(self.plan, some.start * steps, steps, adaptation)
            record = Record(w[chain, some], hyper[chain, some], latents[chain, some])
            _advance(self.rngs[chain], *self.prior, self.spectrum, self.chains[chain], scratch, schedule, record)

        label = "Warming up" if adaptation else "Sampling"
        run_chains(advance_one, count, draws, thin * self.cost, label if alone else None)
        named_latents = {self.latent: latents} if self.latent else {}
        attrs: dict[str, str | float] = {"method": self.method, "thinning": thin}
        return Draws(w, hyper[..., SIGMA], hyper[..., SCALE], named_latents, attrs=attrs)

    def warm_up(self, iterations: int, alone: bool) -> None:
        self.run(1, iterations, adaptation=ADAPTATION, alone=alone)


def sample(problem: Problem, draws: int, chains: int, rng: np.random.Generator, *, quick: bool = False) -> Draws:
    """`quick` is for one fit among many: one thread, a short warm-up and no sampling on."""
    with one_blas_thread():
        runner = Chains(problem, chains, rng)
        if not quick:
            if problem.prior.spiky and runner.method == "block" and len(runner.plan) == 1:
                runner.add_sweeps()
            runner.warm_up(WARMUP, alone=True)
            return _until_mixed(runner, draws)
        # Chains start close by, so the warm-up is mostly for tuning the moves of sigma and scale, if they move.
        tuned = problem.noise is None or problem.scale is None
        runner.warm_up(WARMUP // 2 if tuned else WARMUP // 3, alone=False)
        return runner.run(draws)


def _until_mixed(runner: Chains, draws: int) -> Draws:
    """Sample again and again, thinning twice as much, or changing to blocks once they would cost less."""
    data = runner.problem.data
    total = len(runner.chains) * draws
    thin = 1
    result = runner.run(draws, alone=True)
    if total < 2 * MIN_ESS:  # even independent draws would fall short, so sampling on could not help
        return result
    while not has_mixed(result.learned(runner.problem)):
        if runner.method != "block" and len(data.d) and thin * runner.cost > seconds_per_iteration("block", data):
            runner.use("block")
            runner.warm_up(WARMUP, alone=True)
            thin = 1
        elif 2 * thin <= MAX_THINNING and 2 * thin * total * runner.cost <= MAX_SECONDS:
            thin *= 2
        else:
            return result
        result = runner.run(draws, thin, alone=True)
    return replace(result, attrs=result.attrs | {"mixed": 1})
