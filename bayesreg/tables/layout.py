"""Where the table is among a file's rows: below any title, above any footnotes, around any empty rows."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from statistics import median_high

from bayesreg.common.errors import InputError
from bayesreg.tables.cells import BLANKS, MISSING_WORDS, clean_name, is_number
from bayesreg.tables.inputs import default_names

type Row = list[str]
type Lines = Callable[[], Iterator[int]]  # gives the line of the file on which each row starts

HEAD_ROWS = 200
TAIL_ROWS = 100
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|합계|총계|총합계):?")


@dataclass
class Layout:
    names: list[str]  # "" for a column that has none
    header: Row
    start: int  # how many rows come before the data
    keep_empty_rows: bool
    lines: Lines
    notes: list[str] = field(default_factory=list)

    def data_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The table's rows, each with a cell for every name. What is passed over goes into `notes`."""
        width = len(self.names)
        counts = Counter[str]()
        for row in self._without_footer(self._body(rows, counts)):
            if len(row) < width and any(self.names[len(row) :]):
                counts["short rows, whose last cells count as missing"] += 1
            yield row if len(row) == width else (row + [""] * width)[:width]
        self.notes += [f"{what}: {count:,}" for what, count in counts.items()]

    def _body(self, rows: Iterable[Row], counts: Counter[str]) -> Iterator[Row]:
        width = len(self.names)
        single = sum(map(bool, self.names)) == 1
        gap = 0
        for number, row in enumerate(islice(rows, self.start, None), self.start):
            if len(row) > width and _filled(row[width:]):
                line = next(islice(self.lines(), number, None))
                raise InputError(
                    f"line {line} has {_extent(row)} cells and the header has {width}: put quotes around a cell "
                    "that holds the separator, or give --separator or --header"
                )
            if not any(cell.strip(BLANKS) for cell in row) and not (self.keep_empty_rows and len(row) >= width):
                gap += 1
            elif row == self.header and not single:
                counts["repeated header lines skipped"] += 1
            else:
                if single:  # here an empty line is a missing cell
                    yield from [[""] * width] * gap
                elif gap:
                    counts["empty rows skipped"] += gap
                gap = 0
                yield row

    def _without_footer(self, rows: Iterable[Row]) -> Iterator[Row]:
        tail: deque[Row] = deque()
        for row in rows:
            tail.append(row)
            if len(tail) > TAIL_ROWS:
                yield tail.popleft()
        while len(self.names) > 1 and (label := _footer(list(tail))):
            self.notes.append(f'the line "{clean_name(label)[:40]}" below the table was skipped')
            tail.pop()
        yield from tail


def find_layout(rows: Iterable[Row], lines: Lines, header: int | None, keep_empty_rows: bool) -> Layout:
    """The names and the first data row. `header` is the names' line, from 1; 0 says that there is none."""
    head = list(islice(rows, (header or 0) + HEAD_ROWS))
    if not any(map(_filled, head)):
        raise InputError("the file is empty: it needs a line of column names and rows of data")
    if header == 0:
        return Layout(default_names(max(map(_extent, head))), [], 0, keep_empty_rows, lines)
    line_of = list(islice(lines(), len(head)))
    if header is not None and not (header in line_of and _filled(head[line_of.index(header)])):
        raise InputError(f"there are no column names on line {header}: give their line with --header, counting from 1")
    start = 1 + (_find_header(head) if header is None else line_of.index(header))
    line = line_of[start - 1]
    names = [clean_name(cell) for cell in head[start - 1]]
    body = [row for row in head[start:] if _filled(row)]
    if header is None and _is_data(names, body):
        raise InputError(
            f'line {line} holds data ("{next(filter(is_number, names))}"), not column names: '
            f"give --header 0 if the file has none, or --header {line} if these are the names"
        )
    layout = Layout(names, head[start - 1], start, keep_empty_rows, lines)
    if _lacks_corner(names, body):
        names.insert(0, "")
    if _is_units(head[start:]):
        layout.start += 1
        layout.notes.append(f"line {line_of[start]} was taken for units and skipped")
    if header is None and any(map(_filled, head[: start - 1])):
        layout.notes.append(f"the column names were taken from line {line}; the lines above it were skipped")
    return layout


def _find_header(head: list[Row]) -> int:
    """The first row that names about as many columns as the rows below it fill."""
    filled = {line: count for line, row in enumerate(head) if (count := _filled(row))}
    with_numbers = [line for line in filled if any(map(is_number, head[line]))]
    width = median_high(filled[line] for line in with_numbers or filled)
    # pandas leaves its index without a name, hence the allowance for an empty first cell.
    named = {line: count + (not head[line][0] and count == _extent(head[line]) - 1) for line, count in filled.items()}
    best, *others = (line for line in named if 2 * named[line] > width)
    # "Exported:, 2024-01-31", a title with a comma in it, or names of groups of columns give way to a line of words.
    for line in others[:20]:
        if _is_label(head[line]):
            continue
        if not _is_words(head[line]):
            break
        apart = line - 1 not in filled and width > 1 and line < max(with_numbers, default=0)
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


def _footer(rows: list[Row]) -> str | None:
    """The last row's text, if that row is a footnote or a line of totals."""
    if len(rows) < 2 or not (label := next((cell for cell in rows[-1] if cell.strip(BLANKS)), None)):
        return None
    if _TOTAL.fullmatch(label.strip(BLANKS)):
        column = rows[-1].index(label)
        return None if any(row[column : column + 1] == [label] for row in rows[:-1]) else label
    if _filled(rows[-1]) > 1 or label != rows[-1][0] or not re.search(r"[^\W\d]", label):
        return None
    longest = max((len(row[0].split()) for row in rows if _filled(row) > 1), default=100)
    return label if len(label.split()) > longest + 1 or re.match(r"[#*※]|\(\d+ rows?\)|[^\W\d]+: ", label) else None


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip(BLANKS))


def _extent(row: Row) -> int:
    return max((j + 1 for j, cell in enumerate(row) if cell.strip(BLANKS)), default=0)
