"""From a table's numbers to the design matrix: expand, fill, centre, scale. Learned once, then frozen.

The matrix is made of blocks, side by side:

    plain columns    under the chosen prior
    free columns     never shrunk
    other blocks     each a ridge with a learned scale of its own: a smooth, a category, or products
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from bayesreg.common.arrays import Array, Indices, Mask, chunks
from bayesreg.common.errors import InputError
from bayesreg.tables.columns import encode
from bayesreg.tables.data import Column, Data
from bayesreg.terms.bases import Basis
from bayesreg.terms.dependence import Grouping, Series, stretches
from bayesreg.terms.expansion import Expansion
from bayesreg.terms.levels import Levels
from bayesreg.terms.request import Resolved, Terms, resolve
from bayesreg.terms.rows import Rows
from bayesreg.terms.scaling import standardise
from bayesreg.terms.smooths import Smooth
from bayesreg.terms.units import Units

MAX_COLUMNS = 20_000
MAX_SHORT_SIDE = 2_000
MAX_CELLS = 250_000_000
MAX_SLOPES = 10

type BlockKind = Literal["levels", "smooth", "pair", "products"]


@dataclass(frozen=True)
class Block:
    """Design columns whose weights share a learned scale."""

    name: str
    kind: BlockKind
    size: int


@dataclass(frozen=True, eq=False)
class Design:
    """How a table's columns become the design matrix: all that was learned from the training rows' predictors.

    A fit has it as `fit.design`. `names` labels the matrix's columns, and `transform` makes the matrix of new rows.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> br.Regression().fit(X, y).design.names[:3]
        ['age', 'sex', 'bmi']
    """

    expansion: Expansion
    kept: Indices  # which of the expansion's features each design column is
    fill: Array
    centre: Array
    spread: Array
    low: Array  # by table column, as is `high`
    high: Array
    standardized: bool
    free_count: int = 0
    blocks: tuple[Block, ...] = ()
    grouping: Grouping | None = None
    series: Series | None = None

    @classmethod
    def learn(
        cls, data: Data, basis: Basis | None, terms: Terms, *, intercept: bool, standardize: bool
    ) -> tuple["Design", Array]:
        """The design, and the training rows' design matrix."""
        asked = resolve(terms, data) if terms else Resolved()
        expansion = Expansion.learn(data.columns, data.values, basis, intercept=intercept, standardize=standardize)
        expansion = replace(expansion, extras=tuple(asked.extras))
        _require_size(len(data.y), len(expansion))
        features = expansion(data.values)
        fill = _fill_gaps(features)
        _require_finite(features, expansion)
        centre, spread = standardise(features, expansion.families, intercept=intercept, standardize=standardize)
        kept, free_count, blocks = _arrange(expansion, asked, np.isfinite(spread))
        design = cls(
            expansion,
            kept,
            fill[kept],
            centre[kept],
            spread[kept],
            low=np.fmin.reduce(data.values),
            high=np.fmax.reduce(data.values),
            standardized=standardize,
            free_count=free_count,
            blocks=blocks,
            grouping=_grouping(data, expansion, kept, asked.slopes),
            series=None if data.time is None else Series.learn(data.time, data.values[:, data.time]),
        )
        as_it_stands = np.array_equal(kept, np.arange(len(spread)))
        return design, features if as_it_stands else features[:, kept]

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.expansion.columns

    @cached_property
    def names(self) -> list[str]:
        """A label for each design column."""
        return [self.expansion.names[index] for index in self.kept]

    @property
    def plain(self) -> slice:
        return slice(0, len(self.kept) - self.free_count - sum(block.size for block in self.blocks))

    @property
    def free(self) -> slice:
        return slice(self.plain.stop, self.plain.stop + self.free_count)

    @property
    def in_blocks(self) -> slice:
        return slice(self.free.stop, len(self.kept))

    @cached_property
    def block_spans(self) -> list[slice]:
        edges = np.cumsum([self.free.stop, *(block.size for block in self.blocks)]).tolist()
        return list(map(slice, edges[:-1], edges[1:]))

    @property
    def main_effects(self) -> slice:
        """The design columns that come from one table column each: all but the products, which come last."""
        return slice(0, int((self.expansion.partners[self.kept] < 0).sum()))

    @property
    def marks_gap(self) -> Mask:
        """Which design columns say whether a cell is missing."""
        return (self.expansion.own <= self.kept) & (self.kept < self.expansion.own + len(self.expansion.gappy))

    @property
    def only_plain(self) -> bool:
        return not (self.free_count or self.blocks or self.grouping or self.series)

    @cached_property
    def coords(self) -> dict[str, list[str]]:
        """The labels along each dimension that a variable of the model can have."""
        coords = {
            "column": self.names,
            "feature": self.names[self.plain],
            "free_feature": self.names[self.free],
            "block_feature": self.names[self.in_blocks],
            "block": [block.name for block in self.blocks],
            "noise_feature": self.names[self.main_effects],
            "coefficient": self.units.names,
        }
        if self.grouping:
            levels = self.columns[self.grouping.column].levels
            # A resample numbers its groups anew, so it can have more of them than the table has names.
            coords["group"] = [levels[code] if code < len(levels) else f"#{code}" for code in self.grouping.seen]
            coords["group_term"] = ["intercept", *(self.names[column] for column in self.grouping.slopes)]
        return {name: labels for name, labels in coords.items() if labels}

    @property
    def average_row(self) -> Array:
        """The training rows' mean on the design's scale. A missing cell takes its values from here."""
        return (self.fill - self.centre) / self.spread

    @cached_property
    def units(self) -> Units:
        return Units.of(self.expansion, self.kept, self.centre, self.spread)

    def in_user_units(self, intercept: Array | float, w: Array) -> Array:
        """The coefficients that `units.names` lists, from the intercept and weights on the design's scale."""
        return self.units.convert(intercept, w)

    def matrix(self, values: Array) -> Array:
        """The design matrix of encoded rows."""
        matrix = np.empty((len(values), len(self.kept)))
        for rows in chunks(*matrix.shape):
            features = self.expansion(values[rows])[:, self.kept]
            matrix[rows] = (np.where(np.isnan(features), self.fill, features) - self.centre) / self.spread
        return matrix

    def rows(self, values: Array, weights: Array | None = None) -> Rows:
        """Encoded rows, ready to be predicted."""
        missing = np.isnan(values) & [column.predictor for column in self.columns]
        unseen = np.zeros(values.shape, dtype=bool)
        for index, term in self.expansion.terms.items():
            if isinstance(term, Levels):
                unseen[:, index] = term.unseen(values[:, index])
        return Rows(
            self.matrix(values),
            weights,
            group=self.grouping.of(values) if self.grouping else None,
            ahead=self.series.ahead(values) if self.series else None,
            missing=missing if missing.any() else None,
            unseen=unseen if unseen.any() else None,
        )

    def rows_of(self, data: Data) -> Rows:
        return self.rows(data.values, data.weights)

    def clusters(self, values: Array) -> Indices | None:
        """For training rows, their groups or else their stretches of time. None where the rows are independent."""
        if self.series:
            return stretches(values[:, self.series.column])
        return self.grouping.of(values) if self.grouping else None

    def transform(self, X: Any) -> Array:
        """Make the design matrix of new rows, which is what `pm.set_data` wants for "X".

        Args:
            X: A table with the training columns, in their own units. A frame's are matched by name.

        Returns:
            A row for each row of X, and a column for each of `names`: expanded, filled, centred and scaled.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> matrix = br.Regression().fit(X, y).design.transform(X)
            >>> matrix.shape, round(float(matrix.std()), 6)
            ((442, 10), 1.0)
        """
        return self.matrix(encode(self.columns, X)[0])

    def extrapolates(self, values: Array) -> Indices:
        """For each row, how many of its numbers and dates lie outside their column's training range."""
        measured = [column.predictor and column.kind != "category" for column in self.columns]
        return (((values < self.low) | (values > self.high)) & measured).sum(axis=1)


def _fill_gaps(features: Array) -> Array:
    """Put each feature's mean in its gaps, and return the means."""
    fill = features.mean(axis=0)
    for index in np.flatnonzero(np.isnan(fill)):
        gaps = np.isnan(features[:, index])
        fill[index] = 0.0 if gaps.all() else features[~gaps, index].mean()
        features[gaps, index] = fill[index]
    return fill


def _arrange(expansion: Expansion, asked: Resolved, varies: Mask) -> tuple[Indices, int, tuple[Block, ...]]:
    """The features in the design's order, how many of them are free, and the blocks."""
    candidates: list[tuple[str, BlockKind, slice]] = []
    for index, _, span in expansion.spans():
        if index in asked.own_scale:
            candidates.append((expansion.columns[index].name, "levels", span))
    for extra, span in expansion.extra_spans():
        first, second = (expansion.columns[sources[0]].name for sources in extra.sources)
        if isinstance(extra, Smooth):
            candidates.append((first, "smooth", span))
        elif extra.named:
            candidates.append((f"{first} × {second}", "pair", span))
        else:
            candidates.append(("all products", "products", span))

    blocks = []
    in_blocks = []
    unclaimed = varies.copy()
    for name, kind, span in candidates:
        members = np.arange(span.start, span.stop)[varies[span]]
        unclaimed[span] = False
        if len(members):
            blocks.append(Block(name, kind, len(members)))
            in_blocks.append(members)
    free = unclaimed & np.isin(expansion.sources, list(asked.free))
    kept = np.concatenate([np.flatnonzero(unclaimed & ~free), np.flatnonzero(free), *in_blocks])
    # A fold can lose all variation; one dead column then stands in, so that the fit is the intercept alone.
    return kept if len(kept) else np.arange(1), int(free.sum()), tuple(blocks)


def _grouping(data: Data, expansion: Expansion, kept: Indices, slopes: list[int]) -> Grouping | None:
    if data.groups is None:
        return None
    varying = np.flatnonzero(np.isin(expansion.sources[kept], slopes) & (kept < expansion.own))
    if len(varying) > MAX_SLOPES:
        raise InputError(f"{len(varying)} slopes would vary by group, and the limit is {MAX_SLOPES}: name fewer.")
    return Grouping.learn(data.groups, data.values[:, data.groups], tuple(varying.tolist()))


def _require_finite(features: Array, expansion: Expansion) -> None:
    huge = ~(np.maximum(features.max(axis=0), -features.min(axis=0)) < 1e150)
    if huge.any():
        name = expansion.names[huge.argmax()]
        raise InputError(f'"{name}" is too large to compute with: rescale the column or lower the degree.')


def _require_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or min(rows, columns) > MAX_SHORT_SIDE or rows * columns > MAX_CELLS:
        raise InputError(
            f"The design would be {rows:,} rows by {columns:,} columns, past the limits ({MAX_COLUMNS:,} columns, "
            f"{MAX_SHORT_SIDE:,} on the shorter side, {MAX_CELLS:,} cells): use fewer rows or columns."
        )
