"""The shapes that X and y come in, behind one view."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesreg.common.arrays import Array, Indices, chunks
from bayesreg.common.errors import InputError
from bayesreg.tables import cells

READING = "bayesreg"  # the key in DataFrame.attrs under which read_table leaves its notes
CALENDARS = (("year", "month", "day"), ("year", "month"), ("year", "quarter"))


class Table:
    """A DataFrame or a 2-D array. Numeric columns are handled all at once, with no pandas call for each."""

    def __init__(self, source: pd.DataFrame | np.ndarray, named: bool) -> None:
        self.source = source
        self.named = named
        self.width = source.shape[1]
        self._reading: dict[str, Any] = {}
        self._calendar: dict[str, int] = {}  # where the year, the month and so on are
        if isinstance(source, pd.DataFrame):
            self.index = source.index
            kinds = [dtype.kind for dtype in source.dtypes.tolist()]
            if source.attrs.get(READING, {}).get("rows") == len(source):  # the notes' counts are for all the rows
                self._reading = source.attrs[READING]
        else:
            self.index = pd.RangeIndex(len(source))
            kinds = [source.dtype.kind] * self.width
        if "c" in kinds:
            raise InputError("Complex data not supported: give the real and imaginary parts as columns of their own")
        self.numeric = [kind in "biuf" for kind in kinds]
        if named and isinstance(source, pd.DataFrame):
            self.names = [str(name) for name in source.columns.tolist()]
            refuse_duplicates(self.names)
            # A date that no single column holds comes after the real columns. It can be the time.
            if (implied := self._implied_date(source)) is not None:
                self.names.append(implied)
                self.numeric.append(False)
        else:
            self.names = default_names(self.width)

    @cached_property
    def style(self) -> cells.Style:
        heads = [self.column(j).iloc[:2000] for j in range(self.width) if not self.numeric[j]]
        text = [cells.as_text(head) for head in heads if head.dtype.kind == "O" and not cells.holds_typed_numbers(head)]
        return cells.infer_style(text, cells.Style())

    def column(self, position: int) -> pd.Series:
        if position == self.width:
            return self._date_from_parts() if self._calendar else self.index.to_series()
        if isinstance(self.source, pd.DataFrame):
            return self.source.iloc[:, position]
        return pd.Series(self.source[:, position])

    def numbers(self, positions: Sequence[int | None], rows: Indices) -> Array:
        """A new (rows, positions) array in which the numeric columns are filled in."""
        values = np.empty((len(rows), len(positions)))
        slots = [slot for slot, position in enumerate(positions) if position is not None and self.numeric[position]]
        wanted = [position for position in positions if position is not None and self.numeric[position]]
        everything = wanted == list(range(self.width))
        if not slots:
            return values
        for block_rows in chunks(len(rows), min(self.width, 1000)):  # so that no temporary is as large as the table
            chosen = rows[block_rows]
            span = slice(chosen[0], chosen[-1] + 1)
            if isinstance(self.source, pd.DataFrame):
                part = self.source.iloc[span] if everything else self.source.iloc[span].iloc[:, wanted]
                block = part.to_numpy(float, na_value=np.nan)
            else:
                block = self.source[span] if everything else self.source[span][:, wanted]
            block = block if len(block) == len(chosen) else block[chosen - chosen[0]]
            values[block_rows, slice(None) if len(slots) == len(positions) else slots] = block
        return values

    def notes(self, target: str) -> list[str]:
        notes = [*self._reading.get("notes", ()), *self.column_notes(target)]
        if target in self._reading.get("booleans", ()):
            notes.append(binary_note(target, "false", "true"))
        return notes

    def column_notes(self, name: str) -> list[str]:
        note = self._reading.get("columns", {}).get(name)
        return [note] if note else []

    def _implied_date(self, frame: pd.DataFrame) -> str | None:
        """A name for the date that the index holds, or that columns such as year and month make together."""
        numbers = {name.lower(): j for j, name in enumerate(self.names) if self.numeric[j]}
        if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
            name = str(frame.index.name or "index")
        elif parts := next((parts for parts in CALENDARS if all(part in numbers for part in parts)), None):
            self._calendar = {part: numbers[part] for part in parts}
            name = "-".join(self.names[j] for j in self._calendar.values())
        else:
            return None
        return None if name in self.names else name

    def _date_from_parts(self) -> pd.Series:
        parts = {part: self.column(j).to_numpy(float, na_value=np.nan) for part, j in self._calendar.items()}
        month = parts["month"] if "month" in parts else 3 * parts["quarter"] - 2
        day = parts.get("day", np.ones(len(month)))
        valid = (abs(parts["year"]) < 10_000) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
        months = 12 * (parts["year"][valid] - 1970) + month[valid] - 1
        dates = np.full(len(month), "NaT", "datetime64[s]")
        dates[valid] = months.astype(int).astype("datetime64[M]") + (day[valid] - 1).astype(int).astype("m8[D]")
        return pd.Series(dates, self.index)


def as_table(X: Any, like: Sequence[str] = (), width: int = 1) -> Table:
    """X as a table. `like` and `width` describe a fit's columns, which tell one new row from one new column."""
    X = _as_pandas(X)
    if isinstance(X, pd.Series):
        if like and set(like) <= set(X.index[: 10 * width].map(str)) and X.index.dtype.kind not in "iu":
            return Table(X.to_frame().T, named=True)
        return Table(X.to_frame(), named=X.name is not None and (not like or width > 1))
    if isinstance(X, Mapping) or (isinstance(X, list) and X and isinstance(X[0], Mapping)):
        one_row = isinstance(X, Mapping) and all(np.ndim(value) == 0 for value in X.values())
        try:
            X = pd.DataFrame([X] if one_row else X)
        except ValueError as error:
            raise InputError("the columns of X differ in length: give each a value for every row") from error
    if isinstance(X, pd.DataFrame):
        unlabelled = isinstance(X.columns, pd.RangeIndex) and not set(like) <= set(map(str, X.columns))
        return Table(X, named=not unlabelled)
    array = _as_array(X, "X")
    if array.ndim == 1 or (array.ndim == 0 and like):
        array = array.reshape((1, -1) if array.size == width and len(like) > 1 else (-1, 1))
    if array.ndim != 2:
        raise InputError(f"X has {array.ndim} dimensions: give a DataFrame, or an array with a row per observation")
    return Table(array, named=False)


def as_target(y: Any, table: Table, role: str = "y") -> tuple[str, pd.Series]:
    """The name and the column of the target, or of anything else that has a value for each row of the table."""
    indexed = isinstance(y, pd.Series | pd.DataFrame)
    y = _as_pandas(y)
    if not isinstance(y, pd.Series | pd.DataFrame):
        y = _as_array(y, role)
    if y.ndim != 1 and y.shape[1:] != (1,):
        raise InputError(f"{role} has the shape {y.shape}: give one column of values, one for each row of X")
    if len(y) != len(table.index):
        raise InputError(f"X has {len(table.index):,} rows and {role} has {len(y):,}: give one value for each row")
    if isinstance(y, np.ndarray):
        return role, pd.Series(y.ravel(), index=table.index)
    column = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y
    reordered = indexed and isinstance(table.source, pd.DataFrame) and not column.index.equals(table.index)
    if reordered and column.index.isin(table.index).all() and table.index.isin(column.index).all():
        raise InputError(
            f"X and {role} have the same index labels in different orders: "
            f"pass {role}.loc[X.index] to pair them by label, or {role}.to_numpy() to pair them by position"
        )
    return role if column.name is None else str(column.name), column


def binary_note(target: str, zero: str, one: str) -> str:
    return f'the target "{target}" is read as 1 for "{one}" and 0 for "{zero}"'


def default_names(width: int) -> list[str]:
    return ["x"] if width == 1 else [f"x{j + 1}" for j in range(width)]


def refuse_duplicates(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise InputError(f'{count} columns have the duplicate name "{name}": give each column a name of its own')


def _as_pandas(values: Any) -> Any:
    """Any library's frame or series as pandas', so that its columns keep their names and types."""
    if isinstance(values, np.ndarray):
        return pd.DataFrame(values) if values.dtype.names else values
    if isinstance(values, pd.DataFrame | pd.Series | Sequence | Mapping):
        return values
    import narwhals as nw

    frame = pa.table(values) if isinstance(values, pa.RecordBatch) else values
    frame = nw.from_native(frame, allow_series=True, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.Series):
        return frame.to_pandas().rename(frame.name or None)
    return frame.to_pandas() if isinstance(frame, nw.DataFrame) else values


def _as_array(values: Any, name: str) -> np.ndarray:
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is sparse, which is not supported: pass {name}.toarray()")
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, values.data)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"the rows of {name} differ in length: give each the same number of values") from error
    return np.asarray(values, dtype=object) if array.dtype.kind == "U" else array  # or a NaN would become "nan"
