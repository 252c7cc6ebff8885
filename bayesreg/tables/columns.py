"""From the user's X and y to typed columns of floats, and from new rows to the same columns."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesreg.common.errors import InputError
from bayesreg.tables import cells
from bayesreg.tables.data import Column, Data, Kind
from bayesreg.tables.inputs import as_table, as_target, row_name
from bayesreg.tables.screening import is_constant, why_not_category, why_not_number

MIN_ROWS = 3


def prepare(X: Any, y: Any, *, features: Sequence[str] | None = None, keep_constant: bool = False) -> Data:
    """Type the columns of X, and leave out those that are no predictors and the rows that have no target.

    `features` names the columns to use, whatever they look like. `keep_constant` keeps non-zero constants.
    """
    table = as_table(X)
    target, outcome = as_target(y, table)
    notes = table.notes(target)
    response = _read_target(outcome, target, notes)
    rows = np.flatnonzero(~np.isnan(response))
    response, labels = response[rows], table.index[rows]
    _check_target(response, target)

    positions = _positions(table.names, features)
    values = table.numbers(positions, rows)
    columns = [Column(table.names[position], "number", (), position, table.width) for position in positions]
    for j, position in enumerate(positions):
        if not table.numeric[position]:
            source = table.column(position)
            kind, levels, values[:, j] = _read_predictor(source, columns[j].name, table.style, rows, notes)
            columns[j] = replace(columns[j], kind=kind, levels=levels)
        notes += table.column_notes(columns[j].name)

    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    for j in np.flatnonzero(np.isinf(low) | np.isinf(high)).tolist():
        _refuse_infinities(values[:, j], columns[j].name, table.index, rows)
    reasons = _constants(low, high, keep_constant)
    if features is None:
        whole = (low % 1 == 0) & (high % 1 == 0) & (high - low >= 2) & table.named
        reasons = _labels(columns, values, rows, whole, reasons)

    left_out = {columns[j].name: reasons[j] for j in sorted(reasons)}
    kept = [j for j in range(len(columns)) if j not in reasons]
    if not kept:
        why = "; ".join(f'"{name}": {reason}' for name, reason in list(left_out.items())[:5]) or "there is no column"
        raise InputError(f"no column is left to predict from ({why}): add one, or name one with --features")
    for new, old in enumerate(kept):  # in place: a second copy of a large table would not fit
        if new != old:
            values[:, new] = values[:, old]
    used, dropped = tuple(columns[j] for j in kept), len(table.index) - len(rows)
    return Data(used, values[:, : len(kept)], response, target, labels, left_out, dropped, tuple(notes))


def encode(columns: Sequence[Column], X: Any) -> tuple[np.ndarray, pd.Index]:
    """New rows as values of these columns, a row for each input row, and the input's index."""
    width = columns[0].width or len(columns)
    table = as_table(X, like=[column.name for column in columns], width=width)
    if table.named:
        positions = _match_names([column.name for column in columns], table.names)
    elif table.width == width:
        positions = [j if column.position is None else column.position for j, column in enumerate(columns)]
    else:
        raise InputError(
            f"the new rows have {table.width} column(s) and the fit was given {width}: "
            "give the same columns in the same order, or a DataFrame with their names"
        )
    rows = np.arange(len(table.index))
    values = table.numbers(positions, rows)
    for j, (column, position) in enumerate(zip(columns, positions, strict=True)):
        if column.kind == "category":
            values[:, j] = _encode_levels(table.column(position), column)
        elif column.kind == "date" or not table.numeric[position]:
            values[:, j] = _read_as(column.kind, table.column(position), column.name, table.style, [])
    for j in np.flatnonzero(np.isinf(values).any(axis=0)).tolist():
        _refuse_infinities(values[:, j], columns[j].name, table.index, rows)
    return values, table.index


def find_column(names: Sequence[str], wanted: str) -> str:
    """The name that `wanted` means: itself, else the one that differs only in letter case or stray spaces."""
    if wanted in names:
        return wanted
    matches = [name for name in names if _folded(name) == _folded(wanted)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f'column "{wanted}" could be {_listed(matches)}: give its exact name')
    by_folded = {_folded(name): name for name in names}
    if closest := difflib.get_close_matches(_folded(wanted), by_folded, n=1):
        raise InputError(f'there is no column "{wanted}": did you mean "{by_folded[closest[0]]}"?')
    raise InputError(f'there is no column "{wanted}": the columns are {_listed(names)}')


def _constants(low: np.ndarray, high: np.ndarray, keep_constant: bool) -> dict[int, str]:
    useless = np.isnan(low) | (is_constant(low, high) & ((high == 0) | (not keep_constant)))
    return {j: "it is empty" if np.isnan(low[j]) else "it is constant" for j in np.flatnonzero(useless).tolist()}


def _labels(
    columns: list[Column], values: np.ndarray, rows: np.ndarray, whole: np.ndarray, reasons: dict[int, str]
) -> dict[int, str]:
    """`reasons`, with those for the columns that only label the rows."""
    reasons, last_number = dict(reasons), None
    for j, column in enumerate(columns):
        if j in reasons:
            continue
        if column.kind == "category" and (why := why_not_category(column.levels, int(np.isfinite(values[:, j]).sum()))):
            reasons[j] = why
        elif column.kind == "number" and whole[j] and (why := why_not_number(column.name, values[:, j], rows)):
            reasons[j], last_number = why, j
    if len(reasons) == len(columns) and last_number is not None:  # the only predictor may count 1, 2, 3
        del reasons[last_number]
    return reasons


def _positions(names: list[str], features: Sequence[str] | None) -> list[int]:
    if features is None:
        return list(range(len(names)))
    position = {name: j for j, name in enumerate(names)}
    wanted = [features] if isinstance(features, str) else map(str, features)
    return list(dict.fromkeys(position[name if name in position else find_column(names, name)] for name in wanted))


def _match_names(wanted: list[str], names: list[str]) -> list[int]:
    position, claimed = {name: j for j, name in enumerate(names)}, set(wanted)
    spare = {_folded(name): j for name, j in position.items() if name not in claimed}
    if missing := [name for name in wanted if name not in position and _folded(name) not in spare]:
        others = f" (their other columns: {_listed([names[j] for j in spare.values()])})" if spare else ""
        raise InputError(
            f"the new rows have no column {_listed(missing)}, which the fit uses: add or rename it{others}"
        )
    return [position[name] if name in position else position[find_column(names, name)] for name in wanted]


def _read_target(source: pd.Series, name: str, notes: list[str]) -> np.ndarray:
    values = _read_as("number", source, name, cells.Style(), notes, role="target")
    _refuse_infinities(values, name, source.index, np.arange(len(values)))
    return values


def _check_target(values: np.ndarray, name: str) -> None:
    if len(values) < MIN_ROWS:
        raise InputError(f'too few rows: {len(values)} with a value of "{name}", and a fit needs at least {MIN_ROWS}')
    if is_constant(values.min(), values.max()):
        raise InputError(f'the target "{name}" is constant ({values[0]:g} in every row): choose a column that varies')


def _read_values(source: pd.Series, name: str, style: cells.Style, notes: list[str]) -> tuple[Kind, np.ndarray | None]:
    """A column's kind and, unless it is text, its values as floats."""
    if source.dtype.kind in "biuf":
        return "number", source.to_numpy(float, na_value=np.nan)
    if source.dtype.kind == "m":
        return "number", (source / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    if isinstance(source.dtype, pd.PeriodDtype):
        source = source.dt.to_timestamp()
    if source.dtype.kind == "M":
        values = pd.to_datetime(source, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    else:
        read, words = cells.read_column(cells.as_text(source), name, style)
        if read is None:
            return "category", None
        values = read
        notes += [cells.missing_note(name, words)] if words else []
    if values.dtype.kind == "M":
        return "date", (values - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    return "number", values


def _read_as(
    kind: Kind, source: pd.Series, name: str, style: cells.Style, notes: list[str], role: str = "column"
) -> np.ndarray:
    """The floats of a column that has to hold numbers, or dates."""
    found, values = _read_values(source, name, style, notes)
    if values is not None and (found == kind or np.isnan(values).all()):
        return values
    text = cells.as_text(source)
    if not (strays := cells.unreadable(text, dates=kind == "date")).any():
        if values is None:
            return np.full(len(source), np.nan)  # nothing but words for "missing"
        strays = ~np.isnan(values)
    mostly_text = 2 * strays.sum() > len(text) - text.null_count
    advice = "choose a column of numbers" if role == "target" and mostly_text else "correct or empty that cell"
    raise InputError(f'{role} "{name}" must hold {kind}s, but {_first_stray(text, strays, source.index)}: {advice}')


def _read_predictor(
    source: pd.Series, name: str, style: cells.Style, rows: np.ndarray, notes: list[str]
) -> tuple[Kind, tuple[str, ...], np.ndarray]:
    declared = isinstance(source.dtype, pd.CategoricalDtype)
    if not declared:
        kind, values = _read_values(source, name, style, notes)
        if values is not None:
            return kind, (), values[rows]
    text = cells.as_text(source)
    if not declared:
        _refuse_strays(text, name, source.index, notes)
    codes, found = _factorize(text.take(rows))
    levels = tuple(sorted(set(found)))
    return "category", levels, _recode(codes, found, {level: code for code, level in enumerate(levels)})


def _refuse_strays(text: pa.Array, name: str, index: pd.Index, notes: list[str]) -> None:
    """Numbers or dates with a few other cells among them must not pass for categories."""
    codes, distinct = pd.Series(cells.without_missing_words(text)[0], dtype="str").factorize()
    if not distinct.str.contains(r"\d").any():
        return
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
    for kind in ("number", "date"):
        stray = cells.unreadable(cells.as_text(distinct.to_series()), dates=kind == "date")
        mostly_text = counts[stray].sum() > counts[~stray].sum() and (~stray).sum() <= max(10, stray.sum())
        if not stray.any() or mostly_text:
            continue
        example = _first_stray(text, np.append(stray, False)[codes], index)
        if (~stray).sum() <= 10 and counts[stray].min() > 1 and counts.mean() >= 2:  # 0, 1, 2, 3+
            notes.append(f'"{name}" is taken as categories, not {kind}s, because {example}')
        elif stray.sum() <= max(3, 0.2 * len(distinct)) or any(map(cells.is_number, distinct[stray][:20])):
            raise InputError(
                f'column "{name}" holds {kind}s, but {example}: '
                "correct or empty that cell, or leave the column out with --drop"
            )


def _encode_levels(source: pd.Series, column: Column) -> np.ndarray:
    codes, found = _factorize(cells.as_text(source))
    known = {level: code for code, level in enumerate(column.levels)}
    if unknown := [level for level in found if level not in known]:
        # Another reader may have turned the level "01" into 1, or "TRUE" into True.
        spellings = Counter(map(_plain_spelling, column.levels))
        respelt = {_plain_spelling(level): code for level, code in known.items()}
        for level in unknown:
            if spellings[_plain_spelling(level)] != 1:
                row = row_name(source.index, int(np.argmax(codes == found.index(level))))
                raise InputError(
                    f'column "{column.name}" has the level "{_shortened(level)}" in {row}, which the fit never saw: '
                    f"use one of {_listed(column.levels)}, or empty that cell"
                )
            known[level] = respelt[_plain_spelling(level)]
    return _recode(codes, found, known)


def _factorize(text: pa.Array) -> tuple[np.ndarray, list[str]]:
    codes, distinct = pd.Series(text, dtype="str").factorize()
    return codes, [cells.clean_name(level) for level in distinct.tolist()]


def _recode(codes: np.ndarray, found: list[str], known: Mapping[str, int]) -> np.ndarray:
    return np.array([*(known[level] for level in found), np.nan])[codes]  # code -1, an empty cell, takes the NaN


def _refuse_infinities(values: np.ndarray, name: str, index: pd.Index, rows: np.ndarray) -> None:
    if (infinite := np.isinf(values)).any():
        row = row_name(index, rows[infinite.argmax()])
        raise InputError(f'column "{name}" is infinite in {row}: correct or empty that cell')


def _first_stray(text: pa.Array, strays: np.ndarray, index: pd.Index) -> str:
    row, others = int(strays.argmax()), int(strays.sum()) - 1
    more = f" (and {others:,} more like it)" if others else ""
    return f'{row_name(index, row)} holds "{_shortened(text[row].as_py())}"{more}'


def _plain_spelling(level: str) -> str | float:
    try:
        return float(level)
    except ValueError:
        return level.lower() if level.lower() in ("true", "false") else level


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", cells.clean_name(name)).casefold()


def _shortened(text: str) -> str:
    text = cells.clean_name(text)
    return text if len(text) <= 40 else text[:39] + "…"


def _listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f'"{name}"' for name in names[:most]) + more
