"""Small pieces for compiled samplers: a slice sampler, and quick logs and exponentials of many numbers."""

import math
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

import numba
import numpy as np
from numba import types
from numpy.random import Generator
from numpy.typing import NDArray

from bayesreg.common.arrays import Array, Indices

# Sums may be reordered, for SIMD; infinities and NaNs keep their meaning, since a Metropolis step relies on them.
# No kernel allocates, so reference counting is off.
OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}
# Called only from kernels, so it needs neither a Python wrapper nor a cache entry. Inlined, or a kernel fresh from
# the compiler would round differently from the same one out of the cache, and a seed would not fix the draws.
helper: Callable[..., Any] = numba.extending.register_jitable(forceinline=True, **OPTIONS)

RNG = numba.typeof(np.random.default_rng(0))
Vector = Annotated[Array, types.f8[::1]]
Matrix = Annotated[Array, types.f8[:, ::1]]
Cube = Annotated[Array, types.f8[:, :, ::1]]
Integers = Annotated[Indices, types.intp[::1]]
IntegerMatrix = Annotated[Indices, types.intp[:, ::1]]
FortranIntegers = Annotated[NDArray[np.int32], types.i4[::1]]

FIRST_BRACKET = 4.0
WIDEST_BRACKET = 30.0
BRACKET_PER_JUMP = 14
SLICE_STEPS = 2  # one step moves the centre well, but takes two to forget that it was in a tail
MOST_TRIES = 100


def numba_type(hint: Any) -> Any:
    """numba's type for a number, one of the array types above, or a NamedTuple of those."""
    if hasattr(hint, "_fields"):
        members = [numba_type(member) for member in get_type_hints(hint, include_extras=True).values()]
        return types.BaseTuple.from_types(members, hint)
    return {float: types.f8, int: types.intp, bool: types.b1}.get(hint) or hint.__metadata__[0]


def slice_sampler(log_density: Callable[..., float]) -> Callable[..., float]:
    """From log_density(x, *given), make move(rng, x, brackets, which, rate, given), which returns the next x.

    A step picks a height under the density at x, and tries points in a bracket around x, shrinking it until one lies
    above that height (Neal 2003). The bracket's width, `brackets[which]`, adapts at `rate`. The last call of
    `log_density` is at the point returned, so whatever that call leaves in work arrays can be used.
    """
    density = helper(log_density)

    def move(rng: Generator, start: float, brackets: Array, which: int, rate: float, given: Any) -> float:
        here = x = low = high = start
        height = -math.inf
        steps = 0
        tries = MOST_TRIES  # so that the first point, which is the start itself, is taken
        while True:
            value = density(x, *given)
            tries += 1
            if value > height or tries == 1 + MOST_TRIES:
                if steps == SLICE_STEPS:
                    break
                steps += 1
                tries = 0
                here = x
                height = value - rng.standard_exponential()
                low = here - brackets[which] * rng.random()
                high = low + brackets[which]
            elif x < here:
                low = x
            else:
                high = x
            x = here if tries == MOST_TRIES else low + (high - low) * rng.random()
        if rate > 0:
            wanted = min(BRACKET_PER_JUMP * abs(x - start) + 1e-9, WIDEST_BRACKET)
            brackets[which] *= (wanted / brackets[which]) ** rate
        return x

    move.__qualname__ = f"move_by_{log_density.__name__}"
    return helper(move)


def scale_sampler(log_density: Callable[..., float]) -> Callable[..., float]:
    """From the log density of log(scale), make move(rng, scale, unit, brackets, which, rate, given).

    A scale that may be 0 has an endless tail in logs, into which a chain strays for long. This move slices along
    asinh(scale / unit), which is the log for large scales and has no tail near 0.
    """
    density = helper(log_density)

    def along_asinh(x: float, unit: float, given: Any) -> float:
        relative = math.sinh(x)
        if not relative > 1e-12:
            return -math.inf
        return density(math.log(unit * relative), *given) + math.log(1 + 1 / relative**2) / 2

    along_asinh.__name__ = along_asinh.__qualname__ = f"{log_density.__name__}_along_asinh"
    step = slice_sampler(along_asinh)

    def move(rng: Generator, scale: float, unit: float, brackets: Array, which: int, rate: float, given: Any) -> float:
        start = math.asinh(max(scale / unit, 2e-12))
        return unit * math.sinh(step(rng, start, brackets, which, rate, (unit, given)))

    move.__qualname__ = f"move_scale_by_{log_density.__name__}"
    return helper(move)


@helper
def sum_of_logs(values: Array) -> float:
    """One log for every 64 values, as multiplying is many times quicker."""
    total = 0.0
    for start in range(0, len(values), 64):
        some = values[start : start + 64]
        product = 1.0
        for index in range(len(some)):
            product *= some[index]
        if 1e-300 < product < 1e300:
            total += math.log(product)
        else:
            for index in range(len(some)):
                total += math.log(some[index])
    return total


@helper
def quick_exp(x: float) -> float:
    """exp(x / 256) by its series, squared eight times: good to 1e-11 within ±20, and it runs in SIMD."""
    y = min(max(x, -100.0), 100.0) * (1 / 256)
    result = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720 + y * (1 / 5040)))))))
    for _ in range(8):
        result *= result
    return result
