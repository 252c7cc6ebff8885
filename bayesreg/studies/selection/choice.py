"""How many columns a small model needs, judged on rows that took no part in choosing them."""

from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import InputError, require_count
from bayesreg.common.parallel import each, one_blas_thread
from bayesreg.common.words import count
from bayesreg.fitting.estimator import resolve_seed
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.studies import splits
from bayesreg.studies.selection.search import Projector, always_in
from bayesreg.studies.selection.small_fit import small_fit
from bayesreg.tables.data import Data

MOST_SEARCHED = 20
QUICK_REFIT = 0.05  # seconds. A model that is slower gets 5 folds, not 10
DRAWS = 150  # in each of a fold's two chains: only their mean is used
NEGLIGIBLE = 0.002  # of the full model's error, however many rows prove it


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """What `select` returns. Printed, it shows its verdict and its table.

    Attributes:
        order: The columns, in the order in which they were picked.
        table: A row for each size, with the `column` that it adds; the held-out `rmse`; its `excess` over the full
            model's, with the standard error `excess_se`; and `stability`, the share of the folds whose own search
            had picked that column by then. With a log target, the errors are those of log(y).
        size: The smallest whose held-out error is within one standard error, or 0.2%, of the full model's.
        full_rmse: The full model's held-out error.
        matched: False if no size that was searched came that close. `size` is then the best of them.
        folds: How many folds there were.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> selection = br.select(br.Regression().fit(X, y))
        >>> len(selection.fit.predict(X[selection.columns]))
        442
    """

    order: list[str]
    table: pd.DataFrame
    size: int
    full_rmse: float
    matched: bool
    folds: int
    _projector: Projector

    @property
    def columns(self) -> list[str]:
        """Those of the small model: the first `size` of `order`."""
        return self.order[: self.size]

    @cached_property
    def fit(self) -> Fit:
        """The small model, which needs only its own columns to predict."""
        return self.fit_of_size(self.size)

    def fit_of_size(self, size: int) -> Fit:
        """The model of the first columns of `order`.

        Args:
            size: How many of them: any size in `table`.

        Returns:
            A fit that needs only those columns. Its noise takes in what was left out.

        Example:
            >>> import bayesreg as br
            >>> selection = br.select(br.Regression().fit(*br.load_example("diabetes")))
            >>> list(selection.fit_of_size(2).coefficients().index)
            ['intercept', 'bmi', 's5']
        """
        if size not in self.table.index:
            raise InputError(f"size must be from {self.table.index[0]} to {self.table.index[-1]}, not {size!r}.")
        names = [column.name for column in self._projector.fit.design.columns]
        with one_blas_thread():
            return small_fit(self._projector, [names.index(name) for name in self.order[:size]])

    def _verdict(self) -> str:
        data = self._projector.fit.data
        full = f"the full model of {count(len(data.predictors), 'column')}"
        full += f" (held-out RMSE of {data.response}: {self.full_rmse:.4g})"
        if not self.matched:
            return f"No model of up to {len(self.order)} columns predicts as well as {full}. The best has {self.size}."
        if not self.size:
            return f"The mean alone predicts as well as {full}."
        return f"A model of {count(self.size, 'column')} predicts as well as {full}: {', '.join(self.columns)}."

    def __repr__(self) -> str:
        return f"{self._verdict()}\n{self.table.to_string(float_format='{:.4g}'.format, na_rep='')}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self._verdict())}</p>{self.table.to_html(float_format='{:.4g}'.format, na_rep='')}"


class FoldSearch(NamedTuple):
    order: list[int]
    errors: Array  # (sizes and then the full model, test rows)


def select(fit: Fit, *, most: int = MOST_SEARCHED, folds: int | None = None, seed: int | None = 0) -> Selection:
    """Find the fewest table columns that predict as well as the whole fit, by projection predictive selection.

    A column comes with all its levels or its curve, and with its interactions with the columns before it. Unpenalized
    columns, and those whose slopes vary by group, are always in. Each fold refits the model and searches anew, so the
    errors are not flattered by the search.

    Args:
        fit: What `Regression.fit` returned, with its training rows.
        most: How many columns to search for, beyond those that are always in.
        folds: How many folds; by default 10, or 5 for a slow model. They respect the fit's groups or time.
        seed: Sets the folds and their fits.

    Returns:
        A `Selection`, with the columns' `order`, a `table` of held-out error by size, the smallest `size` within one
        standard error of the full model, and that small model as a `fit`.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> br.select(br.Regression().fit(X, y)).order[:3]
        ['bmi', 's5', 'bp']
    """
    if not isinstance(fit, Fit):
        raise InputError(f"select needs the fit of a br.Regression, not a {type(fit).__name__}.")
    require_count("most", most)
    seed = resolve_seed(seed)
    data = fit.data
    if folds is None:
        folds = 10 if fit.refit_seconds < QUICK_REFIT else 5
    parts = splits.folds(data, folds, seed)
    start = always_in(fit)
    largest = min(len(start) + most, len(data.predictors))

    with one_blas_thread():
        projector = Projector.of(fit)
        order = projector.order(fit.predictive.w.mean(axis=0), start, largest)
    job = partial(_search_fold, fit.estimator, data, start, largest, seed)
    searches = list(each(job, parts, total=len(parts), label="Folds"))

    tested = np.concatenate([part.test for part in parts])
    squares = np.hstack([search.errors for search in searches]) ** 2
    table = _errors_by_size(squares, splits.clusters(data)[tested])
    table.index = pd.RangeIndex(len(start), largest + 1, name="size")
    names = [data.columns[index].name for index in order]
    at_first = ", ".join(names[: len(start)])
    table.insert(0, "column", [at_first, *names[len(start) :]])
    table["stability"] = [_stability(order, size, searches) for size in table.index]

    full_rmse = float(np.sqrt(squares[-1].mean()))
    good = table["excess"] <= np.maximum(table["excess_se"], NEGLIGIBLE * full_rmse)
    size = good.idxmax() if good.any() else table["rmse"].idxmin()
    return Selection(names, table, int(size), full_rmse, bool(good.any()), len(parts), projector)


def _search_fold(
    regression: Regression, data: Data, start: list[int], largest: int, seed: int, fold: splits.Split
) -> FoldSearch:
    training, test = fold.parts(data)
    fit = regression.refit(training, seed, DRAWS)
    projector = Projector.of(fit)
    w = fit.predictive.w.mean(axis=0)
    order = projector.order(w, start, largest)

    rows = fit.design.rows_of(test)
    full_errors = test.y - fit.predictive.expected(rows)
    X = rows.X - projector.centre
    if rows.ahead is not None:  # a forecast starts from the last residual, which holds what was left out of that row
        last = training.values[[np.argmax(training.values[:, training.time])]]
        carried = np.mean(fit.predictive.others["rho"][:, None] ** rows.ahead, axis=0)
        X -= carried[:, None] * (fit.design.matrix(last) - projector.centre)
    lost = [w - projector.project(order[:size], w)[1] for size in range(len(start), largest + 1)]
    return FoldSearch(order, np.vstack([full_errors + lost @ X.T, full_errors]))


def _errors_by_size(squares: Array, cluster: Indices) -> pd.DataFrame:
    """`squares` is (sizes and then the full model, test rows)."""
    rmse = np.sqrt(squares.mean(axis=1))
    of_squares = np.array([splits.error_of_sum(own - squares[-1], cluster) for own in squares]) / len(cluster)
    # a - b = (a² - b²) / (a + b)
    table = {"rmse": rmse, "excess": rmse - rmse[-1], "excess_se": of_squares / (rmse + rmse[-1] + 1e-300)}
    return pd.DataFrame(table).iloc[:-1]


def _stability(order: list[int], size: int, searches: list[FoldSearch]) -> float:
    if not size:
        return np.nan
    return float(np.mean([order[size - 1] in search.order[:size] for search in searches]))
