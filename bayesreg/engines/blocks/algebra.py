"""Integrating weights out of a Gaussian, and drawing them back.

A symmetric matrix A = [X y]'[X y] + (the prior's precisions) holds all that the data say about the weights. Only its
upper triangle is used. Eliminating some weights, as in a Cholesky factorisation, leaves the same kind of matrix for
the others, with those integrated out. Once all are gone, the corner holds the squared error that nothing explains.
"""

import math

import numpy as np
from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import FortranIntegers, helper
from bayesreg.engines.compiled import add_multiple, dot, fortran

SMALL = 20  # below this size, calling LAPACK costs more than the sums themselves

_dpotrf = fortran("lapack", "dpotrf", 5)
_dtrsm = fortran("blas", "dtrsm", 11)
_dsyrk = fortran("blas", "dsyrk", 10)
# Fortran sees our arrays transposed: its lower triangle is our upper one.
_LOWER, _RIGHT, _TRANSPOSED, _AS_IS = (np.array([ord(letter)], np.uint8) for letter in "LRTN")
_ONE = np.ones(1)
_MINUS_ONE = -np.ones(1)


@helper
def eliminate(A: Array, start: int, stop: int, size: int, integers: FortranIntegers) -> None:
    """Integrate weights start to stop out of A[start:size, start:size]. Their rows become the Cholesky factor's."""
    if size - start <= SMALL:
        for i in range(start, stop):
            row = A[i]
            inverse = 1 / row[i]
            for j in range(i + 1, size):
                add_multiple(A[j, j:], -row[j] * inverse, row[j:], size - j)
            inverse = math.sqrt(inverse)
            for j in range(i, size):
                row[j] *= inverse
        return
    integers[0] = stop - start
    integers[1] = size - stop
    integers[2] = A.shape[1]
    gone, left, stride, failed = integers.ctypes, integers[1:].ctypes, integers[2:].ctypes, integers[3:].ctypes
    pivots, beside, rest = A[start, start:].ctypes, A[start, stop:].ctypes, A[stop, stop:].ctypes
    lower, one = _LOWER.ctypes, _ONE.ctypes
    _dpotrf(lower, gone, pivots, stride, failed)
    _dtrsm(_RIGHT.ctypes, lower, _TRANSPOSED.ctypes, _AS_IS.ctypes, left, gone, one, pivots, stride, beside, stride)
    _dsyrk(lower, _AS_IS.ctypes, left, gone, _MINUS_ONE.ctypes, beside, stride, one, rest, stride)
    if integers[3]:
        A[size - 1, size - 1] = math.nan


@helper
def log_determinant(U: Array, size: int) -> float:
    """Of a triangular factor."""
    total = 0.0
    product = 1.0
    for i in range(size):
        product *= U[i, i]
        if not 1e-100 < product < 1e100:
            total += math.log(product)
            product = 1.0
    return total + math.log(product)


@helper
def draw_back(rng: Generator, U: Array, sigma: float, weights: Array) -> None:
    """Draw the weights from their Gaussian, given the matrix from which all of them were eliminated."""
    size = len(weights)
    for i in range(size - 1, -1, -1):
        later = dot(U[i, i + 1 :], weights[i + 1 :], size - i - 1)
        weights[i] = (U[i, size] + sigma * rng.standard_normal() - later) / U[i, i]


@helper
def quadratic_form(A: Array, v: Array, start: int) -> float:
    """v'Av, over the entries from `start` on."""
    size = len(v)
    total = 0.0
    for i in range(start, size):
        total += v[i] * (2 * dot(A[i, i:], v[i:], size - i) - A[i, i] * v[i])
    return total
