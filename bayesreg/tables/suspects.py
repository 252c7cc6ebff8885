"""Cells that look mistyped: far beyond even their column's own tail, in a row that is otherwise ordinary."""

from collections import Counter
from dataclasses import replace

import numpy as np

from bayesreg.common.arrays import Array, Indices, Mask, subsample
from bayesreg.tables import rough
from bayesreg.tables.choices import Suspect
from bayesreg.tables.data import Data

MIN_ROWS = 10
MOST_IN_A_COLUMN = 3  # and one in a hundred rows; more than that are a heavy tail
LEAP = 6  # how many times as far from the median as the next value a wild one lies, at least


def without_suspects(data: Data, low: Array, high: Array) -> Data:
    """The data without the rows that hold such a cell. `low` and `high` are the columns' bounds."""
    if len(data.y) < MIN_ROWS:
        return data
    wild: dict[int | None, Indices] = {}  # by column; None is the target
    if _may_be_wild(data.y[:, None], data.y.min(), data.y.max())[0]:
        wild[None] = _wild_rows(data.y)
    for index in np.flatnonzero(_may_be_wild(data.values, low, high)).tolist():
        if data.columns[index].predictor and data.columns[index].kind != "category":
            wild[index] = _wild_rows(data.values[:, index])
    wild_cells = Counter(row for rows in wild.values() for row in rows.tolist())
    if not wild_cells:
        return data
    ordinary = np.setdiff1d(subsample(len(data.y), rough.MOST_ROWS), list(wild_cells))
    if len(ordinary) < MIN_ROWS - 1:
        return data

    suspects = {}
    for j, rows in wild.items():
        for row in rows.tolist():
            if wild_cells[row] > 1:  # a row that is extreme in several ways is a giant, not a slip of the hand
                continue
            suspect = _in_target(data, row, ordinary) if j is None else _in_predictor(data, row, j, ordinary)
            if suspect is not None:
                suspects[row] = suspect
    unwanted = np.isin(np.arange(len(data.y)), list(suspects))
    return replace(data.without(unwanted, "suspect"), suspects=tuple(suspects.values()))


def _wild_rows(values: Array) -> Indices:
    """The few rows, if any, that stand apart from the rest by far more than the column's tail leads one to expect.

    In a tail like a power law's, the log distance grows from the second farthest value to the farthest by about the
    mean excess of the values before them (Hill's estimate). Eight times that is no accident.
    """
    rows = np.flatnonzero(np.isfinite(values))
    if len(rows) < MIN_ROWS:
        return rows[:0]
    distance = np.abs(values[rows] - np.median(values[rows]))
    tail = min(max(len(rows) // 4, 3), 20)
    most = min(max(len(rows) // 100, 1), MOST_IN_A_COLUMN)
    farthest = np.argpartition(-distance, most + tail)[: most + tail + 1]
    farthest = farthest[np.argsort(-distance[farthest])]
    if distance[farthest[-1]] == 0:  # nearly constant: there is no tail to go by
        return rows[:0]
    logs = np.log(distance[farthest])
    for count in range(most, 0, -1):
        usual_step = np.mean(logs[count : count + tail] - logs[count + tail])
        if logs[count - 1] - logs[count] > max(np.log(LEAP), 8 * usual_step):
            return rows[farthest[:count]]
    return rows[:0]


def _may_be_wild(values: Array, low: Array | float, high: Array | float) -> Mask:
    """A quick look at all columns at once: whether hardly a row comes anywhere near the farthest value."""
    sample = np.sort(values[:: max(1, len(values) // 200)], axis=0)  # missing cells go last
    median = sample[np.isfinite(sample).sum(axis=0) // 2, np.arange(sample.shape[1])]
    with np.errstate(invalid="ignore"):  # a column that is no predictor may be infinite
        reach = np.maximum(high - median, median - low)
        return (np.abs(sample - median) > reach / (LEAP - 2)).sum(axis=0) <= MOST_IN_A_COLUMN


def _in_predictor(data: Data, row: int, j: int, ordinary: Indices) -> Suspect | None:
    """The cell is suspect if the row's y is what an ordinary value would give, and far from what this one would."""
    rows = np.append(ordinary[~np.isnan(data.values[ordinary, j])], row)
    if len(rows) < MIN_ROWS:
        return None
    x = data.values[rows, j]
    y = data.y[rows]
    others = rough.features(data, rows, rough.other_predictors(data, j)).lines
    slope, _, noise = rough.slope(others[:-1], x[:-1], y[:-1])
    seen = y[-1] - y[:-1].mean()
    expected = slope * (x[-1] - x[:-1].mean())
    if abs(seen) > 4 * y[:-1].std() or abs(seen - expected) < max(abs(seen), 5 * noise):
        return None
    sway = _sway(data, rows)
    pulled, _, _ = rough.slope(others * sway[:, None], x * sway, y * sway)
    suspect = _suspect(data, row, data.columns[j].name, data.values[:, j], pulled, slope)
    return replace(suspect, date=data.columns[j].kind == "date")


def _in_target(data: Data, row: int, ordinary: Indices) -> Suspect | None:
    """The cell is suspect unless the row's predictors account for a good part of its distance from the rest."""
    rows = np.append(ordinary, row)
    y = data.y[rows]
    matrix = rough.features(data, rows, rough.other_predictors(data)).lines
    weights = np.linalg.lstsq(matrix[:-1], y[:-1])[0]
    miss = y - matrix @ weights
    if abs(miss[-1]) < 0.75 * abs(y[-1] - y[:-1].mean()):
        return None
    sway = _sway(data, rows)
    left, spent = rough.residuals(matrix * sway[:, None], y * sway)
    pulled = np.linalg.norm(left) / np.sqrt(len(rows) - spent)
    noise = np.linalg.norm(miss[:-1]) / np.sqrt(len(ordinary) - spent)
    return _suspect(data, row, data.target, data.y, float(pulled), float(noise))


def _sway(data: Data, rows: Indices) -> Array:
    """Factors that give the last of a sample of rows only the say that it has in the whole table."""
    sway = np.ones(len(rows))
    if len(data.y) > rough.MOST_ROWS:
        sway[-1] = np.sqrt(rough.MOST_ROWS / len(data.y))
    return sway


def _suspect(data: Data, row: int, name: str, values: Array, with_row: float, without_row: float) -> Suspect:
    rest = np.delete(values, _wild_rows(values))
    low = float(np.nanmin(rest))
    high = float(np.nanmax(rest))
    return Suspect(data.row_name(row), name, float(values[row]), low, high, with_row, without_row)
