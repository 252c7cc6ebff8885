"""AR(1) noise. The innovations, (r_i - carried_i r_(i-1)) / spread_i, are independent, so they take the rows' place.

With the change d_i = r_i - r_(i-1) and lost = 1 - carried, an innovation is (d_i + lost r_(i-1)) / spread. Its square
is a quadratic in `lost`, with three sums for coefficients: changes², changes x previous, and previous². Rows with the
same gap in time share those sums, so trying a new rho costs nothing for each row.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import Cube, Integers, Matrix, Vector, helper, slice_sampler
from bayesreg.engines.blocks.algebra import quadratic_form
from bayesreg.engines.compiled import add_multiple

LARGEST_LOGIT = 20  # of rho: beyond it, 1 - rho is mostly rounding


class Series(NamedTuple):
    """Rows are in order of time. Without time, there are no gaps."""

    gaps: Vector  # the distinct ones
    counts: Vector  # of the rows that follow each
    gap_of: Integers  # for each row
    grams: Cube  # the three sums for [X y], gap after gap; empty where the rows are used in their place
    sums: Matrix  # (gaps, 3): the same for the residuals
    lost: Vector
    inverse_spread: Vector
    brackets: Vector


@helper
def set_rho(series: Series, rho: float) -> float:
    """Returns the log of the Jacobian from residuals to innovations."""
    log_rho = math.log(rho)
    log_jacobian = 0.0
    for k in range(len(series.gaps)):
        if series.gaps[k] == 1:
            series.lost[k] = 1 - rho
            series.inverse_spread[k] = 1.0
        else:
            lost = -math.expm1(series.gaps[k] * log_rho)
            series.lost[k] = lost
            series.inverse_spread[k] = math.sqrt((1 - rho) * (1 + rho) / (lost * (2 - lost)))
            log_jacobian += series.counts[k] * math.log(series.inverse_spread[k])
    return log_jacobian


@slice_sampler
def _move_rho(logit: float, series: Series, sigma: float) -> float:
    if abs(logit) > LARGEST_LOGIT:
        return -math.inf
    rho = 1 / (1 + math.exp(-logit))
    total = set_rho(series, rho) + math.log(rho * (1 - rho))
    for k in range(len(series.gaps)):
        lost = series.lost[k]
        squares = series.sums[k, 0] + lost * series.sums[k, 1] + lost**2 * series.sums[k, 2]
        total -= squares * (series.inverse_spread[k] / sigma) ** 2 / 2
    return total


@helper
def draw_rho(rng: Generator, series: Series, rho: float, sigma: float, rate: float) -> float:
    """Given `series.sums`."""
    logit = _move_rho(rng, math.log(rho / (1 - rho)), series.brackets, 0, rate, (series, sigma))
    return 1 / (1 + math.exp(-logit))


@helper
def sum_from_grams(series: Series, weights: Array) -> None:
    for index in range(len(series.grams)):
        series.sums[index // 3, index % 3] = quadratic_form(series.grams[index], weights, 0)


@helper
def sum_from_rows(series: Series, residuals: Array, known_roots: Array, precisions: Array) -> None:
    series.sums.fill(0.0)
    previous = 0.0
    for i in range(len(residuals)):
        weight = known_roots[i] ** 2 * precisions[i]
        change = residuals[i] - previous
        k = series.gap_of[i]
        series.sums[k, 0] += weight * change**2
        series.sums[k, 1] += weight * 2 * change * previous
        series.sums[k, 2] += weight * previous**2
        previous = residuals[i]


@helper
def gram_of_innovations(series: Series, gram: Array) -> None:
    gram.fill(0.0)
    for k in range(len(series.gaps)):
        factor = series.inverse_spread[k] ** 2
        for power in range(3):
            for i in range(len(gram)):
                add_multiple(gram[i, i:], factor, series.grams[3 * k + power, i, i:], len(gram) - i)
            factor *= series.lost[k]
