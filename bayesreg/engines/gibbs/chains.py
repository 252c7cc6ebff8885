"""Runs the Gibbs kernel: starts the chains, tunes them, and samples on until they have mixed."""

from dataclasses import replace
from functools import partial

import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.common.parallel import one_blas_thread
from bayesreg.engines import exact
from bayesreg.engines.compiled import compile_mixture
from bayesreg.engines.convergence import can_be_judged
from bayesreg.engines.gibbs import plans
from bayesreg.engines.gibbs.kernel import Schedule, advance
from bayesreg.engines.gibbs.state import SCALE, SIGMA, Chain, Guide, Record, Scratch, Spectrum
from bayesreg.engines.problem import Problem, Sampled
from bayesreg.engines.running import MAX_SECONDS, run_chains, sample_on

WARMUP = 150
ADAPTATION = 0.15
# Past numba's dispatcher, which would spend longer typing the arguments than a short chain takes to run.
_advance = advance.get_overload(advance.signatures[0])


class Chains:
    """Chains started from the ridge's posterior, and the means to advance them."""

    def __init__(
        self, problem: Problem, count: int, rng: np.random.Generator, method: plans.Method | None = None
    ) -> None:
        data = problem.data
        mixture = problem.prior.mixture
        assert mixture is not None
        self.problem = problem
        self.latent = mixture.latent
        self.prior = (*compile_mixture(mixture), np.array(mixture.constants, dtype=float))
        self.rngs = rng.spawn(count)

        self.ridge = exact.Hyperposterior(problem)
        sigma, scale = self.ridge.quantiles(rng.random((2, count)))
        w = exact.draw_weights(data, sigma, scale, rng)
        self.chains = [Chain.at(*start, data) for start in zip(w, sigma, scale, strict=True)]
        self.use(plans.choose(problem, self.ridge, method))

    def use(self, plan: plans.Plan) -> None:
        data = self.problem.data
        self.plan = plan
        self.spectrum = Spectrum.of(self.problem, square=plan.method == "directions")
        self.guide = Guide.none()
        if plan.trades:
            sigma, scale = self.ridge.medians
            means = exact.Conditional.of(data, np.array([sigma]), np.array([scale])).mean[0] @ data.directions
            self.guide = Guide.of(data, np.abs(means), sigma, scale, prior_sd=scale)

    def run(self, draws: int, thin: int, *, rate: float = 0.0, label: str | None = None) -> dict[str, Array]:
        """The draws by name. The tuning adapts at `rate`; for `label`, see `run_chains`."""
        plan = self.plan
        count = len(self.chains)
        columns = self.problem.data.columns
        steps = plan.table
        w = np.empty((count, draws, columns))
        hyper = np.empty((count, draws, 2))
        latents = np.empty((count, draws, columns if self.latent else 0))

        def advance_one(chain: int, some: slice) -> None:
            scratch = Scratch.of(self.spectrum, blocks=plan.method == "block")
            schedule = Schedule(steps, plan.relaxation, some.start * thin, thin, rate)
            record = Record(w[chain, some], hyper[chain, some], latents[chain, some])
            state = self.spectrum, self.guide, self.chains[chain]
            _advance(self.rngs[chain], *self.prior, *state, scratch, schedule, record)

        run_chains(advance_one, count, draws, thin * plan.seconds, label)
        named = {"w": w, "sigma": hyper[..., SIGMA], "scale": hyper[..., SCALE]}
        return named | ({self.latent: latents} if self.latent else {})

    def warm_up(self, draws: int, label: str | None = None) -> None:
        """Where the largest weights get moves of their own, the first half shows which those are."""
        if self.plan.trades:
            draws //= 2
            found = self.run(draws, self.plan.thin, rate=ADAPTATION, label=label)
            late = {name: values[:, draws // 3 :] for name, values in found.items()}
            sizes = np.sqrt(np.mean(late["w"] ** 2, axis=(0, 1)))
            hyper = late["sigma"].mean(), late["scale"].mean()
            self.guide = Guide.of(self.problem.data, sizes, *hyper, prior_sd=float(np.median(sizes)))
        self.run(1, draws * self.plan.thin, rate=ADAPTATION, label=label)


def sample(problem: Problem, draws: int, chains: int, rng: np.random.Generator, *, quick: bool = False) -> Sampled:
    """`quick` is for one fit among many: one thread, a short warm-up and no sampling on."""
    with one_blas_thread():
        runner = Chains(problem, chains, rng)
        plan = runner.plan
        if quick:
            # Chains start close by, so the warm-up is mostly for tuning the moves of sigma and scale, if they move.
            tuned = problem.noise is None or problem.scale is None
            runner.warm_up(WARMUP // 2 if tuned else WARMUP // 3)
            return Sampled(runner.run(draws, plan.thin), attrs={"method": plan.method, "thinning": plan.thin})

        by_blocks = plans.blocks(problem)
        affordable = chains * draws * by_blocks.seconds <= MAX_SECONDS
        if plan.method == "block" or not (affordable and len(problem.data.d) and can_be_judged(chains, draws)):
            return _until_mixed(runner, draws)
        # Sweeps are thinned only until they cost more than blocks would.
        sampled = _until_mixed(runner, draws, most_thinning=2 * by_blocks.seconds / plan.seconds)
        if sampled.attrs.get("mixed"):
            return sampled
        runner.use(by_blocks)
        return _until_mixed(runner, draws)


def _until_mixed(runner: Chains, draws: int, most_thinning: float = np.inf) -> Sampled:
    plan = runner.plan
    runner.warm_up(WARMUP, "Warming up")
    run = partial(runner.run, label="Sampling")
    sampled = sample_on(run, runner.problem.learned, draws, plan.seconds, plan.thin, most_thinning)
    return replace(sampled, attrs={"method": plan.method} | sampled.attrs)
