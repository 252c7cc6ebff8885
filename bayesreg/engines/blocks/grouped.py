"""Effects that meet only within their own group, so that they are integrated out a group at a time.

With Z_g the features of group g's rows, and L L' = Z_g'Z_g + diag(1 / ratios²), integrating its effects out takes

    (L⁻¹ Z_g'[X y])' (L⁻¹ Z_g'[X y])

from the dense matrix. The cost grows only in step with the number of groups. A model without groups puts its largest
block here: along that block's singular vectors, each weight is like a group's intercept.

Groups run along every array's last axis, so that each loop over them is a SIMD one.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.hyperpriors import log_half_cauchy
from bayesreg.common.kernel_tools import Cube, FortranIntegers, Matrix, Vector, helper, scale_sampler, sum_of_logs
from bayesreg.engines.blocks.algebra import gram_of_rows
from bayesreg.engines.compiled import add_multiple, dot, multiple


class Grouped(NamedTuple):
    """A group has one effect for each term: its intercept, and any slopes."""

    own: Cube  # (terms, terms, groups): Z'Z, in the lower triangle
    cross: Cube  # (dense columns + 1, terms, groups): [X y]'Z
    effects: Matrix  # (terms, groups)
    ratios: Vector  # each term's scale over sigma
    ratio_widths: Vector
    brackets: Vector
    factor: Cube  # L, with its diagonal inverted
    solved: Cube  # L⁻¹ cross
    solved_flat: Matrix  # the same memory, a row for each dense column
    pulls: Matrix  # Z'(y - X weights)
    integers: FortranIntegers  # the shape of `solved_flat`


@helper
def _subtract_products(target: Array, a: Array, b: Array) -> None:
    for g in range(len(target)):
        target[g] -= a[g] * b[g]


@helper
def _multiply(target: Array, a: Array) -> None:
    for g in range(len(target)):
        target[g] *= a[g]


@helper
def _factorise(grouped: Grouped) -> None:
    L = grouped.factor
    for r in range(len(L)):
        for s in range(r + 1):
            entry = L[r, s]
            multiple(entry, 1.0, grouped.own[r, s], len(entry))
            for t in range(s):
                _subtract_products(entry, L[r, t], L[s, t])
            if s < r:
                _multiply(entry, L[s, s])
        diagonal = L[r, r]
        precision = 1 / grouped.ratios[r] ** 2
        for g in range(len(diagonal)):
            diagonal[g] = 1 / math.sqrt(max(diagonal[g], 0.0) + precision)


@helper
def _solve(L: Array, source: Array, out: Array) -> None:
    """out = L⁻¹ source, in every group."""
    for r in range(len(L)):
        target = out[r]
        given = source[r]
        inverse = L[r, r]
        for g in range(len(target)):
            target[g] = given[g] * inverse[g]
        for s in range(r):
            below = L[r, s]
            known = out[s]
            for g in range(len(target)):
                target[g] -= below[g] * known[g] * inverse[g]


@helper
def integrate_groups_out(grouped: Grouped, gram: Array, system: Array) -> None:
    """system = gram, less what the groups' effects can explain."""
    size = len(gram)
    if len(grouped.ratios):
        _factorise(grouped)
        for j in range(size):
            _solve(grouped.factor, grouped.cross[j], grouped.solved[j])
        gram_of_rows(grouped.solved_flat, system, grouped.integers)
    else:
        system.fill(0.0)
    for i in range(size):
        row = system[i, i:]
        whole = gram[i, i:]
        for j in range(len(row)):
            row[j] = whole[j] - row[j]
        # Rounding must not leave the matrix without a Cholesky factor. This keeps sigma above a millionth of sd(y).
        row[0] += 1e-12 * whole[0]


@scale_sampler
def _move_ratio(log_ratio: float, grouped: Grouped, term: int, sigma: float) -> float:
    """With every group's effects integrated out. Leaves L⁻¹ pulls in `effects`."""
    groups = grouped.effects.shape[1]
    grouped.ratios[term] = math.exp(log_ratio)
    _factorise(grouped)
    _solve(grouped.factor, grouped.pulls, grouped.effects)
    total = log_half_cauchy(log_ratio - math.log(grouped.ratio_widths[term])) - groups * log_ratio
    for r in range(len(grouped.ratios)):
        explained = dot(grouped.effects[r], grouped.effects[r], groups)
        total += sum_of_logs(grouped.factor[r, r]) + explained / (2 * sigma**2)
    return total


@helper
def draw_groups(rng: Generator, grouped: Grouped, weights: Array, sigma: float, rate: float) -> None:
    """Draw the scales, and then the effects, given the dense weights."""
    terms, groups = grouped.effects.shape
    grouped.pulls.fill(0.0)
    for j in range(len(weights)):
        for r in range(terms):
            add_multiple(grouped.pulls[r], -weights[j], grouped.cross[j, r], groups)
    for r in range(terms):
        _move_ratio(rng, grouped.ratios[r], grouped.ratio_widths[r], grouped.brackets, r, rate, (grouped, r, sigma))
    for r in range(terms - 1, -1, -1):
        effects = grouped.effects[r]
        for g in range(groups):
            effects[g] += sigma * rng.standard_normal()
        for s in range(r + 1, terms):
            _subtract_products(effects, grouped.factor[s, r], grouped.effects[s])
        _multiply(effects, grouped.factor[r, r])


@helper
def effect_squares_over_ratios(grouped: Grouped) -> float:
    total = 0.0
    for r in range(len(grouped.ratios)):
        total += dot(grouped.effects[r], grouped.effects[r], grouped.effects.shape[1]) / grouped.ratios[r] ** 2
    return total
