"""BLAS and LAPACK, called from compiled kernels.

Fortran takes every argument by its address, `.ctypes`, so sizes come in small int32 arrays. It sees our arrays
transposed: its lower triangle, which it factors faster, is our upper one.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba.extending import get_cython_function_address

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import FortranIntegers, helper


def _fortran(library: str, name: str, arguments: int) -> Any:
    """Linked by name, not by address, so that kernels which call it can be cached on disk."""
    binding.add_symbol(f"bayesreg_{name}", get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return numba.types.ExternalFunction(f"bayesreg_{name}", numba.void(*[numba.types.voidptr] * arguments))


_dsyrk = _fortran("blas", "dsyrk", 10)
_dtrsm = _fortran("blas", "dtrsm", 11)
_dpotrf = _fortran("lapack", "dpotrf", 5)
_dsytrd = _fortran("lapack", "dsytrd", 10)
_LOWER, _RIGHT, _TRANSPOSED, _AS_IS = (np.array([ord(letter)], np.uint8) for letter in "LRTN")
_ZERO = np.zeros(1)
_ONE = np.ones(1)
_MINUS_ONE = -np.ones(1)


@helper
def outer_gram(A: Array, out: Array, sizes: FortranIntegers) -> None:
    """The upper triangle of out = A A'. `sizes` starts with A's two dimensions."""
    rows = sizes.ctypes
    columns = sizes[1:].ctypes
    _dsyrk(
        _LOWER.ctypes, _TRANSPOSED.ctypes, rows, columns, _ONE.ctypes, A.ctypes, columns, _ZERO.ctypes, out.ctypes, rows
    )


@helper
def cholesky(A: Array, sizes: FortranIntegers) -> bool:
    """Overwrite A's upper triangle with U, where A = U'U; False where it has none. `sizes` starts with A's."""
    _dpotrf(_LOWER.ctypes, sizes.ctypes, A.ctypes, sizes.ctypes, sizes[2:].ctypes)
    return sizes[2] == 0


@helper
def partial_cholesky(A: Array, start: int, stop: int, size: int, room: FortranIntegers) -> bool:
    """The steps start to stop of the Cholesky factorisation of A[:size, :size]. `room` has four places."""
    room[0] = stop - start
    room[1] = size - stop
    room[2] = A.shape[1]
    gone = room.ctypes
    left = room[1:].ctypes
    stride = room[2:].ctypes
    pivots = A[start, start:].ctypes
    beside = A[start, stop:].ctypes
    rest = A[stop, stop:].ctypes
    lower = _LOWER.ctypes
    one = _ONE.ctypes
    _dpotrf(lower, gone, pivots, stride, room[3:].ctypes)
    _dtrsm(_RIGHT.ctypes, lower, _TRANSPOSED.ctypes, _AS_IS.ctypes, left, gone, one, pivots, stride, beside, stride)
    _dsyrk(lower, _AS_IS.ctypes, left, gone, _MINUS_ONE.ctypes, beside, stride, one, rest, stride)
    return room[3] == 0


@helper
def tridiagonal_form(
    A: Array, diagonal: Array, beside: Array, reflectors: Array, work: Array, sizes: FortranIntegers
) -> None:
    """Rotate the symmetric A to three diagonals. `sizes` holds A's, that of `work`, and a place for the status."""
    size = sizes.ctypes
    outputs = diagonal.ctypes, beside.ctypes, reflectors.ctypes
    _dsytrd(_LOWER.ctypes, size, A.ctypes, size, *outputs, work.ctypes, sizes[1:].ctypes, sizes[2:].ctypes)
