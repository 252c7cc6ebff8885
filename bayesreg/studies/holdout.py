"""The MAP's plug-in predictions against the posterior predictive, on rows that neither has seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices, generator
from bayesreg.common.errors import InputError, require_probability
from bayesreg.common.parallel import each
from bayesreg.fitting.estimator import REFIT_DRAWS, Estimator, resolve_seed
from bayesreg.predictions.base import Predictive, covers
from bayesreg.predictions.forecast import Forecast
from bayesreg.predictions.log_target import in_own_units, summary_in_own_units
from bayesreg.studies import splits
from bayesreg.studies.loo.scores import draws_for_scoring
from bayesreg.tables.data import Data

# Gaps between the MAP and the posterior that are too small to matter: in log score a row, and in coverage.
SMALL_SCORE_GAP = 0.05
SMALL_COVERAGE_GAP = 0.03


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What `cross_validate` returns.

    The scores are in the target's own units, and for a new group or a later row where the table has groups or time.

    Attributes:
        rows: For "posterior" and, where there is one, "map": each row's `error`, `log_score`, `width` and `pit`.
        prob: The level of the intervals.
        folds: How many folds there were.
        cluster: The group, the block of time or the row itself that each scored row belongs to.
        baseline: The RMSE of predicting each fold by its training rows' mean target.
        known_group: The same scores for new rows of groups that the fit has seen, or None without groups.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> held_out = br.cross_validate(br.Regression(), X, y, folds=5)
        >>> list(held_out.rows["posterior"].columns)
        ['error', 'log_score', 'width', 'pit']
        >>> 0.4 < held_out.coverage("posterior", 0.5) < 0.6
        True
    """

    rows: dict[str, pd.DataFrame]
    prob: float
    folds: int
    cluster: Indices
    baseline: float
    known_group: "HeldOut | None" = None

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
        """The share of the rows that lie in the central interval of level `prob`, for "posterior" or "map".

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> held_out = br.cross_validate(br.Regression(), X, y, folds=5)
            >>> 0.7 < held_out.coverage("map", 0.8) < 0.9
            True
        """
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
    y: Any,
    *,
    folds: int = 10,
    prob: float = 0.9,
    seed: int | None = 0,
    **options: Any,
) -> HeldOut:
    """Score the posterior and the MAP on held-out rows. All that is learned is learned anew inside each fold.

    Args:
        regression: A `Regression` or a `CustomModel`.
        X: The predictors, as for `fit`.
        y: The target, as for `fit`.
        folds: How many folds. They hold whole groups; a series is forecast forward, in at most 4 stretches.
        prob: The level of the intervals whose width and coverage are measured.
        seed: Sets the folds and the draws.
        options: How to read the table, as for `fit`: `groups`, `time`, `weights`, `categorical` and the rest. With
            `log_target`, the scores are still in the target's own units.

    Returns:
        A `HeldOut`, with `table`, `baseline`, `map_misleads`, `rows`, and `known_group` where there are groups.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> held_out = br.cross_validate(br.Regression(br.Lasso()), X, y, folds=5)
        >>> bool(held_out.table.loc["posterior", "rmse"] < held_out.baseline)
        True
    """
    if not isinstance(regression, Estimator):
        raise InputError(
            f"cross_validate needs a br.Regression or a br.CustomModel, not a {type(regression).__name__}."
        )
    data = regression.prepare(X, y, **options)
    return held_out_scores(regression, data, folds=folds, prob=prob, seed=seed)


def held_out_scores(
    model: Estimator[Any],
    data: Data,
    *,
    folds: int,
    prob: float,
    seed: int | None,
    binned: bool = False,
    draws: int = REFIT_DRAWS,
) -> HeldOut:
    """`cross_validate` for encoded rows. `binned` scores probabilities of whole numbers, not densities."""
    require_probability("prob", prob)
    seed = resolve_seed(seed)
    study = _Study(model, data, prob, seed, binned, draws)
    found = study.run(splits.folds(data, folds, seed))
    if data.groups is not None and (within := splits.folds_within_groups(data, folds, seed)):
        return replace(found, known_group=study.run(within))
    return found


@dataclass(frozen=True, eq=False)
class _Study:
    model: Estimator[Any]
    data: Data
    prob: float
    seed: int
    binned: bool
    draws: int

    def run(self, folds: Sequence[splits.Split]) -> HeldOut:
        data = self.data
        scores = list(each(self._score_fold, folds, total=len(folds), label="Folds"))
        tested = splits.tested(folds)
        rows = {
            method: pd.concat([fold[method] for fold in scores]).sort_index().set_axis(data.labels[tested])
            for method in scores[0]
            if all(method in fold for fold in scores)
        }
        y = in_own_units(data.y, data.logged)
        squares = sum(np.sum((y[fold.test] - y[fold.training].mean()) ** 2) for fold in folds)
        baseline = float(np.sqrt(squares / len(tested)))
        return HeldOut(rows, self.prob, len(folds), splits.clusters(data)[tested], baseline)

    def _score_fold(self, fold: splits.Split) -> dict[str, pd.DataFrame]:
        training, test = fold.parts(self.data)
        fit = self.model.refit(training, self.seed, self.draws)
        rows = fit.design.rows_of(test)

        def scores(predictive: Predictive, summary: Array) -> pd.DataFrame:
            mean, _, lower, upper = summary
            forecast = Forecast.of(draws_for_scoring(predictive, len(rows)), rows)
            rng = generator((self.seed, int(fold.test[0])))
            log_score, pit = forecast.score(test.y, rng, logged=test.logged, binned=self.binned)
            error = in_own_units(test.y, test.logged) - mean
            return pd.DataFrame({"error": error, "log_score": log_score, "width": upper - lower, "pit": pit}, fold.test)

        found = {}
        if fit.map is not None:  # as in `predict`, the MAP of a log target stands for a median
            plug_in = fit.map.predictive
            found["map"] = scores(plug_in, in_own_units(plug_in.summary(rows, self.prob), test.logged))
        found["posterior"] = scores(fit.predictive, summary_in_own_units(fit.predictive, rows, self.prob, test.logged))
        return found
