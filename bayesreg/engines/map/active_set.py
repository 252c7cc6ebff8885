"""The lasso's MAP by an active-set method (Osborne, Presnell & Turlach 2000), on an updated QR factorisation.

With the non-zero weights A and their signs s fixed, the optimum solves  X_A'(z - X_A w) = lam s.  Walk towards it,
dropping a weight that reaches 0 on the way; there, add the column that most breaks |x_j'r| <= lam. Every move
lowers the objective, so the walk ends, at the optimum, with exact zeros. X_A' = L Q, and Q has orthonormal rows.
"""

import math

import numpy as np

from bayesreg.common.arrays import Array, Indices
from bayesreg.engines.compiled import add_multiple, dot, helper, kernel, multiple


def lasso_path(columns: Array, z: Array, lams: Array) -> Array:
    """`columns` holds a design column in each row, and `lams` falls."""
    (count, length), room = columns.shape, min(columns.shape) + 1
    out = np.zeros((len(lams), count))
    factors = np.zeros((room, length)), np.zeros((room, room))
    work = np.zeros((5, max(count, length) + 1))
    if not _walk(columns, z, lams, out, *factors, np.zeros(room, dtype=np.intp), work):
        raise ArithmeticError("The lasso's MAP did not converge: the penalty is too small for this design.")
    return out


@helper
def _solve_lower(L: Array, x: Array, size: int) -> None:
    """x <- L⁻¹ x."""
    for row in range(size):
        x[row] = (x[row] - dot(L[row], x, row)) / L[row, row]


@helper
def _solve_transposed(L: Array, x: Array, size: int) -> None:
    """x <- L'⁻¹ x."""
    for row in range(size - 1, -1, -1):
        x[row] /= L[row, row]
        add_multiple(x, -x[row], L[row], row)


@helper
def _append(column: Array, Q: Array, L: Array, size: int) -> float:
    """Gram-Schmidt, twice, into row `size` of Q and L. Returns the length of what is new in the column."""
    length = len(column)
    multiple(Q[size], 1.0, column, length)
    L[size].fill(0.0)
    for _ in range(2):
        for row in range(size):
            overlap = dot(Q[row], Q[size], length)
            L[size, row] += overlap
            add_multiple(Q[size], -overlap, Q[row], length)
    L[size, size] = math.sqrt(dot(Q[size], Q[size], length))
    multiple(Q[size], 1 / L[size, size], Q[size], length)
    return L[size, size]


@helper
def _remove(place: int, Q: Array, L: Array, active: Indices, signs: Array, w: Array, size: int) -> None:
    """Close the gap, and rotate L back to a triangle."""
    for row in range(place, size - 1):
        active[row], signs[row], w[row] = active[row + 1], signs[row + 1], w[row + 1]
        multiple(L[row], 1.0, L[row + 1], size)
    for row in range(place, size - 1):
        radius = math.hypot(L[row, row], L[row, row + 1])
        cos, sin = L[row, row] / radius, L[row, row + 1] / radius
        for i in range(row, size - 1):
            L[i, row], L[i, row + 1] = cos * L[i, row] + sin * L[i, row + 1], cos * L[i, row + 1] - sin * L[i, row]
        for i in range(Q.shape[1]):
            Q[row, i], Q[row + 1, i] = cos * Q[row, i] + sin * Q[row + 1, i], cos * Q[row + 1, i] - sin * Q[row, i]


@helper
def _advance(w: Array, signs: Array, step: Array, limit: float, size: int) -> tuple[int, float]:
    """Move w by up to limit * step. Returns which weight reached 0 first (or -1), and how far the move went."""
    blocking = -1
    for place in range(size):
        if step[place] * signs[place] < 0 and -w[place] / step[place] <= limit:
            blocking, limit = place, max(-w[place] / step[place], 0.0)
    if limit < math.inf:
        add_multiple(w, limit, step, size)
    return blocking, limit


@kernel()
def _walk(columns: Array, z: Array, lams: Array, out: Array, Q: Array, L: Array, active: Indices, work: Array) -> bool:
    count, length = columns.shape
    w, signs, step, residual, norms = work[0], work[1], work[2], work[3], work[4]
    for j in range(count):
        norms[j] = math.sqrt(dot(columns[j], columns[j], length))
    rounding, size = 1e-15 * math.sqrt(dot(z, z, length)), np.intp(0)
    for index in range(len(lams)):
        lam, entering, moves = lams[index], -1, 0
        while True:
            moves += 1
            if moves > 1000 + 100 * count:
                return False
            multiple(step, -lam, signs, size)
            _solve_lower(L, step, size)
            multiple(residual, 1.0, z, length)
            for place in range(size):
                step[place] += dot(Q[place], z, length)
                add_multiple(residual, -step[place], Q[place], length)
            _solve_transposed(L, step, size)
            add_multiple(step, -1.0, w, size)
            blocking, distance = _advance(w, signs, step, 1.0, size)
            if blocking >= 0:
                undone = active[blocking] == entering and distance == 0  # only rounding had asked for it
                _remove(blocking, Q, L, active, signs, w, size)
                size -= 1
                if undone:
                    break
                continue

            for place in range(size):
                out[index, active[place]] = 1.0
            entering, worst, sign = -1, 0.0, 0.0
            for j in range(count):
                if out[index, j] == 0:
                    pull = dot(columns[j], residual, length)
                    breach = abs(pull) - lam * (1 + 1e-11) - rounding * norms[j]
                    if breach > worst:
                        entering, worst, sign = j, breach, math.copysign(1.0, pull)
                out[index, j] = 0.0
            if entering < 0:
                break

            weight = 0.0
            if _append(columns[entering], Q, L, size) <= 1e-11 * norms[entering] or size == len(L) - 1:
                # The column is a mix of active ones. Trading them for it leaves the fit alone and lowers the penalty.
                multiple(step, -sign, L[size], size)
                _solve_transposed(L, step, size)
                blocking, weight = _advance(w, signs, step, math.inf, size)
                if blocking < 0:
                    break
                _remove(blocking, Q, L, active, signs, w, size)
                size -= 1
                _append(columns[entering], Q, L, size)
            active[size], signs[size], w[size] = entering, sign, sign * weight
            size += 1
        for place in range(size):
            out[index, active[place]] = w[place]
    return True
