"""How well some columns explain a table's target, with their weights and sigma integrated out:

    y ~ Normal(0, sigma² (I + X diag(ratios²) X'))

`ratios` has scale / sigma for each column. The groups, the time and the noise's shape are held at the fit's own.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from bayesreg.common.arrays import Array, Mask
from bayesreg.engines.map.others_held import independent_rows
from bayesreg.fitting.block_training import HeldTraining
from bayesreg.studies.budget.refits import HeldModel
from bayesreg.studies.rotated import Rotated, singular_vectors


@dataclass(frozen=True, eq=False)
class Evidence:
    """X and y are on independent rows of equal noise, and the free columns have been projected out of them."""

    X: Array
    y: Array
    dof: int

    @classmethod
    def of(cls, model: HeldModel, *more_columns: Array) -> "Evidence":
        """For the design's columns, and after them any others."""
        problem = model.problem
        precisions: Array | float = 1.0
        if not problem.noise.gaussian:
            held = model.fit.held
            assert isinstance(held, HeldTraining) and held.residuals is not None
            precisions = np.ravel(problem.noise.expected_precision(held.residuals, model.held))
        rest = problem.X[:, problem.design.plain.stop :]
        columns = np.column_stack([problem.free, problem.plain, rest, *more_columns, problem.y - problem.offset])
        matrix = independent_rows(problem, model.held, columns, precisions)[0]
        free, others = np.hsplit(matrix, [problem.free.shape[1]])
        others = others - free @ (np.linalg.pinv(free) @ others)
        return cls(others[:, :-1], others[:, -1], len(problem.y) - free.shape[1])

    def in_fewer_rows(self) -> "Evidence":
        """The same evidence, from no more rows than there are columns."""
        triangle = np.linalg.qr(np.column_stack([self.X, self.y]), mode="r")
        return Evidence(triangle[:, :-1], triangle[:, -1], self.dof)

    def at(self, ratios: Array) -> float:
        """log p(y | ratios), up to a constant."""
        scaled = (self.X * ratios)[:, ratios > 0]
        gram = scaled @ scaled.T
        root = np.linalg.cholesky(gram + (1 + 1e-14 * gram.trace()) * np.eye(len(gram)))
        y = solve_triangular(root, self.y, lower=True)
        return float(-np.log(root.diagonal()).sum() - self.dof / 2 * np.log(y @ y + 1e-300))

    def without(self, columns: slice) -> "Evidence":
        """What is left once these columns are free: each uses up a row."""
        U, _ = singular_vectors(self.X[:, columns])
        return Evidence(self.X - U @ (U.T @ self.X), self.y - U @ (self.y @ U), self.dof - U.shape[1])

    def given(self, columns: slice, ratios: Array | float) -> "Evidence":
        """What is left to explain, and to explain it with, once these columns' ratios are held."""
        scaled = self.X[:, columns] * ratios
        U, d = singular_vectors(scaled[:, scaled.any(axis=0)])
        taken = U * (1 - 1 / np.sqrt(1 + d**2))  # I - taken @ U' is the inverse root of y's covariance
        return Evidence(self.X - taken @ (U.T @ self.X), self.y - taken @ (self.y @ U), self.dof)

    def along(self, columns: slice | Mask, trials: Array) -> tuple[Array, Array]:
        """At each trial ratio for these columns alone: the gain in log evidence, and the share of sigma² left."""
        q, half_log_det = Rotated.of(self.X[:, columns], self.y[:, None], self.dof).unexplained(trials)
        left = q[0] / (self.y @ self.y)
        return -half_log_det - self.dof / 2 * np.log(left + 1e-300), left

    def best(self, columns: slice | Mask, trials: Array) -> tuple[float, float]:
        """The best of the trial ratios, and its gain."""
        gains = self.along(columns, trials)[0]
        return float(trials[np.argmax(gains)]), float(gains.max())
