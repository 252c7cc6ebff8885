"""Runs the block sampler's chains, and names their draws."""

import numpy as np
from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.engines.blocks.kernel import REFRESH_NOISE, Record, Scalars, advance
from bayesreg.engines.blocks.layout import Layout, Part
from bayesreg.engines.blocks.problem import BlockProblem, seconds_per_iteration
from bayesreg.engines.blocks.starting import first_scalars, new_chain, tuned_head
from bayesreg.engines.compiled import compile_function, compile_mixture
from bayesreg.engines.running import run_chains
from bayesreg.noise.base import NoiseChain, Sampler, SigmaPrior
from bayesreg.priors.base import Mixture
from bayesreg.priors.ridge import Ridge

ADAPTATION = 0.12
WARMUP_STEPS = 10  # of its progress bar
# Past numba's dispatcher, which would spend longer typing the arguments than a short chain takes to run.
_advance = advance.get_overload(advance.signatures[0])


def _constant_noise(rng: Generator, chain: NoiseChain, sigma: float, prior: SigmaPrior, rate: float) -> float:
    return sigma


class Chains:
    """Chains on one problem, and the means to advance them."""

    def __init__(self, problem: BlockProblem, count: int, rng: Generator) -> None:
        noise_sampler = problem.noise.sampler(problem.noise_features)
        self.problem = problem
        self.rng = rng
        self.rngs = rng.spawn(count)
        self.noise_sampler = noise_sampler or Sampler(_constant_noise)
        self.layout = Layout(problem, self._plain_part(), changing_noise=noise_sampler is not None)
        self.functions = [*compile_mixture(self.mixture), compile_function(self.noise_sampler.refresh, REFRESH_NOISE)]
        sums = self.layout.sums(self.layout.plain.columns)
        self.chains = [new_chain(self.layout, sums, self.mixture, self.noise_sampler, own) for own in self.rngs]
        self.scalars = [first_scalars(self.layout, own) for own in self.rngs]

    @property
    def mixture(self) -> Mixture:
        """The plain weights' prior, as the kernel sees it."""
        prior = self.problem.prior
        mixture = (Ridge() if prior.gaussian else prior).mixture
        assert mixture is not None
        return mixture

    def _plain_part(self) -> Part:
        if self.problem.prior.gaussian:
            return Part.no_wider_than_long(self.problem.plain, np.sqrt(self.problem.weights))
        return Part(self.problem.plain)

    @property
    def seconds_per_iteration(self) -> float:
        layout = self.layout
        rows = len(self.problem.y) if layout.by_rows else 0
        return seconds_per_iteration(rows, layout.size, layout.head_size, int(np.prod(layout.effects_shape)))

    def _new_record(self, draws: int) -> Record:
        """With an axis for the chains in front."""
        chain = self.chains[0]
        widths = {
            "scalars": 3,
            "weights": self.layout.size,
            "ratios": len(chain.dense.ratios),
            "effects": chain.grouped.effects.size,
            "effect_ratios": len(chain.grouped.ratios),
            "latents": len(chain.head.latents) if self.mixture.latent else 0,
            "noise": len(chain.noise.state),
        }
        return Record(**{name: np.empty((len(self.chains), draws, width)) for name, width in widths.items()})

    def _advance(self, index: int, record: Record, draws: slice, thin: int, rate: float) -> None:
        out = Record(*(values[index, draws] for values in record))
        state = self.chains[index], self.scalars[index]
        reached = _advance(self.rngs[index], *self.functions, *state, draws.start * thin, thin, rate, out)
        self.scalars[index] = Scalars(*reached)

    def run(self, draws: int, thin: int, *, rate: float = 0.0, label: str | None = None) -> Record:
        record = self._new_record(draws)

        def advance_one(index: int, some: slice) -> None:
            self._advance(index, record, some, thin, rate)

        run_chains(advance_one, len(self.chains), draws, thin * self.seconds_per_iteration, label)
        if not np.isfinite(record.weights[:, -1]).all():
            raise ArithmeticError("The sampler lost its precision: the columns differ too much in size or overlap.")
        return record

    def warm_up(self, iterations: int, label: str | None) -> None:
        self.run(WARMUP_STEPS, iterations // WARMUP_STEPS, rate=ADAPTATION, label=label)
        self._tune()

    def _tune(self) -> None:
        for index, (chain, scalars) in enumerate(zip(self.chains, self.scalars, strict=True)):
            self.chains[index] = chain._replace(head=tuned_head(self.layout, chain, scalars.sigma))

    def named(self, record: Record) -> dict[str, Array]:
        """The draws under the PyMC model's names, but with the plain weights as the prior's views describe them."""
        problem = self.problem
        layout = self.layout
        sigma, scale, rho = np.moveaxis(record.scalars, -1, 0)
        free = record.weights[..., layout.edges[-1] : layout.size - layout.plain.size]
        posterior = {
            **problem.free_by_name(free),
            "sigma": sigma,
            "scale": scale,
            **self._plain_draws(record),
        }
        if problem.design.blocks:
            posterior |= self._block_draws(record)
        if problem.design.grouping:
            posterior["group_effect"] = record.effects.reshape(*sigma.shape, *layout.effects_shape).mT
            posterior["group_scale"] = sigma[..., None] * record.effect_ratios
        if problem.design.series:
            posterior["rho"] = rho
        states = record.noise.reshape(sigma.size, record.noise.shape[-1])
        for name, values in self.noise_sampler.parameters(states, self.rng).items():
            posterior[name] = values.reshape(*sigma.shape, *values.shape[1:])
        return posterior

    def _plain_draws(self, record: Record) -> dict[str, Array]:
        plain = self.layout.plain
        if not plain.size:
            return {}
        draws = {"w": plain.original(record.weights[..., -plain.size :], record.scalars[..., 1], self.rng)}
        if self.mixture.latent:
            draws[self.mixture.latent] = record.latents
        return draws

    def _block_draws(self, record: Record) -> dict[str, Array]:
        layout = self.layout
        ratios = list(np.moveaxis(record.ratios, -1, 0))
        weights = np.split(record.weights, layout.edges[1:], axis=-1)[:-1]
        if layout.diagonal_block is not None:
            ratios.insert(layout.diagonal_block, record.effect_ratios[..., 0])
            weights.insert(layout.diagonal_block, record.effects)
        scales = [record.scalars[..., 0] * ratio for ratio in ratios]
        parts = zip(layout.blocks, weights, scales, strict=True)
        u = np.concatenate([part.original(values, scale, self.rng) for part, values, scale in parts], axis=-1)
        return {"u": u, "block_scale": np.stack(scales, axis=-1)}
