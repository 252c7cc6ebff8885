"""Rows that repeat others exactly, and more often than coarse columns and replicated designs do by chance."""

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices, chunks, subsample
from bayesreg.tables.data import Data
from bayesreg.tables.rough import MOST_ROWS

MIN_DISTINCT = 10
# Where few rows repeat, but many times, they were not pasted. They are of a common kind, as idle customers are.
FEW = 0.01  # of the distinct rows
MANY_TIMES = 4
COARSE = 0.1  # a table in which chance gives a row more copies than this says nothing by having them
LEEWAY = 4  # times as many copies as were reckoned may still be chance, since columns go together


def without_copies(data: Data, named: tuple[str | None, ...]) -> Data:
    """The data with one of each set of copies. Rows are compared in y, the predictors and the columns `named`."""
    if _all_differ(data.y):
        return data
    columns = [j for j, column in enumerate(data.columns) if column.predictor or column.name in named]
    for compared in (columns[:3], columns):  # the first few columns usually settle it
        inputs = _fingerprints(data.values, compared)
        rows = inputs + _fingerprints(data.y[:, None], [0], seed=1)
        if _all_differ(rows):
            return data

    from scipy.special import pdtrc

    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    copied = int((counts > 1).sum())
    common_kind = copied < FEW * len(first) and counts.max() >= MANY_TIMES
    wide = len(first) < 3 * len(columns)  # then any copies pass for an absence of noise
    if len(first) < MIN_DISTINCT or (common_kind and not wide):
        return data
    by_chance = _copies_by_chance(data, columns, first, inputs[first], counts)
    expected = LEEWAY * by_chance * len(first) / 2
    if by_chance > COARSE or pdtrc(copied - 1, expected) > 0.01:  # Poisson's chance of at least so many
        return data
    return data.without(~np.isin(np.arange(len(rows)), first), "copy")


def _all_differ(values: np.ndarray) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] != ordered[:-1]).all())


def _copies_by_chance(data: Data, columns: list[int], first: Indices, inputs: np.ndarray, counts: Indices) -> float:
    """For each row. `first` are the distinct rows, `inputs` their predictors' fingerprints, `counts` their number."""
    settings, _ = pd.factorize(inputs)
    sizes = np.bincount(settings)
    y = data.y[first] / np.abs(data.y).max()
    if (sizes > 1).sum() > 0.02 * (counts > 1).sum():
        # The predictors do repeat with other targets, so it is a matter of how easily two targets tie.
        deviations = y - (np.bincount(settings, y) / sizes)[settings]
        noise = np.linalg.norm(deviations) / np.sqrt(len(y) - len(sizes))
        resolution = np.diff(np.unique(y)).min()
        tie = max(resolution / noise, _tie_chance(y[counts > 1]))
        return float(2 * tie * len(y) / len(sizes))
    sample = first[subsample(len(first), MOST_ROWS)]
    tie = np.prod([_tie_chance(data.values[sample, j]) for j in columns])
    return float(tie * len(data.y))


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
