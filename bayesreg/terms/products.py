"""Interactions: products of two columns, so that the effect of one can depend on the other.

    feature = (a - mean(a)) * (b - mean(b))

Both factors are centred, so a column's own weight stays its effect on average over the other. A category gives a
factor for each level. Where all pairs are tried, numbers are first clipped softly, as 2 tanh(z / 2) of their z-scores:
the product of two extreme values would otherwise rule the fit.
"""

from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
from scipy.sparse.linalg import lsqr

from bayesreg.common.arrays import Array, Indices, subsample
from bayesreg.tables.data import Column
from bayesreg.terms.levels import Levels

MOST_FACTORS = 16  # for all pairs: 120 products
FEWEST_ROWS_OF_A_LEVEL = 5


@dataclass(frozen=True)
class Factor:
    """One side of a product: a number, or the indicator of one level."""

    column: int
    level: int | None = None
    clip: tuple[float, float] | None = None  # the mean and sd of the z-score, where it is clipped
    mean: float = 0.0

    def centred_on(self, values: Array) -> "Factor":
        return replace(self, mean=self.mean + float(np.nanmean(self(values))))

    def __call__(self, values: Array) -> Array:
        x = values[..., self.column]
        if self.level is not None:
            x = np.where(np.isnan(x), np.nan, x == self.level)
        if self.clip is not None:
            centre, sd = self.clip
            x = 2 * np.tanh((x - centre) / sd / 2)
        return x - self.mean

    def name(self, columns: tuple[Column, ...]) -> str:
        column = columns[self.column]
        return column.name if self.level is None else f"{column.name} = {column.levels[self.level]}"


@dataclass(frozen=True, eq=False)
class Products:
    factors: tuple[Factor, ...]
    pairs: Indices  # (features, 2), into `factors`
    named: bool  # a pair that the user named, whose weights are shown as coefficients

    @classmethod
    def of_pair(cls, first: int, second: int, columns: tuple[Column, ...], values: Array) -> "Products":
        left = [factor.centred_on(values) for factor in _factors(first, columns, values)]
        right = [factor.centred_on(values) for factor in _factors(second, columns, values)]
        pairs = list(product(range(len(left)), range(len(left), len(left) + len(right))))
        return cls((*left, *right), np.array(pairs, dtype=np.intp).reshape(-1, 2), named=True)

    @classmethod
    def of_all(cls, among: list[int], columns: tuple[Column, ...], values: Array, y: Array) -> "Products":
        """Every pair of factors; of more than the table can afford, those with the largest effects."""
        factors = []
        for index in among:
            for factor in _factors(index, columns, values):
                x = factor(values)
                if factor.level is None or np.nansum(x) >= FEWEST_ROWS_OF_A_LEVEL:
                    factors.append(replace(factor, clip=(float(np.nanmean(x)), float(np.nanstd(x)))))
        factors = [factor.centred_on(values) for factor in factors if factor.clip and factor.clip[1] > 0]
        factors = _strongest(factors, values, y)
        pairs = [(a, b) for a, b in combinations(range(len(factors)), 2) if factors[a].column != factors[b].column]
        return cls(tuple(factors), np.array(pairs, dtype=np.intp).reshape(-1, 2), named=False)

    @property
    def sources(self) -> tuple[Array, Array]:
        """For each feature, the two table columns that it comes from."""
        first, second = np.array([factor.column for factor in self.factors], dtype=np.intp)[self.pairs.T]
        return first, second

    def names(self, columns: tuple[Column, ...]) -> list[str]:
        names = [factor.name(columns) for factor in self.factors]
        return [f"{names[a]} × {names[b]}" for a, b in self.pairs]

    def __call__(self, values: Array) -> Array:
        factors = np.stack([factor(values) for factor in self.factors], axis=-1)
        return factors[..., self.pairs[:, 0]] * factors[..., self.pairs[:, 1]]


def _factors(index: int, columns: tuple[Column, ...], values: Array) -> list[Factor]:
    x = values[:, index]
    if not np.fmax.reduce(x) > np.fmin.reduce(x):  # a fold can lose all variation
        return []
    if columns[index].kind == "category":
        return [Factor(index, code) for code in Levels.learn(x).codes]
    return [Factor(index)]


def _strongest(factors: list[Factor], values: Array, y: Array) -> list[Factor]:
    """By a rough ridge. A column with no effect of its own seldom has one in company."""
    if len(factors) <= MOST_FACTORS:
        return factors
    rows = subsample(len(y), 5000)
    some = values[rows]
    X = np.nan_to_num(np.column_stack([factor(some) for factor in factors]))
    w = lsqr(X, (y[rows] - y.mean()) / (y.std() or 1), damp=np.sqrt(0.1 * len(rows)))[0]
    chosen = np.argsort(-np.abs(w) * X.std(axis=0), kind="stable")[:MOST_FACTORS]
    return [factors[index] for index in sorted(chosen)]
