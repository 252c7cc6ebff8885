"""Singular vectors from the smaller Gram matrix: several times quicker than an SVD, and exact enough for a study."""

from dataclasses import dataclass

import numpy as np

from bayesreg.common.arrays import Array


def singular_vectors(X: Array) -> tuple[Array, Array]:
    """The left singular vectors as columns, and the singular values, falling. Those lost in rounding are left out."""
    wide = X.shape[1] > len(X)
    squares, vectors = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    seen = np.flatnonzero(squares > 1e-13 * squares.max(initial=0))[::-1]
    d = np.sqrt(squares[seen])
    if wide:
        return vectors[:, seen], d
    return X @ vectors[:, seen] / d, d


@dataclass(frozen=True, eq=False)
class Rotated:
    """The plain problem along its singular vectors, as `Reduced` has it, but with a row of `z` for each target."""

    d: Array
    directions: Array
    z: Array
    rss: Array
    dof: int

    @classmethod
    def of(cls, X: Array, targets: Array, dof: int) -> "Rotated":
        """`targets` is (rows, targets)."""
        vectors, d = singular_vectors(X.T)
        d = d[:dof]
        directions = vectors[:, :dof].T
        z = targets.T @ X @ directions.T / d
        rss = np.sum((targets - X @ ((z / d) @ directions).T) ** 2, axis=0)
        return cls(d, directions, z, rss, dof)

    def unexplained(self, ratios: Array) -> tuple[Array, Array]:
        """q of engines/exact.py as (targets, ratios), and half the log determinant at each ratio."""
        inflation = 1 + ratios[:, None] ** 2 * self.d**2
        return self.rss[:, None] + self.z**2 @ (1 / inflation).T, np.log(inflation).sum(axis=1) / 2
