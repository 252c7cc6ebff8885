"""The lasso's MAP by an active-set method (Osborne, Presnell & Turlach 2000), on an updated QR factorisation.

With the non-zero weights A and their signs s fixed, the optimum solves  X_A'(z - X_A w) = lam s.  Walk towards it,
dropping a weight that reaches 0 on the way; there, add the column that most breaks |x_j'r| <= lam. Every move
lowers the objective, so the walk ends, at the optimum, with exact zeros.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesreg.common.arrays import Array, Indices, Mask
from bayesreg.common.kernel_tools import helper
from bayesreg.engines.compiled import add_multiple, dot, kernel, multiple

NONE = -1  # in place of an index


class Active(NamedTuple):
    """The non-zero weights, in the first `size` places of each array. X_A' = L Q, and Q has orthonormal rows."""

    columns: Indices
    w: Array
    signs: Array
    step: Array  # the direction in which w is to move
    L: Array
    Q: Array


class Candidates(NamedTuple):
    """All the design's columns."""

    columns: Array  # one in each row
    norms: Array
    is_active: Mask


def lasso_path(columns: Array, z: Array, lams: Array) -> Array:
    """The weights at each of `lams`, which fall. `columns` holds a design column in each row."""
    count, length = columns.shape
    room = min(count, length) + 1
    active = Active(
        columns=np.zeros(room, dtype=np.intp),
        w=np.zeros(room),
        signs=np.zeros(room),
        step=np.zeros(room),
        L=np.zeros((room, room)),
        Q=np.zeros((room, length)),
    )
    candidates = Candidates(columns, norms=np.empty(count), is_active=np.zeros(count, dtype=bool))
    path = np.zeros((len(lams), count))
    # Plain tuples go in: numba would take longer to type named ones than a small path takes to solve.
    if not _follow_path(tuple(candidates), tuple(active), z, np.empty(length), lams, path):
        raise ArithmeticError("The lasso's MAP did not converge: the penalty is too small for this design.")
    return path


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
def _factor_in(column: Array, active: Active, size: int) -> float:
    """Gram-Schmidt, twice, into row `size` of Q and L. Returns the length of what is new in the column."""
    length = len(column)
    new = active.Q[size]
    multiple(new, 1.0, column, length)
    active.L[size].fill(0.0)
    for _ in range(2):
        for row in range(size):
            overlap = dot(active.Q[row], new, length)
            active.L[size, row] += overlap
            add_multiple(new, -overlap, active.Q[row], length)
    norm = math.sqrt(dot(new, new, length))
    active.L[size, size] = norm
    multiple(new, 1 / norm, new, length)
    return norm


@helper
def _rotated(first: float, second: float, cos: float, sin: float) -> tuple[float, float]:
    return cos * first + sin * second, cos * second - sin * first


@helper
def _remove(place: int, active: Active, candidates: Candidates, size: int) -> None:
    """Close the gap, and rotate L back to a triangle."""
    L = active.L
    Q = active.Q
    candidates.is_active[active.columns[place]] = False
    for row in range(place, size - 1):
        active.columns[row] = active.columns[row + 1]
        active.signs[row] = active.signs[row + 1]
        active.w[row] = active.w[row + 1]
        multiple(L[row], 1.0, L[row + 1], size)
    for row in range(place, size - 1):
        radius = math.hypot(L[row, row], L[row, row + 1])
        cos = L[row, row] / radius
        sin = L[row, row + 1] / radius
        for i in range(row, size - 1):
            L[i, row], L[i, row + 1] = _rotated(L[i, row], L[i, row + 1], cos, sin)
        for i in range(Q.shape[1]):
            Q[row, i], Q[row + 1, i] = _rotated(Q[row, i], Q[row + 1, i], cos, sin)


@helper
def _aim(active: Active, z: Array, lam: float, residual: Array, size: int) -> None:
    """Set `active.step` to reach the optimum for these columns and signs, and `residual` to what that leaves of z."""
    step = active.step
    multiple(step, -lam, active.signs, size)
    _solve_lower(active.L, step, size)
    multiple(residual, 1.0, z, len(z))
    for place in range(size):
        step[place] += dot(active.Q[place], z, len(z))
        add_multiple(residual, -step[place], active.Q[place], len(z))
    _solve_transposed(active.L, step, size)
    add_multiple(step, -1.0, active.w, size)


@helper
def _advance(active: Active, limit: float, size: int) -> tuple[int, float]:
    """Move w by up to `limit` steps. Returns the place of the weight that reached 0 first, and how far it went."""
    blocking = NONE
    distance = limit
    for place in range(size):
        if active.step[place] * active.signs[place] < 0:  # heading for 0
            reach = -active.w[place] / active.step[place]
            if reach <= distance:
                blocking = place
                distance = max(reach, 0.0)
    if distance < math.inf:
        add_multiple(active.w, distance, active.step, size)
    return blocking, distance


@helper
def _worst_breach(candidates: Candidates, residual: Array, lam: float, rounding: float) -> tuple[int, float]:
    """The idle column whose pull on the residual most exceeds lam, and the sign of that pull."""
    entering = NONE
    sign = 0.0
    worst = 0.0
    for j in range(len(candidates.columns)):
        if not candidates.is_active[j]:
            pull = dot(candidates.columns[j], residual, len(residual))
            breach = abs(pull) - lam * (1 + 1e-11) - rounding * candidates.norms[j]
            if breach > worst:
                entering = j
                sign = math.copysign(1.0, pull)
                worst = breach
    return entering, sign


@helper
def _enter(entering: int, sign: float, active: Active, candidates: Candidates, size: int) -> int:
    """Make a column active. Returns the new size, or NONE if nothing is to be gained by it."""
    column = candidates.columns[entering]
    weight = 0.0
    if _factor_in(column, active, size) <= 1e-11 * candidates.norms[entering] or size == len(active.L) - 1:
        # The column is a mix of active ones. Trading them for it leaves the fit alone and lowers the penalty.
        multiple(active.step, -sign, active.L[size], size)
        _solve_transposed(active.L, active.step, size)
        blocking, weight = _advance(active, math.inf, size)
        if blocking == NONE:
            return NONE
        _remove(blocking, active, candidates, size)
        size -= 1
        _factor_in(column, active, size)
    active.columns[size] = entering
    active.signs[size] = sign
    active.w[size] = sign * weight
    candidates.is_active[entering] = True
    return size + 1


@helper
def _walk(candidates: Candidates, active: Active, z: Array, residual: Array, lam: float, size: int) -> int:
    """From the active set as it is to the optimum at lam. Returns its size there, or NONE if the walk does not end."""
    rounding = 1e-15 * math.sqrt(dot(z, z, len(z)))
    entering = NONE
    for _ in range(1000 + 100 * len(candidates.columns)):
        _aim(active, z, lam, residual, size)
        blocking, distance = _advance(active, 1.0, size)
        if blocking != NONE:
            only_rounding_asked = active.columns[blocking] == entering and distance == 0
            _remove(blocking, active, candidates, size)
            size -= 1
            if only_rounding_asked:
                return size
            continue

        entering, sign = _worst_breach(candidates, residual, lam, rounding)
        if entering == NONE:
            return size
        new_size = _enter(entering, sign, active, candidates, size)
        if new_size == NONE:
            return size
        size = new_size
    return NONE


@kernel()
def _follow_path(all_columns: tuple, active_set: tuple, z: Array, residual: Array, lams: Array, path: Array) -> bool:
    """Fill a row of `path` for each lam, starting each walk where the last one ended."""
    candidates = Candidates(*all_columns)
    active = Active(*active_set)
    for j in range(len(candidates.columns)):
        candidates.norms[j] = math.sqrt(dot(candidates.columns[j], candidates.columns[j], len(z)))
    size = np.intp(0)
    for index in range(len(lams)):
        size = _walk(candidates, active, z, residual, lams[index], size)
        if size == NONE:
            return False
        for place in range(size):
            path[index, active.columns[place]] = active.w[place]
    return True
