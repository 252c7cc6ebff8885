"""Runs the Gibbs kernel: picks its way of drawing weights, starts the chains, and samples on until they have mixed."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Literal

import joblib
import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.common.parallel import one_blas_thread, progress
from bayesreg.engines import exact
from bayesreg.engines.compiled import compile_function
from bayesreg.engines.convergence import MIN_ESS, has_mixed
from bayesreg.engines.gibbs.kernel import COLUMNS, DIRECTIONS, LOG_DENSITY, PRECISIONS, REFRESH, advance
from bayesreg.engines.gibbs.moves import initial_tuning
from bayesreg.engines.problem import Draws, Problem

type Method = Literal["directions", "columns", "block"]

WARMUP = 150
MAX_THINNING = 64
# Estimated seconds, never measured ones: the draws must depend on the seed alone.
MAX_SECONDS = 120
SEGMENT_SECONDS = 0.25  # between chances to show progress and to notice Ctrl-C
# Past numba's dispatcher, which would spend longer typing the arguments than a short chain takes to run.
_advance = advance.get_overload(advance.signatures[0])


def seconds_per_iteration(method: Method, rank: int, columns: int) -> float:
    if method != "block":
        return 6e-7 + 3e-8 * columns + 3e-10 * columns**2
    return 2e-6 + 6e-8 * columns + 3e-9 * rank**2 + 2.5e-11 * rank**2 * (columns + rank)


def choose_method(problem: Problem, sigma: float, scale: float) -> Method:
    """By the design's shape, and by the conditioning of the posterior at a typical sigma and scale."""
    data = problem.data
    if len(data.d) and (problem.prior.spiky or data.columns > max(1.2 * len(data.d), 30)):
        return "block"
    prior = (sigma / scale) ** 2 / 2
    softest = prior + (data.d[-1] ** 2 if len(data.d) == data.columns else 0)
    return "columns" if softest > 0.25 * (prior + data.d @ data.d / data.columns) else "directions"


class Chains:
    """Chains started from the ridge's posterior, and the means to advance them."""

    def __init__(self, problem: Problem, count: int, rng: np.random.Generator, method: Method | None = None) -> None:
        data, mixture = problem.data, problem.prior.mixture
        assert mixture is not None
        self.problem, self.mixture, self.rngs = problem, mixture, rng.spawn(count)
        views = ((mixture.refresh, REFRESH), (mixture.precisions, PRECISIONS), (mixture.log_density, LOG_DENSITY))
        self.functions = [compile_function(*view) for view in views]
        sigma, scale = exact.Hyperposterior(problem).quantiles(rng.random((2, count)))
        self.vectors = np.ones((count, 7, data.columns))
        self.vectors[:, 0] = exact.draw_weights(data, sigma, scale, rng)
        self.hyper = np.column_stack([sigma, scale])
        self.tuning = np.tile(initial_tuning(data.dof, data.columns, sigma.mean() / data.y_sd), (count, 1))
        self.use(method or choose_method(problem, sigma.mean(), scale.mean()))

    def use(self, method: Method) -> None:
        data = self.problem.data
        self.method, self.cost = method, seconds_per_iteration(method, len(data.d), data.columns)
        V, d, z, unseen = data.directions, data.d, data.z, data.columns - len(data.d)
        if method == "directions" and unseen:
            V, d, z = (
                np.vstack([V, data.unseen_directions]),
                np.append(d, np.zeros(unseen)),
                np.append(z, np.zeros(unseen)),
            )
        facts = (float(data.dof), data.rss, data.y_sd, data.variance)
        learned = (self.problem.noise is None, self.problem.scale is None)
        # On wide data sigma mixes only through the block's turns. Elsewhere every other block goes without any,
        # which makes it cheap and lets it over-relax.
        blocks = [4] if data.columns > 2 * len(d) else [0, 2]
        plan = np.array({"directions": [DIRECTIONS], "columns": [COLUMNS], "block": blocks}[method], dtype=np.intp)
        *arrays, columns = map(np.ascontiguousarray, (V, d, z, V.T))
        constants = np.array(self.mixture.constants, dtype=float)
        self.arguments = (*self.functions, constants, (*arrays, facts, learned), columns, plan)

    def _advance(self, done: int, thin: int, adaptation: float, chain: int, outputs: list[Array]) -> None:
        rank, columns = len(self.problem.data.d) * (self.method == "block"), self.problem.data.columns
        self.vectors[chain, 4] = np.nan  # the work arrays are new: they hold no matrix to reuse
        work = np.empty((rank, columns)), np.zeros((3, rank, rank)), np.array([rank, columns, 0], np.int32)
        state = self.vectors[chain], self.hyper[chain], self.tuning[chain]
        _advance(self.rngs[chain], *self.arguments, *state, work, done, thin, adaptation, *outputs)

    def run(self, draws: int, thin: int = 1, *, adaptation: float = 0.0, alone: bool = False) -> Draws:
        """`alone` says that this fit has the machine to itself: it then uses threads and shows progress."""
        count, columns, latent = len(self.rngs), self.problem.data.columns, self.mixture.latent
        w, hyper, latents = (np.empty((count, draws, width)) for width in (columns, 2, columns * bool(latent)))
        segment, long = max(1, int(SEGMENT_SECONDS / (self.cost * thin))), alone and draws * thin * self.cost > 2e-3
        with ExitStack() as stack:
            run_all = stack.enter_context(ThreadPoolExecutor(joblib.cpu_count())).map if long else map
            bar = stack.enter_context(progress("Warming up" if adaptation else "Sampling", draws)) if long else None
            for start in range(0, draws, segment):
                parts = [[out[chain, start : start + segment] for out in (w, hyper, latents)] for chain in range(count)]
                list(run_all(partial(self._advance, start * thin, thin, adaptation), range(count), parts))
                if bar is not None:
                    bar.update(len(parts[0][0]))
        attrs: dict[str, str | float] = {"method": self.method, "thinning": thin}
        return Draws(w, hyper[..., 0], hyper[..., 1], {latent: latents} if latent else {}, attrs=attrs)


def sample(problem: Problem, draws: int, chains: int, rng: np.random.Generator, *, quick: bool = False) -> Draws:
    """`quick` is for one fit among many: one thread, a short warm-up and no sampling on."""
    with one_blas_thread():
        runner = Chains(problem, chains, rng)
        # Chains start close by, so the warm-up is mostly for tuning the moves of sigma and scale, if they move.
        tuned = problem.noise is None or problem.scale is None
        short_warmup = WARMUP // 2 if tuned else WARMUP // 3
        runner.run(1, short_warmup if quick else WARMUP, adaptation=0.15, alone=not quick)
        result, thin = runner.run(draws, alone=not quick), 1
        # With few draws even independent ones would fall short, and sampling on could not help.
        while not quick and chains * draws >= 2 * MIN_ESS:
            if has_mixed(result.learned(problem)):
                return replace(result, attrs=result.attrs | {"mixed": 1})
            block_cost = seconds_per_iteration("block", len(problem.data.d), problem.data.columns)
            if runner.method != "block" and len(problem.data.d) and thin * runner.cost > block_cost:
                runner.use("block")
                runner.run(1, WARMUP, adaptation=0.15, alone=True)
                thin = 1
            elif 2 * thin <= MAX_THINNING and 2 * thin * chains * draws * runner.cost <= MAX_SECONDS:
                thin *= 2
            else:
                break
            result = runner.run(draws, thin, alone=True)
    return result
