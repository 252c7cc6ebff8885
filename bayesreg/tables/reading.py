"""A CSV, Excel or Parquet file, as it was saved, into a DataFrame with typed columns."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import batched, chain, count
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesreg.common.errors import InputError
from bayesreg.tables import cells
from bayesreg.tables.cells import Style
from bayesreg.tables.formats import Delimited, read_sheet
from bayesreg.tables.inputs import READING, refuse_duplicates
from bayesreg.tables.layout import Layout, Row, find_layout
from bayesreg.tables.names import find_column

BLOCK_CELLS = 1 << 19  # as many as are Python strings at one time
PARQUET, WORKBOOKS = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # first bytes, since suffixes lie

type Cells = np.ndarray | pd.Series | pa.Array  # a column: typed already, or still text
type Words = defaultdict[str, Counter[str]]  # by column, the words that were taken for missing cells


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    dayfirst: bool | None = None,
    text: Sequence[str] = (),
    keep_empty_rows: bool = False,
) -> pd.DataFrame:
    """Read a table, working out whatever is not given; a file that can be read in two ways is refused.

    `header` is the line of the column names, from 1. `text` names columns to leave as text. `keep_empty_rows` keeps
    rows in which every cell is empty, so that predictions line up with the file.
    """
    path = Path(path).expanduser()
    style = Style(decimal, dayfirst)
    notes: list[str] = []
    words: Words = defaultdict(Counter)
    try:
        if decimal not in (None, ".", ","):
            raise InputError(f'--decimal must be "." or ",", not "{decimal}"')
        with path.open("rb") as file:
            signature = file.read(4)
            if not file.seekable():
                raise InputError("a pipe cannot be read: save the table to a file first")
        if signature == PARQUET:
            columns, style = _read_parquet(path, style, text)
        else:
            rows: Iterable[Row]
            if signature in WORKBOOKS:
                rows, notes = read_sheet(path, sheet)
            else:
                rows = Delimited(path, encoding, separator)
                style = replace(style, trust_points=rows.separator not in ";\t|")
                notes = rows.notes
            lines = rows.line_numbers if isinstance(rows, Delimited) else lambda: count(1)
            layout = find_layout(rows, lines, header, keep_empty_rows)
            columns, style = _read_rows(rows, layout, style, text, words)
            notes += layout.notes
        as_text = _named(list(columns), text)
        booleans = []
        for name, column in columns.items():
            if isinstance(column, pa.Array):
                columns[name] = typed = _typed(column, name, style, words) if name not in as_text else _text(column)
                if typed.dtype.kind in "if" and not np.isnan(cells.parse_booleans(column[:100])).all():
                    booleans.append(name)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}): check the path") from None
    frame = pd.DataFrame(columns, copy=False)
    by_column = {name: cells.missing_note(name, found) for name, found in words.items() if found}
    if notes or by_column or booleans:
        frame.attrs[READING] = {"rows": len(frame), "notes": notes, "columns": by_column, "booleans": booleans}
    return frame


def _read_parquet(path: Path, style: Style, text: Sequence[str]) -> tuple[dict[str, Cells], Style]:
    try:
        frame = pd.read_parquet(path)
    except (ValueError, OSError, pa.ArrowException) as error:
        raise InputError("the Parquet file is damaged, or repeats a column name: write it again") from error
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    names = [cells.clean_name(name) for name in frame.columns]
    refuse_duplicates(names)
    as_text = _named(names, text)
    columns: dict[str, Cells] = {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        if name in as_text or isinstance(column.dtype, pd.StringDtype):
            columns[name] = cells.as_text(column)
        elif column.dtype.kind == "O" and cells.holds_typed_numbers(column):  # decimals
            columns[name] = column.to_numpy(float, na_value=np.nan)
        else:
            columns[name] = cells.as_text(column) if column.dtype == object else column
    return columns, cells.infer_style([each for each in columns.values() if isinstance(each, pa.Array)], style)


def _read_rows(
    rows: Iterable[Row], layout: Layout, style: Style, text: Sequence[str], words: Words
) -> tuple[dict[str, Cells], Style]:
    """Numbers are converted block by block, so that a large file is never in memory as text."""
    names = [name or f"column {j + 1}" for j, name in enumerate(layout.names)]
    refuse_duplicates(names)
    blocks = _blocks(rows, layout, names)
    if (first := next(blocks, None)) is None:
        raise InputError("there are column names but no rows of data below them")
    style = cells.infer_style(list(first.values()), style)

    numbers: dict[str, list[np.ndarray]] = {name: [] for name in names}
    texts: dict[str, list[pa.Array]] = {name: [] for name in _named(names, text)}
    late = []  # columns that showed their first text after some blocks of numbers
    for block in chain([first], blocks):
        for name, column in block.items():
            if name not in texts and (values := _numbers(column, name, style, words)) is not None:
                numbers[name].append(values)
                continue
            if numbers.pop(name, None):
                late.append(name)
            words.pop(name, None)
            texts.setdefault(name, []).append(column)
    if late:
        texts |= {name: [] for name in late}
        for block in _blocks(rows, replace(layout, notes=[]), names):
            for name in late:
                texts[name].append(block[name])

    columns: dict[str, Cells] = {}
    for name, given in zip(names, layout.names, strict=True):
        if name in texts:
            columns[name] = pa.concat_arrays(texts.pop(name))
        elif not np.isnan(values := np.concatenate(numbers.pop(name))).all() or given:  # else a margin
            columns[name] = _narrowed(values)
    pa.default_memory_pool().release_unused()
    return columns, style


def _blocks(rows: Iterable[Row], layout: Layout, names: list[str]) -> Iterator[dict[str, pa.Array]]:
    for batch in batched(layout.data_rows(rows), max(200, BLOCK_CELLS // len(names))):
        by_row = cells.tidy(pa.array(list(chain.from_iterable(batch)), pa.large_string()))
        yield {name: by_row.take(np.arange(j, len(by_row), len(names))) for j, name in enumerate(names)}


def _numbers(column: pa.Array, name: str, style: Style, words: Words) -> np.ndarray | None:
    column, found = cells.without_missing_words(column)
    if found and column.null_count == len(column):  # "None" and "NA" alone may be levels
        return None
    words[name] += found
    try:
        values = cells.read_numbers(column, name, style)
    except InputError:  # the rest of the column may settle what this block leaves open
        return None
    whole = values is not None and not (values > np.floor(values)).any()
    return None if whole and cells.zero_padded(column) else values


def _typed(column: pa.Array, name: str, style: Style, words: Words) -> Cells:
    if cells.zero_padded(column):
        return _text(column)
    values, words[name] = cells.read_column(column, name, style)
    if values is None:
        return _text(column)
    return _narrowed(values) if values.dtype.kind == "f" else values


def _text(column: pa.Array) -> pd.Series:
    return pd.Series(column, dtype="str")


def _narrowed(values: np.ndarray) -> np.ndarray:
    whole = (np.abs(values) < 2**53).all() and (values == np.rint(values)).all()
    return values.astype(np.int64) if whole else values


def _named(names: list[str], wanted: Sequence[str]) -> set[str]:
    """Those of the wanted columns that are there; whoever needs the others will name them."""
    found = set()
    for name in [wanted] if isinstance(wanted, str) else wanted:
        with suppress(InputError):
            found.add(find_column(names, name))
    return found
