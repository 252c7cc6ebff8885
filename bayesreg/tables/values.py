"""One column of a table as floats: a predictor of any kind, the target, or a column whose kind is known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesreg.common.arrays import Array, Indices, Mask
from bayesreg.common.errors import InputError
from bayesreg.tables import cells
from bayesreg.tables.data import Column
from bayesreg.tables.inputs import binary_note
from bayesreg.tables.levels import learn_levels
from bayesreg.tables.names import row_name, shortened

DAY = np.timedelta64(1, "D")
SECOND = np.timedelta64(1, "s")


def read_predictor(
    source: pd.Series, column: Column, style: cells.Style, rows: Indices, notes: list[str]
) -> tuple[Column, Array]:
    """The column with its kind worked out, unless it is a category already, and the floats of its `rows`."""
    source = blanked(source, column)
    if column.kind != "category" and not _holds_labels(source, column.name, notes):
        typed = _typed(source, column.name, style, notes)
        if typed is not None:
            column = replace(column, kind="date" if typed.dtype.kind == "M" else "number")
            if typed.dtype.kind == "m":
                column = replace(column, duration=True)
                notes.append(f'"{column.name}" holds durations, which are counted in seconds')
            return column, _floats(typed, column)[rows]
        _refuse_strays(cells.as_text(source), column.name, source.index, notes)
    column = replace(column, kind="category")
    levels, codes = learn_levels(blanked(source, column).iloc[rows], column.name, notes)
    return replace(column, levels=levels), codes


def read_target(source: pd.Series, column: Column, notes: list[str]) -> Array:
    """Numbers; or 0 and 1 for two labels, of which the later in the alphabet is 1, as "yes" and "true" are."""
    source = blanked(source, column)
    if source.dtype.kind in "bO":
        text, _ = cells.without_missing_words(cells.as_text(source))
        if not pc.match_substring_regex(text, r"\pN").true_count:
            levels, codes = learn_levels(pd.Series(text, dtype="str"), column.name, [])
            if len(levels) == 2:
                zero, one = sorted(levels, key=str.casefold)
                notes.append(binary_note(column.name, zero, one))
                return codes if one == levels[1] else 1 - codes
    values = read_as(source, replace(column, duration=True), cells.Style(), notes, role="target")
    refuse_infinities(values, column.name, source.index)
    return values


def read_as(source: pd.Series, column: Column, style: cells.Style, notes: list[str], role: str = "column") -> Array:
    """The floats of a column that has to hold numbers, or dates."""
    source = blanked(source, column)
    dates = column.kind == "date"
    typed = _typed(source, column.name, style, notes)
    if typed is not None and ((typed.dtype.kind == "M") == dates or np.isnan(typed).all()):
        return _floats(typed, column)
    text = cells.as_text(source)
    if not (strays := cells.unreadable(text, dates=dates)).any():
        if typed is None:
            return np.full(len(source), np.nan)  # nothing but words for "missing"
        strays = ~np.isnan(typed)
    mostly_text = 2 * strays.sum() > len(text) - text.null_count
    advice = "choose a column of numbers" if role != "column" and mostly_text else "correct or empty that cell"
    example = _first_stray(text, strays, source.index)
    raise InputError(f'{role} "{column.name}" must hold {column.kind}s, but {example}: {advice}')


def blanked(source: pd.Series, column: Column) -> pd.Series:
    """The column with its words for "missing" emptied; and its codes too, if they would pass for labels."""
    unwanted = [each for each in column.missing if isinstance(each, str) or column.kind == "category"]
    if not unwanted or (source.dtype.kind != "O" and column.kind != "category"):
        return source
    text = pd.Series(cells.as_text(source), dtype="str").set_axis(source.index)
    return text.mask(text.str.lower().isin([cells.cell_text(each).lower() for each in unwanted]))


def refuse_infinities(values: Array, name: str, index: pd.Index, rows: Indices | None = None) -> None:
    if (infinite := np.isinf(values)).any():
        first = int(infinite.argmax())
        row = row_name(index, first if rows is None else rows[first])
        raise InputError(f'column "{name}" is infinite in {row}: correct or empty that cell')


def numeric_codes(missing: Sequence[float | str]) -> list[float]:
    return [each for each in missing if not isinstance(each, str)]


def _holds_labels(source: pd.Series, name: str, notes: list[str]) -> bool:
    if isinstance(source.dtype, pd.CategoricalDtype):
        return True
    if source.dtype.kind == "O" and (label := cells.zero_padded(cells.as_text(source))):
        notes.append(f'"{name}" is taken as labels, not numbers, because of leading zeros, as in "{label}"')
        return True
    return False


def _typed(source: pd.Series, name: str, style: cells.Style, notes: list[str]) -> np.ndarray | None:
    """The column as floats, datetimes or timedeltas; None if it is text. Only text is ever parsed."""
    if isinstance(source.dtype, pd.PeriodDtype):
        source = source.dt.to_timestamp()
    if source.dtype.kind == "M":
        return pd.to_datetime(source, utc=True, cache=False).dt.tz_localize(None).to_numpy("datetime64[us]")
    if source.dtype.kind == "m":
        return source.astype("timedelta64[us]").to_numpy()
    if cells.holds_typed_numbers(source):
        return source.to_numpy(float, na_value=np.nan)
    typed, words = cells.read_column(cells.as_text(source), name, style)
    if words:
        notes.append(cells.missing_note(name, words))
    return typed


def _floats(typed: np.ndarray, column: Column) -> Array:
    if typed.dtype.kind == "M":
        return (typed - np.datetime64("1970-01-01")) / DAY
    if typed.dtype.kind == "m":
        return typed / (SECOND if column.duration else DAY)
    return typed


def _refuse_strays(text: pa.Array, name: str, index: pd.Index, notes: list[str]) -> None:
    """Numbers or dates with a few other cells among them must not pass for categories."""
    codes, distinct = pd.Series(cells.without_missing_words(text)[0], dtype="str").factorize()
    if not distinct.str.contains(r"\d").any():
        return
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
    labels = cells.as_text(distinct.to_series())
    for kind in ("number", "date"):
        # Thousands of labels, with none of this kind among a thousand, are identifiers or free text.
        if len(labels) > 2000 and cells.unreadable(labels[:: len(labels) // 1000], dates=kind == "date").all():
            continue
        stray = cells.unreadable(labels, dates=kind == "date")
        strays = int(stray.sum())
        readable = len(labels) - strays
        mostly_text = counts[stray].sum() > counts[~stray].sum() and readable <= max(10, strays)
        if not strays or mostly_text:
            continue
        example = _first_stray(text, np.append(stray, False)[codes], index)
        if readable <= 10 and counts[stray].min() > 1 and counts.mean() >= 2:  # 0, 1, 2, 3+
            notes.append(f'"{name}" is taken as categories, not {kind}s, because {example}')
        elif strays <= max(3, 0.2 * len(labels)) or any(map(cells.is_number, distinct[stray][:20])):
            raise InputError(
                f'column "{name}" holds {kind}s, but {example}: correct that cell or name it with --missing, take the '
                "column as labels with --categorical (in Python, missing= and categorical=), or --drop it"
            )


def _first_stray(text: pa.Array, strays: Mask, index: pd.Index) -> str:
    row = int(strays.argmax())
    others = int(strays.sum()) - 1
    more = f" (and {others:,} more like it)" if others else ""
    return f'{row_name(index, row)} holds "{shortened(text[row].as_py())}"{more}'
