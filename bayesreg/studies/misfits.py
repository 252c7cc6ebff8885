"""What a fit's residuals show that its model does not allow for: patterns beyond chance, and large enough to matter."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import stats
from scipy.special import ndtri

from bayesreg.common.arrays import Array, Indices, subsample
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.fit import Fit
from bayesreg.predictions.base import Predictive
from bayesreg.studies import splits
from bayesreg.tables.data import Data
from bayesreg.terms.dependence import carried_and_spread
from bayesreg.terms.rows import Rows

FEWEST_ROWS = 20
MOST_ROWS = 5000
MOST_COLUMNS = 100
MOST_SLOPES = 3
DRAWS = 400
SIGNIFICANT = 0.01  # shared among the columns that are tried
# The least that matters.
SHARE_EXPLAINED = 0.05
SD_RATIO = 1.5
SKEWNESS = 0.5
KURTOSIS = 1.5


@dataclass(frozen=True)
class Misfit:
    """`size` is the share of the residuals' variance explained, the ratio of their sds, or skewness, or kurtosis."""

    kind: Literal["curve", "slopes", "uneven", "skew", "tails"]
    size: float
    column: str | None = None  # None stands for the fitted values


@dataclass(frozen=True, eq=False)
class Residuals:
    fitted: Array
    for_bends: Array  # in the target's units, unless the model expects outliers, which would hide a bend
    scores: Array  # standard normal if the noise model is right, whatever that model is

    @classmethod
    def of(cls, fit: BaseFit, data: Data) -> "Residuals":
        draws = subsample(len(fit.predictive), DRAWS)
        rows = fit.design.rows_of(data)
        if not (isinstance(fit, Fit) and fit.gaussian_noise):
            return cls._from_probabilities(fit.predictive.take(draws), rows, data.y)
        fitted = fit.predictive.expected(rows)
        raw = data.y - fitted
        if fit.design.series:  # only what is new at each row is independent
            links = fit.design.series.links(data.values)
            carried, spread = carried_and_spread(float(np.median(fit.draws("rho"))), links.gaps)
            raw = (raw - carried * raw[links.previous]) / spread
        noise = np.sqrt(np.mean(fit.predictive.take(draws).noise_sd(rows) ** 2, axis=0))
        return cls(fitted, for_bends=raw, scores=raw / noise)

    @classmethod
    def _from_probabilities(cls, predictive: Predictive, rows: Rows, y: Array) -> "Residuals":
        fitted = predictive.means(rows).mean(axis=0)
        edge = 0.5 / len(predictive)
        scores = ndtri(np.clip(predictive.pit(rows, y), edge, 1 - edge))
        return cls(fitted, for_bends=scores, scores=scores)


def can_check(fit: BaseFit) -> bool:
    return len(fit.data.y) >= FEWEST_ROWS and not (isinstance(fit, Fit) and fit.noiseless)


def misfits(fit: BaseFit) -> list[Misfit]:
    """The strongest pattern of each kind, and each of a few columns whose slope differs by group."""
    if not can_check(fit):
        return []
    data = splits.smaller_table(fit.data, MOST_ROWS, seed=0)
    residuals = Residuals.of(fit, data)
    place = {column.name: index for index, column in enumerate(data.columns)}
    columns = [place[name] for name in fit.importance().index[:MOST_COLUMNS]]
    along = {None: residuals.fitted} | {data.columns[index].name: data.values[:, index] for index in columns}
    categories = {column.name for column in data.columns if column.kind == "category"}
    level = SIGNIFICANT / len(along)

    bent = residuals.for_bends
    curves = [_curve(name, x, bent, level) for name, x in along.items() if name not in categories]
    unevenness = [_uneven(name, x, residuals.scores, level) for name, x in along.items()]
    found = [*_largest(curves, 1), *_largest(unevenness, 1), *_shape(residuals.scores)]
    if data.groups is not None:
        group = splits.clusters(data)
        numeric = {name: x for name, x in along.items() if name is not None and name not in categories}
        found += _largest([_slopes(name, x, group, bent, level) for name, x in numeric.items()], MOST_SLOPES)
    return found


def _largest(found: list[Misfit | None], count: int) -> list[Misfit]:
    return sorted(filter(None, found), key=lambda misfit: -misfit.size)[:count]


def _binned(x: Array, residuals: Array) -> list[Array]:
    """The residuals in up to six bins along x, less the straight trend that shrinkage itself leaves in them."""
    residuals = residuals[~np.isnan(x)]
    x = x[~np.isnan(x)]
    if len(x) < 10 or not x.std():
        return []
    z = (x - x.mean()) / x.std()
    count = np.clip(len(z) // 10, 2, 6)
    cuts = np.unique(np.quantile(z, np.arange(1, count) / count))
    bins = np.digitize(z, cuts, right=True)
    detrended = residuals - z * np.mean(z * residuals)
    parts = [detrended[bins == k] for k in np.flatnonzero(np.bincount(bins) >= 5)]
    return parts if all(np.ptp(part) for part in parts) else []


def _curve(name: str | None, x: Array, residuals: Array, level: float) -> Misfit | None:
    parts = _binned(x, residuals)
    if len(parts) < 3:
        return None
    pooled = np.concatenate(parts)
    explained = 1 - sum(len(part) * part.var() for part in parts) / (len(pooled) * pooled.var())
    if explained > SHARE_EXPLAINED and stats.f_oneway(*parts).pvalue < level:
        return Misfit("curve", float(explained), name)
    return None


def _uneven(name: str | None, x: Array, scores: Array, level: float) -> Misfit | None:
    parts = _binned(x, scores)
    if len(parts) < 2:
        return None
    sds = [part.std(ddof=1) for part in parts]
    if max(sds) > SD_RATIO * min(sds) and stats.levene(*parts).pvalue < level:
        return Misfit("uneven", float(max(sds) / min(sds)), name)
    return None


def _shape(scores: Array) -> list[Misfit]:
    found = []
    skewness = float(stats.skew(scores))
    if abs(skewness) > SKEWNESS and stats.skewtest(scores).pvalue < SIGNIFICANT:
        found.append(Misfit("skew", skewness))
    kurtosis = float(stats.kurtosis(scores))
    if kurtosis > KURTOSIS and stats.kurtosistest(scores).pvalue < SIGNIFICANT:
        found.append(Misfit("tails", kurtosis))
    return found


def _slopes(name: str, x: Array, group: Indices, residuals: Array, level: float) -> Misfit | None:
    """The F test of a slope for each group, against one slope for all."""
    present = ~np.isnan(x)
    group = np.unique(group[present], return_inverse=True)[1]
    sizes = np.bincount(group)

    def within(values: Array) -> Array:
        return values[present] - (np.bincount(group, values[present]) / sizes)[group]

    centred = within(x)
    left = within(residuals)
    squares = np.bincount(group, centred**2)
    varies = squares > 1e-12 * np.var(x[present])
    slopes = int(varies.sum()) - 1
    spare = len(group) - len(sizes) - slopes - 1
    if slopes < 2 or spare < 5:
        return None
    products = np.bincount(group, centred * left)[varies]
    by_each = np.sum(products**2 / squares[varies])
    gained = by_each - products.sum() ** 2 / squares.sum()
    noise = (left @ left - by_each) / spare + 1e-300
    explained = (gained - slopes * noise) / (left @ left + 1e-300)
    if explained > SHARE_EXPLAINED and stats.f.sf(gained / slopes / noise, slopes, spare) < level:
        return Misfit("slopes", float(explained), name)
    return None
