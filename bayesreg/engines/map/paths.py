"""The exact minimiser of  |z - R w|² / 2 + lam * (l1 * sum(|w|) + l2 * sum(w²) / 2),  along a path of lam."""

import numpy as np
from scipy.linalg import lapack, solve

from bayesreg.common.arrays import Array
from bayesreg.engines.problem import Reduced
from bayesreg.priors.base import Penalty


def path(data: Reduced, penalty: Penalty, lams: Array) -> Array:
    """The MAP's weights, a row per lam. At lam = 0 they are the shortest least-squares solution."""
    w = (data.d * data.z / (data.d**2 + (lams * penalty.l2)[:, None])) @ data.directions
    penalised = lams > 0
    if penalty.l1 and len(data.d) and penalised.any():
        w[penalised] = _sparse_path(data.R, data.z, penalty, lams[penalised])
    return w


def many_paths(X: Array, y: Array, penalty: Penalty, lams: Array) -> Array:
    """`path` for a stack of centred data sets, as (data sets, lams, columns), skipping the SVD where that is safe."""
    # The Gram matrix's rounding error is 1e-16 of its trace, so against this much penalty it costs under 1e-8.
    if not penalty.l1 and X.shape[2] > 2 and lams.min() * penalty.l2 > 1e-8 * np.einsum("dij,dij->d", X, X).max():
        return _shifted_solves(X.mT @ X, np.vecmat(y, X), lams * penalty.l2)
    if penalty.l1 and lams.min() > 0:
        factors = np.concatenate([X, y[..., None]], axis=-1)
        factors = np.linalg.qr(factors, mode="r") if X.shape[1] > 2 * X.shape[2] else factors
        return np.stack([_sparse_path(factor[:, :-1], factor[:, -1], penalty, lams) for factor in factors])
    return np.stack([path(Reduced.of(*pair, intercept=False), penalty, lams) for pair in zip(X, y, strict=True)])


def _shifted_solves(grams: Array, moments: Array, shifts: Array) -> Array:
    """Solve (G + shift I) w = b for every G and shift. In tridiagonal form each shift costs one pass."""
    count, size = moments.shape
    rotations, diagonal, below = np.empty_like(grams), np.empty((size, count, 1)), np.empty((size - 1, count, 1))
    for index, gram in enumerate(grams):
        reflectors, diagonal[:, index, 0], below[:, index, 0], factors, _ = lapack.dsytrd(gram.T, lower=1)
        rotations[index] = lapack.dorghr(reflectors, factors, overwrite_a=1)[0].T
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


def _sparse_path(R: Array, z: Array, penalty: Penalty, lams: Array) -> Array:
    """From the strongest penalty down, each solution starting from the one before."""
    from bayesreg.engines.map.active_set import lasso_path

    order, w = np.argsort(-lams), np.empty((len(lams), R.shape[1]))
    if not penalty.l2:
        w[order] = lasso_path(np.array(R.T, order="C"), np.array(z), lams[order] * penalty.l1)
        return w
    residual, previous = z, np.abs(z @ R).max() / penalty.l1
    for index in order:
        l1, l2 = lams[index] * penalty.l1, lams[index] * penalty.l2
        if l2 < 1e-9 * np.vdot(R, R):
            # The dual's residual would drown in rounding. Slower but safe: a lasso, with the ridge as extra rows.
            columns = np.hstack([R.T, np.sqrt(l2) * np.eye(R.shape[1])])
            w[index] = lasso_path(np.ascontiguousarray(columns), np.append(z, np.zeros(R.shape[1])), np.array([l1]))[0]
            continue
        # Newton's method is quick from near by, so a long way down is taken in steps.
        for lam in (*(previous * 0.2 ** np.arange(1, np.log(max(previous / lams[index], 1)) / np.log(5))), lams[index]):
            w[index], residual = _elastic_net(R, z, lam * penalty.l1, lam * penalty.l2, residual)
        previous = lams[index]
    return w


def _elastic_net(R: Array, z: Array, l1: float, l2: float, residual: Array) -> tuple[Array, Array]:
    """Newton's method on the dual, in which the residual r minimises |r - z|² / 2 + |soft(R'r, l1)|² / (2 l2).

    That is piecewise quadratic, so once a full step leaves the signs as they were, it has reached the minimum.
    """

    def excess(r: Array) -> Array:
        pull = r @ R
        return pull - np.clip(pull, -l1, l1)

    for _ in range(1000):
        signs = np.sign(excess(residual))
        active, w = R[:, signs != 0], np.zeros(R.shape[1])
        if active.shape[1] <= len(z):
            gram = active.T @ active + l2 * np.eye(active.shape[1])
            w[signs != 0] = solve(gram, z @ active - l1 * signs[signs != 0], assume_a="pos")
            goal = z - R @ w
        else:
            goal = solve(active @ active.T + l2 * np.eye(len(z)), l2 * z + l1 * (R @ signs), assume_a="pos")
            w = (goal @ R - l1 * signs) / l2 * (signs != 0)
        step = goal - residual
        if np.array_equal(np.sign(excess(goal)), signs) or np.linalg.norm(step) <= 1e-13 * np.linalg.norm(z):
            return np.where(np.sign(w) == signs, w, 0.0), goal
        # The slope along the step only rises: bisect for where it passes 0, and land just beyond.
        short, long = 0.0, 1.0
        while long - short > 1e-3 * long > 1e-18:
            middle = residual + (short + long) / 2 * step
            rising = (middle - z + R @ excess(middle) / l2) @ step > 0
            short, long = (short, (short + long) / 2) if rising else ((short + long) / 2, long)
        residual = residual + long * step
    raise ArithmeticError("The elastic net's MAP did not converge: the penalty is too small for this design.")
