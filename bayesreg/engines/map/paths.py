"""The exact minimiser of  |z - R w|² / 2 + lam * (l1 * sum(|w|) + l2 * sum(w²) / 2),  along a path of lam."""

import numpy as np
from scipy.linalg import lapack

from bayesreg.common.arrays import Array
from bayesreg.engines.problem import Reduced
from bayesreg.priors.base import Penalty


def path(data: Reduced, penalty: Penalty, lams: Array) -> Array:
    """The MAP's weights, a row per lam. At lam = 0 they are the shortest least-squares solution."""
    along_directions = data.d * data.z / (data.d**2 + penalty.l2 * lams[:, None])
    w = along_directions @ data.directions  # the ridge's, which is all there is to it without l1
    penalised = lams > 0
    if penalty.l1 and len(data.d) and penalised.any():
        w[penalised] = _sparse_path(data.R, data.z, penalty, lams[penalised])
    return w


def _sparse_path(R: Array, z: Array, penalty: Penalty, lams: Array) -> Array:
    """From the strongest penalty down, each solution starting from the one before."""
    # Imported on use, as they load compiled code.
    from bayesreg.engines.map.active_set import lasso_path
    from bayesreg.engines.map.elastic_net import elastic_net_path

    falling = np.argsort(-lams)
    w = np.empty((len(lams), R.shape[1]))
    if penalty.l2:
        w[falling] = elastic_net_path(R, z, penalty, lams[falling])
    else:
        w[falling] = lasso_path(np.array(R.T, order="C"), np.array(z), lams[falling] * penalty.l1)
    return w


def many_paths(X: Array, y: Array, penalty: Penalty, lams: Array) -> Array:
    """`path` for a stack of centred data sets, as (data sets, lams, columns), skipping the SVD where that is safe."""
    _, rows, columns = X.shape
    if penalty.l1 and lams.min() > 0:
        tables = np.concatenate([X, y[..., None]], axis=-1)
        if rows > 2 * columns:
            tables = np.linalg.qr(tables, mode="r")  # the same least squares, in fewer rows
        return np.stack([_sparse_path(table[:, :-1], table[:, -1], penalty, lams) for table in tables])
    if not penalty.l1 and columns > 2:
        # A Gram matrix's rounding error is 1e-16 of its trace, so against this much penalty it costs under 1e-8.
        largest_trace = np.einsum("dij,dij->d", X, X).max()
        if lams.min() * penalty.l2 > 1e-8 * largest_trace:
            return _shifted_solves(X.mT @ X, np.vecmat(y, X), lams * penalty.l2)
    return np.stack([path(Reduced.of(*pair, intercept=False), penalty, lams) for pair in zip(X, y, strict=True)])


def _shifted_solves(grams: Array, moments: Array, shifts: Array) -> Array:
    """Solve (G + shift I) w = b for every G and shift. Once G is rotated to three diagonals, a shift costs one pass."""
    count, size = moments.shape
    rotations = np.empty_like(grams)
    diagonal = np.empty((size, count, 1))
    below = np.empty((size - 1, count, 1))
    for index, gram in enumerate(grams):
        reflectors, diagonal[:, index, 0], below[:, index, 0], factors, _ = lapack.dsytrd(gram.T, lower=1)
        rotations[index] = lapack.dorghr(reflectors, factors, overwrite_a=1)[0].T

    # Gaussian elimination, down and then up, on arrays that are (size, data sets, shifts).
    pivots = diagonal + shifts
    w = np.repeat(np.matvec(rotations, moments).T[..., None], len(shifts), axis=-1)
    for row in range(1, size):
        multiplier = below[row - 1] / pivots[row - 1]
        pivots[row] -= multiplier * below[row - 1]
        w[row] -= multiplier * w[row - 1]
    w[-1] /= pivots[-1]
    for row in reversed(range(size - 1)):
        w[row] = (w[row] - below[row] * w[row + 1]) / pivots[row]
    return w.transpose(1, 2, 0) @ rotations
