"""The elastic net's MAP, by Newton's method on the dual. There the residual r minimises

    |r - z|² / 2 + |excess(R'r)|² / (2 l2),      excess(x) = x - clip(x, -l1, l1)

and w = excess(R'r) / l2. That is piecewise quadratic, so once a full step leaves the signs of w as they were, it has
reached the minimum.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve

from bayesreg.common.arrays import Array
from bayesreg.engines.map.active_set import lasso_path
from bayesreg.priors.base import Penalty

MOST_STEPS = 1000
STAGE = 5  # the factor by which lam falls from one stage to the next


def elastic_net_path(R: Array, z: Array, penalty: Penalty, lams: Array) -> Array:
    """The weights at each of `lams`, which fall."""
    path = np.empty((len(lams), R.shape[1]))
    residual = z
    previous = np.abs(z @ R).max() / penalty.l1  # from this lam up, every weight is 0
    for index, lam in enumerate(lams):
        if lam * penalty.l2 < 1e-9 * np.vdot(R, R):  # the dual's residual would drown in rounding
            path[index] = _as_lasso(R, z, lam * penalty.l1, lam * penalty.l2)
            continue
        # Newton's method is quick from near by, so a long way down is taken in stages.
        stages = np.arange(1, np.log(max(previous / lam, 1)) / np.log(STAGE))
        for strength in (*(previous / STAGE**stages), lam):
            path[index], residual = Dual(R, z, strength * penalty.l1, strength * penalty.l2).minimise(residual)
        previous = lam
    return path


def _as_lasso(R: Array, z: Array, l1: float, l2: float) -> Array:
    """Slower but safe: a lasso, with the ridge as extra rows."""
    count = R.shape[1]
    columns = np.ascontiguousarray(np.hstack([R.T, np.sqrt(l2) * np.eye(count)]))
    return lasso_path(columns, np.append(z, np.zeros(count)), np.array([l1]))[0]


@dataclass(frozen=True, eq=False)
class Dual:
    R: Array
    z: Array
    l1: float
    l2: float

    def excess(self, residual: Array) -> Array:
        pull = residual @ self.R
        return pull - np.clip(pull, -self.l1, self.l1)

    def minimise(self, residual: Array) -> tuple[Array, Array]:
        """The weights and the residual at the minimum, starting from `residual`."""
        for _ in range(MOST_STEPS):
            signs = np.sign(self.excess(residual))
            w, goal = self._minimum_given(signs)
            step = goal - residual
            same_signs = np.array_equal(np.sign(self.excess(goal)), signs)
            if same_signs or np.linalg.norm(step) <= 1e-13 * np.linalg.norm(self.z):
                return np.where(np.sign(w) == signs, w, 0.0), goal
            residual = residual + self._step_length(residual, step) * step
        raise ArithmeticError("The elastic net's MAP did not converge: the penalty is too small for this design.")

    def _minimum_given(self, signs: Array) -> tuple[Array, Array]:
        """The weights and the residual if the signs were right, from whichever of two systems is the smaller."""
        used = signs != 0
        active = self.R[:, used]
        rows, count = active.shape
        if count <= rows:
            w = np.zeros(len(signs))
            gram = active.T @ active + self.l2 * np.eye(count)
            w[used] = solve(gram, self.z @ active - self.l1 * signs[used], assume_a="pos")
            return w, self.z - self.R @ w
        outer = active @ active.T + self.l2 * np.eye(rows)
        residual = solve(outer, self.l2 * self.z + self.l1 * (self.R @ signs), assume_a="pos")
        return np.where(used, (residual @ self.R - self.l1 * signs) / self.l2, 0.0), residual

    def _step_length(self, residual: Array, step: Array) -> float:
        """The slope along the step only rises: bisect for where it passes 0, and land just beyond."""
        short = 0.0
        long = 1.0
        while long - short > 1e-3 * long > 1e-18:
            middle = (short + long) / 2
            point = residual + middle * step
            gradient = point - self.z + self.R @ self.excess(point) / self.l2
            if gradient @ step > 0:
                long = middle
            else:
                short = middle
        return long
