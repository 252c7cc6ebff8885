"""A CSV, Excel or Parquet file, as it was saved, into a DataFrame with typed columns."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError
from bayesreg.tables import cells
from bayesreg.tables.body import Body
from bayesreg.tables.cells import Style
from bayesreg.tables.formats import Delimited, Sheet, Source
from bayesreg.tables.inputs import READING, refuse_duplicates
from bayesreg.tables.layout import find_layout
from bayesreg.tables.names import find_column

# A file's first bytes tell its format, since suffixes lie.
PARQUET = b"PAR1"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

type Cells = np.ndarray | pd.Series | pa.Array  # a column: typed already, or still text


@dataclass
class Contents:
    """A file's columns, and what was learned in reading them."""

    style: Style
    columns: dict[str, Cells] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # By column, the words that were taken for missing cells.
    words: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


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
    """Read a CSV, Excel or Parquet file as it was saved, working out whatever is not given.

    Titles, units and footnotes around the table are skipped. A file that can be read in two ways is refused, with the
    cell and the argument that settles it.

    Args:
        path: The file. Its format is told from its content.
        sheet: A workbook's sheet, by name or by number from 1.
        encoding: Any that Python knows, such as "cp1251".
        separator: One character, "tab" or "space".
        decimal: "." or ",", which decides a cell such as 1.234.
        header: The line of the column names, from 1. With 0 there is none, and the columns are x1, x2, ...
        dayfirst: Whether 01/02/2024 is the 1st of February.
        text: Columns to leave as text.
        keep_empty_rows: Whether to keep rows in which every cell is empty, so that predictions line up with the file.

    Returns:
        A frame of numbers, dates, durations and text. It carries notes on the reading, which a fit of it shows.

    Example:
        >>> from pathlib import Path
        >>> import bayesreg as br
        >>> _ = Path("flats.csv").write_text("Flats sold\\n\\narea;price\\n54,5;1.250,00\\n?;980,50\\n")
        >>> br.read_table("flats.csv").to_dict("list")
        {'area': [54.5, nan], 'price': [1250.0, 980.5]}
    """
    path = Path(path).expanduser()
    style = Style(decimal, dayfirst)
    try:
        if decimal not in (None, ".", ","):
            raise InputError(f'--decimal must be "." or ",", not "{decimal}"')
        with path.open("rb") as file:
            signature = file.read(4)
            if not file.seekable():
                raise InputError("a pipe cannot be read: save the table to a file first")
        if signature == PARQUET:
            contents = _read_parquet(path, style, text)
        elif signature in WORKBOOKS:
            contents = _read_rows(Sheet(path, sheet), header, keep_empty_rows, style, text)
        else:
            source = Delimited(path, encoding, separator)
            style = replace(style, trust_points=source.separator not in ";\t|")
            contents = _read_rows(source, header, keep_empty_rows, style, text)
        return _as_frame(contents, text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}): check the path") from None


def _as_frame(contents: Contents, text: Sequence[str]) -> pd.DataFrame:
    columns = contents.columns
    as_text = _named(list(columns), text)
    booleans = []
    for name, column in columns.items():
        if isinstance(column, pa.Array):
            columns[name] = _text(column) if name in as_text else _typed(column, name, contents)
            if columns[name].dtype.kind in "if" and not np.isnan(cells.parse_booleans(column[:100])).all():
                booleans.append(name)
    frame = pd.DataFrame(columns, copy=False)
    by_column = {name: cells.missing_note(name, found) for name, found in contents.words.items() if found}
    if contents.notes or by_column or booleans:
        frame.attrs[READING] = {"rows": len(frame), "notes": contents.notes, "columns": by_column, "booleans": booleans}
    return frame


def _read_parquet(path: Path, style: Style, text: Sequence[str]) -> Contents:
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
    texts = [column for column in columns.values() if isinstance(column, pa.Array)]
    return Contents(cells.infer_style(texts, style), columns)


def _read_rows(
    source: Source, header: int | None, keep_empty_rows: bool, style: Style, text: Sequence[str]
) -> Contents:
    """Numbers are converted block by block, so that a large file is never in memory as text."""
    layout = find_layout(source, header)
    names = [name or f"column {j + 1}" for j, name in enumerate(layout.names)]
    refuse_duplicates(names)
    body = Body(source, layout, keep_empty_rows)
    blocks = body.blocks()
    if (first := next(blocks, None)) is None:
        raise InputError("there are column names but no rows of data below them")
    contents = Contents(cells.infer_style(first, style))

    as_text = _named(names, text)
    numbers: dict[int, list[Array]] = {}
    texts: dict[int, list[pa.Array]] = {}
    for j, name in enumerate(names):
        if name not in as_text and (values := _numbers(first[j], name, contents)) is not None:
            numbers[j] = [values]
        else:
            texts[j] = [first[j]]
    if mark := contents.style.expected_mark:
        # Whole numbers have to be seen as text, since a leading zero would make labels of them.
        fractional = [j for j in numbers if _has_fractions(numbers[j][0])]
        body.expect_floats([j for j in fractional if cells.plain_numbers(first[j], contents.style) is not None], mark)

    late = []  # columns that show their first text after a block of numbers, and so are read again
    for block in blocks:
        for j, parts in texts.items():
            parts.append(block[j])
        for j in list(numbers):
            if (values := _numbers(block[j], names[j], contents)) is not None:
                numbers[j].append(values)
            else:
                late.append(j)
                del numbers[j]
    if late:
        for block in Body(source, layout, keep_empty_rows).blocks():
            for j in late:
                texts.setdefault(j, []).append(block[j])

    # One large array goes back to the system when the frame is freed. Fifty smaller ones would stay with the process.
    rows = sum(map(len, next(iter((numbers | texts).values()))))
    spaces = iter(np.empty((len(numbers), rows)))
    for j, name in enumerate(names):
        if j in texts:
            contents.columns[name] = pa.concat_arrays(texts.pop(j))
            contents.words.pop(name, None)
            continue
        values = np.concatenate(numbers.pop(j), out=next(spaces))
        if layout.names[j] or not np.isnan(values).all():  # else it is a margin
            contents.columns[name] = _narrowed(values)
    pa.default_memory_pool().release_unused()
    contents.notes = source.notes + layout.notes + body.notes
    return contents


def _numbers(column: pa.Array, name: str, contents: Contents) -> Array | None:
    """One block of a column as numbers, or None if only the whole column can tell what it is."""
    if column.type == pa.float64():
        return column.to_numpy(zero_copy_only=False)
    if (values := cells.plain_numbers(column, contents.style)) is None:
        column, found = cells.without_missing_words(column)
        if found and column.null_count == len(column):  # "None" and "NA" alone may be levels
            return None
        contents.words[name] += found
        try:
            values = cells.read_numbers(column, name, contents.style)
        except InputError:  # the rest of the column may settle what this block leaves open
            return None
    if values is None or (not _has_fractions(values) and cells.zero_padded(column)):
        return None
    return values


def _typed(column: pa.Array, name: str, contents: Contents) -> Cells:
    if cells.zero_padded(column):
        return _text(column)
    values, contents.words[name] = cells.read_column(column, name, contents.style)
    if values is None:
        return _text(column)
    return _narrowed(values.copy()) if values.dtype.kind == "f" else values


def _text(column: pa.Array) -> pd.Series:
    return pd.Series(column, dtype="str")


def _has_fractions(values: Array) -> bool:
    return bool((values > np.floor(values)).any())


def _narrowed(values: Array) -> np.ndarray:
    """As integers in the same memory, if that loses nothing. The first few values settle most columns."""
    if _has_fractions(values[:100]) or _has_fractions(values) or not np.abs(values).max(initial=0) < 2**53:
        return values
    whole = values.view(np.int64)
    whole[:] = values
    return whole


def _named(names: list[str], wanted: Sequence[str]) -> set[str]:
    """Those of the wanted columns that are there; whoever needs the others will name them."""
    found = set()
    for name in [wanted] if isinstance(wanted, str) else wanted:
        with suppress(InputError):
            found.add(find_column(names, name))
    return found
