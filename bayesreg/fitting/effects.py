"""What each table column does to the mean: its curve or its levels, and how much it matters."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices, subsample
from bayesreg.common.errors import InputError
from bayesreg.fitting.coefficients import SUMMARY, summarise
from bayesreg.predictions.base import Predictive
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.tables.data import Data
from bayesreg.tables.names import find_column
from bayesreg.terms.design import Design
from bayesreg.terms.levels import Levels
from bayesreg.terms.rows import Rows

GRID_POINTS = 51
MOST_SINGLE_VALUES = 12  # a column with no more distinct values than this is shown at just those
IMPORTANCE_PROB = 0.9


@dataclass(frozen=True, eq=False)
class Profile:
    """What effects and importances need to know of the training rows, so that a fit can do without those."""

    importance: Array  # (table columns, SUMMARY)
    few_values: dict[int, Array]  # of the numeric columns that have few

    @classmethod
    def learn(cls, data: Data, design: Design, predictive: Predictive) -> "Profile":
        linear = isinstance(predictive, LinearPredictive)
        most_rows = 5000 if linear else 300  # a PyMC model has to predict every row again for each column
        enough_draws = 1000 if linear else 200
        values = data.values[subsample(len(data.y), most_rows)]
        some = predictive.take(np.arange(0, len(predictive), max(1, len(predictive) // enough_draws)))
        X = design.matrix(values)
        sizes = np.column_stack([_size(some, design, X, index) for index in range(len(design.columns))])
        few_values = {}
        for index, column in enumerate(design.columns):
            if column.kind != "category" and len(shown := _single_values(values[:, index], design, index)):
                few_values[index] = shown
        return cls(summarise(sizes, IMPORTANCE_PROB), few_values)

    def table(self, design: Design) -> pd.DataFrame:
        names = pd.Index([column.name for column in design.columns], name="column")
        table = pd.DataFrame(self.importance, index=names, columns=SUMMARY)
        predictors = table[[column.predictor for column in design.columns]]
        return predictors.sort_values("mean", ascending=False, kind="stable")


def _single_values(cells: Array, design: Design, index: int) -> Array:
    """All the values at which a column can be shown, if they are few: a count of rooms needs no 2.4. Else none."""
    low = design.low[index]
    high = design.high[index]
    distinct = np.unique(np.append(cells, [low, high]))
    distinct = distinct[~np.isnan(distinct)]
    if len(distinct) <= MOST_SINGLE_VALUES:
        return distinct
    if high - low < GRID_POINTS and (distinct % 1 == 0).all():
        return np.arange(low, high + 1)
    return np.empty(0)


def _size(predictive: Predictive, design: Design, X: Array, index: int) -> Array:
    """For each draw: the root mean square change in the rows' means if that column were always at its average."""
    expansion = design.expansion
    features = np.flatnonzero((expansion.sources[design.kept] == index) | (expansion.partners[design.kept] == index))
    average = design.average_row[features]
    if isinstance(predictive, LinearPredictive):
        departures = X[:, features] - average
        w = predictive.w[:, features]
        return np.sqrt(np.maximum(np.vecdot(w @ (departures.T @ departures / len(X)), w), 0))
    averaged = X.copy()
    averaged[:, features] = average
    return np.sqrt(np.mean((predictive.means(Rows(X)) - predictive.means(Rows(averaged))) ** 2, axis=1))


@dataclass(frozen=True, eq=False)
class Grid:
    """The values or levels at which one column's effect is shown."""

    design: Design
    index: int
    values: Array

    @classmethod
    def of(cls, design: Design, profile: Profile, name: str) -> "Grid":
        names = [column.name for column in design.columns]
        index = names.index(find_column(names, str(name)))
        term = design.expansion.terms.get(index)
        if design.grouping and index == design.grouping.column:
            return cls(design, index, design.grouping.seen.astype(float))
        if not design.columns[index].predictor:
            raise InputError(f'"{name}" gives the time, and is no predictor: it has no effect of its own.')
        if isinstance(term, Levels):
            return cls(design, index, np.array(term.seen, dtype=float))
        evenly = np.linspace(design.low[index], design.high[index], GRID_POINTS)
        return cls(design, index, profile.few_values.get(index, evenly))

    @property
    def labels(self) -> pd.Index:
        column = self.design.columns[self.index]
        if column.kind == "category":
            return pd.Index([column.levels[int(code)] for code in self.values], name=column.name)
        if column.kind == "date":
            return pd.to_datetime(self.values, unit="D").round("s").rename(column.name)
        return pd.Index(self.values, name=column.name)

    @property
    def _own_features(self) -> Indices:
        """A product's other factor is centred, so on average over that factor a product adds nothing."""
        design = self.design
        alone = design.expansion.partners[design.kept] < 0
        return np.flatnonzero((design.expansion.sources[design.kept] == self.index) & alone & ~design.marks_gap)

    def effects(self, predictive: Predictive) -> Array:
        """(draws, values): the mean of a row that is average but for this column, less that of the average row."""
        design = self.design
        if design.grouping and self.index == design.grouping.column:
            if not isinstance(predictive, LinearPredictive):
                raise InputError("This model gives the groups no effects of their own.")
            return predictive.others["group_effect"][..., 0]
        cells = np.full((len(self.values), len(design.columns)), np.nan)
        cells[:, self.index] = self.values
        own = self._own_features
        features = design.matrix(cells)[:, own]
        if isinstance(predictive, LinearPredictive):
            return predictive.w[:, own] @ (features - design.average_row[own]).T
        X = np.tile(design.average_row, (len(self.values) + 1, 1))
        X[1:, own] = features
        means = predictive.means(Rows(X))
        return means[:, 1:] - means[:, :1]
