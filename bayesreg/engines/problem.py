"""What every engine is given and what it returns. After one pass over the rows, none depends on their number."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.common.hyperpriors import WIDE
from bayesreg.engines.factoring import factor

if TYPE_CHECKING:  # loading the priors loads numba, which the exact engine does not need
    from bayesreg.priors.base import Prior


@dataclass(frozen=True, eq=False)
class Reduced:
    """The data through the design's SVD, X = U diag(d) V':  RSS(w) = rss + |z - diag(d) V'w|²,  z = U'y."""

    d: Array
    directions: Array  # V', a row per singular value
    z: Array
    rss: float
    rows: int
    intercept: bool
    y_mean: float
    y_sd: float
    variance: float  # the sum of the design columns' variances

    @classmethod
    def of(cls, X: Array, y: Array, intercept: bool) -> "Reduced":
        """X must be centred where there is an intercept."""
        rows = len(X)
        y_mean = float(y.mean())
        d, directions, z, rss = factor(X, y - y_mean * intercept, highest_rank=rows - intercept)
        squares = float(d @ d) / rows
        variance = squares if intercept else float(X.var(axis=0).sum())
        if variance <= 1e-24 * squares:  # nothing but constants
            variance = squares or 1.0
        y_sd = float(y.std()) or abs(y_mean) or 1.0  # a fold's targets can all be equal
        return cls(d, directions, z, rss, rows, intercept, y_mean, y_sd, variance)

    @property
    def columns(self) -> int:
        return self.directions.shape[1]

    @property
    def dof(self) -> int:
        """The rows, less the one that a flat intercept uses up."""
        return self.rows - self.intercept

    @property
    def offset(self) -> float:
        """The intercept's estimate, which on centred columns owes nothing to the weights."""
        return self.y_mean * self.intercept

    @cached_property
    def R(self) -> Array:
        """diag(d) V': a stand-in for X with as few rows as its rank."""
        return self.d[:, None] * self.directions

    @cached_property
    def unseen_directions(self) -> Array:
        """The rows that complete `directions` to an orthonormal basis."""
        return np.linalg.qr(self.directions.T, mode="complete").Q[:, len(self.d) :].T

    @property
    def rounding_noise(self) -> float:
        """A residual sd this small is the arithmetic's, not the data's."""
        return 1e-10 * self.y_sd + 1e-15 * abs(self.y_mean)

    @property
    def exact_fit(self) -> bool:
        """No residual although rows are to spare: sigma's posterior would collapse onto 0."""
        unexplained = self.rss if len(self.d) < self.dof else self.z @ self.z
        return bool(unexplained <= self.rows * self.rounding_noise**2)

    def draw_intercept(self, sigma: Array, rng: np.random.Generator) -> Array:
        """Its prior, Normal(mean(y), 10 sd(y)), and its likelihood have the same centre."""
        sd = (self.rows / sigma**2 + 1 / (WIDE * self.y_sd) ** 2) ** -0.5
        return self.offset + sd * rng.standard_normal(sigma.shape) if self.intercept else np.zeros_like(sigma)

    def residual_squares(self, w: Array) -> Array:
        """RSS for each row of weights."""
        return self.rss + np.sum((self.z - w @ self.R.T) ** 2, axis=-1)


@dataclass(frozen=True, eq=False)
class Problem:
    """A posterior to sample. `scale` and `noise` are numbers where fixed, and None where learned."""

    data: Reduced
    prior: "Prior"
    scale: float | None
    noise: float | None

    def learned(self, posterior: dict[str, Array]) -> dict[str, Array]:
        """The variables that vary from draw to draw, each as (chain, draw, values)."""
        given = {"sigma": self.noise, "scale": self.scale}
        return {"w": posterior["w"]} | {name: posterior[name][..., None] for name in given if given[name] is None}


@dataclass(frozen=True, eq=False)
class Sampled:
    """Any model's draws, under the names of its PyMC graph. Arrays start with (chain, draw)."""

    posterior: dict[str, Array]
    stats: dict[str, Array] = field(default_factory=dict)
    attrs: dict[str, str | float] = field(default_factory=dict)
