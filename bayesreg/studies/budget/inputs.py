"""Fresh rows like a table's own: the copula draws latent numbers, and the margins turn them into values.

So each column keeps its range, its skew or its levels, and the columns keep their relations. The rows are new: a
bootstrap would repeat old ones, which a model takes for evidence.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesreg.common.arrays import Array, Indices
from bayesreg.studies import splits
from bayesreg.studies.budget.copula import Copula
from bayesreg.studies.budget.margins import Margin, level_orders, scores_of
from bayesreg.tables.data import Data
from bayesreg.terms.dependence import Links

MOST_ROWS = 2000  # from which the copula is learned
LATENT_ROWS = 4000  # from which the distribution of each latent number is
MOST_PERSISTENCE = 0.99
# What following a skewed column's shape is worth, in log density. Where ranks lose more, the margins are straight.
WORTH_OF_A_MARGIN = 0.3


class Sample(NamedTuple):
    """Rows without targets."""

    values: Array
    weights: Array
    group: Indices | None = None
    links: Links | None = None

    @classmethod
    def joined(cls, samples: list["Sample"]) -> "Sample":
        """All their rows, with no ties among them."""
        return cls(np.vstack([one.values for one in samples]), np.concatenate([one.weights for one in samples]))


@dataclass(frozen=True, eq=False)
class Inputs:
    """The copula's variables are the table's columns, the rows' weights, and whether each `gappy` cell is missing."""

    data: Data
    gappy: Indices
    level_orders: dict[int, Array]  # a category is a variable by its level's place in this order
    margins: list[Margin]
    copula: Copula
    persistence: Array  # each variable's correlation within a group, or from one time to the next

    @classmethod
    def learn(cls, data: Data) -> "Inputs":
        some = splits.smaller_table(data, MOST_ROWS, seed=0)
        if some.time is not None:
            some = some.take(np.argsort(some.values[:, some.time], kind="stable"))
        gappy = np.flatnonzero(np.isnan(some.values).any(axis=0))
        weights = np.ones(len(some.y)) if some.weights is None else some.weights
        variables = np.column_stack([some.values, weights, np.isnan(some.values[:, gappy])])
        unused = [index for index, column in enumerate(data.columns) if not column.predictor]
        variables[:, unused] = 0
        orders = level_orders(some)
        for index, order in orders.items():
            variables[:, index] = np.interp(variables[:, index], np.sort(order), np.argsort(order))

        # Rows that are not independent are built from normals, whose sums are normal too.
        gaussian = not splits.independent(data)
        folds = splits.folds(some, 4, seed=0)
        margins = [Margin.learn(x, discrete=index in orders) for index, x in enumerate(variables.T)]
        copula = Copula.learn(scores_of(margins, variables), folds, gaussian)

        # Ranks upset the all but exact linear relations among such columns as a spectrum's.
        continuous = [index for index in range(len(data.columns)) if margins[index].cuts is None]
        straight = {index: Margin.straight(variables[:, index]) for index in continuous}
        mixed = [straight.get(index, margin) for index, margin in enumerate(margins)]
        linear = Copula.learn(scores_of(mixed, variables), folds, gaussian=True)
        if linear.log_score - copula.log_score > WORTH_OF_A_MARGIN * len(continuous):
            margins = mixed
            copula = linear
        elif copula.blur < 1:
            latents = copula.draw(LATENT_ROWS, np.random.default_rng(0))
            margins = [margin.for_latents(own) for margin, own in zip(margins, latents.T, strict=True)]
        return cls(data, gappy, orders, margins, copula, _persistence(copula.scores, some))

    def tables(self, count: int, rows: int, rng: np.random.Generator) -> list[Sample]:
        """Tables to train on, with groups of the sizes that the real one has, or in order of time."""
        groups = [self._groups(rows, rng) for _ in range(count)]
        together = self._sample(np.vstack([self._latents(rows, group, rng) for group in groups]))
        links = None
        if self.data.time is not None:
            order = np.arange(rows)
            links = Links(order, np.roll(order, 1), np.where(order == 0, np.inf, 1.0))
            together.values[:, self.data.time] = np.tile(np.linspace(*self._period, rows), count)
        parts = zip(np.split(together.values, count), np.split(together.weights, count), groups, strict=True)
        return [Sample(values, weights, group, links) for values, weights, group in parts]

    def _groups(self, rows: int, rng: np.random.Generator) -> Indices | None:
        if self.data.groups is None:
            return None
        sizes = rng.choice(self._group_sizes, rows)
        return np.searchsorted(np.cumsum(sizes), np.arange(rows), side="right")

    @cached_property
    def _group_sizes(self) -> Indices:
        return np.bincount(splits.clusters(self.data))

    def _latents(self, rows: int, group: Indices | None, rng: np.random.Generator) -> Array:
        z = self.copula.draw(rows, rng)
        if group is not None:
            shared = self.copula.draw(group[-1] + 1, rng)[group]
            return np.sqrt(self.persistence) * shared + np.sqrt(1 - self.persistence) * z
        if self.data.time is not None:
            return lingering(z, self.persistence)
        return z

    def new_rows(self, rows: int, rng: np.random.Generator) -> Sample:
        """Rows to be predicted: each of a new group, or from the stretch of time after the table's end."""
        sample = self._sample(self.copula.draw(rows, rng))
        if self.data.time is not None:
            start, end = self._period
            sample.values[:, self.data.time] = np.linspace(end, end + splits.STRETCH * (end - start), rows)
        return sample

    @property
    def _period(self) -> tuple[float, float]:
        times = self.data.values[:, self.data.time]
        return times.min(), times.max()

    def _sample(self, z: Array) -> Sample:
        variables = np.column_stack([margin.value(x) for margin, x in zip(self.margins, z.T, strict=True)])
        width = len(self.data.columns)
        values = variables[:, :width]
        for index, order in self.level_orders.items():
            values[:, index] = order[values[:, index].astype(np.intp)]
        values[:, self.gappy] = np.where(variables[:, width + 1 :], np.nan, values[:, self.gappy])
        return Sample(values, variables[:, width])


def lingering(z: Array, correlation: Array) -> Array:
    """Independent rows of unit variance, turned into an AR(1) series down each column."""
    series = z * np.sqrt(1 - correlation**2)
    series[0] = z[0]
    for row in range(1, len(series)):
        series[row] += correlation * series[row - 1]
    return series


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
