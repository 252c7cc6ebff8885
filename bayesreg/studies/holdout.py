"""The MAP's plug-in predictions against the posterior predictive, on rows that neither has seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices, generator
from bayesreg.common.errors import require_probability
from bayesreg.common.parallel import each
from bayesreg.fitting.estimator import REFIT_DRAWS, Estimator, resolve_seed
from bayesreg.predictions.base import covers
from bayesreg.predictions.forecast import Forecast
from bayesreg.predictions.log_target import in_own_units, summary_in_own_units
from bayesreg.studies import splits
from bayesreg.tables.data import Data

# Gaps between the MAP and the posterior that are too small to matter: in log score a row, and in coverage.
SMALL_SCORE_GAP = 0.05
SMALL_COVERAGE_GAP = 0.03


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`rows` holds, for "posterior" and (where there is one) "map", each row's error, log_score, width and pit.

    They are in the target's own units, and for a new group or a later row where the table has groups or time.
    """

    rows: dict[str, pd.DataFrame]
    prob: float
    folds: int
    cluster: Indices  # of each row
    baseline: float  # the RMSE of predicting each fold by its training rows' mean target
    known_group: "HeldOut | None" = None  # the same scores for new rows of groups that the fit has seen

    @property
    def table(self) -> pd.DataFrame:
        """A row for each method: rmse, log_score, width and coverage, and with groups, rmse_known_group."""
        summaries = {
            method: {
                "rmse": np.sqrt(np.mean(rows["error"] ** 2)),
                "log_score": rows["log_score"].mean(),
                "width": rows["width"].mean(),
                "coverage": self.coverage(method, self.prob),
            }
            for method, rows in self.rows.items()
        }
        table = pd.DataFrame(summaries).T
        if self.known_group:
            table["rmse_known_group"] = self.known_group.table["rmse"]
        return table

    def coverage(self, method: str, prob: float) -> float:
        return float(self._covered(method, prob).mean())

    def chance_band(self, prob: Array) -> tuple[Array, Array]:
        """Where the coverage of honest intervals falls 19 times in 20, with this many rows."""
        # Rows of one cluster tend to miss together, and so count as fewer.
        distance = np.abs(self.rows["posterior"]["pit"].to_numpy() - 0.5)
        alone = splits.error_of_sum(distance, np.arange(len(distance)))
        inflation = max(splits.error_of_sum(distance, self.cluster) / (alone or 1), 1)
        margin = 1.96 * inflation * np.sqrt(prob * (1 - prob) / len(distance))
        return prob - margin, np.minimum(prob + margin, 1)

    @property
    def map_misleads(self) -> bool:
        """Whether the posterior's log score beats the plug-in's by a clear margin, or its coverage does."""
        if "map" not in self.rows:
            return False
        scores = self.rows["posterior"]["log_score"].to_numpy()
        score_gains = scores - self.rows["map"]["log_score"].to_numpy()
        if self._clearly_above(score_gains, max(SMALL_SCORE_GAP, 1e-3 * abs(scores.mean()))):
            return True
        coverage_gains = self._covered("posterior", self.prob) - self._covered("map", self.prob)
        falls_short = self.coverage("map", self.prob) < self.prob - SMALL_COVERAGE_GAP
        return falls_short and self._clearly_above(coverage_gains, SMALL_COVERAGE_GAP)

    def _covered(self, method: str, prob: float) -> Array:
        return covers(self.rows[method]["pit"].to_numpy(), prob)

    def _clearly_above(self, gains: Array, floor: float) -> bool:
        error = splits.error_of_sum(gains, self.cluster) / len(gains)
        return bool(gains.mean() > max(floor, 2 * error))


def cross_validate(
    regression: Estimator[Any],
    X: Any,
    y: Any = None,
    *,
    folds: int = 10,
    prob: float = 0.9,
    seed: int = 0,
    log_target: bool = False,
    groups: str | None = "auto",
    time: str | None = "auto",
    weights: Any = None,
    categorical: Sequence[str] = (),
    **options: Any,
) -> HeldOut:
    """Score the posterior and the MAP on held-out rows. All that is learned is learned anew inside each fold.

    Args:
        regression: A `Regression` or a `CustomModel`.
        X, y: The table, as for `fit`.
        folds: How many folds. They hold whole groups; a series is forecast forward, in at most 4 stretches.
        prob: The level of the intervals whose width and coverage are measured.
        seed: Sets the folds and the draws.
        log_target: As for `fit`. The scores are still in the target's own units.
        groups, time, weights, categorical: As for `fit`, as are the other options for reading the table.

    Returns:
        A `HeldOut`, with `table`, `baseline`, `map_misleads`, `rows`, and `known_group` where there are groups.

    Example:
        br.cross_validate(br.Regression(br.Lasso()), X, y).table
    """
    roles = {"groups": groups, "time": time, "weights": weights, "categorical": categorical}
    data = X if isinstance(X, Data) else regression.prepare(X, y, log_target=log_target, **roles, **options)
    return held_out_scores(regression, data, folds=folds, prob=prob, seed=seed)


def held_out_scores(
    model: Estimator[Any],
    data: Data,
    *,
    folds: int,
    prob: float,
    seed: int,
    binned: bool = False,
    draws: int = REFIT_DRAWS,
) -> HeldOut:
    """`cross_validate` for encoded rows. `binned` scores probabilities of whole numbers, not densities."""
    require_probability("prob", prob)
    seed = resolve_seed(seed)
    score = partial(_score_folds, model, data, prob, seed, binned, draws)
    found = score(splits.folds(data, folds, seed))
    if data.groups is not None and (within := splits.folds_within_groups(data, folds, seed)):
        return replace(found, known_group=score(within))
    return found


def _score_folds(
    model: Estimator[Any], data: Data, prob: float, seed: int, binned: bool, draws: int, folds: Sequence[splits.Split]
) -> HeldOut:
    job = partial(_score_fold, model, data, prob, seed, binned, draws)
    scores = list(each(job, folds, total=len(folds), label="Folds"))
    tested = splits.tested(folds)
    rows = {
        method: pd.concat([fold[method] for fold in scores]).sort_index().set_axis(data.labels[tested])
        for method in scores[0]
        if all(method in fold for fold in scores)
    }
    y = in_own_units(data.y, data.logged)
    squares = sum(np.sum((y[fold.test] - y[fold.training].mean()) ** 2) for fold in folds)
    return HeldOut(rows, prob, len(folds), splits.clusters(data)[tested], baseline=np.sqrt(squares / len(tested)))


def _score_fold(
    model: Estimator[Any], data: Data, prob: float, seed: int, binned: bool, draws: int, fold: splits.Split
) -> dict[str, pd.DataFrame]:
    training, test = fold.parts(data)
    fit = model.refit(training, seed, draws)
    rows = fit.design.rows_of(test)
    scores = {}
    for method, source in {"map": fit.map, "posterior": fit}.items():
        if source is None:
            continue
        if method == "map":  # as in `predict`, the MAP of a log target stands for a median
            mean, _, lower, upper = in_own_units(source.predictive.summary(rows, prob), data.logged)
        else:
            mean, _, lower, upper = summary_in_own_units(source.predictive, rows, prob, data.logged)
        rng = generator((seed, int(fold.test[0])))
        log_score, pit = Forecast.of(source.predictive, rows).score(test.y, rng, logged=data.logged, binned=binned)
        error = in_own_units(test.y, data.logged) - mean
        columns = {"error": error, "log_score": log_score, "width": upper - lower, "pit": pit}
        scores[method] = pd.DataFrame(columns, index=fold.test)
    return scores
