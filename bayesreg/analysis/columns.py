"""What the columns do to the target in one fit: which matter, in which direction, and by how much."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from bayesreg.analysis.options import PROB
from bayesreg.common.arrays import Array, subsample
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.effects import Grid
from bayesreg.fitting.fit import Fit
from bayesreg.tables.data import Column

MOST_COLUMNS = 30
MOST_ROWS = 2000
DRAWS = 2000
QUANTILES = np.linspace(0.05, 0.95, 19)  # an effect is described where the data lie
# Shares of an effect's range.
STRAIGHT = 0.1  # a departure from a line that is too small to mention
TURN = 0.25  # a way back that is large enough to
NEGLIGIBLE = 0.05  # of the largest column's importance
CLEAR_PRODUCT = 3  # posterior sds from 0
TWINS = 0.9  # a correlation at which two columns' effects cannot be told apart

type Shape = Literal["levels", "switch", "line", "curve", "peak", "dip", "wave"]


class Interval(NamedTuple):
    mean: float
    lower: float
    upper: float

    @classmethod
    def of(cls, draws: Array) -> "Interval":
        lower, upper = np.quantile(draws, [(1 - PROB) / 2, (1 + PROB) / 2])
        return cls(float(draws.mean()), float(lower), float(upper))

    @property
    def excludes_zero(self) -> bool:
        return self.lower > 0 or self.upper < 0


@dataclass(frozen=True, eq=False)
class Influence:
    """One column's part. `change` is in the modelled target, as the column goes from `start` to `end`."""

    column: Column
    importance: Interval
    shape: Shape
    start: float  # encoded, as is `end`. Unless the effect is monotone, they are its lowest and highest places
    end: float
    change: Interval
    matters: bool
    partner: str | None  # a column on which this one's effect clearly depends
    twins: list[str]  # the columns that move almost in step with it, the closest first
    effect: pd.DataFrame  # as `fit.effect` gives it
    values: Array  # some of its training values, encoded


@dataclass(frozen=True)
class Unshrunk:
    """An unpenalized coefficient. It still moves with the penalty on the columns that it is correlated with."""

    name: str
    column: Column
    estimate: Interval
    map: float
    without_penalty: float | None  # None where there are too few rows for least squares


def influences(fit: BaseFit, importance: pd.DataFrame) -> list[Influence]:
    """For the largest columns of `importance`, in its order."""
    values = fit.data.values[subsample(len(fit.data.y), MOST_ROWS)]
    predictive = fit.predictive.take(subsample(len(fit.predictive), DRAWS))
    place = {column.name: index for index, column in enumerate(fit.design.columns)}
    least = NEGLIGIBLE * importance["mean"].max()
    partners = _partners(fit, least)
    scores = _standard_scores(values, fit.design.columns)
    found = []
    for name, size in importance.head(MOST_COLUMNS).iterrows():
        index = place[name]
        column = fit.design.columns[index]
        present = values[:, index][~np.isnan(values[:, index])]
        grid = _where_the_data_lie(fit, index, present)
        draws = grid.effects(predictive)
        shape, first, last = _shape(column, grid.values, draws)
        change = Interval.of(draws[:, last] - draws[:, first])
        clear = change.excludes_zero
        if clear and shape == "levels" and len(grid.values) > 2:
            clear = _levels_differ(fit, grid, draws)
        influence = Influence(
            column,
            Interval(size["mean"], size["lower"], size["upper"]),
            shape,
            start=float(grid.values[first]),
            end=float(grid.values[last]),
            change=change,
            matters=bool(size["mean"] >= least) and (clear or index in partners),
            partner=partners.get(index),
            twins=_twins(scores, index, fit.design.columns),
            effect=fit.effect(column.name, PROB),
            values=present,
        )
        found.append(influence)
    return found


def _where_the_data_lie(fit: BaseFit, index: int, present: Array) -> Grid:
    whole = Grid.of(fit.design, fit.profile, fit.design.columns[index].name)
    if fit.design.columns[index].kind == "category" or not len(present):
        return whole
    middle = np.unique(np.quantile(present, QUANTILES, method="nearest"))
    return Grid(fit.design, index, middle) if len(middle) > 2 else whole


def _shape(column: Column, x: Array, draws: Array) -> tuple[Shape, int, int]:
    """The effect's shape, and the two places in x whose difference sums it up."""
    mean = draws.mean(axis=0)
    lowest = int(mean.argmin())
    highest = int(mean.argmax())
    if column.kind == "category":
        return "levels", lowest, highest
    if len(x) <= 2:
        return "switch", 0, -1
    chord = np.interp(x, x[[0, -1]], mean[[0, -1]])
    if np.abs(mean - chord).max() <= STRAIGHT * np.ptp(mean):
        return "line", 0, -1
    way_back = np.ptp(mean) - abs(mean[-1] - mean[0])
    sign = np.sign(highest - lowest)
    back_draws = draws[:, highest] - draws[:, lowest] - sign * (draws[:, -1] - draws[:, 0])
    if way_back > TURN * np.ptp(mean) and Interval.of(back_draws).excludes_zero:
        inside = range(1, len(x) - 1)
        if lowest in inside and highest in inside:
            return "wave", lowest, highest
        return "peak" if highest in inside else "dip", lowest, highest
    return "curve", 0, -1


def _levels_differ(fit: BaseFit, grid: Grid, draws: Array) -> bool:
    """Among many levels, the highest and the lowest stand apart by chance alone.

    So their gap must be clear even as the largest of all pairs, or else the levels must differ as a whole. Where they
    do not, each one's (mean / sd)² is a chi-squared times the share of its estimate that shrinking leaves.
    """
    effects = draws.mean(axis=0)
    variances = draws.var(axis=0)
    levels = len(effects)
    gap = draws[:, effects.argmax()] - draws[:, effects.argmin()]
    if gap.mean() > stats.norm.isf((1 - PROB) / 2 / math.comb(levels, 2)) * gap.std():
        return True
    share = 1.0
    if isinstance(fit, Fit):
        codes = fit.data.values[:, grid.index]
        rows = np.array([np.sum(codes == code) for code in grid.values])
        typical_weight = 1.0 if fit.data.weights is None else fit.data.weights.mean()
        precisions = rows * typical_weight / np.mean(fit.predictive.sigma**2)
        share = min(1.0, variances @ precisions / (levels - 1))
    return bool(np.mean(effects**2 / variances) > share * stats.chi2.ppf(PROB, levels - 1) / (levels - 1))


def _partners(fit: BaseFit, least: float) -> dict[int, str]:
    """For each column that is in a clear interaction, the other column of its largest."""
    design = fit.design
    products = np.flatnonzero(design.expansion.partners[design.kept] >= 0)
    if not isinstance(fit, Fit) or not len(products):
        return {}
    w = fit.predictive.w[:, products]
    X = design.matrix(fit.data.values[subsample(len(fit.data.y), MOST_ROWS)])[:, products]
    sizes = np.abs(w.mean(axis=0)) * X.std(axis=0)
    clear = (np.abs(w.mean(axis=0)) > CLEAR_PRODUCT * w.std(axis=0)) & (sizes > 2 * least)
    partners = {}
    for feature in design.kept[products[clear][np.argsort(sizes[clear])]]:
        first = int(design.expansion.sources[feature])
        second = int(design.expansion.partners[feature])
        partners[first] = design.columns[second].name
        partners[second] = design.columns[first].name
    return partners


def _standard_scores(values: Array, columns: tuple[Column, ...]) -> Array:
    """Scaled so that the product of two columns is their correlation. Those that are not numeric predictors are 0."""
    usable = ~np.isnan(values) & [column.predictor and column.kind != "category" for column in columns]
    numbers = np.where(usable, values, 0)
    centred = (numbers - numbers.sum(axis=0) / np.maximum(usable.sum(axis=0), 1)) * usable
    return centred / (np.linalg.norm(centred, axis=0) + 1e-300)


def _twins(scores: Array, index: int, columns: tuple[Column, ...]) -> list[str]:
    closeness = np.abs(scores[:, index] @ scores)
    closeness[index] = 0
    twins = np.flatnonzero(closeness > TWINS)
    return [columns[other].name for other in twins[np.argsort(-closeness[twins], kind="stable")]]


def unshrunk(fit: Fit) -> list[Unshrunk]:
    """Each unpenalized coefficient, beside what it would be if no other column were shrunk either."""
    design = fit.design
    free = 1 + np.flatnonzero((design.free.start <= design.units.shown) & (design.units.shown < design.free.stop))
    if not len(free) or fit.map is None:
        return []
    draws = fit.coefficient_draws()
    mode = fit.map.coefficients.to_numpy()
    limit = None
    if design.free.stop < len(fit.data.y):
        unpenalized = fit.estimator.maps(fit.held, np.zeros(1))
        limit = design.in_user_units(unpenalized.intercept, unpenalized.w)[0]
    sources = design.expansion.sources[design.kept[design.units.shown]]
    return [
        Unshrunk(
            fit.coefficient_names[at],
            design.columns[sources[at - 1]],
            Interval.of(draws[:, at]),
            map=float(mode[at]),
            without_penalty=None if limit is None else float(limit[at]),
        )
        for at in free
    ]


def along_the_predictor(fit: BaseFit) -> pd.DataFrame | None:
    """Predictions across the range of a table's one numeric predictor, for a new group where there are groups."""
    first, *others = [index for index, column in enumerate(fit.design.columns) if column.predictor]
    if others or fit.design.columns[first].kind == "category":
        return None
    x = np.linspace(fit.design.low[first], fit.design.high[first], 100)
    values = np.full((len(x), len(fit.design.columns)), np.nan)
    values[:, first] = x
    return fit.predict_encoded(values, pd.Index(x), PROB)
