"""Fresh rows like a table's own, from a Gaussian copula.

    z ~ Normal(0, (1 - shrinkage) C + shrinkage I),      x_j = the value of column j at the quantile of z_j

C is the correlation of the columns' normal scores. So each column keeps its own range, skew or levels, and the rows
are new: a bootstrap would repeat old ones, which a model takes for evidence.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayesreg.common.arrays import Array, Indices
from bayesreg.studies import splits
from bayesreg.tables.data import Data
from bayesreg.terms.dependence import Links

MOST_ROWS = 3000  # from which the copula is learned
MOST_SINGLE_VALUES = 12  # a column with no more distinct values than this takes only those
SHRINKAGES = 1 / (1 + np.geomspace(1e-3, 1e6, 40))
MOST_PERSISTENCE = 0.99


class Sample(NamedTuple):
    """Rows without targets."""

    values: Array
    weights: Array
    group: Indices | None
    links: Links | None


@dataclass(frozen=True, eq=False)
class Margin:
    """One column's own distribution, as a rising map from a standard normal."""

    values: Array
    scores: Array  # of each value
    cuts: Array | None  # between the values, where the column takes no others

    @classmethod
    def learn(cls, x: Array, discrete: bool) -> "Margin":
        values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
        if not len(values):
            return cls(np.full(1, np.nan), np.zeros(1), np.empty(0))
        upto = np.cumsum(counts) / counts.sum()
        scores = ndtri(upto - counts / counts.sum() / 2)
        if discrete or len(values) <= MOST_SINGLE_VALUES or counts.max() > 0.1 * counts.sum():
            return cls(values, scores, ndtri(upto[:-1]))
        return cls(values, scores, None)

    def score(self, x: Array) -> Array:
        return np.nan_to_num(np.interp(x, self.values, self.scores))

    def value(self, z: Array) -> Array:
        if self.cuts is None:
            return np.interp(z, self.scores, self.values)
        return self.values[np.searchsorted(self.cuts, z)]


@dataclass(frozen=True, eq=False)
class Inputs:
    """The copula's variables are the table's columns, the rows' weights, and whether each `gappy` cell is missing."""

    data: Data
    gappy: Indices
    level_orders: dict[int, Array]  # a category is a variable by its level's place in this order
    margins: list[Margin]
    loadings: Array  # z = (independent normals) @ loadings + own_sd * (more of them)
    own_sd: Array
    persistence: Array  # each variable's correlation within a group, or from one time to the next

    @classmethod
    def learn(cls, data: Data, seed: int) -> "Inputs":
        some = splits.smaller_table(data, MOST_ROWS, seed)
        if some.time is not None:
            some = some.take(np.argsort(some.values[:, some.time], kind="stable"))
        gappy = np.flatnonzero(np.isnan(some.values).any(axis=0))
        weights = np.ones(len(some.y)) if some.weights is None else some.weights
        variables = np.column_stack([some.values, weights, np.isnan(some.values[:, gappy])])
        unused = [index for index, column in enumerate(data.columns) if not column.predictor]
        variables[:, unused] = 0
        level_orders = _level_orders(some)
        for index, order in level_orders.items():
            variables[:, index] = np.interp(variables[:, index], np.sort(order), np.argsort(order))

        margins = [Margin.learn(x, index in level_orders) for index, x in enumerate(variables.T)]
        scores = _standardised(np.column_stack([m.score(x) for m, x in zip(margins, variables.T, strict=True)]))
        shrinkage = _best_shrinkage(scores[:, scores.any(axis=0)], splits.folds(some, 4, seed))
        root = np.linalg.qr(scores, mode="r") / np.sqrt(len(scores))
        loadings = np.sqrt(1 - shrinkage) * root
        own_sd = np.sqrt(np.maximum(1 - np.sum(loadings**2, axis=0), 0))
        return cls(data, gappy, level_orders, margins, loadings, own_sd, _persistence(scores, some))

    def table(self, rows: int, rng: np.random.Generator) -> Sample:
        """A table to train on, with groups of the sizes that the real one has, or in order of time."""
        z = self._normals(rows, rng)
        if self.data.groups is not None:
            sizes = rng.choice(np.bincount(splits.clusters(self.data)), rows)
            group = np.searchsorted(np.cumsum(sizes), np.arange(rows), side="right")
            shared = self._normals(group[-1] + 1, rng)[group]
            z = np.sqrt(self.persistence) * shared + np.sqrt(1 - self.persistence) * z
            return self._sample(z)._replace(group=group)
        if self.data.time is None:
            return self._sample(z)
        order = np.arange(rows)
        links = Links(order, np.roll(order, 1), np.where(order == 0, np.inf, 1.0))
        sample = self._sample(lingering(z, self.persistence))._replace(links=links)
        sample.values[:, self.data.time] = np.linspace(*self._period, rows)
        return sample

    def new_rows(self, rows: int, rng: np.random.Generator) -> Sample:
        """Rows to be predicted: each of a new group, or from the stretch of time after the table's end."""
        sample = self._sample(self._normals(rows, rng))
        if self.data.time is not None:
            start, end = self._period
            sample.values[:, self.data.time] = np.linspace(end, end + splits.STRETCH * (end - start), rows)
        return sample

    @property
    def _period(self) -> tuple[float, float]:
        times = self.data.values[:, self.data.time]
        return times.min(), times.max()

    def _normals(self, rows: int, rng: np.random.Generator) -> Array:
        common = rng.standard_normal((rows, len(self.loadings))) @ self.loadings
        return common + self.own_sd * rng.standard_normal(common.shape)

    def _sample(self, z: Array) -> Sample:
        variables = np.column_stack([margin.value(x) for margin, x in zip(self.margins, z.T, strict=True)])
        width = len(self.data.columns)
        values = variables[:, :width]
        for index, order in self.level_orders.items():
            values[:, index] = order[values[:, index].astype(np.intp)]
        values[:, self.gappy] = np.where(variables[:, width + 1 :], np.nan, values[:, self.gappy])
        return Sample(values, variables[:, width], None, None)


def lingering(z: Array, correlation: Array) -> Array:
    """Independent rows of unit variance, turned into an AR(1) series down each column."""
    series = z * np.sqrt(1 - correlation**2)
    series[0] = z[0]
    for row in range(1, len(series)):
        series[row] += correlation * series[row - 1]
    return series


def _standardised(x: Array) -> Array:
    centred = np.nan_to_num(x - np.nanmean(x, axis=0))
    sd = centred.std(axis=0)
    return centred / np.where(sd > 1e-12 * np.abs(np.nan_to_num(x)).max(axis=0), sd, np.inf)


def _level_orders(data: Data) -> dict[int, Array]:
    """Levels have no order of their own. Each category gets the one along which the numeric columns differ most."""
    numeric = [column.predictor and column.kind != "category" for column in data.columns]
    numbers = _standardised(np.column_stack([data.values[:, numeric], data.y]))
    orders = {}
    for index, column in enumerate(data.columns):
        x = data.values[:, index]
        if column.predictor and column.kind == "category" and not np.isnan(x).all():
            levels = np.unique(x[~np.isnan(x)])
            members = x == levels[:, None]
            means = members @ numbers / members.sum(axis=1, keepdims=True)
            direction = np.linalg.svd(means * np.sqrt(members.sum(axis=1, keepdims=True)), full_matrices=False)[2][0]
            orders[index] = levels[np.argsort(means @ direction, kind="stable")]
    return orders


def _best_shrinkage(scores: Array, folds: list[splits.Split]) -> float:
    """That under which held-out rows are most likely: near 1 for unrelated columns, and near 0 for a spectrum."""
    kept = 1 - SHRINKAGES[:, None]
    cost = np.zeros(len(SHRINKAGES))
    for fold in folds if min(scores.shape) < 500 else folds[-1:]:
        test = scores[fold.test]
        _, d, directions = np.linalg.svd(scores[fold.training], full_matrices=False)
        variances = kept * d**2 / len(fold.training) + SHRINKAGES[:, None]
        along = np.sum((test @ directions.T) ** 2, axis=0)
        cost += np.sum(len(test) * np.log(variances) + along / variances, axis=1)
        # In the directions that the training rows do not span, the variance is the shrinkage alone.
        cost += len(test) * (scores.shape[1] - len(d)) * np.log(SHRINKAGES)
        cost += max(np.sum(test**2) - along.sum(), 0) / SHRINKAGES
    return float(SHRINKAGES[np.argmin(cost)])


def _persistence(scores: Array, data: Data) -> Array:
    if data.time is not None:
        return np.clip(1 - np.mean(np.diff(scores, axis=0) ** 2, axis=0) / 2, 0, MOST_PERSISTENCE)
    if data.groups is None:
        return np.zeros(scores.shape[1])
    group = splits.clusters(data)
    sums = np.zeros((group.max() + 1, scores.shape[1]))
    np.add.at(sums, group, scores)
    within = scores - (sums / np.bincount(group)[:, None])[group]
    return np.clip(1 - np.sum(within**2, axis=0) / max(len(group) - len(sums), 1), 0, 1)
