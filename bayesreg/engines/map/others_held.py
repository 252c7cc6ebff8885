"""The MAP of a model with blocks, groups or other noise, with their scales and parameters held.

All else is then a ridge with known penalties on rows with known precisions. Whatever the plain weights w are, the
other weights are linear in them. Solving for those first leaves the plain problem, with one lam and one exact MAP.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lstsq

from bayesreg.common.arrays import Array
from bayesreg.common.errors import FitWarning
from bayesreg.engines.blocks.problem import BlockProblem
from bayesreg.engines.map.paths import path
from bayesreg.engines.problem import Reduced
from bayesreg.priors.base import Penalty

MOST_REWEIGHTINGS = 500

# Variables by name, each with one entry on its first axis: the shape of a posterior with a single draw.
type Held = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Profiled:
    """The plain problem. The two solutions give the other weights, when multiplied by (-w, 1)."""

    reduced: Reduced
    others: Array  # (free and block weights, plain + 1)
    effects: Array | None  # (groups, terms, free and block weights + plain + 1)

    @classmethod
    def of(cls, problem: BlockProblem, held: Held, precisions: Array | float = 1.0) -> "Profiled":
        design = problem.design
        rows = len(problem.y)
        sigma = held["sigma"][0]
        matrix = np.column_stack([problem.free, problem.X[:, design.in_blocks], problem.plain, problem.y])
        matrix[:, -1] -= problem.offset
        matrix, effects = independent_rows(problem, held, matrix, precisions)
        free = problem.free.shape[1]
        count = free + design.in_blocks.stop - design.in_blocks.start
        if design.blocks:
            penalty_roots = np.repeat(sigma / held["block_scale"][0], [block.size for block in design.blocks])
            matrix = np.vstack([matrix, penalty_roots[:, None] * np.eye(count - free, matrix.shape[1], free)])

        others = np.empty((0, matrix.shape[1]))
        if count:
            others = lstsq(matrix[:, :count], matrix[:, count:], cond=1e-12, lapack_driver="gelsy")[0]
        left = matrix[:, count:] - matrix[:, :count] @ others
        plain = left[:, :-1] if problem.plain.shape[1] else np.zeros((len(left), 1))
        reduced = Reduced.of(plain, left[:, -1], intercept=False)
        return cls(
            replace(reduced, rows=rows, y_sd=problem.sigma_width, variance=problem.scale_width**-2), others, effects
        )

    def weights(self, problem: BlockProblem, penalty: Penalty, lams: Array) -> dict[str, Array]:
        """Every weight at each lam, by name. The plain ones are as the prior's views describe them."""
        w = path(self.reduced, penalty, lams)[:, : problem.plain.shape[1]]
        taken_away = np.column_stack([-w, np.ones(len(lams))])
        others = taken_away @ self.others.T
        free = problem.free.shape[1]
        found = problem.free_by_name(others[:, :free]) | {"w": w, "u": others[:, free:]}
        if self.effects is not None:
            found["group_effect"] = np.einsum("gtj,lj->lgt", self.effects, np.hstack([-others, taken_away]))
        return found


def independent_rows(
    problem: BlockProblem, held: Held, matrix: Array, precisions: Array | float = 1.0
) -> tuple[Array, Array | None]:
    """Columns and targets as rows whose noise is independent with sd sigma; and the groups' effects on each of them."""
    roots = np.sqrt(problem.weights * precisions) / _spread(problem, held)
    innovations, spread = problem.innovations(matrix.T, held.get("rho", 0.0))
    matrix = (innovations * (roots / spread)).T

    # A ridge penalty is the same as extra rows, whose targets are 0.
    effects = None
    if problem.design.grouping:
        features = roots[:, None] * problem.group_features
        penalty_roots = held["sigma"][0] / held["group_scale"][0]
        own = problem.sums_by_group(features, features) + np.diag(penalty_roots**2)
        effects = np.linalg.solve(own, problem.sums_by_group(features, matrix))
        for term, feature in enumerate(features.T):
            matrix = matrix - feature[:, None] * effects[problem.group, term]
        matrix = np.vstack([matrix, np.concatenate(penalty_roots[:, None] * effects)])
    return matrix, effects


def _spread(problem: BlockProblem, held: Held) -> Array:
    return np.ravel(problem.noise.spread(held, problem.noise_features))


def standardised_residuals(problem: BlockProblem, held: Held, found: dict[str, Array]) -> Array:
    """(lams, rows): what the noise model sees, in units of the held sigma."""
    innovations, spread = problem.innovations(problem.residuals(found), held.get("rho", 0.0))
    return innovations * np.sqrt(problem.weights) / (spread * _spread(problem, held) * held["sigma"])


def reweighted(problem: BlockProblem, held: Held, penalty: Penalty, lam: float, z: Array) -> dict[str, Array]:
    """Under noise that is not Gaussian: least squares, weighted anew until it settles, starting from residuals z."""
    for _ in range(MOST_REWEIGHTINGS):
        precisions = np.ravel(problem.noise.expected_precision(z, held))
        found = Profiled.of(problem, held, precisions).weights(problem, penalty, np.array([lam]))
        before = z
        z = standardised_residuals(problem, held, found)
        if np.abs(z - before).max() < 1e-6:
            return found
    warnings.warn(f"The MAP at lam={lam:.4g} is approximate: its search had not settled.", FitWarning, stacklevel=2)
    return found
