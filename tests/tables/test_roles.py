"""Columns that the user names as the groups, the time, the weights or labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayesreg.common.errors import InputError
from bayesreg.tables.columns import encode, prepare

NAN = np.nan
Y = [1.0, 3.0, 2.0, 5.0, 4.0, 7.0]
FRAME = pd.DataFrame(
    {
        "ward": [10, 9, 10, NAN, 9, NAN],
        "x": [0.5, 1.5, 0.1, 2.5, 3.5, 0.7],
        "day": pd.date_range("1970-01-02", periods=6),
        "w": [2.0, 1.0, 0.0, 1.0, 1.0, 5.0],
    }
)


def test_named_groups():
    data = prepare(FRAME, Y, groups="Ward")
    column = data.columns[data.groups]
    assert (column.name, column.kind, column.predictor) == ("ward", "category", False)
    assert column.levels == ("9", "10", "(missing 1)", "(missing 2)")
    assert_array_equal(data.values[:, data.groups], [1, 0, 1, 2, 0, 3])
    new = FRAME.assign(ward=["9", "10.0", "11", None, "9", "9"])
    assert_array_equal(encode(data.columns, new)[0][:, data.groups], [0, 1, 4, NAN, 0, 0])
    assert np.isnan(encode(data.columns, FRAME.drop(columns="ward"))[0][:, data.groups]).all()


def test_there_is_no_limit_on_groups():
    ids = np.arange(20_000) // 2 + 10**17  # past the whole numbers that a float can tell apart
    data = prepare(pd.DataFrame({"id": ids, "x": np.sin(np.arange(20_000))}), np.arange(20_000), groups="id")
    assert_array_equal(data.values[:, data.groups], np.arange(20_000) // 2)


def test_named_time_stays_a_predictor_if_it_was_one():
    data = prepare(FRAME, Y, time="day")
    assert data.columns[data.time].predictor
    data = prepare(FRAME.assign(day=FRAME.day.mask(FRAME.x == 1.5)), Y, time="day", features=["x"])
    assert not data.columns[data.time].predictor
    assert_array_equal(data.values[:, data.time], [1, 3, 4, 5, 6])
    assert "Left out 1 row without a time." in data.choices


def test_with_both_the_groups_decide():
    data = prepare(FRAME, Y, groups="ward", time="day")
    assert (data.columns[data.groups].name, data.time) == ("ward", None)
    assert any("groups decide" in line for line in data.choices)


def test_weights():
    for data in (prepare(FRAME, Y, weights="w"), prepare(FRAME.drop(columns="w"), Y, weights=list(FRAME.w))):
        assert [column.name for column in data.columns] == ["ward", "x", "day"]
        assert_array_equal(data.weights, [2, 1, 1, 1, 5])
        assert data.choices == ["Left out 1 row of weight 0."]


def test_an_unseen_level_gets_the_next_code():
    data = prepare(FRAME, Y, categorical="ward")
    assert_array_equal(encode(data.columns, FRAME[:3].assign(ward=[9, 77, NAN]))[0][:, 0], [0, 2, NAN])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 1, -1, 1, 1, 1]}, "weight of data row 3 is -1"),
        ({"weights": "ward"}, "weight of data row 4 is missing"),
        ({"weights": [1, 2]}, "6 rows and weights has 2"),
        ({"weights": np.zeros(6)}, "all zero"),
        ({"groups": "wards"}, 'did you mean "ward"'),
        ({"groups": FRAME.ward}, "name of a column"),
        ({"groups": "day", "time": "day"}, "one column cannot"),
        ({"time": "ward", "categorical": ["ward"]}, "dates or numbers"),
        ({"copies": "keep"}, '"drop" or "weigh"'),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        prepare(FRAME, Y, **options)
