"""A posterior with more than plain columns, as its PyMC graph, its sampler and its MAP are all given it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, sparray

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.hyperpriors import WIDE, ratio_width
from bayesreg.noise.base import Noise
from bayesreg.priors.base import Prior
from bayesreg.terms.dependence import Links, carried_and_spread
from bayesreg.terms.design import Design


@dataclass(frozen=True, eq=False)
class BlockProblem:
    """`scale` and `sigma` are numbers where fixed, and None where learned."""

    design: Design
    X: Array
    y: Array
    intercept: bool
    prior: Prior
    root: sparray | None  # of a shaped prior: the plain weights are root @ (weights under the prior's views)
    noise: Noise
    scale: float | None
    sigma: float | None
    weights: Array  # the rows' known precisions
    group: Indices | None
    links: Links | None

    @cached_property
    def plain(self) -> Array:
        """The columns that the prior's views describe."""
        columns = self.X[:, self.design.plain]
        return columns if self.root is None else columns @ self.root

    @cached_property
    def free(self) -> Array:
        """The free columns, with the intercept's first."""
        return np.column_stack([np.ones((len(self.y), int(self.intercept))), self.X[:, self.design.free]])

    @property
    def noise_features(self) -> Array:
        return self.X[:, self.design.main_effects]

    @cached_property
    def group_features(self) -> Array:
        grouping = self.design.grouping
        return grouping.features(self.X) if grouping else np.empty((len(self.y), 0))

    @cached_property
    def _membership(self) -> csr_array:
        rows = np.arange(len(self.y))
        return csr_array((np.ones(len(rows)), (self.group, rows)))

    def sums_by_group(self, features: Array, columns: Array) -> Array:
        """features' @ columns within each group: (groups, features, columns)."""
        return np.stack([(self._membership * feature) @ columns for feature in features.T], axis=1)

    def residuals(self, found: dict[str, Array], rows: Indices | slice = slice(None)) -> Array:
        """y - mu as (..., rows), for weights by name. The plain ones are as the prior's views describe them."""
        design = self.design
        mu = found["intercept"][..., None]
        for name, columns in {
            "w": self.plain,
            "free": self.X[:, design.free],
            "u": self.X[:, design.in_blocks],
        }.items():
            if columns.shape[1]:
                mu = mu + found[name] @ columns[rows].T
        if self.group is not None:
            mu = mu + np.vecdot(found["group_effect"][..., self.group[rows], :], self.group_features[rows])
        return self.y[rows] - mu

    def free_by_name(self, values: Array) -> dict[str, Array]:
        """The intercept and any free weights, from the (..., columns) weights of `free` on the centred target."""
        first = int(self.intercept)
        named = {"intercept": self.offset + values[..., :first].sum(axis=-1)}
        if self.design.free_count:
            named["free"] = values[..., first:]
        return named

    def innovations(self, values: Array, rho: Array | float) -> tuple[Array, Array | float]:
        """What is new in each of the (..., rows) values, given the row before it; and its sd, as a multiple."""
        if self.links is None:
            return values, 1.0
        carried, spread = carried_and_spread(rho, self.links.gaps)
        return values - carried * values[..., self.links.previous], spread

    # The hyperpriors' centres and widths. With weights, sigma is the noise sd of a row of weight 1.

    @cached_property
    def y_mean(self) -> float:
        return float(np.average(self.y, weights=self.weights))

    @cached_property
    def y_sd(self) -> float:
        variance = np.average((self.y - self.y_mean) ** 2, weights=self.weights)
        return float(np.sqrt(variance)) or abs(self.y_mean) or 1.0

    @property
    def offset(self) -> float:
        """The intercept's prior mean."""
        return self.y_mean * self.intercept

    @property
    def sigma_width(self) -> float:
        return self.y_sd * float(np.sqrt(self.weights.mean()))

    def _ratio_width(self, columns: Array, sharing: int = 1) -> float:
        variance = columns.var(axis=0).sum() or (columns**2).mean(axis=0).sum() or 1.0
        return float(ratio_width(variance * self.weights.mean(), sharing))

    @cached_property
    def scale_width(self) -> float:
        return self._ratio_width(self.plain)

    @cached_property
    def block_widths(self) -> Array:
        spans = self.design.block_spans
        return np.array([self._ratio_width(self.X[:, span], len(spans)) for span in spans])

    @cached_property
    def group_widths(self) -> Array:
        return np.array([self._ratio_width(feature[:, None]) for feature in self.group_features.T])

    @cached_property
    def free_sds(self) -> Array:
        sizes = np.sqrt((self.free**2).mean(axis=0))
        return WIDE * self.y_sd / np.where(sizes > 0, sizes, 1)


def seconds_per_iteration(rows: int, dense: int, head: int, effects: int) -> float:
    """A rough estimate of the sampler's cost. `rows` counts only those that are passed over in each iteration."""
    linear = 4e-6 + 4e-7 * dense + 4e-8 * (rows + effects)
    products = (rows + effects) * dense * (dense + 30) + dense**3 + 2 * head**3
    return linear + 3e-11 * products
