"""Each column's own distribution, as a rising map from a latent number to the column's values."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from bayesreg.common.arrays import Array
from bayesreg.tables.data import Data

MOST_SINGLE_VALUES = 12  # a column with no more distinct values than this takes only those,
LARGEST_TIE = 0.1  # as does one in which a single value has more than this share of the rows
FAR = 10  # sds


@dataclass(frozen=True, eq=False)
class Margin:
    values: Array
    scores: Array  # the latent number at each value
    cuts: Array | None = None  # between the values, where the column takes no others

    @classmethod
    def learn(cls, x: Array, discrete: bool) -> "Margin":
        """For a latent number that is standard normal."""
        values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
        if not len(values):
            return cls(np.full(1, np.nan), np.zeros(1), np.empty(0))
        shares = counts / counts.sum()
        upto = np.cumsum(shares)
        discrete = discrete or len(values) <= MOST_SINGLE_VALUES or float(shares.max()) > LARGEST_TIE
        return cls(values, ndtri(upto - shares / 2), ndtri(upto[:-1]) if discrete else None)

    @classmethod
    def straight(cls, x: Array) -> "Margin":
        """The map that only shifts and stretches."""
        ends = np.array([-FAR, FAR], dtype=float)
        return cls(np.nanmean(x) + np.nanstd(x) * ends, ends)

    def for_latents(self, latents: Array) -> "Margin":
        """The same distribution of values, from latent numbers that are distributed as these are."""
        levels = (np.arange(len(latents)) + 0.5) / len(latents)
        ordered = np.sort(latents)

        def moved(normals: Array) -> Array:
            return np.interp(ndtr(normals), levels, ordered)

        return replace(self, scores=moved(self.scores), cuts=None if self.cuts is None else moved(self.cuts))

    def score(self, x: Array) -> Array:
        return np.interp(x, self.values, self.scores)

    def value(self, latents: Array) -> Array:
        if self.cuts is None:
            return np.interp(latents, self.scores, self.values)
        return self.values[np.searchsorted(self.cuts, latents)]


def scores_of(margins: list[Margin], variables: Array) -> Array:
    return standardised(np.column_stack([margin.score(x) for margin, x in zip(margins, variables.T, strict=True)]))


def standardised(x: Array) -> Array:
    """A missing cell and a constant column become 0."""
    present = ~np.isnan(x)
    x = np.nan_to_num(x)
    centred = present * (x - x.sum(axis=0) / np.maximum(present.sum(axis=0), 1))
    sd = centred.std(axis=0)
    return centred / np.where(sd > 1e-12 * np.abs(x).max(axis=0), sd, np.inf)


def level_orders(data: Data) -> dict[int, Array]:
    """Levels have no order of their own. Each category gets the one along which the table's numbers differ most."""
    numeric = [column.predictor and column.kind != "category" for column in data.columns]
    numbers = standardised(np.column_stack([data.values[:, numeric], data.y]))
    orders = {}
    for index, column in enumerate(data.columns):
        x = data.values[:, index]
        if column.predictor and column.kind == "category" and not np.isnan(x).all():
            levels = np.unique(x[~np.isnan(x)])
            members = x == levels[:, None]
            counts = members.sum(axis=1, keepdims=True)
            means = members @ numbers / counts
            direction = np.linalg.svd(means * np.sqrt(counts), full_matrices=False)[2][0]
            orders[index] = levels[np.argsort(means @ direction, kind="stable")]
    return orders
