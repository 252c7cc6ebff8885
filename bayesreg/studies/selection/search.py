"""Projection, and the forward search for the table columns to project on (Piironen et al. 2020).

A small model is fitted to the full model's predictions, from which the noise has already been filtered. With w the
full model's weights, the small one's are the b, zero outside its own design columns, that minimise

    |X (w - b)|² + sum_j penalty_j (w_j - b_j)²

Only the columns of a block, such as a curve's, have a penalty: that of their own prior. Without it, a chosen column's
curve would wiggle to mimic the columns that were left out.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from bayesreg.common.arrays import Array, Indices, Mask, subsample
from bayesreg.fitting.fit import Fit

MOST_ROWS = 20_000  # on which predictions are matched
SHORTLIST = 8  # candidates whose gain is worked out exactly, at each step
JITTER = 1e-9  # keeps copies of a column, and a category's levels, from being singular


def always_in(fit: Fit) -> list[int]:
    """The table columns that are unpenalized, or whose slopes vary by group."""
    design = fit.design
    sources = design.expansion.sources[design.kept]
    slopes = list(design.grouping.slopes) if design.grouping else []
    return sorted({*sources[design.free].tolist(), *sources[slopes].tolist()})


@dataclass(frozen=True, eq=False)
class Projector:
    """Finds the small models that come closest to one fit."""

    fit: Fit
    centre: Array  # of the design columns, where there is an intercept to take it up
    X: Array  # with the X'X of the centred and weighted design matrix, in no more rows than it needs
    penalties: Array

    @classmethod
    def of(cls, fit: Fit) -> "Projector":
        design = fit.design
        data = fit.data.take(subsample(len(fit.data.y), MOST_ROWS))
        weights = np.ones(len(data.y)) if data.weights is None else data.weights
        X = design.matrix(data.values)
        centre = np.average(X, axis=0, weights=weights) * fit.estimator.intercept
        X = (X - centre) * np.sqrt(weights * len(fit.data.y) / len(X))[:, None]
        if len(X) > X.shape[1]:
            X = np.linalg.qr(X, mode="r")
        penalties = JITTER * np.vecdot(X.T, X.T) + 1e-300
        if design.blocks:
            ratios = np.median(fit.draws("sigma")[..., None] / fit.draws("block_scale"), axis=(0, 1))
            penalties[design.in_blocks] += np.repeat(ratios**2, [block.size for block in design.blocks])
        return cls(fit, centre, X, penalties)

    @cached_property
    def _parents(self) -> Indices:
        """(2, design columns): the table columns that each needs. They are the same but for a product."""
        design = self.fit.design
        first = design.expansion.sources[design.kept]
        second = design.expansion.partners[design.kept]
        return np.array([first, np.where(second < 0, first, second)])

    def features(self, chosen: list[int]) -> Mask:
        """The design columns that the chosen table columns make among themselves."""
        return np.isin(self._parents, chosen).all(axis=0)

    def project(self, chosen: list[int], w: Array) -> tuple[Array, Array]:
        """From (..., design columns) weights: what the intercept gains, and the small model's, padded with 0."""
        inside = self.features(chosen)
        own = self.X[:, inside]
        lost = (w * ~inside) @ self.X.T
        small = w * inside
        gram = own.T @ own + np.diag(self.penalties[inside])
        small[..., inside] += np.linalg.solve(gram, (lost @ own).T).T
        return (w - small) @ self.centre, small

    def order(self, w: Array, start: list[int], size: int) -> list[int]:
        """`size` table columns: after `start`, each is the one that brings the small model closest to weights w."""
        candidates = np.array([column.predictor for column in self.fit.design.columns])
        candidates[start] = False
        chosen = list(start)
        remainder = Remainder(self.X, self.penalties, w)
        remainder.take(np.flatnonzero(self.features(chosen)))
        while len(chosen) < size:
            # For each design column, the one table column that it still waits for; or -1.
            first, second = self._parents
            waits_for = np.where(np.isin(first, chosen), second, first)
            alone = (first == second) | np.isin(self._parents, chosen).any(axis=0)
            waits_for = np.where(alone & candidates[waits_for], waits_for, -1)

            rough = np.bincount(waits_for + 1, remainder.gains_one_by_one(), len(candidates) + 1)[1:]
            by_rough_gain = np.argsort(-np.where(candidates, rough, -1), kind="stable")
            shortlist = by_rough_gain[: min(SHORTLIST, candidates.sum())]
            gains = [remainder.gain(np.flatnonzero(waits_for == column)) for column in shortlist]
            best = int(shortlist[np.argmax(gains)])
            remainder.take(np.flatnonzero(waits_for == best))
            candidates[best] = False
            chosen.append(best)
        return chosen


class Remainder:
    """What the columns taken so far leave of A = X'X + penalties, and of A w: a Cholesky factor in the making."""

    def __init__(self, X: Array, penalties: Array, w: Array) -> None:
        self.X = X
        self.penalties = penalties
        self.factor = np.empty((0, len(w)))
        self.pull = X.T @ (X @ w) + penalties * w
        self.diagonal = np.vecdot(X.T, X.T) + penalties

    def gains_one_by_one(self) -> Array:
        return self.pull**2 / np.maximum(self.diagonal, self.penalties)

    def gain(self, features: Indices) -> float:
        """By how much these design columns together would cut the distance to the full model."""
        if not len(features):
            return 0.0
        return float(self.pull[features] @ np.linalg.solve(self._block(features), self.pull[features]))

    def take(self, features: Indices) -> None:
        """Add these design columns to the small model."""
        if not len(features):
            return
        root = np.linalg.cholesky(self._block(features))
        rows = self.X[:, features].T @ self.X - self.factor[:, features].T @ self.factor
        rows[np.arange(len(features)), features] += self.penalties[features]
        rows = solve_triangular(root, rows, lower=True, check_finite=False)
        self.pull = self.pull - solve_triangular(root, self.pull[features], lower=True, check_finite=False) @ rows
        self.diagonal = self.diagonal - np.sum(rows**2, axis=0)
        self.factor = np.vstack([self.factor, rows])

    def _block(self, features: Indices) -> Array:
        own = self.X[:, features]
        taken = self.factor[:, features]
        return own.T @ own - taken.T @ taken + np.diag(self.penalties[features])
