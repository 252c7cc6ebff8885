"""Leave-one-out predictions of a linear model, given its noise sds and its weights' prior precisions.

Given those, the weights integrate out. With each row scaled to the same noise sd sigma, and A the diagonal matrix
of sigma² times the precisions, the fitted values are H y, where H = X (X'X + A)⁻¹ X'. Had row i been left out,

    y_i ~ Normal(y_i - r_i / (1 - H_ii),  sigma / sqrt(1 - H_ii)),    r = y - H y.

The intercept's prior is taken as flat, so that it centres X and y, and adds its own share to H.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from bayesreg.common.arrays import Array, Indices, chunks
from bayesreg.engines.problem import Reduced

# Where 1 - H_ii is worked out by subtraction, a value below this is rounding.
LEAST_SLACK = 1e-11


@dataclass(frozen=True, eq=False)
class EvenRows:
    """Rows divided by their noise's relative sd, `shape`, and with the intercept projected out."""

    X: Array
    y: Array
    shape: Array
    constant: Array  # the intercept's column, of length 1; zeros where there is no intercept

    @classmethod
    def of(cls, X: Array, y: Array, shape: Array, intercept: bool) -> "EvenRows":
        """Overwrites X, which is often large."""
        constant = intercept / shape / np.linalg.norm(1 / shape)
        X /= shape[:, None]
        along_constant = constant @ X
        for part in chunks(*X.shape):
            X[part] -= np.outer(constant[part], along_constant)
        y = y / shape
        return cls(X, y - constant * (constant @ y), shape, constant)

    def left_out(self, rows: Indices, sigma: Array, precisions: Array) -> tuple[Array, Array]:
        """The error and the sd of each row's prediction from the others, (draws, rows). NaN where rounding hides it.

        `sigma` is (draws,), and `precisions` is (draws, columns), all above 0.
        """
        if len(sigma) > 1 and in_proportion(precisions):
            residuals, slack = self._by_singular_vectors(rows, sigma**2 * precisions[:, 0], precisions[0])
        else:
            solve = self._by_rows if self.X.shape[1] >= len(self.y) else self._by_columns
            residuals, slack = np.empty((2, len(sigma), len(rows)))
            penalties = (sd**2 * precision for sd, precision in zip(sigma, precisions, strict=True))
            for draw, solved in enumerate(solve(rows, penalties)):
                residuals[draw], slack[draw] = solved
        shape = self.shape[rows]
        return shape * residuals / slack, shape * sigma[:, None] / np.sqrt(slack)

    @cached_property
    def _reduced(self) -> Reduced:
        return Reduced.of(self.X, self.y, intercept=False)

    def _by_singular_vectors(self, rows: Indices, lams: Array, pattern: Array) -> tuple[Array, Array]:
        """r and 1 - H_ii where the draws differ only in strength, as a ridge's do: one SVD serves them all."""
        stretch = np.sqrt(pattern[0] / pattern)
        data = self._reduced if np.ptp(stretch) == 0 else Reduced.of(self.X * stretch, self.y, intercept=False)
        to_singular = stretch[:, None] * data.directions.T / data.d
        unfitted = lams[:, None] / (data.d**2 + lams[:, None])  # the share of each direction that the prior holds back
        spans_all_rows = len(data.d) + self.constant.any() >= len(self.y)
        residuals, slack = np.empty((2, len(lams), len(rows)))
        for part in chunks(len(rows), max(len(lams), self.X.shape[1])):
            chosen = rows[part]
            U = self.X[chosen] @ to_singular
            residuals[:, part] = (unfitted * data.z) @ U.T
            slack[:, part] = unfitted @ (U**2).T
            if not spans_all_rows:  # add what least squares itself leaves
                residuals[:, part] += self.y[chosen] - U @ data.z
                slack[:, part] += 1 - self.constant[chosen] ** 2 - np.vecdot(U, U)
        return residuals, slack if spans_all_rows else _above_rounding(slack)

    def _by_columns(self, rows: Indices, penalties: Iterator[Array]) -> Iterator[tuple[Array, Array]]:
        """r and 1 - H_ii for each draw, from T with T'T = X'X + A. QR finds it, as Cholesky would square cond(X)."""
        X = self.X if len(rows) == len(self.y) else self.X[rows]
        y = self.y[rows]
        without_intercept = 1 - self.constant[rows] ** 2
        # The row of zeros keeps the matrix from being empty when no column varies.
        stand_in = np.vstack([np.column_stack([self._reduced.R, self._reduced.z]), np.zeros(X.shape[1] + 1)])
        block = min(16, X.shape[1])
        for penalty in penalties:
            factor = lapack.dtpqrt(0, block, np.diag(np.sqrt(np.append(penalty, 0))), stand_in)[0]
            inverse = lapack.dtrtri(factor[:-1, :-1])[0]
            w = inverse @ factor[:-1, -1]
            leverage = np.empty(len(y))
            for part in chunks(len(y), 16 * X.shape[1]):  # small enough to stay in the processor's cache
                rotated = X[part] @ inverse
                leverage[part] = np.einsum("rc,rc->r", rotated, rotated)
            yield y - X @ w, _above_rounding(without_intercept - leverage)

    def _by_rows(self, rows: Indices, penalties: Iterator[Array]) -> Iterator[tuple[Array, Array]]:
        """r and 1 - H_ii for each draw on wide data, from the smaller matrix I - H = (I + X A⁻¹ X')⁻¹."""
        along_constant = np.outer(self.constant, self.constant)
        for penalty in penalties:
            kernel = blas.dsyrk(1.0, (self.X / np.sqrt(penalty)).T, trans=1)
            # Centring left the kernel empty along the constant. Filling it keeps the inverse accurate.
            filling = kernel.diagonal().mean()
            kernel += filling * along_constant + np.eye(len(self.y))
            root, failed = lapack.dpotrf(kernel)
            inverse = np.full_like(root, np.nan) if failed else lapack.dtrtri(root)[0]
            diagonal = np.vecdot(inverse[rows], inverse[rows])
            yield inverse[rows] @ (self.y @ inverse), diagonal - self.constant[rows] ** 2 / (1 + filling)


def in_proportion(draws: Array) -> bool:
    """Whether the last of the (draws, values) is a multiple of the first."""
    ratios = draws[-1] / draws[0]
    return bool(np.ptp(ratios) <= 1e-12 * ratios[0])


def _above_rounding(slack: Array) -> Array:
    return np.where(slack > LEAST_SLACK, slack, np.nan)
