"""From a table's numbers to the design matrix: expand, fill, centre, scale. Learned once, then frozen."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesreg.common.arrays import Array, Indices, chunks
from bayesreg.common.errors import InputError
from bayesreg.tables.columns import encode
from bayesreg.tables.data import Column, Data
from bayesreg.terms.bases import Basis
from bayesreg.terms.rows import Rows

MAX_COLUMNS = 20_000
MAX_SHORT_SIDE = 2_000
MAX_CELLS = 250_000_000


@dataclass(frozen=True)
class Levels:
    """One indicator for each of `codes`. No level is a baseline, so the levels' order cannot change a shrunken fit."""

    codes: tuple[int, ...]
    seen: tuple[int, ...]

    def __call__(self, x: Array) -> Array:
        return np.where(np.isin(x, self.seen)[..., None], x[..., None] == self.codes, np.nan)


@dataclass(frozen=True, eq=False)
class Expansion:
    """Turns each table column into one or more features, and adds an indicator for each column with gaps."""

    columns: tuple[Column, ...]
    terms: dict[int, Basis | Levels]
    gappy: tuple[int, ...]

    @classmethod
    def learn(cls, columns: tuple[Column, ...], values: Array, basis: Basis | None) -> "Expansion":
        terms: dict[int, Basis | Levels] = {}
        for index, column in enumerate(columns):
            if column.kind != "category" and basis is None:
                continue
            present = values[:, index][~np.isnan(values[:, index])]
            distinct = np.unique(present)
            if column.kind == "category":
                seen = tuple(distinct.astype(int).tolist())
                # Of two levels, either indicator is the other's mirror image: one is enough.
                terms[index] = Levels(seen[1:] if len(seen) == 2 else seen, seen)
            elif basis is not None and len(distinct) > 2:
                terms[index] = basis.learn(present)
        return cls(columns, terms, tuple(np.flatnonzero(np.isnan(values.sum(axis=0))).tolist()))

    def _names_of(self, index: int) -> list[str]:
        column, term = self.columns[index], self.terms.get(index)
        if isinstance(term, Levels):
            return [f"{column.name} = {column.levels[code]}" for code in term.codes]
        return term.names(column.name) if term else [column.name]

    @cached_property
    def sources(self) -> Indices:
        """For each feature, the table column that it comes from."""
        widths = np.ones(len(self.columns), dtype=int)
        for index in self.terms:
            widths[index] = len(self._names_of(index))
        return np.concatenate([np.repeat(np.arange(len(widths)), widths), np.array(self.gappy, dtype=int)])

    @cached_property
    def names(self) -> list[str]:
        names = [name for index in range(len(self.columns)) for name in self._names_of(index)]
        names += [f"{self.columns[index].name} is missing" for index in self.gappy]
        taken = {"intercept": None}
        for name in names:
            while name in taken:
                name += " (column)"
            taken[name] = None
        return list(taken)[1:]

    def spans(self) -> Iterator[tuple[int, Basis | Levels, slice]]:
        """Each expanded column, its term, and where its features lie."""
        own = self.sources[: len(self.sources) - len(self.gappy)]
        for index, term in self.terms.items():
            yield index, term, slice(*np.searchsorted(own, [index, index + 1]))

    def __call__(self, values: Array) -> Array:
        """The features of (..., rows, columns) values: a new array, NaN where a cell is missing."""
        features = np.take(values, self.sources, axis=-1)
        with np.errstate(over="ignore"):
            for index, term, span in self.spans():
                features[..., span] = term(values[..., index])
        if self.gappy:
            features[..., -len(self.gappy) :] = np.isnan(values[..., self.gappy])
        return features


def standardise(features: Array, *, intercept: bool, standardize: bool) -> tuple[Array, Array]:
    """Centre and scale (..., rows, features) in place, and return the centres and spreads.

    A feature that tells nothing, because it is constant up to rounding, gets an infinite spread and becomes 0.
    """
    mean = features.mean(axis=-2, keepdims=True)
    deviations = np.subtract(features, mean, out=features if intercept else None)
    sd = np.sqrt(np.einsum("...ij,...ij->...j", deviations, deviations) / features.shape[-2])[..., None, :]
    constant = np.ptp(features, axis=-2, keepdims=True) <= 4e-15 * np.abs(mean) + 1e-150
    spread = np.where(constant | (not standardize), 1.0, sd)
    spread[constant & (intercept | (np.abs(mean) < 1e-150))] = np.inf
    features /= spread
    return (mean * intercept)[..., 0, :], spread[..., 0, :]


@dataclass(frozen=True, eq=False)
class Design:
    """Everything that was learned from the training rows' predictors."""

    expansion: Expansion
    kept: Indices
    fill: Array
    centre: Array
    spread: Array
    low: Array
    high: Array
    standardized: bool

    @classmethod
    def learn(cls, data: Data, basis: Basis | None, *, intercept: bool, standardize: bool) -> tuple["Design", Array]:
        """The design, and the training rows' design matrix."""
        expansion = Expansion.learn(data.columns, data.values, basis)
        _require_size(len(data.y), len(expansion.sources))
        features = expansion(data.values)
        fill = features.mean(axis=0)
        for index in np.flatnonzero(np.isnan(fill)):
            gaps = np.isnan(features[:, index])
            fill[index] = features[gaps, index] = 0.0 if gaps.all() else features[~gaps, index].mean()
        huge = ~(np.maximum(features.max(axis=0), -features.min(axis=0)) < 1e150)
        if huge.any():
            name = expansion.names[huge.argmax()]
            raise InputError(f'"{name}" is too large to compute with: rescale the column or lower the degree.')
        centre, spread = standardise(features, intercept=intercept, standardize=standardize)
        # A fold can lose all variation; one dead column then stands in, so that the fit is the intercept alone.
        kept = np.flatnonzero(np.isfinite(spread)) if np.isfinite(spread).any() else np.arange(1)
        low, high = np.fmin.reduce(data.values), np.fmax.reduce(data.values)
        design = cls(expansion, kept, fill[kept], centre[kept], spread[kept], low, high, standardize)
        return design, features if len(kept) == len(spread) else features[:, kept]

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.expansion.columns

    @cached_property
    def names(self) -> list[str]:
        return [self.expansion.names[index] for index in self.kept]

    def matrix(self, values: Array) -> Array:
        """The design matrix of encoded rows."""
        matrix = np.empty((len(values), len(self.kept)))
        for rows in chunks(*matrix.shape):
            features = self.expansion(values[rows])[:, self.kept]
            matrix[rows] = (np.where(np.isnan(features), self.fill, features) - self.centre) / self.spread
        return matrix

    def rows(self, values: Array, weights: Array | None = None) -> Rows:
        """Encoded rows, ready to be predicted."""
        return Rows(self.matrix(values), weights)

    def rows_of(self, data: Data) -> Rows:
        return self.rows(data.values, data.weights)

    def transform(self, X: Any) -> Array:
        """The design matrix of new rows in the user's units: what `pm.set_data` wants for "X"."""
        return self.matrix(encode(self.columns, X)[0])

    def extrapolates(self, values: Array) -> Indices:
        """For each row, how many of its cells lie outside their column's training range."""
        return ((values < self.low) | (values > self.high)).sum(axis=1)

    def in_user_units(self, intercept: Array | float, w: Array) -> Array:
        """(..., 1 + features) coefficients, the intercept first, from those on the design's scale."""
        slopes = w / self.spread
        return np.concatenate([np.asarray(intercept - slopes @ self.centre)[..., None], slopes], axis=-1)


def _require_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or min(rows, columns) > MAX_SHORT_SIDE or rows * columns > MAX_CELLS:
        raise InputError(
            f"The design would be {rows:,} rows by {columns:,} columns, past the limits ({MAX_COLUMNS:,} columns, "
            f"{MAX_SHORT_SIDE:,} on the shorter side, {MAX_CELLS:,} cells): use fewer rows or columns."
        )
