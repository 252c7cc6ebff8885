"""From a table's columns to features, before any filling or scaling."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesreg.common.arrays import Array, Indices
from bayesreg.tables.data import Column
from bayesreg.terms.bases import Basis
from bayesreg.terms.levels import Levels
from bayesreg.terms.products import Products
from bayesreg.terms.smooths import Smooth


@dataclass(frozen=True, eq=False)
class Expansion:
    """The features, in order: each predictor's own; an indicator for each predictor with gaps; and the `extras`."""

    columns: tuple[Column, ...]
    terms: dict[int, Basis | Levels]  # for the columns that are not simply themselves
    gappy: tuple[int, ...]
    extras: tuple[Smooth | Products, ...] = ()

    @classmethod
    def learn(
        cls, columns: tuple[Column, ...], values: Array, basis: Basis | None, *, intercept: bool, standardize: bool
    ) -> "Expansion":
        terms: dict[int, Basis | Levels] = {}
        for index, column in enumerate(columns):
            if not column.predictor:
                continue
            if column.kind == "category":
                terms[index] = Levels.learn(values[:, index])
            elif basis is not None:
                present = values[:, index][~np.isnan(values[:, index])]
                if len(np.unique(present)) > 2:
                    learned = basis.learn(present)
                    terms[index] = learned.standardised(present, centre=intercept) if standardize else learned
        gappy = [index for index in np.flatnonzero(np.isnan(values.sum(axis=0))).tolist() if columns[index].predictor]
        return cls(columns, terms, tuple(gappy))

    @cached_property
    def _widths(self) -> Indices:
        """How many features of its own each table column has."""
        widths = np.array([column.predictor for column in self.columns], dtype=np.intp)
        for index, term in self.terms.items():
            widths[index] = len(term.codes) if isinstance(term, Levels) else term.width_in_features
        return widths

    @cached_property
    def own(self) -> int:
        """How many features come before the gaps' indicators."""
        return int(self._widths.sum())

    @cached_property
    def _sizes(self) -> Indices:
        """Of each run of features that belong together."""
        extras = [len(extra.sources[0]) for extra in self.extras]
        return np.concatenate([self._widths, np.ones(len(self.gappy)), extras]).astype(np.intp)

    def __len__(self) -> int:
        return int(self._sizes.sum())

    @cached_property
    def families(self) -> Indices:
        """The sizes of the runs of features that come from one input, and so share one scale factor."""
        return self._sizes[self._sizes > 0]

    @cached_property
    def sources(self) -> Indices:
        """For each feature, the table column that it comes from; for a product, the first of the two."""
        own = np.repeat(np.arange(len(self.columns)), self._widths)
        return np.concatenate([own, self.gappy, *(extra.sources[0] for extra in self.extras)]).astype(np.intp)

    @cached_property
    def partners(self) -> Indices:
        """For each product, its second table column. For any other feature, -1."""
        single = np.full(self.own + len(self.gappy), -1)
        return np.concatenate([single, *(extra.sources[1] for extra in self.extras)]).astype(np.intp)

    def spans(self) -> Iterator[tuple[int, Basis | Levels, slice]]:
        """Each expanded column, its term, and where its features lie."""
        ends = np.cumsum(self._widths)
        for index, term in self.terms.items():
            yield index, term, slice(ends[index] - self._widths[index], ends[index])

    def extra_spans(self) -> Iterator[tuple[Smooth | Products, slice]]:
        start = self.own + len(self.gappy)
        for extra in self.extras:
            span = slice(start, start + len(extra.sources[0]))
            yield extra, span
            start = span.stop

    @cached_property
    def names(self) -> list[str]:
        names = [name for index in range(len(self.columns)) for name in self._names_of(index)]
        names += [f"{self.columns[index].name} is missing" for index in self.gappy]
        for extra in self.extras:
            names += extra.names(self.columns)
        taken = {"intercept": None}  # an ordered set
        for name in names:
            while name in taken:
                name += " (column)"
            taken[name] = None
        return list(taken)[1:]

    def _names_of(self, index: int) -> list[str]:
        column = self.columns[index]
        term = self.terms.get(index)
        if not column.predictor:
            return []
        if isinstance(term, Levels):
            return [f"{column.name} = {column.levels[code]}" for code in term.codes]
        return term.names(column.name) if term else [column.name]

    def __call__(self, values: Array) -> Array:
        """The features of (..., rows, columns) values: a new array, NaN where a cell is missing."""
        features = np.take(values, self.sources, axis=-1)
        with np.errstate(over="ignore"):
            for index, term, span in self.spans():
                features[..., span] = term(values[..., index])
            for extra, span in self.extra_spans():
                features[..., span] = extra(values)
        if self.gappy:
            features[..., self.own : self.own + len(self.gappy)] = np.isnan(values[..., self.gappy])
        return features
