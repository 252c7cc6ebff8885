"""The score of a whole group that was left out: the joint density of its targets, with its own effects integrated out.

Only a joint density sees what the rows of a group share, such as a slope of their own. With residuals r from the other
groups' common mean, noise variances D, and effects of sds tau on the features Z, r ~ Normal(0, D + Z diag(tau²) Z'):

    log p(r) = sum(log Normal(r_i | 0, D_i)) + (b' A⁻¹ b - log det A) / 2 - sum(log tau),
    A = Z' D⁻¹ Z + diag(1 / tau²),    b = Z' D⁻¹ r.

No refit is needed, since weighting a draw by 1 / p(a group's targets | draw) undoes the whole group.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesreg.common.arrays import CHUNK_CELLS, Array, Indices, generator
from bayesreg.common.parallel import one_blas_thread, progress
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.fit import Fit
from bayesreg.noise.student_t import StudentT
from bayesreg.predictions.base import Predictive, log_mean_exp, normal_log_density
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.studies import splits
from bayesreg.studies.loo.draws import Likelihood, Terms, some_draws
from bayesreg.studies.loo.importance import Estimates, Scorer
from bayesreg.tables.data import Data
from bayesreg.terms.dependence import NEW_GROUP
from bayesreg.terms.design import Design
from bayesreg.terms.rows import Rows

SCORED_CELLS = 4_000_000  # draws x rows, unless that would be too few draws
LARGEST_GROUP = 5000  # rows: a group is held in memory whole, for every draw
# The joint density of more rows than this would rest on the few draws that suit them best, so it is taken in parts.
LARGEST_PART = 50
REWEIGHTINGS = 5
TRIAL_TAILS = 4  # the degrees of freedom of q, whose tails must be heavier than those of the effects' posterior


def can_leave_groups_out(fit: BaseFit, group: Indices) -> bool:
    """Whether the fit gives these groups a joint density in closed form."""
    if np.bincount(group).max() > LARGEST_GROUP:
        return False
    if not isinstance(fit, Fit) or splits.independent(fit.data):
        return True
    return fit.data.groups is not None and fit.gaussian_noise and np.array_equal(splits.clusters(fit.data), group)


def can_score_jointly(fit: BaseFit, group: Indices) -> bool:
    """Whether the fit says how the rows of one of these groups go together, be it only that they are independent."""
    return fit.data.groups is None or (isinstance(fit, Fit) and np.array_equal(splits.clusters(fit.data), group))


def groups_left_out(fit: BaseFit, group: Indices, binned: bool, jointly: bool) -> Estimates:
    """Every row's score as a row of a new group. `group` numbers the groups from 0."""
    predictive = some_draws(fit, max(SCORED_CELLS // len(group), Likelihood.fewest_draws))
    scorer = Scorer(fit, binned)
    part = _parts_of(group)
    with one_blas_thread(), np.errstate(all="ignore"), progress("LOO", len(group)) as bar:
        for members in _a_few_groups_at_a_time(group, CHUNK_CELLS // 4 // len(predictive)):
            members = members[np.argsort(part[members], kind="stable")]
            data = fit.data.take(members)
            rows = as_new_groups(fit.design.rows_of(data))
            _, starts, unit = np.unique(group[members], return_index=True, return_inverse=True)
            joint = joint_log_likelihood(predictive, rows, data.y, starts)
            terms = Terms(members, partial(predictive.log_likelihood, rows), partial(predictive.below, rows))
            log_weights = scorer.score_together(terms, joint, unit)
            if jointly:
                part_starts = np.unique(part[members], return_index=True)[1]
                if len(part_starts) > len(starts):
                    joint = joint_log_likelihood(predictive, rows, data.y, part_starts)
                    log_weights = log_weights[:, unit[part_starts]]
                scores = log_mean_exp(log_weights + joint) - log_mean_exp(log_weights)
                scorer.found.elpd[members] = _shared_out(scores, part_starts, data)
            bar.update(len(members))
    return scorer.found


def joint_scores(predictive: Predictive, design: Design, test: Data, group: Indices) -> Array:
    """Each row's share of its group's score, from the draws of a refit that has seen none of these groups."""
    part = _parts_of(group)
    scores = np.empty(len(group))
    for members in _a_few_groups_at_a_time(part, CHUNK_CELLS // 4 // len(predictive)):
        data = test.take(members)
        starts = np.unique(part[members], return_index=True)[1]
        joint = joint_log_likelihood(predictive, as_new_groups(design.rows_of(data)), data.y, starts)
        scores[members] = _shared_out(log_mean_exp(joint), starts, data)
    return scores


def _parts_of(group: Indices) -> Indices:
    """Numbers that rise with the groups' own. A large group's rows are dealt out in turn among several parts."""
    sizes = np.bincount(group)
    parts = np.ceil(sizes / LARGEST_PART).astype(np.intp)
    turn = np.argsort(np.argsort(group, kind="stable"))
    return (np.cumsum(parts) - parts)[group] + turn % parts[group]


def _shared_out(scores: Array, starts: Indices, data: Data) -> Array:
    """Equally among the rows of each part, and in the target's own units: p(y) = p(log y) / y."""
    sizes = np.diff(starts, append=len(data.y))
    return np.repeat(scores / sizes, sizes) - data.y * data.logged


def as_new_groups(rows: Rows) -> Rows:
    return rows if rows.group is None else replace(rows, group=np.full(len(rows), NEW_GROUP))


def joint_log_likelihood(predictive: Predictive, rows: Rows, y: Array, starts: Indices) -> Array:
    """(draws, groups), for rows of new groups, each of which begins at one of `starts`."""
    if not (isinstance(predictive, LinearPredictive) and predictive.design.grouping):
        return np.add.reduceat(predictive.log_likelihood(rows, y), starts, axis=1)
    groups = NewGroups(
        residuals=y - predictive.means(rows),
        sd=predictive.noise_sd(rows),
        tau=predictive.others["group_scale"],
        Z=predictive.design.grouping.features(rows.X),
        starts=starts,
    )
    return groups.in_closed_form() if predictive.noise.gaussian else groups.by_sampling(predictive)


@dataclass(frozen=True, eq=False)
class NewGroups:
    """The integral over the groups' effects, for each draw."""

    residuals: Array  # (draws, rows), as is the next
    sd: Array
    tau: Array  # (draws, features)
    Z: Array  # (rows, features)
    starts: Indices

    def in_closed_form(self) -> Array:
        A, b, effects = self._normal_equations(self.sd**-2)
        without_effects = self._by_group(normal_log_density(self.residuals.copy(), self.sd))
        log_tau = np.log(self.tau).sum(axis=1, keepdims=True)
        return without_effects + (np.vecdot(b, effects) - np.linalg.slogdet(A)[1]) / 2 - log_tau

    def by_sampling(self, predictive: LinearPredictive) -> Array:
        """Under other noise, each draw tries one value u near the effects' peak: p(r | u) p(u) / q(u) averages p(r)."""
        A, _, peak = self._normal_equations(self.sd**-2)
        for _ in range(REWEIGHTINGS):
            precisions = predictive.noise.expected_precision(self._less(peak) / self.sd, predictive.others)
            A, _, peak = self._normal_equations(precisions / self.sd**2)
        root = np.linalg.cholesky(A)
        steps = generator(0).standard_t(TRIAL_TAILS, peak.shape)
        effects = peak + np.linalg.solve(root.mT, steps[..., None])[..., 0]
        log_q = StudentT().log_density(steps, {"nu": np.full(1, TRIAL_TAILS)}) + np.log(np.linalg.diagonal(root))
        log_likelihood = self._by_group(predictive.log_density(self._less(effects), self.sd))
        return log_likelihood + np.sum(normal_log_density(effects, self.tau[:, None]) - log_q, axis=2)

    def _normal_equations(self, precisions: Array) -> tuple[Array, Array, Array]:
        """A, b and A⁻¹ b, the most likely effects."""
        weighted = self.Z * precisions[..., None]  # (draws, rows, features)
        A = self._by_group(weighted[..., None] * self.Z[:, None])
        A += np.eye(self.Z.shape[1]) / self.tau[:, None, None] ** 2
        b = self._by_group(weighted * self.residuals[..., None])
        return A, b, np.linalg.solve(A, b[..., None])[..., 0]

    def _less(self, effects: Array) -> Array:
        """The residuals that these (draws, groups, features) effects leave."""
        sizes = np.diff(self.starts, append=len(self.Z))
        return self.residuals - np.vecdot(np.repeat(effects, sizes, axis=1), self.Z)

    def _by_group(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, axis=1)


def _a_few_groups_at_a_time(group: Indices, size: int) -> list[Indices]:
    """The rows in the order of their groups, cut between groups into parts of about `size`."""
    order = np.argsort(group, kind="stable")
    starts = np.searchsorted(group[order], group[order][:: max(size, 1)])
    return np.split(order, np.unique(starts)[1:])
