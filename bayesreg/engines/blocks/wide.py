"""More plain columns than rows, under a prior that is not Gaussian.

The rows see the weights only as R w, where X = Q R and R has no more rows than X. Given the latents,

    R w = L a,      a ~ Normal(0, scale),      L L' = R diag(variances / scale²) R'

which is a ridge on the few columns Q L. Each iteration makes those columns, takes one step of the usual kernel on
them, and then draws the rest of w given a.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numba import types
from numpy.random import Generator
from scipy.linalg import cholesky, solve_triangular

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import RNG, Vector, numba_type
from bayesreg.engines.blocks.chains import Chains
from bayesreg.engines.blocks.dense import Head, refresh_prior
from bayesreg.engines.blocks.kernel import Record
from bayesreg.engines.blocks.layout import Part
from bayesreg.engines.blocks.problem import BlockProblem
from bayesreg.engines.blocks.starting import new_head, with_sums
from bayesreg.engines.compiled import MIXTURE, compile_mixture, kernel
from bayesreg.priors.base import Mixture
from bayesreg.priors.ridge import Ridge

FEWEST_COLUMNS = 150  # below this, the usual kernel is quicker on all the columns


def is_wide(problem: BlockProblem) -> bool:
    rows, columns = problem.plain.shape
    return not problem.prior.gaussian and columns > max(1.2 * rows, FEWEST_COLUMNS)


@kernel(types.f8(RNG, *MIXTURE, *map(numba_type, (Head, Vector, float, float, float))))
def _refresh(
    rng: Generator,
    refresh_latents: Any,
    prior_precisions: Any,
    log_density: Any,
    head: Head,
    w: Array,
    sigma: float,
    scale: float,
    rate: float,
) -> float:
    """Draw the scale and the latents given w, and leave the weights' precisions in the head."""
    scale = refresh_prior(rng, head, w, refresh_latents, log_density, sigma, scale, rate)
    prior_precisions(head.latents, scale, head.constants, head.precisions)
    return scale


_refresh_at_once = _refresh.get_overload(_refresh.signatures[0])


class WideChains(Chains):
    def __init__(self, problem: BlockProblem, count: int, rng: Generator) -> None:
        self.Q, self.R = np.linalg.qr(problem.plain)
        super().__init__(problem, count, rng)
        own = problem.prior.mixture
        assert own is not None
        self.own_mixture = own
        self.own_functions = compile_mixture(own)
        self.heads = [new_head(self.layout, own, self.R.shape[1]) for _ in range(count)]
        for head, scalars in zip(self.heads, self.scalars, strict=True):
            head.precisions.fill(scalars.scale**-2)
        if not problem.prior.scales_linearly:  # then L depends on the scale, which the kernel must leave alone
            self.chains = [chain._replace(head=chain.head._replace(moves_scale=False)) for chain in self.chains]

    @cached_property
    def mixture(self) -> Mixture:
        return Ridge().mixture

    def _plain_part(self) -> Part:
        return Part(self.Q)

    @property
    def seconds_per_iteration(self) -> float:
        rank, columns = self.R.shape
        return super().seconds_per_iteration + 2e-4 + 3e-11 * rank * (rank + 100) * (columns + 4 * rank)

    def _tune(self) -> None:
        """The kernel's columns change with each iteration, so its weights are never worth keeping."""

    def _new_record(self, draws: int) -> Record:
        """The plain weights go in place of the latents, and their own latents, if those have a name, after them."""
        width = self.R.shape[1] * (2 if self.own_mixture.latent else 1)
        return super()._new_record(draws)._replace(latents=np.empty((len(self.chains), draws, width)))

    def _advance(self, index: int, record: Record, draws: slice, thin: int, rate: float) -> None:
        without_latents = record._replace(latents=record.latents[..., :0].copy())
        for draw in range(draws.start, draws.stop):
            for _ in range(thin):
                w = self._step(index, without_latents, draw, rate)
            record.scalars[index, draw] = self.scalars[index]
            record.latents[index, draw] = np.append(w, self.heads[index].latents) if self.own_mixture.latent else w

    def _step(self, index: int, record: Record, draw: int, rate: float) -> Array:
        rng = self.rngs[index]
        head = self.heads[index]
        sds = 1 / (np.sqrt(head.precisions) * self.scalars[index].scale)  # for each unit of the scale
        stretched = self.R * sds
        covariance = stretched @ stretched.T
        covariance.flat[:: len(covariance) + 1] += 1e-12 * covariance.diagonal().max()
        L = cholesky(covariance, lower=True, check_finite=False)

        self.chains[index] = with_sums(self.chains[index], self.layout.sums(self.Q @ L))
        super()._advance(index, record, slice(draw, draw + 1), 1, rate)
        a = record.weights[index, draw, -len(L) :]
        sigma, scale, _ = self.scalars[index]

        # A draw from the prior, moved just so far that R w = L a.
        prior = scale * rng.standard_normal(len(sds))
        shortfall = a - solve_triangular(L, stretched @ prior, lower=True, check_finite=False)
        w = sds * (prior + solve_triangular(L.T, shortfall, check_finite=False) @ stretched)
        scale = _refresh_at_once(rng, *self.own_functions, head, w, sigma, scale, rate)
        self.scalars[index] = self.scalars[index]._replace(scale=scale)
        return w

    def _plain_draws(self, record: Record) -> dict[str, Array]:
        columns = self.R.shape[1]
        draws = {"w": record.latents[..., :columns]}
        if self.own_mixture.latent:
            draws[self.own_mixture.latent] = record.latents[..., columns:]
        return draws
