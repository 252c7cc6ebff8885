"""Delimited text and workbooks as rows of text."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import batched, chain, count, islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayesreg.common.errors import InputError
from bayesreg.tables.cells import cell_text, is_number

if TYPE_CHECKING:
    from _csv import Reader

    from python_calamine import CalamineSheet

ENCODINGS = ["utf-8", "cp1252", "cp949"]
SEPARATORS = "\t;|,"  # a tie goes to the first: commas also turn up inside numbers
SAMPLE_BYTES = 1 << 22
HEAD_ROWS = 200  # from which a file's separator and layout are judged
CHARACTERS_IN_A_CELL = 8  # roughly

type Row = list[str]


@dataclass(frozen=True)
class Piece:
    """Some of a file's rows. Where they come with their `text`, pyarrow can split that, several times faster."""

    rows: Iterable[Row]
    text: str | None = None
    separator: str = ","

    def table(self, types: list[pa.DataType], decimal: str) -> pa.Table | None:
        """The rows as columns of these types, null where a cell is empty. None if any row or cell does not fit."""
        if self.text is None:
            return None
        schema = pa.schema((str(position), kind) for position, kind in enumerate(types))
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(self.text.encode()),
                pyarrow.csv.ReadOptions(column_names=schema.names),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=schema, null_values=[""], strings_can_be_null=True, decimal_point=decimal
                ),
            )
        except pa.ArrowInvalid:
            return None


class Delimited:
    """A text file's rows, read afresh each time they are iterated over."""

    def __init__(self, path: Path, encoding: str | None, separator: str | None) -> None:
        self.path = path
        try:
            self.encoding = codecs.lookup(encoding or _detect_encoding(path)).name
        except LookupError:
            raise InputError(f'there is no encoding "{encoding}": try --encoding utf-8, cp1252 or cp949') from None
        guessed = encoding is None and not self.encoding.startswith("utf")
        note = f"the text was read as {self.encoding}: if names look wrong, give --encoding (in Python, encoding=)"
        self.notes = [note] if guessed else []
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise InputError(f'--separator must be one character, "tab" or "space", not {separator!r}')
        with self._opened() as file:
            self.separator = separator or _detect_separator(list(islice(file, HEAD_ROWS)))

    def __iter__(self) -> Iterator[Row]:
        with self._opened() as file:
            yield from self._rows(file)

    def line_numbers(self) -> Iterator[int]:
        """The line on which each row starts, up to any with a faulty quote. A quoted cell may run over several."""
        with self._opened() as file, suppress(csv.Error):
            reader = _split(file, self.separator, strict=True)
            yield 1
            for _ in reader:
                yield reader.line_num + 1

    def pieces(self, start: int, rows: int, width: int) -> Iterator[Piece]:
        """All but the first `start` rows, in pieces of roughly so many `rows` of `width` cells."""
        size = rows * width * CHARACTERS_IN_A_CELL
        with self._opened() as file:
            list(islice(self._rows(file), start))
            while text := file.read(size) + file.readline():
                if len(text) >= size and self._suits_pyarrow(text):
                    yield Piece(self._rows_that_start_in(text, rest=()), text, self.separator)
                else:
                    yield Piece(list(self._rows_that_start_in(text, rest=file)))

    def _suits_pyarrow(self, text: str) -> bool:
        """It overlooks stray and unclosed quotes, so it gets only text in which every quote is where one belongs."""
        if self.separator not in SEPARATORS:
            return False
        ends = rf"{self.separator}\r\n"
        whole_cells = rf'^(("([^"]|"")*"|[^"{ends}]*)[{ends}])*$'
        return '"' not in text or pc.match_substring_regex(text, whole_cells).as_py()

    def _rows_that_start_in(self, text: str, rest: Iterable[str]) -> Iterator[Row]:
        """The last of them may run on into the `rest` of the lines."""
        lines = io.StringIO(text, newline="")
        for row in self._rows(chain(lines, rest)):
            yield row
            if lines.tell() == len(text):
                return

    def _rows(self, lines: Iterable[str]) -> Iterator[Row]:
        try:
            yield from _split(lines, self.separator, strict=True)
        except csv.Error as error:
            line = max(self.line_numbers())
            raise InputError(f"line {line} has a stray or unclosed quote: correct or remove it") from error

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        try:
            with self.path.open(encoding=encoding, newline="") as file:
                yield file
        except UnicodeError as error:
            raise InputError(f"the text is not {self.encoding}: name its encoding with --encoding") from error


class Sheet:
    """A workbook's rows: those of the sheet with this name or number (from 1), else of the first with a table."""

    def __init__(self, path: Path, sheet: str | int | None) -> None:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

        try:
            with path.open("rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            if sheet is not None:
                names = [_find_sheet(book.sheet_names, str(sheet))]
            else:
                names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            tables = {}
            for name in names:
                tables[name] = _rows_of(book.get_sheet_by_name(name, load_merged_cells=True))
                if sum(any(map(is_number, row)) for row in tables[name][:HEAD_ROWS]) >= 3:  # no cover sheet
                    break
            else:
                name = max(tables, key=lambda name: sum(map(len, tables[name])))
        except CalamineError as error:
            raise InputError("this is no workbook, or it is damaged or has a password: save it again") from error
        self.rows = tables[name]
        note = f'the sheet "{name}" was read: choose another with --sheet (in Python, sheet=)'
        self.notes = [note] if len(names) > 1 else []

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def line_numbers(self) -> Iterator[int]:
        return count(1)

    def pieces(self, start: int, rows: int, width: int) -> Iterator[Piece]:
        return map(Piece, batched(self.rows[start:], rows))


type Source = Delimited | Sheet


def _rows_of(sheet: "CalamineSheet") -> list[Row]:
    """A cell that is merged down over several rows holds its value for each of them."""
    from python_calamine import MergedCellsNotSupported

    rows = [[cell_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
    with suppress(MergedCellsNotSupported):
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _find_sheet(names: list[str], wanted: str) -> str:
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if (name := known.get(wanted.strip().casefold())) is None:
        raise InputError(f'there is no sheet "{wanted}": give --sheet one of {", ".join(names)}')
    return name


def _detect_encoding(path: Path) -> str:
    import chardet

    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES)
    if sample.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf_32"
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    # Among a table's digits, a few letters would count for nothing. So only the words that are in doubt are judged.
    words = dict.fromkeys(word for word in re.findall(rb"[\0A-Za-z\x80-\xff]+", sample) if not word.isascii())
    encoding = chardet.detect(b" ".join(words), include_encodings=ENCODINGS, compat_names=False)["encoding"]
    if encoding is None:
        raise InputError("this is not text in a known encoding: give a CSV, Excel or Parquet file, or --encoding")
    return encoding


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> "Reader":
    csv.field_size_limit(2**31 - 1)
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _detect_separator(lines: list[str]) -> str:
    """The separator that splits the most lines, and most evenly; NUL, which splits none, for a single column."""

    @cache
    def rows(separator: str) -> list[Row]:
        try:
            return [row for row in _split(lines, separator) if any(row)]
        except csv.Error:
            return []

    def evenness(separator: str) -> int:
        if not any(separator in line for line in lines):
            return 0
        split = [row for row in rows(separator) if len(row) > 1]
        if not split or (len(rows(separator)[0]) == 1 and not any(map(_has_word, split[:20]))):
            return 0  # a lone name above 1,5 and 2,5 is one column
        return len(split) + max(Counter(map(len, split)).values())

    best = max(SEPARATORS, key=evenness)
    if evenness(best) > len(rows(best)) / 2:
        return best
    spaced = rows(" ")
    even = len({len(row) for row in spaced[1:]}) == 1 and 1 < len(spaced[0]) <= len(spaced[1])
    return " " if even and any(map(is_number, spaced[1])) else "\0"


def _has_word(row: Row) -> bool:
    return any(re.match(r"\s*[^\W\d]", cell) for cell in row)
