import numpy as np
import pyarrow as pa
import pytest

from bayesreg.tables.cells import Style, read_column


def read(*cells):
    return read_column(pa.array(cells), "x", Style())[0]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("+1.5e3", 1500),
        ("1,5E-1", 0.15),
        (".5", 0.5),
        ("1'234.5", 1234.5),
        ("1.234.567", 1234567),
        ("12,34,567", 1234567),
        ("$1,234", 1234),
        ("3,50 €", 3.5),
        ("12.5-", -12.5),
        ("12.5%", 0.125),
        ("１２．５", 12.5),
        ('="007"', 7),
    ],
)
def test_numbers(cell, value):
    np.testing.assert_array_equal(read(cell, "#N/A", None), [value, np.nan, np.nan])


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024-02-01", "2024-02-01"),
        ("2024/2/1 13:30", "2024-02-01T13:30"),
        ("2024-02-01T09:00:00+09:00", "2024-02-01"),
        ("2024년 2월 1일", "2024-02-01"),
        ("2024-02", "2024-02-01"),
        ("01.02.2024", "2024-02-01"),
        ("13/2/24", "2024-02-13"),
        ("2/13/2024 1:30 PM", "2024-02-13T13:30"),
        ("1-Feb-24", "2024-02-01"),
        ("February 1, 2024", "2024-02-01"),
    ],
)
def test_dates(cell, moment):
    np.testing.assert_array_equal(read(cell, "?"), np.array([moment, "NaT"], "datetime64[us]"))


def test_zeros_among_percentages_need_no_sign():
    np.testing.assert_array_equal(read("0", "0", "0", "5%"), [0, 0, 0, 0.05])


@pytest.mark.parametrize(
    "cells",
    [("1,5", "2.5"), ("5%", "7"), ("$5", "€5"), ("1-2", "3-4"), ("1.2.10",), ("May", "June"), ("None", "NA"), ("5²",)],
)
def test_text_is_not_forced_into_numbers_or_dates(cells):
    assert read(*cells) is None
