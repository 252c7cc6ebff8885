"""Finding the column that says which rows belong together: a name or a look is a hint, the residuals are the proof."""

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices, Mask, subsample
from bayesreg.tables import hints, rough
from bayesreg.tables.data import Data

MIN_GROUPS = 5
MIN_UNNAMED_GROUPS = 8
MOST_CANDIDATES = 30
FALSE_ALARMS = 0.001


def find_groups(data: Data, low: Array, high: Array, barred: set[str]) -> int | None:
    """The column by which the residuals cluster, among those that look like groups; None if there is none."""
    enough = (np.rint(low) == low) & (np.rint(high) == high) & (high >= low + MIN_GROUPS - 1)
    named = []
    unnamed = []
    for j in np.flatnonzero(enough).tolist():
        column = data.columns[j]
        if column.kind == "date" or column.duration or column.name in barred:
            continue
        unused_labels = column.kind == "category" and column.name in data.left_out
        if unused_labels or hints.like_groups(column.name, column.kind == "number"):
            named.append(j)
        elif high[j] >= low[j] + MIN_UNNAMED_GROUPS - 1 and not hints.like_quantity(column.name):
            unnamed.append(j)
    if not (named or unnamed):
        return None
    sample = data.values[subsample(len(data.y), rough.MOST_ROWS)]
    unnamed = [j for j in unnamed[:MOST_CANDIDATES] if _has_traits(data, sample, j)]
    # Of columns that make the same groups, the identifier is the text, or the one whose numbers lie closest together.
    unnamed.sort(key=lambda j: (-len(np.unique(sample[:, j])), high[j] - low[j]))
    for candidates, hinted in ((named[:MOST_CANDIDATES], True), (unnamed[:3], False)):
        chances = {j: _chance_of_clustering(data, j, hinted) for j in candidates if rough.other_predictors(data, j)}
        confirmed = [j for j, chance in chances.items() if chance < FALSE_ALARMS]
        if confirmed:
            return min(confirmed, key=lambda j: chances[j]) if hinted else confirmed[0]
    return None


def _has_traits(data: Data, sample: Array, j: int) -> bool:
    """Whether other columns are constant within column j's levels, as a patient's sex and birth year are."""
    order = np.argsort(sample[:, j])
    labels = sample[order, j]
    pairs = np.flatnonzero(labels[1:] == labels[:-1])
    if len(pairs) < MIN_UNNAMED_GROUPS:
        return False
    pairs = pairs[:: max(1, len(pairs) // 100)]
    one = sample[order[pairs]]
    constant = _same(one, sample[order[pairs + 1]]).all(axis=0)
    if constant.sum() < 2:
        return False
    varied = _same(one, np.roll(one, len(one) // 2, axis=0)).mean(axis=0) < 0.9
    traits = (constant & varied).sum() - 1
    # One trait is enough for many labels, but not for numbers, or for the likes of months, which have their season.
    return bool(traits >= (1 if len(data.columns[j].levels) > 12 else 2))


def _same(one: Array, other: Array) -> Mask:
    return (one == other) | (np.isnan(one) & np.isnan(other))


def _chance_of_clustering(data: Data, j: int, hinted: bool) -> float:
    """The p-value of an F test: whether an intercept for each level of column j adds to the other predictors."""
    from scipy.special import fdtrc

    rows, codes = _whole_groups(data.values[:, j], hinted)
    sizes = np.bincount(codes)
    if len(sizes) < (MIN_GROUPS if hinted else MIN_UNNAMED_GROUPS):
        return 1.0
    columns = rough.other_predictors(data, j)
    values = data.values[np.ix_(rows, columns)]
    _, first = np.unique(codes, return_index=True)
    is_trait = _same(values, values[first[codes]]).all(axis=0)
    traits = [column for column, trait in zip(columns, is_trait, strict=True) if trait]
    varying = [column for column, trait in zip(columns, is_trait, strict=True) if not trait]

    parts = list(rough.features(data, rows, varying))
    between = rough.features(data, rows, traits).lines
    if between.shape[1] <= len(sizes) - 3:  # any more could fit whatever the groups do
        parts.append(between)
    if not hinted and data.columns[j].kind == "number":  # it may be a measurement, with a smooth effect
        own = rough.standardised(data.values[rows, j])
        parts += [own, rough.bends(own)]
    matrix = np.column_stack(parts)
    left, spent = rough.residuals(matrix, rough.standardised(data.y[rows]))
    left, _ = rough.residuals(matrix, rough.tamed(left))

    both = np.column_stack([left, matrix])
    within = both - (np.add.reduceat(both, first) / sizes[:, None])[codes]
    still_left, spent_within = rough.residuals(within[:, 1:], within[:, 0])
    added = len(sizes) + spent_within - spent
    free = len(rows) - len(sizes) - spent_within
    if added < 2 or free < 3 or left.std() < 1e-6:
        return 1.0
    noise = max(float(still_left @ still_left) / free, 1e-30)
    explained = max(float(left @ left - still_left @ still_left), 0)
    return float(fdtrc(added, free, explained / added / noise))


def _whole_groups(labels: Array, hinted: bool) -> tuple[Indices, Indices]:
    """A sample of rows, sorted by group, and their groups counted from 0. No rows if the labels make no groups."""
    codes, distinct = pd.factorize(labels)
    sizes = np.bincount(codes[codes >= 0])
    repeated = np.flatnonzero(sizes > 1)
    in_company = sizes[repeated].sum() / len(labels)
    if in_company < (0.2 if hinted else 0.8) or (np.rint(distinct) != distinct).any():
        return codes[:0], codes[:0]
    wanted = max(100, int(rough.MOST_ROWS / sizes[repeated].mean()))
    rows = np.flatnonzero(np.isin(codes, repeated[subsample(len(repeated), wanted)]))
    rows = rows[subsample(len(rows), rough.MOST_ROWS)]
    rows = rows[np.argsort(codes[rows], kind="stable")]
    return rows, np.unique(codes[rows], return_inverse=True)[1]
