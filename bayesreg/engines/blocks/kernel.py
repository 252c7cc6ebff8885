"""One chain of the block sampler, compiled. The prior and the noise model enter only through their own functions.

Given the latents of both, and rho, the model is Gaussian. Each iteration:

1. sums the rows up, as [X y]'[X y] under their current precisions;
2. integrates out the groups' effects, and then the blocks' weights;
3. draws it all back in reverse, each scale just before its own weights;
4. draws the prior's latents, rho and the noise model's variables, given the weights.
"""

from typing import Any, NamedTuple

from numba import types
from numpy.random import Generator

from bayesreg.common.kernel_tools import RNG, Matrix, helper, numba_type
from bayesreg.engines.blocks.dense import (
    Dense,
    Head,
    draw_blocks,
    draw_head,
    integrate_blocks_out,
    refresh_prior,
    sigma_prior,
    squares_over_ratios,
)
from bayesreg.engines.blocks.grouped import Grouped, draw_groups, effect_squares_over_ratios, integrate_groups_out
from bayesreg.engines.blocks.rows import Table, fill_residuals, set_roots, sum_rows, whiten
from bayesreg.engines.blocks.series import Series, draw_rho, gram_of_innovations, set_rho, sum_from_grams, sum_from_rows
from bayesreg.engines.compiled import MIXTURE, kernel, multiple
from bayesreg.noise.base import NoiseChain, SigmaPrior


class Scalars(NamedTuple):
    sigma: float
    scale: float
    rho: float


class Chain(NamedTuple):
    gram: Matrix
    dense: Dense
    head: Head
    grouped: Grouped
    series: Series
    table: Table
    noise: NoiseChain


class Record(NamedTuple):
    """A row for each draw. What is not wanted has no columns."""

    scalars: Matrix
    weights: Matrix
    ratios: Matrix
    effects: Matrix
    effect_ratios: Matrix
    latents: Matrix
    noise: Matrix


REFRESH_NOISE = types.f8(RNG, numba_type(NoiseChain), types.f8, numba_type(SigmaPrior), types.f8)


@helper
def _record(out: Record, draw: int, chain: Chain, scalars: Scalars) -> None:
    for index in range(3):
        out.scalars[draw, index] = scalars[index]
    multiple(out.weights[draw], 1.0, chain.dense.weights, out.weights.shape[1])
    multiple(out.ratios[draw], 1.0, chain.dense.ratios, out.ratios.shape[1])
    multiple(out.effect_ratios[draw], 1.0, chain.grouped.ratios, out.effect_ratios.shape[1])
    multiple(out.latents[draw], 1.0, chain.head.latents, out.latents.shape[1])
    multiple(out.noise[draw], 1.0, chain.noise.state, out.noise.shape[1])
    terms, groups = chain.grouped.effects.shape
    for r in range(terms):
        multiple(out.effects[draw, r * groups :], 1.0, chain.grouped.effects[r], groups)


# Functions can be arguments of a kernel that is cached on disk only where its signature is spelt out.
@kernel(
    types.UniTuple(types.float64, 3)(
        RNG,
        *MIXTURE,
        types.FunctionType(REFRESH_NOISE),
        *map(numba_type, (Chain, Scalars, int, int, float, Record)),
    ),
    notice="Compiling the sampler for curves, groups and time. This happens once, and takes about half a minute.",
)
def advance(
    rng: Generator,
    refresh_latents: Any,
    prior_precisions: Any,
    prior_log_density: Any,
    refresh_noise: Any,
    chain: Chain,
    scalars: Scalars,
    done: int,
    thin: int,
    rate: float,
    out: Record,
) -> tuple[float, float, float]:
    """Fill `out` with every `thin`-th state, after `done` iterations, adapting the brackets at `rate`."""
    gram, dense, head, grouped, series, table, noise = chain
    sigma, scale, rho = scalars
    w = dense.weights[-1 - len(head.latents) : -1]
    by_rows = len(table.residuals) > 0
    set_rho(series, rho)

    for iteration in range(len(out.scalars) * thin):
        if by_rows:
            set_roots(table, series, noise.precisions, True)
            sum_rows(table, series, grouped, gram)
        elif len(series.gaps):
            gram_of_innovations(series, gram)

        integrate_groups_out(grouped, gram, dense.system)
        integrate_blocks_out(dense)
        sigma, scale = draw_head(rng, dense, head, prior_precisions, sigma, scale, done + iteration, rate)
        draw_blocks(rng, dense, sigma, rate)
        draw_groups(rng, grouped, dense.weights, sigma, rate)

        scale = refresh_prior(rng, head, w, refresh_latents, prior_log_density, sigma, scale, rate)

        if by_rows:
            fill_residuals(table, dense.weights, grouped)
        if len(series.gaps):
            if by_rows:
                sum_from_rows(series, table.residuals, table.known_roots, noise.precisions)
            else:
                sum_from_grams(series, dense.weights)
            rho = draw_rho(rng, series, rho, sigma, rate)
        if len(noise.residuals):
            set_roots(table, series, noise.precisions, False)
            whiten(table, series, table.residuals, noise.residuals)
            normals = float(dense.edges[-1] + grouped.effects.size)
            squares = squares_over_ratios(dense) + effect_squares_over_ratios(grouped)
            sigma = refresh_noise(rng, noise, sigma, sigma_prior(head, scale, normals, squares), rate)

        if (iteration + 1) % thin == 0:
            _record(out, iteration // thin, chain, Scalars(sigma, scale, rho))
    # To return a named tuple, numba would run Python code, and crash there if Ctrl-C had been pressed meanwhile.
    return sigma, scale, rho
