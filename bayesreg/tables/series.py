"""Finding the column that orders the rows in time: along it the residuals are alike, whatever curve is fitted."""

import numpy as np

from bayesreg.common.arrays import Array, Indices
from bayesreg.tables import hints, rough
from bayesreg.tables.data import Data

MIN_ROWS = 20
MOST_CANDIDATES = 5
MOST_BENDS = 30
CORRELATIONS = np.array([0.0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.97])
# In deviance, -2 log likelihood. Chance gives correlated noise these leads in one table of 1,000, and one of 50.
CLEAR_GAIN = 11.0
LEAST_GAIN = 4.0
ROWS_PER_GAIN = 12


def find_time(data: Data) -> int | None:
    """The date or time column along which the noise is most clearly correlated; None if there is none."""
    if len(data.y) < MIN_ROWS:
        return None
    dates = [j for j, column in enumerate(data.columns) if column.kind == "date"]
    numbers = [j for j, column in enumerate(data.columns) if column.kind == "number" and hints.like_time(column.name)]
    gains = {j: _gain_from_correlation(data, j) for j in (dates + numbers)[:MOST_CANDIDATES]}
    # A short series cannot give much evidence, and to miss one does more harm than to take independent rows for one.
    needed = CLEAR_GAIN if data.binary else np.clip(len(data.y) / ROWS_PER_GAIN, LEAST_GAIN, CLEAR_GAIN)
    return max((j for j in gains if gains[j] > needed), key=lambda j: round(gains[j]), default=None)


def _gain_from_correlation(data: Data, j: int) -> float:
    """By how much the best curve along column j with AR(1) noise beats the best curve with independent noise.

    A missed bend makes neighbours alike too, but there a curve with independent noise does as well.
    """
    rows = _earliest(data.values[:, j])
    times = data.values[rows, j]
    if len(rows) < MIN_ROWS or 2 * np.count_nonzero(np.diff(times)) < len(rows):  # such as a car's model year
        return 0.0
    lines, bends = rough.features(data, rows, rough.other_predictors(data, j))
    lines = np.column_stack([lines, rough.standardised(times - times[0])])
    curves = _curves(times)
    if data.binary:  # the logistic model's only curve is its S: any other bend in time calls for its stretches
        straight = data.y[rows] - rough.residuals(lines, data.y[rows])[0]
        bends = np.column_stack([straight**2, straight**3])
        curves = curves[:, :0]
    matrix = np.column_stack([lines, bends, curves])
    # What each feature must gain to be worth having: AIC's price for a predictor's bend, and more for one in time.
    cost = np.repeat([0.0, 2.0, np.log(len(rows)) + 1], [lines.shape[1], bends.shape[1], curves.shape[1]])
    y = rough.standardised(data.y[rows])
    left, _ = rough.residuals(np.column_stack([lines, bends]), y)
    squares, volumes = _nested_fits(matrix, y - left + rough.tamed(left))
    if squares[0, -1] < 1e-6 * len(rows):  # there is no noise
        return 0.0

    # Deviances: a row for each correlation, a column for each number of features. Among the correlations, the
    # restricted likelihood is the judge, as the plain one lets smooth features soak up correlated noise.
    independent = len(rows) * np.log(squares[0]) + np.cumsum(cost)
    free = len(rows) - np.arange(1, matrix.shape[1] + 1)
    restricted = free * np.log(squares) + volumes - np.log1p(-(CORRELATIONS[:, None] ** 2))
    correlated = independent + restricted - restricted[0]
    with_all_lines = slice(lines.shape[1] - 1, None)
    return float(independent[with_all_lines].min() - correlated[:, with_all_lines].min())


def _nested_fits(matrix: Array, y: Array) -> tuple[Array, Array]:
    """For each of CORRELATIONS and each k: the sum of squares left by the first k features, and their log det X'X.

    AR(1) noise is independent in row[t] - rho * row[t - 1], whose Gram matrix is a quadratic in rho.
    """
    both = np.column_stack([matrix, y])
    lagged = both[1:].T @ both[:-1]
    rho = CORRELATIONS[:, None, None]
    gram = both.T @ both - rho * (lagged + lagged.T) + rho**2 * (both[1:-1].T @ both[1:-1])
    jitter = 1e-9 * len(y) * (1 + rho**2) * np.eye(both.shape[1])  # for features that repeat one another
    factor = np.linalg.cholesky(gram + jitter)
    squares = np.cumsum(factor[:, -1, :0:-1] ** 2, axis=1)[:, ::-1]
    volumes = 2 * np.cumsum(np.log(np.diagonal(factor, axis1=1, axis2=2)[:, :-1]), axis=1)
    return squares, volumes


def _earliest(times: Array) -> Indices:
    """The first rows in time, in order; none if many rows have no time."""
    rows = np.flatnonzero(np.isfinite(times))
    if len(rows) < 0.9 * len(times):
        return rows[:0]
    if len(rows) > rough.MOST_ROWS:
        rows = rows[np.argpartition(times[rows], rough.MOST_ROWS)[: rough.MOST_ROWS]]
    rows = np.random.default_rng(0).permutation(rows)  # a file sorted by y must not decide the order of ties
    return rows[np.argsort(times[rows], kind="stable")]


def _curves(times: Array) -> Array:
    """Polynomials of rising degree, on a scale that draws in a long tail."""
    centred = times - times[len(times) // 2]
    drawn_in = np.arcsinh(centred / (2 * np.median(np.abs(centred)) or np.abs(centred).max()))
    scaled = np.interp(drawn_in, drawn_in[[0, -1]], [-1, 1])
    degrees = np.arange(1, min(len(times) // 6, MOST_BENDS) + 1)
    return np.cos(np.arccos(scaled)[:, None] * degrees)  # Chebyshev's
