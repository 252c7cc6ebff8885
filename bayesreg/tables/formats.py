"""Delimited text and workbooks as rows of text."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesreg.common.errors import InputError
from bayesreg.tables.cells import cell_text, is_number
from bayesreg.tables.layout import HEAD_ROWS, Row

if TYPE_CHECKING:
    from _csv import Reader

ENCODINGS = ["utf_8", "cp1252", "cp949"]
SEPARATORS = "\t;|,"  # a tie goes to the first: commas also turn up inside numbers
SAMPLE_BYTES = 1 << 22


class Delimited:
    """A text file's rows, read afresh each time they are iterated over."""

    def __init__(self, path: Path, encoding: str | None, separator: str | None) -> None:
        self.path = path
        try:
            self.encoding = codecs.lookup(encoding or _detect_encoding(path)).name
        except LookupError:
            raise InputError(f'there is no encoding "{encoding}": try --encoding utf-8, cp1252 or cp949') from None
        guessed = encoding is None and not self.encoding.startswith("utf")
        self.notes = [f"the text was read as {self.encoding}: if names look wrong, give --encoding"] if guessed else []
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise InputError(f'--separator must be one character, "tab" or "space", not {separator!r}')
        self.separator = separator or _detect_separator(list(islice(self._lines(), HEAD_ROWS)))

    def __iter__(self) -> Iterator[Row]:
        reader = _split(self._lines(), self.separator, strict=True)
        lines_read = 0
        try:
            for row in reader:
                lines_read = reader.line_num
                yield row
        except csv.Error as error:
            raise InputError(f"line {lines_read + 1} has a stray or unclosed quote: correct or remove it") from error

    def line_numbers(self) -> Iterator[int]:
        """The line on which each row starts. A cell in quotes may run over several."""
        reader = _split(self._lines(), self.separator)
        yield 1
        for _ in reader:
            yield reader.line_num + 1

    def _lines(self) -> Iterator[str]:
        try:
            with self.path.open(
                encoding="utf-8-sig" if self.encoding == "utf-8" else self.encoding, newline=""
            ) as file:
                yield from file
        except UnicodeError as error:
            raise InputError(f"the text is not {self.encoding}: name its encoding with --encoding") from error


def read_sheet(path: Path, sheet: str | int | None) -> tuple[list[Row], list[str]]:
    """The rows of the sheet with this name or number (from 1), else of the first that holds a table; and notes."""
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
    return tables[name], [f'the sheet "{name}" was read: choose another with --sheet'] if len(names) > 1 else []


def _rows_of(sheet: Any) -> list[Row]:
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
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES)
    if sample.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf_32"
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    whole_lines = sample if len(sample) < SAMPLE_BYTES else sample[: max(sample.rfind(b"\n"), sample.rfind(b"\r"))]
    # A table is no prose: when its look is scored, valid UTF-8 loses to cp949. These arguments turn the scoring off.
    match = from_bytes(
        whole_lines, steps=1, chunk_size=1, threshold=100, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError("this is not text in a known encoding: give a CSV, Excel or Parquet file, or --encoding")
    return match.encoding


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
