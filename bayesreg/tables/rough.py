"""A rough least-squares fit, for judging a table before any model is chosen. It sees a few thousand rows at most."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesreg.common.arrays import Array, Indices
from bayesreg.tables.data import Data

MOST_ROWS = 3000
MOST_FEATURES = 100


def other_predictors(data: Data, excluded: int | None = None) -> list[int]:
    return [j for j, column in enumerate(data.columns) if column.predictor and j != excluded]


class Features(NamedTuple):
    lines: Array  # a constant, then standardised numbers and levels
    bends: Array  # for the best of those numbers


def features(data: Data, rows: Indices, columns: Sequence[int]) -> Features:
    """Those numbers and levels of `columns` that follow y best, as many as `rows` can afford."""
    numbers = [j for j in columns if data.columns[j].kind != "category"]
    parts = [data.values[np.ix_(rows, numbers)]]
    for j in columns:
        if data.columns[j].kind == "category":
            parts.append(data.values[rows, j, None] == np.arange(min(len(data.columns[j].levels), MOST_FEATURES)))
    lines = standardised(np.hstack(parts))
    best = np.argsort(-np.abs(standardised(data.y[rows]) @ lines))[: min(len(rows) // 4, MOST_FEATURES)]
    bent = best[best < len(numbers)][: min(len(rows) // 30, 15)]
    return Features(np.column_stack([np.ones(len(rows)), lines[:, best]]), bends(lines[:, bent]))


def bends(z: Array) -> Array:
    """A square and a cube for each standardised column, softly clipped so that no far row takes them over."""
    clipped = np.tanh(z / 2)
    return np.column_stack([clipped**2, clipped**3])


def standardised(values: Array) -> Array:
    """Each column with mean 0 and sd 1, and 0 for a missing cell."""
    present = np.isfinite(values)
    count = np.maximum(present.sum(axis=0), 1)
    values = np.where(present, values, 0.0)
    values = values / np.maximum(np.abs(values).max(axis=0), 1e-300)  # so that squares cannot overflow
    centred = (values - values.sum(axis=0) / count) * present
    return centred / np.maximum(np.sqrt((centred**2).sum(axis=0) / count), 1e-12)


def residuals(matrix: Array, y: Array) -> tuple[Array, int]:
    """What least squares leaves of y, and the degrees of freedom that it spent."""
    directions, sizes, _ = np.linalg.svd(matrix, full_matrices=False)
    directions = directions[:, sizes > 1e-8 * np.sqrt(len(matrix))]
    return y - directions @ (directions.T @ y), directions.shape[1]


def tamed(left: Array) -> Array:
    """Residuals with their tails cut off, so that a few outliers cannot pass for a pattern."""
    limit = 4 * np.abs(left).mean()
    return np.clip(left, -limit, limit)


def slope(others: Array, x: Array, y: Array) -> tuple[float, float, float]:
    """The slope of y on x beside the features `others`, its standard error, and the noise sd."""
    size = np.abs(x).max() or 1.0
    unit = np.abs(y).max() or 1.0
    left, spent = residuals(others, np.column_stack([x / size, y / unit]))
    own, unexplained = left.T
    spread = max(own @ own, 1e-24)
    estimate = own @ unexplained / spread
    noise = np.linalg.norm(unexplained - estimate * own) / np.sqrt(max(len(y) - spent - 1, 1))
    return float(estimate * unit / size), float(noise / np.sqrt(spread) * unit / size), float(noise * unit)
