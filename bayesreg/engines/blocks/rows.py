"""A pass over the rows, for noise whose precisions change from one iteration to the next."""

import math
from typing import NamedTuple

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import FortranIntegers, Integers, Matrix, Vector, helper
from bayesreg.engines.blocks.algebra import gram_of_rows
from bayesreg.engines.blocks.grouped import Grouped
from bayesreg.engines.blocks.series import Series
from bayesreg.engines.compiled import add_multiple, dot


class Table(NamedTuple):
    """Rows run along each array's last axis, in order of group or of time. There are none where sums suffice."""

    columns: Matrix  # [X y]
    group_features: Matrix  # Z
    group_edges: Integers
    known_roots: Vector  # of the rows' known weights
    residuals: Vector
    roots: Vector  # of the rows' whole precisions
    carried: Vector  # the share of the previous row's noise in each row's, times its root
    weighted: Matrix
    weighted_features: Matrix
    integers: FortranIntegers  # the shape of `weighted`


@helper
def fill_residuals(table: Table, weights: Array, grouped: Grouped) -> None:
    residuals = table.residuals
    residuals.fill(0.0)
    for j in range(len(weights)):
        add_multiple(residuals, -weights[j], table.columns[j], len(residuals))
    for r in range(len(table.group_features)):
        for g in range(len(table.group_edges) - 1):
            start = table.group_edges[g]
            count = table.group_edges[g + 1] - start
            add_multiple(residuals[start:], -grouped.effects[r, g], table.group_features[r, start:], count)


@helper
def set_roots(table: Table, series: Series, precisions: Array, use_precisions: bool) -> None:
    for i in range(len(table.roots)):
        table.roots[i] = table.known_roots[i] * (math.sqrt(precisions[i]) if use_precisions else 1.0)
    for i in range(len(series.gap_of)):
        k = series.gap_of[i]
        table.roots[i] *= series.inverse_spread[k]
        table.carried[i] = table.roots[i] * (1 - series.lost[k])


@helper
def whiten(table: Table, series: Series, column: Array, out: Array) -> None:
    """A column as the independent, equally noisy rows see it."""
    for i in range(len(out)):
        out[i] = table.roots[i] * column[i]
    if len(series.gaps):
        later = out[1:]
        carried = table.carried[1:]
        for i in range(len(later)):
            later[i] -= carried[i] * column[i]


@helper
def _sum_by_group(table: Table, a: Array, b: Array, out: Array) -> None:
    for g in range(len(out)):
        start = table.group_edges[g]
        out[g] = dot(a[start:], b[start:], table.group_edges[g + 1] - start)


@helper
def sum_rows(table: Table, series: Series, grouped: Grouped, gram: Array) -> None:
    """Fill `gram` and the groups' sums, under the rows' current roots."""
    for j in range(len(gram)):
        whiten(table, series, table.columns[j], table.weighted[j])
    gram_of_rows(table.weighted, gram, table.integers)
    features = table.weighted_features
    for r in range(len(features)):
        whiten(table, series, table.group_features[r], features[r])
        for s in range(r + 1):
            _sum_by_group(table, features[r], features[s], grouped.own[r, s])
        for j in range(len(gram)):
            _sum_by_group(table, features[r], table.weighted[j], grouped.cross[j, r])
