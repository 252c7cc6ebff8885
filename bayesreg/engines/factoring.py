"""The design's singular value decomposition, X = U diag(d) V', and the target along it, z = U'y."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr

from bayesreg.common.arrays import Array, chunks

RANK_TOLERANCE = 1e-12
WORTH_A_SHORTCUT = 1e7  # multiplications
LARGEST_CONDITION = 1e3  # of X, for the shortcut. Squared, it still leaves ten digits


class Factors(NamedTuple):
    """Cut to the design's rank."""

    d: Array
    directions: Array  # V', a row for each singular value
    z: Array
    rss: float  # of least squares


def factor(X: Array, y: Array, highest_rank: int) -> Factors:
    large = X.size * min(X.shape) > WORTH_A_SHORTCUT
    found = (_by_gram(X, y) if large else None) or _by_qr(X, y, highest_rank)
    return found._replace(rss=0.0) if len(found.d) == highest_rank else found


def _by_gram(X: Array, y: Array) -> Factors | None:
    """From the eigenvectors of X'X or XX'. That is several times quicker, but squares cond(X): None if it matters."""
    wide = X.shape[1] > X.shape[0]
    tall = X.T if wide else X
    gram = tall.T @ tall
    squares, vectors = np.linalg.eigh(gram)
    large = squares > squares[-1] / LARGEST_CONDITION**2
    small = ~large
    if not large.any() or (squares[small] > 1e-13 * squares[-1]).any():
        return None
    # Centring, or a category's indicators, leave directions of size 0. The squares cannot tell those from tiny ones.
    if np.linalg.norm(tall @ vectors[:, small], axis=0).max(initial=0) > RANK_TOLERANCE * np.sqrt(squares[-1]):
        return None
    column_squares = np.einsum("ij,ij->j", X, X) if wide else gram.diagonal()
    if column_squares.max() > 1e16 * column_squares[column_squares > 0].min():  # a column in tiny units
        return None

    d = np.sqrt(squares[large][::-1])
    rows_of_vectors = np.ascontiguousarray(vectors[:, large].T[::-1])
    directions = (rows_of_vectors / d[:, None]) @ X if wide else rows_of_vectors
    z = rows_of_vectors @ y if wide else directions @ (y @ X) / d
    residuals = y - X @ (z / d @ directions)
    return Factors(d, directions, z, float(residuals @ residuals))


def _by_qr(X: Array, y: Array, highest_rank: int) -> Factors:
    """Long data are first cut down, block by block, to the triangular factor of [X y]."""
    rows, columns = X.shape
    short = np.empty((0, columns + 1))
    for block in chunks(rows, min(columns, 128)):
        short = np.vstack([short, np.column_stack([X[block], y[block]])])
        if len(short) > 2 * columns:
            short = qr(short, mode="raw", check_finite=False)[1]
    U, d, directions, rank = _svd(short[:, :-1])
    rank = min(rank, highest_rank)
    z = U[:, :rank].T @ short[:, -1]
    residuals = short[:, -1] - U[:, :rank] @ z
    return Factors(d[:rank], directions[:rank], z, float(residuals @ residuals))


def _svd(A: Array) -> tuple[Array, Array, Array, int]:
    """U, d, V' and the rank. Where columns differ hugely in size, Jacobi's method keeps the small ones' directions."""
    U, d, directions = np.linalg.svd(A, full_matrices=False)
    norms = np.linalg.norm(A, axis=0)
    if d[-1] > 1e-6 * d[0] or norms.max() <= 1e4 * norms[norms > 0].min(initial=np.inf):
        return U, d, directions, int((d > RANK_TOLERANCE * d[0]).sum())
    wide = A.shape[0] < A.shape[1]
    d, left, right, work, *_ = lapack.dgejsv(A.T if wide else A, joba=2)
    rank = np.linalg.matrix_rank(A / np.maximum(norms, 1e-30 * norms.max()), rtol=RANK_TOLERANCE)
    U, V = (right, left) if wide else (left, right)
    return U, d * work[0] / work[1], V.T, min(int(rank), int((d > 0).sum()))
