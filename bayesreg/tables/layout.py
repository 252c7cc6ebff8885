"""Where a table starts among a file's rows: its column names, below any title, and above any line of units."""

import re
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from bayesreg.common.errors import InputError
from bayesreg.tables.cells import BLANKS, MISSING_WORDS, clean_name, is_number
from bayesreg.tables.formats import HEAD_ROWS, Row, Source
from bayesreg.tables.inputs import default_names


@dataclass(frozen=True)
class Layout:
    names: list[str]  # "" for a column that has none
    header: Row
    start: int  # how many rows come before the data
    notes: list[str]


def find_layout(source: Source, header: int | None) -> Layout:
    """The names and the first data row. `header` is the names' line, from 1; 0 says that there is none."""
    head = list(islice(source, (header or 0) + HEAD_ROWS))
    if all(map(is_empty, head)):
        raise InputError("the file is empty: it needs a line of column names and rows of data")
    if header == 0:
        return Layout(default_names(max(map(extent, head))), [], 0, [])
    top = _find_header(head) if header is None else _row_on_line(header, source, head)
    line = line_of(source, top)
    names = [clean_name(cell) for cell in head[top]]
    start = top + 1
    body = [row for row in head[start:] if not is_empty(row)]
    if header is None and _is_data(names, body):
        raise InputError(
            f'line {line} holds data ("{next(filter(is_number, names))}"), not column names: '
            f"give --header 0 if the file has none, or --header {line} if these are the names"
        )
    if _lacks_corner(names, body):
        names.insert(0, "")
    notes = []
    if _is_units(head[start:]):
        notes.append(f"line {line_of(source, start)} was taken for units and skipped")
        start += 1
    if header is None and any(map(filled, head[:top])):
        notes.append(f"the column names were taken from line {line}; the lines above it were skipped")
    return Layout(names, head[top], start, notes)


def line_of(source: Source, row: int) -> int:
    return next(islice(source.line_numbers(), row, None))


def _row_on_line(line: int, source: Source, head: list[Row]) -> int:
    for position, (row, its_line) in enumerate(zip(head, source.line_numbers(), strict=False)):
        if its_line == line and not is_empty(row):
            return position
    raise InputError(f"there are no column names on line {line}: give their line with --header, counting from 1")


def _find_header(head: list[Row]) -> int:
    """The first row that names about as many columns as the rows below it fill."""
    cells = {line: count for line, row in enumerate(head) if (count := filled(row))}
    with_numbers = [line for line in cells if any(map(is_number, head[line]))]
    width = median_high(cells[line] for line in with_numbers or cells)
    # pandas leaves its index without a name, hence the allowance for an empty first cell.
    named = {line: count + (not head[line][0] and count == extent(head[line]) - 1) for line, count in cells.items()}
    best, *others = (line for line in named if 2 * named[line] > width)
    # "Exported:, 2024-01-31", a title with a comma in it, or names of groups of columns give way to a line of words.
    for line in others[:20]:
        if _is_label(head[line]):
            continue
        if not _is_words(head[line]):
            break
        apart = line - 1 not in cells and width > 1 and line < max(with_numbers, default=0)
        if named[line] + (apart or best in with_numbers) > named[best] or _is_label(head[best]):
            best = line
    return best


def _is_words(row: Row) -> bool:
    return not any(is_number(cell) or cell.strip().lower() in MISSING_WORDS for cell in row)


def _is_label(row: Row) -> bool:
    return (row[0].startswith("#") and len(row[0]) > 1) or row[0].rstrip().endswith(":")


def _is_data(names: list[str], body: list[Row]) -> bool:
    """Numbers may be names (wavelengths, years), if some other name is unlike the cells below it."""
    numbers = [name for name in names if is_number(name)]
    if not numbers or numbers == [str(j) for j in range(max(len(numbers), len(names) - 1))]:  # pandas' own names
        return False
    below = [{clean_name(row[j]) for row in body if j < len(row)} for j in range(len(names))]
    words = [(name, cells) for name, cells in zip(names, below, strict=True) if name and not is_number(name)]
    return all(name in cells for name, cells in words)


def _is_units(rows: list[Row]) -> bool:
    """Whether the first row has words above two or more columns of numbers, and nothing above any other."""
    if len(rows) < 4 or any(map(is_number, rows[0])):
        return False
    numeric = {j for j in range(len(rows[0])) if all(j < len(row) and is_number(row[j]) for row in rows[1:4])}
    words = {j for j, cell in enumerate(rows[0]) if cell.strip().lower() not in ("", *MISSING_WORDS)}
    return len(numeric) > 1 and bool(words) and words <= numeric and not re.search(r"\d\d", " ".join(rows[0]))


def _lacks_corner(names: list[str], body: list[Row]) -> bool:
    """R's write.table gives no header cell to its row names."""
    if not body or any(len(row) != len(names) + 1 for row in body) or not any(row[-1] for row in body):
        return False
    labels = [row[0] for row in body]
    return labels == [str(line + 1) for line in range(len(body))] or not any(map(is_number, labels))


def is_empty(row: Row) -> bool:
    return not any(cell.strip(BLANKS) for cell in row)


def filled(row: Row) -> int:
    """How many of its cells are not empty."""
    return sum(1 for cell in row if cell.strip(BLANKS))


def extent(row: Row) -> int:
    """How many cells it has, up to the last that is not empty."""
    return max((j + 1 for j, cell in enumerate(row) if cell.strip(BLANKS)), default=0)
