"""Whatever typed table is written, in any dialect that the reader supports, comes back the same."""

import csv
import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesreg.tables.reading import read_table

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=25)
# Text starts with a letter that no number, date, boolean or word for "missing" starts with.
TEXT = st.from_regex(r"""[qzж면][a-zé0-9,;|"'\t\n ]{0,6}[a-z]""", fullmatch=True)
NAME = st.from_regex(r"[qzж면][a-zé_ ]?[a-z]", fullmatch=True)
MOMENT = st.datetimes(datetime.datetime(1950, 1, 1), datetime.datetime(2090, 1, 1))
CELLS = {
    "float64": st.floats(-1e15, 1e15).map(lambda x: float(f"{x:.15g}")) | st.integers(-(10**9), 10**9).map(float),
    "bool": st.booleans(),
    "str": TEXT,
    "object": st.from_regex(r"0[0-9]{4}", fullmatch=True),
    "datetime64[us]": MOMENT.map(lambda moment: moment.replace(microsecond=0)),
    "timedelta64[us]": st.integers(0, 10**6).map(lambda seconds: datetime.timedelta(seconds=seconds)),
}


@st.composite
def tables(draw):
    """Columns as (dtype, cells). The first holds whole numbers in every row; the others have gaps."""
    rows = draw(st.integers(1, 6))
    first, *names = draw(st.lists(NAME, min_size=2, max_size=5, unique=True))
    columns = {first: ("float64", [float(7 * row) for row in range(rows)])}
    for name in names:
        dtype = draw(st.sampled_from(list(CELLS)))
        rest = draw(st.lists(st.none() | CELLS[dtype], min_size=rows - 1, max_size=rows - 1))
        columns[name] = (dtype, [draw(CELLS[dtype]), *rest])
    return columns


def frame_of(columns):
    read_as = {"bool": "float64", "object": "str"}
    return pd.DataFrame(
        {name: pd.Series(cells, dtype=read_as.get(dtype, dtype)) for name, (dtype, cells) in columns.items()}
    )


def rows_of(columns):
    return [list(columns), *zip(*(cells for _, cells in columns.values()), strict=True)]


def assert_same(path, columns, **options):
    table = read_table(path, **options)
    table = table.astype({name: np.float64 for name in table if table[name].dtype.kind == "i"})
    pd.testing.assert_frame_equal(table, frame_of(columns), check_exact=True)


@SEEDED
@given(
    columns=tables(),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_delimited_text(tmp_path_factory, columns, separator, decimal, encoding, ending, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    for row in rows_of(columns):
        writer.writerow([str(cell).replace(".", decimal) if isinstance(cell, float) else cell for cell in row])
    path = tmp_path_factory.getbasetemp() / "round trip.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    assert_same(path, columns)  # the first column's 0.0 or 0,0 shows the decimal mark


@SEEDED
@given(columns=tables())
def test_workbook(tmp_path_factory, columns):
    book = openpyxl.Workbook()
    for row in rows_of(columns):
        book.active.append(row)
    path = tmp_path_factory.getbasetemp() / "round trip.xlsx"
    book.save(path)
    assert_same(path, columns)


@SEEDED
@given(columns=tables())
def test_parquet(tmp_path_factory, columns):
    path = tmp_path_factory.getbasetemp() / "round trip.parquet"
    frame_of(columns).to_parquet(path)
    assert_same(path, columns)
