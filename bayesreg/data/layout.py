"""Where the table is among a file's rows: below any title, above any footnotes, around any empty rows."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from bayesreg.data.cells import BLANKS, clean_name, is_number
from bayesreg.data.inputs import default_names
from bayesreg.errors import InputError

type Row = list[str]

HEAD_ROWS = 200
TAIL_ROWS = 30
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|합계|총계|총합계):?")


@dataclass
class Layout:
    names: list[str]  # "" for a column that has none
    header: Row
    start: int  # how many rows come before the data
    keep_empty_rows: bool
    notes: list[str] = field(default_factory=list)

    def data_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The table's rows, each with a cell for every name. What is passed over goes into `notes`."""
        width, passed, gap = len(self.names), Counter[str](), 0
        tail: deque[Row] = deque()
        total_labels = 0
        for line, row in enumerate(islice(rows, self.start, None), self.start + 1):
            if len(row) > width and _filled(row[width:]):
                raise InputError(
                    f"line {line} has {_extent(row)} cells and the header has {width}: put quotes around a cell "
                    "that holds the separator, or give --separator or --header"
                )
            if not (row and row[0].strip(BLANKS)) and not _filled(row):
                if not (self.keep_empty_rows and (len(row) > 1 or row == [""])):
                    gap += 1
                    continue
            elif width > 1 and row == self.header:
                passed["repeated header line"] += 1
                continue
            if gap and width == 1:  # here an empty line is a missing cell
                tail.extend([""] for _ in range(gap))
            elif gap and tail:
                passed["empty row"] += gap
            gap = 0
            tail.append(row)
            total_labels += bool(_TOTAL.fullmatch(row[0]))
            while len(tail) > TAIL_ROWS:
                yield _fitted(tail.popleft(), width)
        last = list(tail)
        while width > 1 and (label := _footer(last, total_labels)):
            self.notes.append(f'the line "{clean_name(label)[:40]}" below the table was skipped')
            last.pop()
        self.notes += [f"{n:,} {what}{' was' if n == 1 else 's were'} skipped" for what, n in passed.items()]
        yield from (_fitted(row, width) for row in last)


def find_layout(rows: Iterable[Row], header: int | None, keep_empty_rows: bool) -> Layout:
    """The names and the first data row. `header` is the names' line, from 1; 0 says that there is none."""
    head = list(islice(rows, (header or 0) + HEAD_ROWS))
    if not any(map(_filled, head)):
        raise InputError("the file is empty: it needs a line of column names and rows of data")
    if header == 0:
        return Layout(default_names(max(map(_extent, head))), [], 0, keep_empty_rows)
    if header is not None and not (0 < header <= len(head) and _filled(head[header - 1])):
        raise InputError(f"there are no column names on line {header}: give their line with --header, counting from 1")
    start = header or _find_header(head) + 1
    names = [clean_name(cell) for cell in head[start - 1]]
    body = [row for row in head[start:] if _filled(row)]
    if header is None and _is_data(names, body):
        raise InputError(
            f'line {start} holds data ("{next(filter(is_number, names))}"), not column names: '
            f"give --header 0 if the file has none, or --header {start} if these are the names"
        )
    layout = Layout(names, head[start - 1], start, keep_empty_rows)
    if _lacks_corner(names, body):
        names.insert(0, "")
    if header is None and any(map(_filled, head[: start - 1])):
        layout.notes.append(f"the column names were taken from line {start}; the lines above it were skipped")
    return layout


def _find_header(head: list[Row]) -> int:
    """The first row that names about as many columns as the rows below it fill."""
    lines = [line for line, row in enumerate(head) if _filled(row)]
    filled = {line: _filled(head[line]) for line in lines}
    data = [line for line in lines if any(map(is_number, head[line]))] or lines
    width = max(filled[line] for line in data[len(data) // 2 :][:20]) if len(data) < 3 else _median(filled, data)
    wide = [line for line in lines if 2 * filled[line] > width or _is_corner_header(head[line], width)]
    # Lines such as "Exported:, 2024-01-31", or names of groups of columns, give way to a fuller line of words.
    best = wide[0]
    for line in wide[1:20]:
        if any(map(is_number, head[line])):
            if _is_label(head[line]):
                continue
            break
        apart = line - 1 not in filled and line < data[-1] and data is not lines
        if filled[line] > filled[best] + (not head[best][0]) or (apart and filled[line] >= filled[best]):
            best = line
        elif _is_label(head[best]) and not _is_label(head[line]):
            best = line
    return best


def _median(filled: dict[int, int], lines: list[int]) -> int:
    return sorted(filled[line] for line in lines)[len(lines) // 2]


def _is_corner_header(row: Row, width: int) -> bool:
    return width == 2 and len(row) == 2 and not row[0]  # pandas leaves the index's name empty


def _is_label(row: Row) -> bool:
    return row[0].startswith("#") or row[0].rstrip().endswith(":")


def _is_data(names: list[str], body: list[Row]) -> bool:
    """Numbers may be names (wavelengths, years), but not unless some other name is unlike the cells below it."""
    numbers = [name for name in names if is_number(name)]
    if not numbers or numbers == [str(j) for j in range(len(numbers))] != ["0"] or names == ["0"]:
        return False
    below = [{clean_name(row[j]) for row in body if j < len(row)} for j in range(len(names))]
    words = [(name, cells) for name, cells in zip(names, below, strict=True) if name and not is_number(name)]
    return all(name in cells for name, cells in words)


def _lacks_corner(names: list[str], body: list[Row]) -> bool:
    """R's write.table gives no header cell to its row names."""
    if not body or any(len(row) != len(names) + 1 for row in body) or not any(row[-1] for row in body):
        return False
    labels = [row[0] for row in body]
    return labels == [str(line + 1) for line in range(len(body))] or not any(map(is_number, labels))


def _footer(rows: list[Row], total_labels: int) -> str | None:
    """The last row's text, if that row is a footnote or a line of totals."""
    if len(rows) < 2 or not (label := next((cell for cell in rows[-1] if cell.strip(BLANKS)), None)):
        return None
    if _TOTAL.fullmatch(label.strip(BLANKS)) and total_labels <= 1:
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


def _fitted(row: Row, width: int) -> Row:
    return row if len(row) == width else (row + [""] * width)[:width]
