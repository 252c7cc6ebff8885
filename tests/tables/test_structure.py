"""Finding groups, time and copies, and finding nothing where the rows are independent."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from bayesreg.tables.columns import encode, prepare

TABLES = 20


def visits(rng, name="patient_id", label=lambda k: 100 + k, traits=8, spread=2.0):
    """30 patients with 12 visits each, shuffled."""
    patient = rng.permutation(np.repeat(np.arange(30), 12))
    X = pd.DataFrame(rng.normal(size=(30, traits))[patient]).add_prefix("trait")
    X["dose"] = rng.normal(size=360)
    X[name] = [label(k) for k in patient]
    return X, X["dose"] + spread * rng.normal(size=30)[patient] + rng.normal(size=360)


def months(rng, name="date", span=200, rho=0.95):
    """200 of `span` months, shuffled, with five unrelated random walks."""
    X = pd.DataFrame(rng.normal(size=(span, 5)).cumsum(axis=0)).add_prefix("walk")
    X[name] = pd.date_range("1990", periods=span, freq="MS") if name == "date" else np.arange(span)
    y = lfilter([1], [1, -rho], rng.normal(size=span + 100))[100:]
    rows = rng.permutation(span)[:200]
    return X.iloc[rows], y[rows]


def bend(rng, curve):
    times = np.sort(rng.uniform(size=130))
    return pd.DataFrame({"time": times}), curve(times) + 0.1 * rng.normal(size=130)


def regions(rng):
    region = rng.integers(12, size=200)
    X = pd.DataFrame({"region": np.array(list("abcdefghijkl"))[region], "coastal": region % 2})
    return X.assign(x=rng.normal(size=200)), region + rng.normal(size=200)


def sorted_by_target(rng):
    return pd.DataFrame({"hours": rng.integers(300, size=300)}), np.sort(rng.normal(size=300))


def powers(rng):
    x = rng.integers(1, 20, size=200)
    return pd.DataFrame({"size": x, "square": x**2, "cube": x**3}), np.log(x) + 0.3 * rng.normal(size=200)


def found(data):
    return {role: data.columns[j].name for role, j in (("groups", data.groups), ("time", data.time)) if j is not None}


def tally(make, expected):
    return sum(found(prepare(*make(np.random.default_rng(seed)))) == expected for seed in range(TABLES))


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (visits, {"groups": "patient_id"}),
        (lambda rng: visits(rng, "Subject", traits=0), {"groups": "Subject"}),
        (lambda rng: visits(rng, "who", "P{}".format, traits=1), {"groups": "who"}),
        (lambda rng: visits(rng, "who"), {"groups": "who"}),
        (lambda rng: visits(rng, traits=40), {"groups": "patient_id"}),
        (months, {"time": "date"}),
        (lambda rng: months(rng, "t", span=400), {"time": "t"}),
        (lambda rng: months(rng, "Month"), {"time": "Month"}),
        (lambda rng: visits(rng, spread=0), {}),
        (lambda rng: months(rng, rho=0), {}),
        (lambda rng: bend(rng, lambda t: np.sin(12 * t)), {}),
        (lambda rng: bend(rng, lambda t: np.exp(-100 * (t - 0.4) ** 2)), {}),
        (regions, {}),
        (sorted_by_target, {}),
        (powers, {}),
    ],
)
def test_what_is_found(make, expected):
    assert tally(make, expected) >= TABLES - 1


def test_most_short_series_are_found_and_few_independent_tables_pass_for_one():
    def share_found(rho):
        tables = (months(np.random.default_rng(seed), span=60, rho=rho) for seed in range(100))
        return np.mean([prepare(X, y).time is not None for X, y in tables])

    assert share_found(0.95) > 0.8  # about 0.9, give or take 0.03
    assert share_found(0) < 0.06  # about 0.013


def test_a_column_that_is_no_predictor_can_be_the_groups_or_the_time():
    X, y = visits(np.random.default_rng(0))
    for data in (prepare(X, y, drop=["patient_id"]), prepare(X, y, features=["dose"])):
        assert found(data) == {"groups": "patient_id"}
        assert data.choices[0].startswith('The rows come in 30 groups, by "patient_id"')
    assert [column.name for column in data.columns] == ["dose", "patient_id"]
    data = prepare(*months(np.random.default_rng(0)), drop=["date"])
    assert found(data) == {"time": "date"} and not data.columns[data.time].predictor


def test_a_date_in_the_index_or_in_parts_can_be_the_time():
    X, y = months(np.random.default_rng(0))
    days = (X["date"] - pd.Timestamp("1970-01-01")).dt.days
    in_parts = X.assign(Year=X["date"].dt.year, Month=X["date"].dt.month).drop(columns="date")
    for frame, name in ((X.set_index("date"), "date"), (in_parts, "Year-Month")):
        data = prepare(frame, y)
        assert found(data) == {"time": name} and len(data.predictors) == frame.shape[1]
        np.testing.assert_array_equal(data.values[:, data.time], days)
        np.testing.assert_array_equal(encode(data.columns, frame)[0], data.values)
        assert np.isnan(encode(data.columns, frame.to_numpy())[0][:, data.time]).all()


def test_nothing_is_sought_in_arrays_or_against_the_users_word():
    X, y = visits(np.random.default_rng(0))
    assert not found(prepare(X.to_numpy(), y))
    assert not found(prepare(X, y, groups=None))
    assert not found(prepare(X, y, categorical=["patient_id"]))
    assert not found(prepare(X[["patient_id"]], y))
    assert not found(prepare(*months(np.random.default_rng(0)), time=None))


def test_a_dropped_columns_faults_stop_nothing():
    X, y = visits(np.random.default_rng(0))
    X = X.assign(day=["soon", *range(359)], site=np.inf)
    assert found(prepare(X, y, drop=["day", "site"])) == {"groups": "patient_id"}


def test_large_tables_are_judged_on_a_part():
    rng = np.random.default_rng(0)
    x = rng.normal(size=40_000)
    label = rng.integers(4000, size=40_000)
    X = pd.DataFrame({"x": x, "owner": [f"o{k}" for k in label], "t": rng.permutation(40_000)})
    noise = rng.normal(size=40_000)
    assert found(prepare(X, x + noise + rng.normal(size=4000)[label])) == {"groups": "owner"}
    assert found(prepare(X, x + lfilter([1], [1, -0.5], noise)[X["t"]])) == {"time": "t"}
    assert not found(prepare(X, x + noise))


@pytest.mark.parametrize("columns", [1, 30])
def test_copies_count_once(columns):
    table = np.random.default_rng(0).normal(size=(50, columns + 1))
    thrice = np.repeat(table, 3, axis=0)
    data = prepare(thrice[:, 1:], thrice[:, 0])
    np.testing.assert_array_equal(np.c_[data.y, data.values], table)
    assert data.choices == [
        'Left out 100 rows: exact copies of other rows, which are no fresh evidence (copies="weigh" keeps them).'
    ]
    assert len(prepare(thrice[:, 1:], thrice[:, 0], copies="weigh").y) == 150


@pytest.mark.parametrize("pasted", [1, 30])
@pytest.mark.parametrize("target", [lambda y: y, lambda y: y > 0])
def test_a_small_part_that_was_pasted_twice_counts_once(pasted, target):
    table = np.random.default_rng(0).normal(size=(300, 6)).round(1)
    with_copies = np.r_[table, table[:pasted]]
    np.testing.assert_array_equal(prepare(with_copies[:, 1:], target(with_copies[:, 0])).values, table[:, 1:])


def test_a_few_copies_by_chance_and_a_common_kind_of_row_stay():
    rng = np.random.default_rng(0)
    for _ in range(TABLES):
        X = rng.integers(20, size=(400, 3))
        assert prepare(X, X @ [1, 2, 3]).rows_dropped == 0
    idle = rng.normal(size=(500, 6)) * (rng.random((500, 1)) > 0.1)
    assert prepare(idle[:, 1:], idle[:, 0]).rows_dropped == 0


def test_a_replicated_design_that_was_pasted_twice():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(60, 2))
    y = rng.normal(size=60)
    assert len(prepare(np.r_[X, X], np.r_[y, y]).y) == 60


@pytest.mark.parametrize(
    "target",
    [
        lambda X, noise: X @ [10, 1, 0],
        lambda X, noise: np.round(X @ [100, 10, 1] + noise / 2),
        lambda X, noise: X[:, 0] + noise / 4 > 1.5,
        lambda X, noise: np.maximum(noise, 0),
        lambda X, noise: np.round(noise, 1),
    ],
)
def test_coarse_columns_repeat_by_chance(target):
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(300, 3))
    assert prepare(X, target(X, rng.normal(size=300))).rows_dropped == 0
