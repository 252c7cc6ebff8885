"""No split parts a group, or lets a model see the future."""

import numpy as np
import pandas as pd
import pytest

import bayesreg as br
from bayesreg.studies import splits
from bayesreg.tables.data import Column, Data


def table(labels, **role):
    """Column 0 holds `labels`, as groups or as time. The target is the row's number."""
    rows = np.arange(len(labels), dtype=float)
    if "groups" in role:
        first = Column("shop", "category", tuple(map(str, range(max(labels) + 1))), predictor=False)
    else:
        first = Column("day", "number")
    columns = (first, Column("x", "number"))
    return Data(columns, np.column_stack([labels, rows]), rows, "y", pd.RangeIndex(len(rows)), {}, 0, (), **role)


SHOP = np.random.default_rng(0).permutation(np.repeat(np.arange(30), np.arange(30) % 7 + 1))
DAY = np.random.default_rng(0).permutation(np.arange(120) // 2)
GROUPED = table(SHOP, groups=0)
SERIES = table(DAY, time=0)


def test_folds_hold_whole_groups_and_test_every_row_once():
    folds = splits.folds(GROUPED, 10, seed=0)
    assert len(folds) == 10
    assert not any(set(SHOP[fold.training]) & set(SHOP[fold.test]) for fold in folds)
    np.testing.assert_array_equal(splits.tested(folds), np.arange(len(SHOP)))


def test_folds_within_groups_test_only_known_groups():
    folds = splits.folds_within_groups(GROUPED, 3, seed=0)
    assert all(set(SHOP[fold.test]) <= set(SHOP[fold.training]) for fold in folds)
    np.testing.assert_array_equal(splits.tested(folds), np.flatnonzero(np.bincount(SHOP)[SHOP] > 1))


def test_a_series_is_forecast_from_all_of_its_past():
    folds = splits.folds(SERIES, 10, seed=0)
    for fold in folds:
        np.testing.assert_array_equal(fold.training, np.flatnonzero(DAY[fold.test].min() > DAY))
    np.testing.assert_array_equal(splits.tested(folds), np.flatnonzero(DAY >= 20))


def test_three_ways():
    parts = splits.three_ways(GROUPED, 0.2, 0.1, seed=0)
    assert {name: len(set(SHOP[rows])) for name, rows in parts.items()} == {"training": 21, "validation": 6, "test": 3}
    parts = splits.three_ways(SERIES, 0.2, 0.1, seed=0)
    assert [DAY[parts[name]].min() for name in ("training", "validation", "test")] == [0, 42, 54]


def test_a_smaller_table_has_whole_groups_or_the_latest_rows():
    shop = np.arange(1000) % 100
    assert set(np.unique_counts(splits.smaller_table(table(shop, groups=0), 300, 0).values[:, 0]).counts) == {10}
    assert len(splits.smaller_table(table(shop % 4, groups=0), 100, 0).y) == 100
    assert set(splits.smaller_table(SERIES, 20, 0).values[:, 0]) == set(range(50, 60))


def test_a_group_that_is_drawn_twice_counts_as_two():
    resample, rows = splits.Bootstrap(GROUPED).draw(len(SHOP), np.random.default_rng(0))
    labels = resample.values[:, 0].astype(int)
    assert len(set(SHOP[rows])) < len(set(labels)) == 30
    assert SHOP.max() < labels.min() <= labels.max() < len(resample.columns[0].levels)
    for label in set(labels):
        members = rows[labels == label]
        np.testing.assert_array_equal(members, np.flatnonzero(SHOP[members[0]] == SHOP))


def test_blocks_of_time_are_laid_apart_and_keep_their_trend():
    day = np.random.default_rng(0).permutation(100)
    resample, rows = splits.Bootstrap(table(day, time=0)).draw(100, np.random.default_rng(0))
    np.testing.assert_array_equal(resample.values[:, 0], day[rows])
    gaps = np.diff(np.sort(resample.values[:, resample.time]))
    assert (gaps == 1).sum() == 90
    assert (gaps > 100).sum() == 9


def test_copies_within_a_cluster_add_no_certainty():
    values = np.random.default_rng(0).normal(size=50)
    alone = splits.error_of_sum(values, np.arange(50))
    assert alone == pytest.approx(values.std(ddof=1) * np.sqrt(50))
    assert splits.error_of_sum(np.repeat(values, 4), np.repeat(np.arange(50), 4)) == pytest.approx(4 * alone)


@pytest.mark.parametrize("role", ["groups", "time"])
def test_one_group_or_one_time_cannot_be_split(role):
    with pytest.raises(br.InputError, match=r"one (group|time)"):
        splits.folds(table([0] * 9, **{role: 0}), 3, seed=0)
