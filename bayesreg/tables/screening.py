"""Which columns are no predictors, and why: constants, row numbers, identifiers, free text."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices, Mask, subsample
from bayesreg.tables import hints, rough
from bayesreg.tables.data import Data

MAX_LEVELS = 200
FEW_LEVELS = 20
ROUNDING = 16 * np.finfo(float).eps


def screened(
    data: Data, rows: Indices, low: Array, high: Array, keep_constant: bool, *, by_look: bool, by_name: bool
) -> Data:
    """The data with `predictor` false for each column that is left out, and the reasons.

    `rows` are positions in the input, and `low` and `high` the columns' bounds. Constants always go. With `by_look` so
    does text that only labels the rows, and with `by_name` as well, such numbers.
    """
    asked = np.array([column.predictor for column in data.columns], dtype=bool)
    useless = asked & (np.isnan(low) | (is_constant(low, high) & ((high == 0) | (not keep_constant))))
    reasons = {j: "it is empty" if np.isnan(low[j]) else "it is constant" for j in np.flatnonzero(useless).tolist()}
    whole = (np.rint(low) == low) & (np.rint(high) == high) & (high >= low + 2) & by_name
    last_number = None
    for j in np.flatnonzero(asked & ~useless & by_look).tolist():
        column = data.columns[j]
        if column.kind == "category":
            if why := _why_not_category(column.levels, int(np.isfinite(data.values[:, j]).sum())):
                reasons[j] = why
        elif column.kind == "number" and whole[j] and (why := _why_not_number(data, j, rows)):
            reasons[j] = why
            last_number = j
    if len(reasons) == asked.sum() and last_number is not None:  # the only predictor may count 1, 2, 3
        del reasons[last_number]
    if not reasons:
        return data
    columns = (replace(column, predictor=False) if j in reasons else column for j, column in enumerate(data.columns))
    return replace(data, columns=tuple(columns), left_out={data.columns[j].name: reasons[j] for j in sorted(reasons)})


def is_constant(low: Array | float, high: Array | float) -> Mask:
    """Whether values between these bounds differ by no more than the rounding of their own magnitude."""
    with np.errstate(invalid="ignore"):  # a column that is no predictor may be infinite
        return high - low <= ROUNDING * np.maximum(np.abs(low), np.abs(high))


def _why_not_number(data: Data, j: int, rows: Indices) -> str | None:
    """The reason, if column j only labels its rows. `rows` are the rows' positions in the input."""
    name = data.columns[j].name
    values = data.values[:, j]
    offset = values[0] - rows[0]
    counts_up = offset in (0, 1) and values[-1] == rows[-1] + offset and bool((values == rows + offset).all())
    identifier = hints.IDENTIFIER.fullmatch(name)
    index = hints.INDEX.fullmatch(name)
    if not (identifier or index or hints.COUNTER.fullmatch(name)) or "year" in name.lower():
        unexplained = counts_up and len(values) >= 20 and not hints.like_quantity(name)
        return "it numbers the rows" if unexplained and not _explains_target(data, j) else None
    present = values[~np.isnan(values)]
    distinct = len(pd.unique(present))
    if (present % 1).any() or 2 * distinct <= len(present):
        return None
    if identifier:
        return "it numbers the rows" if counts_up else "it is an identifier"
    years = present.min() >= 1800 and present.max() <= 2100
    dense = np.ptp(present) < 1.2 * len(present)  # "NO" and "number" may also be measured
    return "it numbers the rows" if distinct == len(present) and (index or dense) and not years else None


def _explains_target(data: Data, j: int) -> bool:
    """Whether y clearly follows column j, beside the other numbers."""
    rows = subsample(len(data.y), rough.MOST_ROWS)
    numbers = [other for other in rough.other_predictors(data, j) if data.columns[other].kind != "category"]
    # A second counter would take all the credit.
    numbers = [other for other in numbers if np.diff(data.values[rows, other] - data.values[rows, j]).any()]
    slope, error, _ = rough.slope(rough.features(data, rows, numbers).lines, data.values[rows, j], data.y[rows])
    return abs(slope) > 4 * error


def _why_not_category(levels: tuple[str, ...], rows: int) -> str | None:
    """The reason, if too few of a text column's `rows` filled cells share a level for its weight to be learned."""
    count = len(levels)
    if count < rows and count <= min(max(FEW_LEVELS, rows / 2), MAX_LEVELS):
        return None
    sample = levels[:: max(1, count // 100)]
    spread = f"{count:,} different values in {rows:,} rows"
    if np.mean([len(level.split()) for level in sample]) >= 4:
        return f"it is free text ({spread})"
    if all(re.fullmatch(r"-?[\d.,]+ ?[^\d\s]+", level) for level in sample):
        return f'it holds numbers with a unit, such as "{sample[0]}": remove the unit to use it'
    return f"it is an identifier ({spread})" if count > rows / 2 else f"it has too many categories ({spread})"
