"""The array types, random numbers, and how rows are cut so that no draws x rows array is ever large."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]

CHUNK_CELLS = 2**20


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Slices of `rows` small enough that a block of them, `width` wide, stays near 8 MB."""
    step = max(1, CHUNK_CELLS // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def generator(seed: int | tuple[int, ...]) -> np.random.Generator:
    """For samplers, a good part of whose time goes to random bits: SFC64 is NumPy's fastest source."""
    return np.random.Generator(np.random.SFC64(seed))


def subsample(rows: int, most: int, seed: int = 0) -> Indices:
    """All of range(rows), or a sorted random choice of `most` of them."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def quantiles(draws: Array, levels: Array) -> Array:
    """np.quantile(draws, levels, axis=0), several times quicker: a plain sort runs in SIMD."""
    places = np.asarray(levels) * (len(draws) - 1)
    below = np.floor(places).astype(np.intp)
    above = np.ceil(places).astype(np.intp)
    found = np.empty((len(places), draws.shape[1]))
    for some in chunks(draws.shape[1], 8 * len(draws)):
        ordered = draws[:, some].T.copy()
        ordered.sort()
        found[:, some] = (ordered[:, below] + (places - below) * (ordered[:, above] - ordered[:, below])).T
    return found


def scattered_ranks(count: int) -> Indices:
    """range(count) in an order without a trend, from steps of the golden ratio round a circle."""
    return np.argsort(np.argsort(np.arange(count) * 0.6180339887 % 1))
