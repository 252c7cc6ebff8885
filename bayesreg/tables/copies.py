"""Rows that repeat others exactly, and more often than coarse columns and replicated designs do by chance."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices, chunks, subsample
from bayesreg.tables.data import Data
from bayesreg.tables.rough import MOST_ROWS

MIN_DISTINCT = 10
MATTERS = 0.2  # the share of distinct rows with a copy from which intervals come out clearly too narrow
UNLIKELY = 0.1  # copies are beyond chance if chance would give a row fewer than this many


def without_copies(data: Data, named: tuple[str | None, ...]) -> Data:
    """The data with one of each set of copies. Rows are compared in y, the predictors and the columns `named`."""
    ordered = np.sort(data.y)
    if (ordered[1:] != ordered[:-1]).all():
        return data
    columns = [j for j, column in enumerate(data.columns) if column.predictor or column.name in named]
    for compared in (columns[:3], columns):  # the first few columns usually settle it
        inputs = _fingerprints(data.values, compared)
        rows = inputs + _fingerprints(data.y[:, None], [0], seed=1)
        ordered = np.sort(rows)
        if (ordered[1:] != ordered[:-1]).all():
            return data

    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    if len(first) < MIN_DISTINCT or _by_chance(data, columns, first, inputs[first], counts):
        return data
    # With few rows for the columns, even a few copies pass for an absence of noise.
    if np.mean(counts > 1) >= MATTERS or len(first) < 3 * len(columns):
        return data.without(~np.isin(np.arange(len(rows)), first), "copy")
    if np.mean(counts > 1) < MATTERS / 4:
        return data
    note = f"{len(rows) - len(first):,} rows repeat others exactly, which is too few to matter much, so they are kept"
    return replace(data, notes=(*data.notes, note))


def _by_chance(data: Data, columns: list[int], first: Indices, inputs: np.ndarray, counts: Indices) -> bool:
    """`first` are the distinct rows, `inputs` their predictors' fingerprints, `counts` how often each occurs."""
    settings, _ = pd.factorize(inputs)
    sizes = np.bincount(settings)
    y = data.y[first] / np.abs(data.y).max()
    if (sizes > 1).sum() > 0.02 * (counts > 1).sum():
        # The predictors do repeat with other targets, so it is a matter of how easily two targets tie.
        deviations = y - (np.bincount(settings, y) / sizes)[settings]
        noise = np.linalg.norm(deviations) / np.sqrt(len(y) - len(sizes))
        resolution = np.diff(np.unique(y)).min()
        tie = max(resolution / noise, _tie_chance(y[counts > 1]))
        return bool(tie * len(y) / len(sizes) > UNLIKELY / 2)
    sample = first[subsample(len(first), MOST_ROWS)]
    tie = np.prod([_tie_chance(data.values[sample, j]) for j in columns])
    return bool(tie * len(data.y) > UNLIKELY)


def _tie_chance(values: Array) -> float:
    """How often two different rows have the same value."""
    _, counts = np.unique(values, return_counts=True)
    return float(counts @ (counts - 1)) / max(len(values) * (len(values) - 1), 1)


def _fingerprints(values: Array, columns: list[int], seed: int = 0) -> np.ndarray:
    """A 64-bit number for each row, the same for rows that are equal in `columns`."""
    multipliers = pd.util.hash_array(2 * np.arange(1, len(columns) + 1) + seed) | np.uint64(1)
    prints = np.empty(len(values), np.uint64)
    for rows in chunks(len(values), len(columns)):
        cells = values[rows][:, columns] + 0.0  # minus zero becomes zero
        prints[rows] = pd.util.hash_array(cells.ravel()).reshape(cells.shape) @ multipliers
    return prints
