import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bayesreg.common import arrays
from bayesreg.common.errors import InputError
from bayesreg.tables.columns import encode, prepare
from bayesreg.tables.names import find_column

NAN = np.nan
N = 30
X, Y = np.random.default_rng(0).normal(size=(2, N))


def names(data):
    return [column.name for column in data.columns]


@pytest.fixture
def mixed():
    frame = pd.DataFrame(
        {
            "x": ["1.5", "?", 2, 3.25, None, "4"],
            "g": ["None", "None", "NA", "NA", "c", None],
            "b": pd.array([True, False, None, True, True, False]),
            "d": pd.date_range("1970-01-02", periods=6, tz="UTC"),
        },
        index=list("uvwxyz"),
    )
    return frame, prepare(frame, pd.Series([1, 2, 3, NAN, 5, 6], frame.index, name="price"))


def test_kinds_values_and_missing_cells(mixed):
    _, data = mixed
    assert [column.kind for column in data.columns] == ["number", "category", "number", "date"]
    assert data.columns[1].levels == ("NA", "None", "c")
    assert_array_equal(data.values.T, [[1.5, NAN, 2, NAN, 4], [1, 1, 0, 2, NAN], [1, 0, NAN, 1, 0], [1, 2, 3, 5, 6]])
    assert (data.target, data.rows_dropped, list(data.labels)) == ("price", 1, list("uvwyz"))
    assert data.notes == ('1 cell of "x" holds "?" and counts as missing',)
    json.dumps([dataclasses.asdict(column) for column in data.columns])
    part = data.take(np.array([4, 0]))
    assert (list(part.y), list(part.labels), list(part.values[:, 0])) == ([6, 1], ["z", "u"], [4, 1.5])


@pytest.mark.parametrize("x", [X, list(X), X[:, None], pd.Series(X), pd.DataFrame({"x": X}), {"x": X}])
@pytest.mark.parametrize("y", [Y, list(Y), Y[:, None], pd.DataFrame({"y": Y})])
def test_shapes(x, y):
    data = prepare(x, y)
    assert (names(data), data.target) == (["x"], "y")
    assert_array_equal(data.values[:, 0], X)
    assert_array_equal(data.y, Y)
    assert not np.shares_memory(data.values, X) and not np.shares_memory(data.y, Y)


def test_large_tables_are_copied_by_blocks(monkeypatch):
    monkeypatch.setattr(arrays, "CHUNK_CELLS", 12)
    values, y = np.c_[X, np.ones(N), Y], np.where(X > 0, NAN, Y)
    for table in (values, pd.DataFrame(values)):
        assert_array_equal(prepare(table, y).values, values[X <= 0][:, [0, 2]])


@pytest.mark.parametrize(
    ("name", "column", "reason"),
    [
        ("c", [0.1] * N, "constant"),
        ("c", [0.3, 0.1 + 0.2] * 15, "constant"),
        ("c", ["a"] * N, "constant"),
        ("c", [NAN] * N, "empty"),
        ("rownames", np.arange(N) + 1, "numbers the rows"),
        ("Unnamed: 0", np.arange(N)[::-1] * 3, "numbers the rows"),
        ("anything", np.arange(N), "numbers the rows"),
        ("CustomerID", np.arange(N) * 7 + 1000, "identifier"),
        ("name", [f"P{i}" for i in range(N)], "identifier"),
        ("remark", [f"said so on day {i}" for i in range(N)], "free text"),
        ("weight", [f"{i} kg" for i in range(N)], "unit"),
        ("tiny", X * 1e-12, None),
        ("large", 1e9 + np.arange(N) % 3, None),
        ("year", np.arange(N) + 1990, None),
        ("column 1", np.arange(N) + 1990, None),
        ("day", np.arange(N) + 1, None),
        ("paid", np.arange(N) * 7, None),
        ("NO", np.arange(N) ** 2, None),
        ("children", ["0", "1", "3+"] * 10, None),
        ("intercept", Y, None),
    ],
)
def test_what_is_left_out(name, column, reason):
    data = prepare(pd.DataFrame({name: column, "x": X}), Y)
    assert names(data) == (["x"] if reason else [name, "x"])
    assert reason is None or reason in data.left_out[name]
    assert_array_equal(data.values[:, -1], X)


def test_counting_columns_that_stay():
    assert names(prepare(np.c_[np.arange(N), X], Y)) == ["x1", "x2"]
    assert names(prepare(pd.DataFrame({"id": range(N), "depth": range(N), "c": 1}), Y)) == ["depth"]
    assert names(prepare(pd.DataFrame({"x": X, "z": Y, "id": range(N)}), Y, features=[" ID", "x"])) == ["id", "x"]


def test_keep_constant():
    assert names(prepare(np.c_[np.ones(N), np.zeros(N), X], Y, keep_constant=True)) == ["x1", "x3"]


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 2, 3], [1, 2, NAN], "too few rows: 2"),
        ([], [], "too few rows: 0"),
        (X[:7], [0.1] * 7, "constant"),
        ([1, 2, 3], ["a", "b", "c"], 'target "y" must hold numbers.*choose a column'),
        ([1, 2, 3], [1, "2x", 3], 'data row 2 holds "2x"'),
        ([1, 2, 3], pd.date_range("2024", periods=3), "must hold numbers"),
        ([1, 2, 3], [1, np.inf, 3], '"y" is infinite in data row 2'),
        ([1, 2, -np.inf], [1, 2, 3], '"x" is infinite in data row 3'),
        (["1.5", "2", "oops", "4"], [1, 2, 3, 4], '"x" holds numbers, but data row 3 holds "oops"'),
        (["n.d."] * 18 + list(X[:12]), Y, 'holds "n.d."'),
        (["2024-01-05", "2024-02-30", "2024-03-01"], [1, 2, 3], 'holds dates, but data row 2 holds "2024-02-30"'),
        ([1, 1, 1], [1, 2, 3], 'no column is left.*"x": it is constant'),
        ([1, 2, 3], [1, 2], "X has 3 rows and y has 2"),
        (X, np.c_[Y, Y], "one column"),
        ([[1, 2], [3], [4, 5]], [1, 2, 3], "differ in length"),
        (pd.DataFrame(np.c_[X, Y], columns=["a", "a"]), Y, 'duplicate name "a"'),
        (pd.DataFrame({"x": X}), pd.Series(Y)[::-1], "different orders"),
    ],
)
def test_refusals(x, y, message):
    with pytest.raises(InputError, match=message):
        prepare(x, y)


def test_new_rows_are_matched_by_name(mixed):
    frame, data = mixed
    values, index = encode(data.columns, frame.iloc[:, ::-1].assign(extra="?").rename(columns={"x": " X"}))
    assert_array_equal(np.delete(values, 3, axis=0), data.values)
    assert index.equals(frame.index)
    for row in range(len(frame)):
        assert_array_equal(encode(data.columns, frame.iloc[[row]])[0], values[[row]])
        assert_array_equal(encode(data.columns, frame.iloc[row])[0], values[[row]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="g"), 'no column "g"'),
        (lambda frame: frame.assign(x="tall"), '"x" must hold numbers, but the row labelled u holds "tall"'),
        (lambda frame: frame.assign(d=2024), '"d" must hold dates'),
        (lambda frame: frame.assign(x=np.inf), "infinite"),
        (lambda frame: np.ones((2, 3)), "have 3 column.* given 4"),
    ],
)
def test_refused_new_rows(mixed, change, message):
    frame, data = mixed
    with pytest.raises(InputError, match=message):
        encode(data.columns, change(frame))


def test_new_arrays_keep_the_positions_of_columns_left_out():
    columns = prepare(np.c_[X, np.ones(N), Y], Y).columns
    assert_array_equal(encode(columns, [[5, 1, 7], [6, 1, 8]])[0], [[5, 7], [6, 8]])
    assert_array_equal(encode(columns, [5, 1, 7])[0], [[5, 7]])


def test_levels_that_another_reader_made_numbers():
    columns = prepare(pd.DataFrame({"g": pd.Categorical(["01", "01", "02", "02"])}), [1, 2, 3, 4]).columns
    assert_array_equal(encode(columns, pd.DataFrame({"g": [2.0, NAN, 1.0]}))[0][:, 0], [1, NAN, 0])


def test_find_column():
    assert find_column(["Price", "price"], "price") == "price"
    assert find_column(["Sale Price"], " sale  price") == "Sale Price"
    with pytest.raises(InputError, match='did you mean "Salary"'):
        find_column(["Hits", "Salary"], "salry")
    with pytest.raises(InputError, match="exact name"):
        find_column(["Price", "price"], "PRICE")
