"""The rows below a file's header, as blocks of columns: without empty rows, repeated headers and footnotes.

The rules look at one row at a time, which is slow. So a piece of a long file in which they would find nothing goes
through pyarrow, whole.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, repeat
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesreg.common.errors import InputError
from bayesreg.tables.cells import BLANKS, clean_name, is_number, tidy
from bayesreg.tables.formats import Piece, Row, Source
from bayesreg.tables.layout import Layout, extent, filled, is_empty, line_of

BLOCK_CELLS = 1 << 19
TAIL_ROWS = 100  # against which a last row is judged to be a footnote
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|합계|총계|총합계):?")

type Block = list[pa.Array]  # for each column, tidy text or floats


class Split(NamedTuple):
    piece: Piece
    block: Block | None  # None where the rows have to be looked at one by one


class Body:
    """One pass over the rows. Once `blocks` has ended, `notes` says what was passed over."""

    def __init__(self, source: Source, layout: Layout, keep_empty_rows: bool) -> None:
        self.source = source
        self.layout = layout
        self.keep_empty_rows = keep_empty_rows
        self.width = len(layout.names)
        self.notes: list[str] = []
        self._types = [pa.large_string()] * self.width
        self._decimal = "."
        self._rows_read = layout.start
        self._empty_rows = 0  # since the last one with data
        self._counts: Counter[str] = Counter()

    def expect_floats(self, positions: Iterable[int], decimal: str) -> None:
        """From now on these columns may come as floats, in blocks where they hold nothing else."""
        self._decimal = decimal
        for position in positions:
            self._types[position] = pa.float64()

    def blocks(self) -> Iterator[Block]:
        rows_in_a_piece = max(3 * TAIL_ROWS, BLOCK_CELLS // self.width)
        pieces = self.source.pieces(self.layout.start, rows_in_a_piece, self.width)
        the_end = Split(Piece([]), None)
        waiting: list[Row] = []  # kept back while they may be the table's last
        for this, following in pairwise(chain(map(self._split, pieces), [the_end])):
            # If plain data follows, this piece holds no footnote either.
            if this.block and following.block and not self._empty_rows:
                if waiting:
                    yield self._block_of(waiting)
                    waiting = []
                self._rows_read += len(this.block[0])
                yield this.block
                continue
            rows = list(self._data_rows(this.piece.rows))
            if waiting and len(rows) >= TAIL_ROWS:
                yield self._block_of(waiting)
                waiting = []
            waiting += rows

        while self.width > 1 and (label := _footer(waiting[-TAIL_ROWS:])):
            self.notes.append(f'the line "{clean_name(label)[:40]}" below the table was skipped')
            waiting.pop()
        if waiting:
            yield self._block_of(waiting)
        self.notes += [f"{what}: {count:,}" for what, count in self._counts.items()]

    def _split(self, piece: Piece) -> Split:
        table = piece.table(self._types, self._decimal)
        if table is None or any(map(_holds_nan, table.columns)):  # a word for "missing" has to be counted
            table = piece.table([pa.large_string()] * self.width, self._decimal)
        if table is None or len(table) < TAIL_ROWS:
            return Split(piece, None)
        block = [column.chunk(0) for column in table.combine_chunks().columns]
        block = [column if column.type == pa.float64() else tidy(column) for column in block]
        return Split(piece, block if self._only_data(block) else None)

    def _only_data(self, block: Block) -> bool:
        """Whether every row has a cell that is neither empty nor its column's name."""
        doubtful = np.ones(len(block[0]), dtype=bool)
        for column, name in zip(block, chain(self.layout.header, repeat("")), strict=False):
            if column.type != pa.float64():
                doubtful &= np.asarray(pc.equal(column, name.strip(BLANKS)).fill_null(True))
            elif not is_number(name):
                doubtful &= np.asarray(column.is_null())
            if not doubtful.any():
                return True
        return False

    def _data_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        single = sum(map(bool, self.layout.names)) == 1
        for row in rows:
            if len(row) > self.width and filled(row[self.width :]):
                line = line_of(self.source, self._rows_read)
                raise InputError(
                    f"line {line} has {extent(row)} cells and the header has {self.width}: put quotes around a cell "
                    "that holds the separator, or give --separator or --header"
                )
            self._rows_read += 1
            if is_empty(row) and not (self.keep_empty_rows and len(row) >= self.width):
                self._empty_rows += 1
            elif row == self.layout.header and not single:
                self._counts["repeated header lines skipped"] += 1
            else:
                if single:  # here an empty line is a missing cell
                    yield from [[""] * self.width] * self._empty_rows
                elif self._empty_rows:
                    self._counts["empty rows skipped"] += self._empty_rows
                self._empty_rows = 0
                yield row

    def _block_of(self, rows: list[Row]) -> Block:
        cells = pa.array(list(chain.from_iterable(map(self._full_width, rows))), pa.large_string())
        by_column = tidy(cells).take(np.arange(len(cells)).reshape(-1, self.width).T.ravel())
        return [by_column.slice(start, len(rows)) for start in range(0, len(cells), len(rows))]

    def _full_width(self, row: Row) -> Row:
        if len(row) == self.width:
            return row
        if any(self.layout.names[len(row) :]):
            self._counts["short rows, whose last cells count as missing"] += 1
        return (row + [""] * self.width)[: self.width]


def _holds_nan(column: pa.ChunkedArray) -> bool:
    return column.type == pa.float64() and any(pc.is_nan(part).true_count for part in column.chunks)


def _footer(rows: list[Row]) -> str | None:
    """The last row's text, if that row is a footnote or a line of totals."""
    if len(rows) < 2 or not (label := next((cell for cell in rows[-1] if cell.strip(BLANKS)), None)):
        return None
    if _TOTAL.fullmatch(label.strip(BLANKS)):
        column = rows[-1].index(label)
        return None if any(row[column : column + 1] == [label] for row in rows[:-1]) else label
    if filled(rows[-1]) > 1 or label != rows[-1][0] or not re.search(r"[^\W\d]", label):
        return None
    longest = max((len(row[0].split()) for row in rows if filled(row) > 1), default=100)
    return label if len(label.split()) > longest + 1 or re.match(r"[#*※]|\(\d+ rows?\)|[^\W\d]+: ", label) else None
