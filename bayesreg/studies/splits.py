"""The one place that divides a table's rows, so that no study tests a model on rows that it has as good as seen.

              independent rows    groups          a series
folds         at random           whole groups    forward in time
resamples     rows                whole groups    blocks of time
subsamples    at random           whole groups    the latest stretch
clusters      each row            each group      each block of time
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesreg.common.arrays import Array, Indices, subsample
from bayesreg.common.errors import InputError, require_count
from bayesreg.tables.data import Column, Data
from bayesreg.terms.dependence import stretches

# A series' first third is only ever trained on. The rest is forecast in a few long stretches, since short ones would
# measure only the easy first steps ahead.
LEAD_IN = 1 / 3
MOST_STRETCHES = 4
STRETCH = (1 - LEAD_IN) / MOST_STRETCHES  # how far ahead a forecast reaches, as a share of the series
FEWEST_CLUSTERS = 20  # in a subsample


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers to fit on, and to score."""

    training: Indices
    test: Indices

    def parts(self, data: Data) -> tuple[Data, Data]:
        return data.take(self.training), data.take(self.test)


def independent(data: Data) -> bool:
    return data.groups is None and data.time is None


def clusters(data: Data) -> Indices:
    """For each row, the number of its cluster, from 0 up. Different clusters are as good as independent.

    A series of n rows is cut into sqrt(n) blocks, so that both their number and their length grow with it.
    """
    if data.groups is not None:
        return _numbered(data.values[:, data.groups])
    if data.time is not None:
        return stretches(data.values[:, data.time])
    return np.arange(len(data.y))


def error_of_sum(values: Array, cluster: Indices) -> float:
    """The standard error of sum(values), where rows of one cluster may be correlated in any way."""
    totals = np.bincount(_numbered(cluster), weights=values - values.mean())
    return float(np.sqrt(totals @ totals * len(totals) / max(len(totals) - 1, 1)))


def folds(data: Data, count: int, seed: int) -> list[Split]:
    """At most `count` folds. Each row is tested once, but for the start of a series, which never is."""
    require_count("folds", count, least=2)
    if data.time is not None:
        return _forward_in_time(data, min(count, MOST_STRETCHES))
    cluster = clusters(data)
    _require_two(data, cluster)
    fold = np.random.default_rng(seed).permutation(cluster.max() + 1)[cluster] % count
    return [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def folds_within_groups(data: Data, count: int, seed: int) -> list[Split]:
    """Folds that test new rows of known groups: each group is dealt out among them, and a lone row is not tested."""
    group = clusters(data)
    order = np.lexsort([np.random.default_rng(seed).random(len(group)), group])
    fold = np.argsort(order) % count
    fold[np.bincount(group)[group] == 1] = -1
    return [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold[fold >= 0])]


def leaving_out(cluster: Indices, rows: Indices, count: int) -> list[Split]:
    """At most `count` folds that test just `rows`. Those are whole clusters, which are dealt out among the folds."""
    fold = _numbered(cluster[rows]) % count
    tests = [rows[fold == k] for k in np.unique(fold)]
    return [Split(np.delete(np.arange(len(cluster)), test), test) for test in tests]


def tested(splits: Sequence[Split]) -> Indices:
    """The rows that any of the splits tests, in the table's order."""
    return np.sort(np.concatenate([split.test for split in splits]))


def three_ways(data: Data, validation: float, test: float, seed: int) -> dict[str, Indices]:
    """The "training", "validation" and "test" rows, given the last two's shares. A series has them in that order."""
    if data.time is not None:
        total = len(data.y)
        place = total - 1 - _rows_before(data)
    else:
        cluster = clusters(data)
        total = int(cluster.max()) + 1
        place = np.argsort(np.random.default_rng(seed).permutation(total))[cluster]
    part = np.digitize(place, np.rint([test * total, (test + validation) * total]))
    return {name: np.flatnonzero(part == k) for k, name in enumerate(["test", "validation", "training"])}


def whole_clusters(data: Data, most: int, seed: int) -> Indices:
    """The rows of clusters picked at random: about `most` rows, or more where that would be too few clusters."""
    cluster = clusters(data)
    total = int(cluster.max()) + 1
    wanted = max(total * most // len(cluster), FEWEST_CLUSTERS)
    return np.flatnonzero(np.isin(cluster, subsample(total, wanted, seed)))


def one_from_each(cluster: Indices, most: int) -> Indices:
    """A row at random from each of at most `most` clusters: rows that are independent of one another."""
    shuffled = np.random.default_rng(0).permutation(len(cluster))
    rows = shuffled[np.unique(cluster[shuffled], return_index=True)[1]]
    return rows[subsample(len(rows), most)]


def smaller_table(data: Data, most: int, seed: int) -> Data:
    """A table of the same kind with at most `most` rows, for studies that cannot afford them all."""
    if len(data.y) <= most:
        return data
    if data.time is not None:
        latest = np.argsort(data.values[:, data.time], kind="stable")[-most:]
        return data.take(np.sort(latest))
    rows = whole_clusters(data, most, seed)
    return data.take(rows[subsample(len(rows), most, seed)])  # groups that are too large lose some rows


class Bootstrap:
    """Resamples of a table's clusters. A cluster that is drawn twice counts as two."""

    def __init__(self, data: Data) -> None:
        cluster = clusters(data)
        _require_two(data, cluster)
        self.data = _with_own_clock(data)
        self._sizes = np.bincount(cluster)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._by_cluster = np.argsort(cluster, kind="stable")

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Data, Indices]:
        """A table of about `size` rows, and the row of the original that each is."""
        count = max(round(size / self._sizes.mean()), 2)
        picked = rng.integers(len(self._sizes), size=count)
        sizes = self._sizes[picked]
        turn = np.repeat(np.arange(count), sizes)  # for each new row, the pick that brought it
        within = np.arange(len(turn)) - (np.cumsum(sizes) - sizes)[turn]
        rows = self._by_cluster[self._starts[picked][turn] + within]
        return _set_apart(self.data.take(rows), turn), rows

    def strangers(self, rows: Indices) -> Array:
        """The values of `rows`, as rows of a group or a time of which no resample knows anything."""
        values = self.data.values[rows]
        if self.data.time is not None:
            values[:, self.data.time] = np.nan
        return values


def _with_own_clock(data: Data) -> Data:
    """Time can be a predictor too, which must keep its values when blocks are moved. So a copy tells the order."""
    if data.time is None or not data.columns[data.time].predictor:
        return data
    clock = Column(f"{data.columns[data.time].name} (resampled)", "number", predictor=False)
    values = np.column_stack([data.values, data.values[:, data.time]])
    return replace(data, columns=(*data.columns, clock), values=values, time=len(data.columns))


def _set_apart(resample: Data, turn: Indices) -> Data:
    """Make each pick a group of its own, or a stretch of time far from the others. Overwrites the values."""
    if resample.groups is not None:
        column = resample.columns[resample.groups]
        # The new levels come after the table's own, so that a row of the table is always of a new group.
        resample.values[:, resample.groups] = len(column.levels) + turn
        levels = (*column.levels, *(f"resampled {number}" for number in range(turn[-1] + 1)))
        columns = list(resample.columns)
        columns[resample.groups] = replace(column, levels=levels)
        return replace(resample, columns=tuple(columns))
    if resample.time is not None:
        times = resample.values[:, resample.time]
        span = np.nanmax(times) - np.nanmin(times)
        times += turn * 3 * (span or 1)
    return resample


def _forward_in_time(data: Data, count: int) -> list[Split]:
    edges = np.linspace(LEAD_IN, 1, count + 1)[:-1] * len(data.y)
    stretch = np.digitize(_rows_before(data), edges)
    splits = [Split(np.flatnonzero(stretch < k), np.flatnonzero(stretch == k)) for k in np.unique(stretch)[1:]]
    if not splits:
        raise InputError("Too many of the rows share one time for any to be forecast from earlier ones.")
    return splits


def _rows_before(data: Data) -> Indices:
    """For each row of a series, how many are earlier. Rows at one time get one number, so no cut parts them."""
    times = data.values[:, data.time]
    return np.searchsorted(np.sort(times), times)


def _numbered(labels: Array | Indices) -> Indices:
    return np.unique(labels, return_inverse=True)[1]


def _require_two(data: Data, cluster: Indices) -> None:
    if cluster.max() == 0:
        kind = "time" if data.groups is None else "group"
        raise InputError(f"All the rows are of one {kind}, so none can be held out.")
