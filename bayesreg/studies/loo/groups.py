"""Leave-one-group-out from the one fit. Weighting a draw by 1 / p(a group's targets | draw) undoes the whole group.

The group's own effects are integrated out of that density. With residuals r from the other groups' common mean, noise
variances D, and effects of sds tau on the features Z, r ~ Normal(0, D + Z diag(tau²) Z'), and so

    log p(r) = sum(log Normal(r_i | 0, D_i)) + (b' A⁻¹ b - log det A) / 2 - sum(log tau),
    A = Z' D⁻¹ Z + diag(1 / tau²),    b = Z' D⁻¹ r.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from bayesreg.common.arrays import CHUNK_CELLS, Array, Indices
from bayesreg.common.parallel import one_blas_thread, progress
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.fit import Fit
from bayesreg.predictions.base import Predictive, normal_log_density
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.studies import splits
from bayesreg.studies.loo.draws import Likelihood, Terms, some_draws
from bayesreg.studies.loo.importance import Estimates, Scorer
from bayesreg.terms.dependence import NEW_GROUP
from bayesreg.terms.rows import Rows

SCORED_CELLS = 4_000_000  # draws x rows, unless that would be too few draws
LARGEST_GROUP = 5000  # rows: a group is held in memory whole, for every draw


def can_leave_groups_out(fit: BaseFit, group: Indices) -> bool:
    """Whether the fit gives these groups a joint density in closed form."""
    if np.bincount(group).max() > LARGEST_GROUP:
        return False
    if not isinstance(fit, Fit) or splits.independent(fit.data):
        return True
    return fit.data.groups is not None and fit.gaussian_noise and np.array_equal(splits.clusters(fit.data), group)


def groups_left_out(fit: BaseFit, group: Indices, binned: bool) -> Estimates:
    """Every row's score as a row of a new group. `group` numbers the groups from 0."""
    predictive = some_draws(fit, max(SCORED_CELLS // len(group), Likelihood.fewest_draws))
    scorer = Scorer(fit, binned)
    with one_blas_thread(), np.errstate(all="ignore"), progress("LOO", len(group)) as bar:
        for members in _a_few_groups_at_a_time(group, CHUNK_CELLS // 4 // len(predictive)):
            _, starts, unit = np.unique(group[members], return_index=True, return_inverse=True)
            rows = as_new_groups(fit.design.rows_of(fit.data.take(members)))
            terms = Terms(members, partial(predictive.log_likelihood, rows), partial(predictive.below, rows))
            scorer.score_together(terms, joint_log_likelihood(predictive, rows, fit.data.y[members], starts), unit)
            bar.update(len(members))
    return scorer.found


def as_new_groups(rows: Rows) -> Rows:
    return rows if rows.group is None else replace(rows, group=np.full(len(rows), NEW_GROUP))


def joint_log_likelihood(predictive: Predictive, rows: Rows, y: Array, starts: Indices) -> Array:
    """(draws, groups), for rows of new groups, each of which begins at one of `starts`."""
    by_group = partial(np.add.reduceat, indices=starts, axis=1)
    if not (isinstance(predictive, LinearPredictive) and predictive.design and predictive.design.grouping):
        return by_group(predictive.log_likelihood(rows, y))

    residuals = y - predictive.means(rows)
    noise = predictive.noise_sd(rows)
    tau = predictive.others["group_scale"]
    Z = predictive.design.grouping.features(rows.X)
    weighted = Z / noise[..., None] ** 2  # (draws, rows, features)
    A = by_group(weighted[..., None] * Z[:, None]) + np.eye(Z.shape[1]) / tau[:, None, None] ** 2
    b = by_group(weighted * residuals[..., None])
    explained = np.vecdot(b, np.linalg.solve(A, b[..., None])[..., 0])
    without_effects = by_group(normal_log_density(residuals, noise))
    return without_effects + (explained - np.linalg.slogdet(A)[1]) / 2 - np.log(tau).sum(axis=1, keepdims=True)


def _a_few_groups_at_a_time(group: Indices, size: int) -> list[Indices]:
    """The rows in the order of their groups, cut between groups into parts of about `size`."""
    order = np.argsort(group, kind="stable")
    starts = np.searchsorted(group[order], group[order][:: max(size, 1)])
    return np.split(order, np.unique(starts)[1:])
