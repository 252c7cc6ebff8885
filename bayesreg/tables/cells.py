"""What the text in a column's cells means: numbers, booleans, dates, missing cells, or just text."""

import datetime
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesreg.common.arrays import Array, Mask
from bayesreg.common.errors import InputError

# Missing among numbers, booleans and dates. Among categories they are levels: "None" is a fine kind of garage.
MISSING_WORDS = (
    *("?", "??", "-", "--", "---", "–", "—", ".", "..", "...", "…", "*", "\\n", "없음", "결측"),
    *("na", "n/a", "n.a.", "<na>", "nan", "-nan", "+nan", "nat"),
    *("null", "(null)", "none", "nil", "missing", "unknown", "(blank)"),
    *("#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
BLANKS = " \0\t\r\n\u00a0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"
CURRENCY = r"(?:US|R|A|C)?\p{Sc}|USD|EUR|GBP|CHF|KRW|JPY|원"
EITHER_MARK = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 and 1,234 are numbers under both conventions
FIRST_LOOK = 20  # cells

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR_FIRST = r"^(\d{4})(?:[-/]|[.년] ?)(\d\d?)(?:[-/]|[.월] ?)(\d\d?)[.일]?"
_YEAR_LAST = r"^(\d\d?)(?:[-/]|\. ?)(\d\d?)(?:[-/]|\. ?)(\d{4}|\d\d),?"
_MONTH_NAMED = rf"(?:\w+,? )?(?:\d\d?\w*[-/. ]*{_MONTH}[-/., ]*\d\d|{_MONTH}\.? \d\d?\w*,? \d{{4}}|{_MONTH}[- ]\d{{4}})"
_DAYS = r"(?:(?P<days>-?\d{1,4}) days?,? \+?)?"
_DURATION = rf"^{_DAYS}" + r"(?:(?P<hours>\d{1,5}):)?(?P<minutes>\d{1,4}):(?P<seconds>[0-5]\d(?:\.\d+)?)$"
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


@dataclass(frozen=True)
class Style:
    """How to take a column that can be read in two ways. None: do not choose, ask."""

    decimal: str | None = None
    dayfirst: bool | None = None
    trust_points: bool = True  # without other evidence 1.234 is a fraction, as it is between commas

    @property
    def expected_mark(self) -> str | None:
        """The decimal mark that needs no second look."""
        return self.decimal or ("." if self.trust_points else None)


def cell_text(value: object) -> str:
    """A cell of any type as text that reads back as the same value."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating | Decimal) and not pd.isna(value):
        text = str(value).removesuffix(".0")
        return text + "0" if EITHER_MARK.fullmatch(text) else text
    if isinstance(value, datetime.datetime):
        return "" if value is pd.NaT else str(value).removesuffix(" 00:00:00")
    return "" if pd.isna(value) is True else str(value)


def clean_name(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).strip(BLANKS).split())


def is_number(text: str) -> bool:
    """A quick look at one cell, for telling a header from data."""
    return bool(re.fullmatch(r"[-+−$€£(]*[.,]?\d[\d.,]*([eE][-+]?\d+)?[%)]?", text.strip(BLANKS)))


def tidy(cells: pa.Array) -> pa.Array:
    """Stripped text, null where a cell is empty."""
    cells = pc.utf8_trim(cells, BLANKS)
    return _nulled(cells, pc.equal(cells, ""))


def as_text(column: pd.Series) -> pa.Array:
    """Any column as tidy text."""
    kind = pd.api.types.infer_dtype(column)
    if kind == "string":
        cells = pa.array(column, pa.large_string())
        return tidy(cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells)
    if kind in ("categorical", "boolean", "date"):  # a few values, each many times
        places, distinct = column.factorize()
        return _texts(distinct).take(pa.array(places, mask=places < 0))
    return _texts(column)


def _texts(values: Iterable[object]) -> pa.Array:
    return tidy(pa.array([cell_text(value) for value in values], pa.large_string()))


def holds_typed_numbers(column: pd.Series) -> bool:
    """Whether the cells are numbers already, as decimals are, whatever the column's dtype."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
        return column.dtype.kind in "biuf"
    return pd.api.types.infer_dtype(column) in ("decimal", "floating", "integer", "mixed-integer-float")


def zero_padded(cells: pa.Array) -> str | None:
    """A cell such as 07030, which shows that a column's digits are labels; None if there is none."""
    padded = cells.filter(pc.match_substring_regex(cells, r"""^('|=")?0\d+"?$"""))
    if not len(padded) or pc.match_substring_regex(cells, r"\d[.,]\d").true_count:
        return None
    return str(padded[0].as_py())


def without_missing_words(cells: pa.Array) -> tuple[pa.Array, Counter[str]]:
    """The cells with each word for "missing" made null, and how often each was met."""
    missing = pc.is_in(pc.ascii_lower(cells), pa.array(MISSING_WORDS))
    return _nulled(cells, missing), _tally(cells.filter(missing))


def missing_note(name: str, words: Counter[str]) -> str:
    listed = " or ".join(f'"{word}"' for word in sorted(words))
    if words.total() == 1:
        return f'1 cell of "{name}" holds {listed} and counts as missing'
    return f'{words.total():,} cells of "{name}" hold {listed} and count as missing'


def parse_numbers(cells: pa.Array, decimal: str) -> Array:
    """Each cell as a number written with this decimal mark; NaN where it is none."""
    grouping = "," if decimal == "." else "."
    full_width = pc.match_substring_regex(cells, "^[！-～]+$")
    text = pc.if_else(full_width, pc.utf8_normalize(cells, "NFKC"), cells) if full_width.true_count else cells
    for pattern, replacement in (
        (r"^'|^=\"|\"$", ""),  # how spreadsheets force a number to be text
        ("[−–]", "-"),
        (rf"\p{{Zs}}*(?:{CURRENCY}|%)\p{{Zs}}*", ""),
        (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),  # accountants' negatives
        (r"[\p{Zs}'’]", " "),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    thousands = (rf"[1-9]\d{{0,2}}([{mark}]\d{{3}})+" for mark in (grouping, " "))
    indian = [r"[1-9]\d?(,\d\d)+,\d{3}"] if decimal == "." else []  # 1,23,456
    whole = "|".join([r"\d+", *thousands, *indian])
    number = rf"(?i)^[-+]?((({whole})(\{decimal}\d*)?|\{decimal}\d+)(e[-+]?\d+)?|inf|infinity)$"
    text = pc.if_else(pc.match_substring_regex(text, number), text, None)
    values = _floats(pc.replace_substring(pc.replace_substring_regex(text, f"[{grouping} ]", ""), decimal, "."))

    # One column, one unit: 5 among 3% and 4%, or €5 among $3 and $4, cannot be taken at its face value.
    percent = _mask(pc.match_substring(cells, "%"))
    if percent.any():
        usual = percent == (percent.sum() >= (np.abs(values[~percent]) > 0).sum())
        values = np.where(percent, values / 100, values)
        values[~usual & (values != 0)] = np.nan  # 0 is the same in any unit
    currency = pc.struct_field(pc.extract_regex(cells, f"(?P<sign>{CURRENCY})"), "sign")
    if len(signs := _tally(currency.drop_null())) > 1:
        values = np.where(_mask(pc.not_equal(currency, signs.most_common(1)[0][0])), np.nan, values)
    return values


def parse_booleans(cells: pa.Array) -> Array:
    return _floats(pc.index_in(pc.ascii_lower(cells), pa.array(["false", "true"])))


def parse_durations(cells: pa.Array) -> np.ndarray:
    """Each cell such as 1:57:14 or 57:14 as a length of time; NaT where it is none."""
    parts = pc.extract_regex(cells, _DURATION)
    seconds = np.zeros(len(cells))
    for unit, length in (("hours", 3600), ("minutes", 60), ("seconds", 1), ("days", 86400)):
        digits = pc.struct_field(parts, unit)
        seconds = seconds + length * _floats(pc.if_else(pc.equal(digits, ""), "0", digits))
    return pd.to_timedelta(seconds, unit="s").to_numpy("timedelta64[us]")


def parse_dates(cells: pa.Array, dayfirst: bool) -> np.ndarray:
    """Each cell as a date, in UTC if it names a zone; NaT where it is none."""
    codes, distinct = pd.Series(cells, dtype="str").factorize()
    text = pd.Series(distinct, dtype="str")
    dates = np.full(len(text) + 1, "NaT", "datetime64[us]")  # the extra one is for code -1, an empty cell

    def attempt(candidates: pd.Series, layout: str) -> None:
        if len(candidates := candidates[np.isnat(dates[candidates.index])]):
            parsed = pd.to_datetime(candidates, format=layout, errors="coerce", utc=True)
            dates[candidates.index] = parsed.dt.tz_localize(None)

    year_first = text[text.str.match(_YEAR_FIRST) | text.str.fullmatch(r"(?:19|20)\d\d-\d\d")]
    year_first = year_first.str.replace(_YEAR_FIRST, r"\1-\2-\3", regex=True).str.replace(" UTC", "Z")
    year_last = text[text.str.match(_YEAR_LAST) & ~text.str.fullmatch(r"\d\.\d+\.\d\d|\d+\.\d\.\d\d")]  # versions
    year_last = year_last.str.replace(_YEAR_LAST, r"\1-\2-\3" if dayfirst else r"\2-\1-\3", regex=True)
    attempt(year_first, "ISO8601")
    attempt(text[text.str.fullmatch(r"\d{4}[- ]?Q[1-4]")].str.replace(" ", ""), "mixed")
    for time in _TIMES:
        attempt(year_first, f"%Y-%m-%d{time}")
    for time, year in product(_TIMES, ("%Y", "%y")):
        attempt(year_last, f"%d-%m-{year}{time}")
    attempt(text[text.str.match(_MONTH_NAMED, case=False)], "mixed")
    return dates[codes]


def plain_numbers(cells: pa.Array, style: Style) -> Array | None:
    """The usual case at full speed: nothing but digits, a sign and the expected decimal mark. Else None."""
    if style.expected_mark != "." and pc.match_substring(cells, ".").true_count:
        return None
    try:
        return _read_all(pc.replace_substring(cells, ",", ".") if style.expected_mark == "," else cells, _floats)
    except pa.ArrowInvalid:
        return None


def read_numbers(cells: pa.Array, name: str, style: Style) -> Array | None:
    """The column as numbers, or None if any cell is something else."""
    if (plain := plain_numbers(cells, style)) is not None:
        return plain
    with_point = _read_all(cells, partial(parse_numbers, decimal="."))
    with_comma = _read_all(cells, partial(parse_numbers, decimal=","))
    if (cell := _first_disputed(cells, with_point, with_comma)) is None:
        return with_comma if with_point is None else with_point
    if style.decimal:
        return with_point if style.decimal == "." else with_comma
    if style.trust_points and ("." in cell or pc.match_substring(cells, ",").false_count):  # 987 and 1,234
        return with_point
    if "," in cell and cell.lstrip("-(")[0] in "$£₩¥":
        return with_point
    point, comma = (parse_numbers(pa.array([cell]), mark)[0] for mark in ".,")
    raise InputError(
        f'"{cell}" in column "{name}" could be {point:g} or {comma:g}: '
        'give the decimal mark with --decimal "." or --decimal "," (in Python, decimal= of read_table)'
    )


def read_dates(cells: pa.Array, name: str, style: Style) -> np.ndarray | None:
    """The column as dates, or None if any cell is something else."""
    day_first = _read_all(cells, partial(parse_dates, dayfirst=True))
    if not pc.match_substring_regex(cells, _YEAR_LAST).true_count:
        return day_first
    month_first = _read_all(cells, partial(parse_dates, dayfirst=False))
    if (cell := _first_disputed(cells, day_first, month_first)) is None:
        return month_first if day_first is None else day_first
    if style.dayfirst is not None:
        return day_first if style.dayfirst else month_first
    if re.match(r"\d+\.", cell):  # nobody writes month.day.year
        return day_first
    raise InputError(
        f'"{cell}" in column "{name}" could be day/month or month/day: '
        "say which with --dayfirst or --no-dayfirst (in Python, dayfirst= of read_table)"
    )


def read_column(cells: pa.Array, name: str, style: Style) -> tuple[np.ndarray | None, Counter[str]]:
    """Tidy text as floats, timedeltas or datetimes, with the words taken for missing cells; None if it is text."""
    cells, words = without_missing_words(cells)
    head = cells.drop_null()[:FIRST_LOOK]
    if not len(head):
        return None if words else np.full(len(cells), np.nan), Counter()  # "None" alone may be a level
    if pc.match_substring_regex(head, r"(?i)\pN|inf").false_count:
        values = _read_all(cells, parse_booleans)
    else:
        values = read_numbers(cells, name, style)
        if values is None:
            values = _read_all(cells, parse_durations)
        if values is None:
            values = read_dates(cells, name, style)
    return values, (Counter() if values is None else words)


def unreadable(cells: pa.Array, dates: bool = False) -> Mask:
    """Which cells are neither missing nor a number (or a date), under the convention that suits most of them."""
    cells, _ = without_missing_words(cells)
    if dates:
        readings = [parse_dates(cells, dayfirst) for dayfirst in (True, False)]
    else:
        readings = [parse_numbers(cells, "."), parse_numbers(cells, ","), parse_booleans(cells), parse_durations(cells)]
    return min((np.isnan(values) & _mask(cells.is_valid()) for values in readings), key=np.count_nonzero)


def infer_style(columns: Sequence[pa.Array], given: Style) -> Style:
    """Let the cells that can be read in only one way speak for the table's other cells."""
    if not columns:
        return given
    sample = pa.concat_arrays([column[: max(20, min(2000, 100_000 // len(columns)))] for column in columns])
    marked = pc.unique(sample.filter(pc.match_substring_regex(sample, r"\d[.,]\d")))
    dated = pc.unique(sample.filter(pc.match_substring_regex(sample, r"^\d\d?[-/]\d\d?[-/]\d\d")))
    decimal = given.decimal or _only_reading(marked, parse_numbers, ".", ",")
    dayfirst = _only_reading(dated, parse_dates, True, False) if given.dayfirst is None else given.dayfirst
    return Style(decimal, dayfirst, given.trust_points)


def _only_reading[Way](cells: pa.Array, parse: Callable[[pa.Array, Way], np.ndarray], *ways: Way) -> Way | None:
    """Of two ways, the one that reads some cell which the other cannot; None if both do, or neither."""
    if not len(cells):
        return None
    first, second = (~np.isnan(parse(cells, way)) for way in ways)
    if (first & ~second).any() == (second & ~first).any():
        return None
    return ways[0] if (first & ~second).any() else ways[1]


def _read_all(cells: pa.Array, parse: Callable[[pa.Array], np.ndarray]) -> np.ndarray | None:
    """What `parse` makes of the cells, if it can read every one. The first few spare a long column the attempt."""
    if len(cells) > 10 * FIRST_LOOK and np.isnan(parse(cells.drop_null()[:FIRST_LOOK])).any():
        return None
    values = parse(cells)
    return values if np.isnan(values).sum() == cells.null_count else None


def _first_disputed(cells: pa.Array, first: np.ndarray | None, second: np.ndarray | None) -> str | None:
    """A cell on which two readings of a whole column differ."""
    if first is None or second is None:
        return None
    rows = np.flatnonzero((first != second) & ~np.isnan(first))
    return cells[int(rows[0])].as_py() if len(rows) else None


def _nulled(cells: pa.Array, unwanted: pa.Array) -> pa.Array:
    return pc.if_else(unwanted, None, cells) if unwanted.true_count else cells


def _tally(cells: pa.Array) -> Counter[str]:
    return Counter({each["values"]: each["counts"] for each in cells.value_counts().to_pylist()})


def _floats(cells: pa.Array) -> Array:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _mask(flags: pa.Array) -> Mask:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)
