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
from bayesreg.engines.compiled import dot
from bayesreg.engines.lapack import outer_gram, partial_cholesky

SMALL = 20  # below this size, calling LAPACK costs more than the sums themselves


@helper
def eliminate(A: Array, start: int, stop: int, size: int, integers: FortranIntegers) -> None:
    """Integrate weights start to stop out of A[start:size, start:size]. Their rows become the Cholesky factor's."""
    if size - start > SMALL:
        if not partial_cholesky(A, start, stop, size, integers):
            A[size - 1, size - 1] = math.nan
        return
    end = np.uintp(size)  # unsigned indices spare numba the check for negative ones
    for i in range(np.uintp(start), np.uintp(stop)):
        inverse = 1 / A[i, i]
        for j in range(i + np.uintp(1), end):
            factor = A[i, j] * inverse
            for k in range(j, end):
                A[j, k] -= factor * A[i, k]
        inverse = math.sqrt(inverse)
        for j in range(i, end):
            A[i, j] *= inverse


@helper
def gram_of_rows(A: Array, out: Array, integers: FortranIntegers) -> None:
    """The upper triangle of out = A A'. With few rows, two by two is several times quicker than LAPACK."""
    size = len(A)
    if size > SMALL:
        outer_gram(A, out, integers)
        return
    for i in range(0, size, 2):
        for j in range(i, size, 2):
            next_i = min(i + 1, size - 1)
            next_j = min(j + 1, size - 1)
            a = A[i]
            b = A[next_i]
            c = A[j]
            d = A[next_j]
            ac = ad = bc = bd = 0.0
            for k in range(len(a)):
                ac += a[k] * c[k]
                ad += a[k] * d[k]
                bc += b[k] * c[k]
                bd += b[k] * d[k]
            out[i, j] = ac
            out[i, next_j] = ad
            out[next_i, j] = bc
            out[next_i, next_j] = bd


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
def draw_back(rng: Generator, U: Array, sigma: float, weights: Array, relaxation: float) -> None:
    """Draw the weights from their Gaussian, given the matrix from which all of them were eliminated.

    A negative `relaxation` lands them that far towards the other side of the mean from where they were (Adler 1981).
    """
    size = len(weights)
    for i in range(size):
        z = sigma * rng.standard_normal()
        if relaxation:
            before = dot(U[i, i:], weights[i:], size - i) - U[i, size]
            z = relaxation * before + math.sqrt(1 - relaxation**2) * z
        weights[i] = U[i, size] + z
    for i in range(size - 1, -1, -1):
        weights[i] = (weights[i] - dot(U[i, i + 1 :], weights[i + 1 :], size - i - 1)) / U[i, i]


@helper
def quadratic_form(A: Array, v: Array, start: int) -> float:
    """v'Av, over the entries from `start` on."""
    size = len(v)
    total = 0.0
    for i in range(start, size):
        total += v[i] * (2 * dot(A[i, i:], v[i:], size - i) - A[i, i] * v[i])
    return total
