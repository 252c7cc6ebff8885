"""From the user's X and y to typed columns of floats, and from new rows to the same columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import InputError
from bayesreg.tables.choices import Coded
from bayesreg.tables.codes import find_codes, looks_like_code
from bayesreg.tables.copies import without_copies
from bayesreg.tables.data import Column, Data
from bayesreg.tables.inputs import Table, as_table, as_target
from bayesreg.tables.levels import encode_levels
from bayesreg.tables.names import is_numbered, match_names
from bayesreg.tables.roles import Missing, Roles, read_weights, weight_column
from bayesreg.tables.screening import is_constant, screened
from bayesreg.tables.structure import with_structure
from bayesreg.tables.suspects import without_suspects
from bayesreg.tables.values import blanked, numeric_codes, read_as, read_predictor, read_target, refuse_infinities

MIN_ROWS = 3


def prepare(
    X: Any,
    y: Any,
    *,
    features: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    log_target: bool = False,
    groups: str | None = "auto",
    time: str | None = "auto",
    weights: Any = None,
    categorical: Sequence[str] = (),
    missing: Any = "auto",
    copies: str = "drop",
    keep_constant: bool = False,
) -> Data:
    """Type the columns of X, leave out what cannot be used, and find what ties the rows together.

    The arguments are those of `Estimator.fit`. Besides, `drop` names columns that are no predictors, though they may
    be the groups or the time, and `keep_constant` keeps non-zero constants.
    """
    if copies not in ("drop", "weigh"):
        raise InputError(f'copies must be "drop" or "weigh", not {copies!r}')
    table = as_table(X)
    roles = Roles.of(table, features, drop, groups, time, weights, categorical)
    codes = Missing.of(missing)

    data, rows = _usable_rows(table, y, weights, codes)
    data = _with_columns(data, table, rows, roles, codes)
    low = np.fmin.reduce(data.values)
    high = np.fmax.reduce(data.values)
    for j in np.flatnonzero(np.isinf(low) | np.isinf(high)).tolist():
        if data.columns[j].predictor or data.columns[j].name == roles.time:
            refuse_infinities(data.values[:, j], data.columns[j].name, table.index, rows)
    if codes.seek_codes:
        data = _without_codes(data, low, high)
    data = screened(data, rows, low, high, keep_constant, by_look=features is None, by_name=table.named)
    if copies == "drop" and data.predictors:
        data = without_copies(data, named=(roles.groups, roles.time))
    if codes.seek_typos:
        data = without_suspects(data, low, high)
    if log_target:
        data = data.with_log_target()
    data = with_structure(data, roles, low, high)
    _check_target(data.y, data.target)
    return _without_unused_columns(data)


def encode(columns: Sequence[Column], X: Any) -> tuple[Array, pd.Index]:
    """New rows as values of these columns, a row for each input row, and the input's index.

    A level that the fit never saw gets the code len(levels). A group or time column that is no predictor may be
    absent, and is then all NaN.
    """
    width = columns[0].width or len(columns)
    table = as_table(X, like=[column.name for column in columns if column.predictor], width=width)
    positions = _positions_in(table, columns, width)
    values = table.numbers(positions, np.arange(len(table.index)))
    for j, (column, position) in enumerate(zip(columns, positions, strict=True)):
        if position is None:
            values[:, j] = np.nan
        elif column.kind == "category":
            values[:, j] = encode_levels(blanked(table.column(position), column), column.levels)
        elif column.kind == "date" or not table.numeric[position]:
            values[:, j] = read_as(table.column(position), column, table.style, [])
        if column.missing and column.kind == "number":
            _blank_codes(values[:, j], column.name, numeric_codes(column.missing))
    for j in np.flatnonzero(np.isinf(values).any(axis=0)).tolist():
        refuse_infinities(values[:, j], columns[j].name, table.index)
    return values, table.index


def _usable_rows(table: Table, y: Any, weights: Any, missing: Missing) -> tuple[Data, Indices]:
    """The rows that have a target and a weight above 0, as yet without columns; and their positions in the table."""
    target, source = as_target(y, table)
    notes = table.notes(target)
    response = read_target(source, Column(target, "number", missing=missing.given), notes).copy()
    codes = numeric_codes(missing.given)
    if missing.seek_codes and len(response) and any(map(looks_like_code, _bounds(response))):
        codes = list(find_codes(response))
    coded = _blank_codes(response, target, codes)
    usable = ~np.isnan(response)
    why_dropped = {}
    precisions = None if weights is None else read_weights(weights, table, usable)
    if precisions is not None and (weightless := usable & (precisions == 0)).any():
        why_dropped["weight"] = int(weightless.sum())
        usable &= ~weightless
    rows = np.flatnonzero(usable)
    _check_target(response[rows], target)
    data = Data(
        columns=(),
        values=np.empty((len(rows), 0)),
        y=response[rows],
        target=target,
        labels=table.index[rows],
        left_out={},
        rows_dropped=len(usable) - len(rows),
        notes=tuple(notes),
        weights=None if precisions is None else precisions[rows],
        weight_column=weight_column(weights, table),
        numbered=is_numbered(table.index),
        why_dropped=why_dropped,
        coded=coded,
    )
    return data, rows


def _with_columns(data: Data, table: Table, rows: Indices, roles: Roles, missing: Missing) -> Data:
    """The predictors, then the columns that may be the groups or the time."""
    positions = roles.predictors + roles.others
    values = table.numbers(positions, rows)
    columns = []
    notes = list(data.notes)
    coded = data.coded
    for j, position in enumerate(positions):
        name = table.names[position]
        predictor = j < len(roles.predictors)
        labels = position in roles.categorical
        column = Column(name, "category" if labels else "number", (), position, table.width, predictor, missing.given)
        remarks = table.column_notes(name)
        if labels or not table.numeric[position]:
            try:
                column, values[:, j] = read_predictor(table.column(position), column, table.style, rows, remarks)
            except InputError:
                if predictor or name == roles.time:
                    raise
                values[:, j] = np.nan  # nobody asked for this column, so its faults stop nothing
        if predictor:
            notes += remarks
        if missing.given and column.kind == "number":
            coded += _blank_codes(values[:, j], name, numeric_codes(missing.given))
        columns.append(column)
    return replace(data, columns=tuple(columns), values=values, notes=tuple(notes), coded=coded)


def _without_codes(data: Data, low: Array, high: Array) -> Data:
    """The data with the codes that are found in it emptied. The bounds `low` and `high` are brought up to date."""
    columns = list(data.columns)
    coded = data.coded
    for j, bounds in enumerate(zip(low.tolist(), high.tolist(), strict=True)):
        if any(map(looks_like_code, bounds)) and columns[j].kind == "number":
            values = data.values[:, j]
            if codes := find_codes(values, data.y):
                account = _blank_codes(values, columns[j].name, codes)
                coded += account if columns[j].predictor else ()
                columns[j] = replace(columns[j], missing=codes)
                low[j], high[j] = _bounds(values)
    return replace(data, columns=tuple(columns), coded=coded)


def _bounds(values: Array) -> tuple[float, float]:
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def _blank_codes(values: Array, name: str, codes: Sequence[float]) -> tuple[Coded, ...]:
    """Empty the cells that hold one of `codes`, in place, and give an account of them if there were any."""
    if not len(codes) or not (holds_code := np.isin(values, codes)).any():
        return ()
    met = tuple(np.unique(values[holds_code]).tolist())
    values[holds_code] = np.nan
    return (Coded(name, met, int(holds_code.sum())),)


def _without_unused_columns(data: Data) -> Data:
    if not data.predictors:
        reasons = [f'"{name}": {reason}' for name, reason in data.left_out.items()]
        why = "; ".join(reasons[:5]) or "there is no column"
        raise InputError(f"no column is left to predict from ({why}): add one, or name one with --features")
    kept = [j for j, column in enumerate(data.columns) if column.predictor or j in (data.groups, data.time)]
    for new, old in enumerate(kept):  # in place: a second copy of a large table would not fit
        if new != old:
            data.values[:, new] = data.values[:, old]
    return replace(
        data,
        columns=tuple(data.columns[j] for j in kept),
        values=data.values[:, : len(kept)],
        groups=None if data.groups is None else kept.index(data.groups),
        time=None if data.time is None else kept.index(data.time),
    )


def _positions_in(table: Table, columns: Sequence[Column], width: int) -> list[int | None]:
    if table.named:
        optional = {column.name for column in columns if not column.predictor}
        return match_names([column.name for column in columns], table.names, optional)
    if table.width != width:
        raise InputError(
            f"the new rows have {table.width} column(s) and the fit was given {width}: "
            "give the same columns in the same order, or a DataFrame with their names"
        )
    positions = [j if column.position is None else column.position for j, column in enumerate(columns)]
    return [position if position < width else None for position in positions]  # an array implies no date


def _check_target(values: Array, name: str) -> None:
    if len(values) < MIN_ROWS:
        raise InputError(f'too few rows: {len(values)} with a value of "{name}", and a fit needs at least {MIN_ROWS}')
    if is_constant(values.min(), values.max()):
        raise InputError(f'the target "{name}" is constant ({values[0]:g} in every row): choose a column that varies')
