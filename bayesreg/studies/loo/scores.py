"""Several fits' scores on the same rows, each left out in the same way, so that none gains by how it was scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayesreg.common.arrays import Array, Indices, generator
from bayesreg.common.parallel import each
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.estimator import Estimator
from bayesreg.predictions.base import Predictive
from bayesreg.predictions.forecast import Forecast
from bayesreg.studies import splits
from bayesreg.studies.loo.draws import evenly
from bayesreg.studies.loo.groups import can_leave_groups_out, can_score_jointly, groups_left_out, joint_scores
from bayesreg.studies.loo.importance import Estimates, importance_sampled
from bayesreg.tables.data import Data

REFIT_BUDGET_SECONDS = 20
FEWEST_REFITS = 10
MOST_GROUP_FOLDS = 30
# A long fold is scored with fewer of its refit's draws, so that draws x rows stays near this.
SCORED_CELLS = 2_000_000
FEWEST_SCORED_DRAWS = 100
MOST_CHECKED_PITS = 5000


@dataclass(frozen=True, eq=False)
class Loo:
    """Each scored row's log predictive density, had it been left out, in the target's own units.

    Attributes:
        rows: The rows' positions: all of them, but for the start of a series.
        cluster: The group, the block of time or the row itself that each belongs to.
        elpd: The scores. The rows of a group share its joint score equally.
        pit: Where each target fell in its prediction, from 0 to 1.
        pareto_k: ArviZ's diagnostic for each row's importance weights, and 0 where they needed no smoothing.
        unreliable: The rows where importance sampling failed. Their scores come from refits.
        refits: How many refits were made.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> loo = br.compare({"ridge": br.Regression().fit(X, y)}).loo["ridge"]
        >>> loo.elpd.shape, loo.refits
        ((442,), 0)
    """

    rows: Indices
    cluster: Indices
    elpd: Array
    pit: Array
    pareto_k: Array
    unreliable: Indices
    refits: int

    @cached_property
    def independent_pit(self) -> Array:
        """The PITs of one row from each cluster, as a test of uniformity needs; of some clusters, if they are many."""
        return self.pit[splits.one_from_each(self.cluster, MOST_CHECKED_PITS)]

    @cached_property
    def uniformity(self) -> float:
        """ArviZ's p-value for the PITs being uniform, as those of a calibrated model are."""
        from arviz_stats.base import array_stats

        return float(array_stats.uniformity_test(self.independent_pit)[0])


@dataclass(frozen=True, eq=False)
class Rules:
    """How all the fits are scored."""

    cluster: Indices
    binned: bool  # by probabilities of whole numbers, not by densities
    jointly: bool  # a group's rows together, not one by one


def left_out_scores(fits: Mapping[str, BaseFit], table: Data, binned: bool) -> dict[str, Loo]:
    """`table` says which rows belong together. `binned` scores probabilities of whole numbers, not densities."""
    slowest = max(fit.refit_seconds for fit in fits.values())
    affordable = max(FEWEST_REFITS, int(REFIT_BUDGET_SECONDS / slowest))
    cluster = splits.clusters(table)
    grouped = table.groups is not None
    jointly = grouped and not binned and all(can_score_jointly(fit, cluster) for fit in fits.values())
    rules = Rules(cluster, binned, jointly)
    if splits.independent(table):
        estimates = {name: importance_sampled(fit, binned) for name, fit in fits.items()}
        return _mended_by_refits(fits, estimates, rules, affordable)
    most_folds = min(affordable, MOST_GROUP_FOLDS)
    too_many_to_refit = grouped and cluster.max() >= most_folds
    if too_many_to_refit and all(can_leave_groups_out(fit, cluster) for fit in fits.values()):
        estimates = {name: groups_left_out(fit, cluster, binned, jointly) for name, fit in fits.items()}
        return _mended_by_refits(fits, estimates, rules, most_folds)
    folds = splits.folds(table, most_folds, seed=0)
    return {name: _fold_by_fold(fit, folds, rules) for name, fit in fits.items()}


def _mended_by_refits(
    fits: Mapping[str, BaseFit], estimates: dict[str, Estimates], rules: Rules, most_refits: int
) -> dict[str, Loo]:
    """Where any model's estimate cannot be trusted, every model's is replaced."""
    cluster = rules.cluster
    unreliable = np.flatnonzero(~np.all([found.trusted for found in estimates.values()], axis=0))
    folds = splits.leaving_out(cluster, unreliable, most_refits)
    rows = np.arange(len(cluster))
    scores = {}
    for name, found in estimates.items():
        _fill_by_refits(fits[name], folds, rules, found.elpd, found.pit)
        scores[name] = Loo(rows, cluster, found.elpd, _inside(found.pit), found.pareto_k, unreliable, len(folds))
    return scores


def _fold_by_fold(fit: BaseFit, folds: list[splits.Split], rules: Rules) -> Loo:
    elpd, pit = np.empty((2, len(fit.data.y)))
    _fill_by_refits(fit, folds, rules, elpd, pit)
    rows = splits.tested(folds)
    cluster = rules.cluster[rows]
    pareto_k = np.zeros(len(rows))
    return Loo(rows, cluster, elpd[rows], _inside(pit[rows]), pareto_k, unreliable=rows[:0], refits=len(folds))


def _fill_by_refits(fit: BaseFit, folds: list[splits.Split], rules: Rules, elpd: Array, pit: Array) -> None:
    # A job is given the recipe and the rows, not the fit, since it may have to travel to a cluster.
    job = partial(_refit_and_score, fit.estimator, fit.data, fit.info["seed"], rules)
    for fold, scores in zip(folds, each(job, folds, total=len(folds), label="LOO refits"), strict=True):
        elpd[fold.test], pit[fold.test] = scores


def _refit_and_score(
    model: Estimator[Any], data: Data, seed: int, rules: Rules, fold: splits.Split
) -> tuple[Array, Array]:
    training, test = fold.parts(data)
    own_seed = (seed + int(fold.test[0])) % 2**32
    refit = model.refit(training, own_seed)
    predictive = draws_for_scoring(refit.predictive, len(test.y))
    forecast = Forecast.of(predictive, refit.design.rows_of(test))
    if rules.jointly:
        return joint_scores(predictive, refit.design, test, rules.cluster[fold.test]), forecast.cdf(test.y)
    return forecast.score(test.y, generator(own_seed), logged=data.logged, binned=rules.binned)


def draws_for_scoring(predictive: Predictive, rows: int) -> Predictive:
    draws = max(SCORED_CELLS // rows, FEWEST_SCORED_DRAWS)
    return predictive.take(evenly(len(predictive), draws)) if draws < len(predictive) else predictive


def _inside(pit: Array) -> Array:
    """ArviZ's test cannot take a PIT of exactly 0 or 1."""
    return np.clip(pit, 1e-12, 1 - 1e-12)
