"""What the compiled kernels share: a cache that notices changes, and small vector loops."""

import inspect
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba import types
from numba.core import event

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import OPTIONS, RNG, Vector, helper, numba_type
from bayesreg.engines import snapshots
from bayesreg.priors.base import Mixture

# The signatures of a prior's three `Mixture` functions.
VECTOR = numba_type(Vector)
REFRESH = types.void(RNG, VECTOR, types.f8, VECTOR, VECTOR)
PRECISIONS = types.f8(VECTOR, types.f8, VECTOR, VECTOR)
LOG_DENSITY = types.f8(VECTOR, types.f8, VECTOR)
MIXTURE = [types.FunctionType(signature) for signature in (REFRESH, PRECISIONS, LOG_DENSITY)]


def _source_files(function: Any, found: set[Path]) -> set[Path]:
    """The function's own file, and those of the functions that it can reach."""
    found.add(Path(function.__code__.co_filename))
    for value in function.__globals__.values():
        if inspect.isfunction(value) and snapshots.is_ours(value) and Path(value.__code__.co_filename) not in found:
            _source_files(value, found)
    return found


class _Notice(event.Listener):
    """Says once that compiling has begun. numba sends no event for a kernel that it finds in its cache."""

    def __init__(self, text: str | None) -> None:
        self.text = text

    def on_start(self, _: Any) -> None:
        if self.text:
            print(self.text, file=sys.stderr, flush=True)
        self.text = None

    def on_end(self, _: Any) -> None:
        pass


def kernel(*signature: Any, compiler: Any = numba.njit, notice: str | None = None) -> Callable[[Any], Any]:
    """Compile, and cache on disk wherever numba finds a place. A slow one can show a `notice` meanwhile.

    numba notices a change only in the function's own file. It names the cache after the function, so a digest of
    the files that its helpers come from goes into that name.
    """

    def decorate(function: Any) -> Any:
        files = sorted(_source_files(function, set()))
        digest = zlib.crc32(b"".join(file.read_bytes() for file in files if file.is_file()))
        function.__qualname__ += f"_{digest:x}"
        try:
            with event.install_listener("numba:compile", _Notice(notice)):
                return compiler(*signature, cache=True, **OPTIONS)(function)
        except RuntimeError:  # nowhere to write, or a function typed at a prompt
            return compiler(*signature, **OPTIONS)(function)

    return decorate


_compiled_functions: dict[Any, Any] = {}


def compile_function(function: Callable[..., Any], signature: Any) -> Any:
    """A prior's plain function as a C callback, which a kernel takes as an argument.

    numba's cache knows nothing of the globals that a user's function reads, so their digest goes into its name.
    """
    version = "" if snapshots.is_ours(function) else snapshots.digest(function)
    key = (function, signature, version)
    if key not in _compiled_functions:
        copy = snapshots.fresh_copy(function, as_helper=helper)
        copy.__qualname__ += version
        _compiled_functions[key] = kernel(signature, compiler=numba.cfunc)(copy)
    return _compiled_functions[key]


def compile_mixture(mixture: Mixture) -> list[Any]:
    """A prior's three functions, for a kernel whose signature has `MIXTURE`."""
    return [
        compile_function(mixture.refresh, REFRESH),
        compile_function(mixture.precisions, PRECISIONS),
        compile_function(mixture.log_density, LOG_DENSITY),
    ]


@helper
def dot(a: Array, b: Array, size: int) -> float:
    total = 0.0
    for index in range(size):
        total += a[index] * b[index]
    return total


@helper
def add_multiple(target: Array, factor: float, source: Array, size: int) -> None:
    """target += factor * source, in the first `size` places."""
    for index in range(size):
        target[index] += factor * source[index]


@helper
def multiple(target: Array, factor: float, source: Array, size: int) -> None:
    """target = factor * source, in the first `size` places."""
    for index in range(size):
        target[index] = factor * source[index]
