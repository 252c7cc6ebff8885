"""A model whose only extras are known weights and free columns is a plain one in disguise.

Multiplying each row by the root of its weight makes the noise even. The free weights' prior is so wide that it is as
good as flat, so integrating them out projects their columns out of X and y, and uses up a row for each. The plain
engines sample what is left, far faster where the columns are many. The free weights are then drawn given the rest.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.engines.blocks.problem import BlockProblem
from bayesreg.engines.problem import Problem, Reduced, Sampled
from bayesreg.noise.base import Noise

FEWEST_COLUMNS = 60  # on fewer, the block sampler is quick enough
# The free weights' prior is as good as flat where the data are this many times sharper,
SHARPER = 30
LARGEST_PULL = 0.01  # and where it moves them by less than this many standard errors.


@dataclass(frozen=True, eq=False)
class Projected:
    """The free columns, each times its prior sd, are U diag(d) V'."""

    reduced: Reduced
    d: Array  # 0 along a direction that no row sees
    directions: Array  # V'
    seen: Array  # U'[X y]

    @classmethod
    def of(cls, problem: BlockProblem) -> "Projected | None":
        """None where the model is not of this kind."""
        design = problem.design
        rows, columns = problem.plain.shape
        if design.blocks or design.grouping or design.series or problem.noise != Noise():
            return None
        if columns < FEWEST_COLUMNS or 2 * problem.free.shape[1] > rows:
            return None

        roots = np.sqrt(problem.weights)[:, None]
        U, d, directions = np.linalg.svd(roots * problem.free * problem.free_sds, full_matrices=False)
        d[d < 1e-10 * d.max(initial=0)] = 0
        table = roots * np.column_stack([problem.plain, problem.y - problem.offset])
        seen = (U * (d > 0)).T @ table
        sharpness = d[d > 0] / problem.sigma_width
        pull = np.abs(seen[d > 0, -1]) / problem.sigma_width / sharpness**2
        if (sharpness < SHARPER).any() or (pull > LARGEST_PULL).any():
            return None

        table -= U @ seen
        reduced = replace(
            Reduced.of(table[:, :-1], table[:, -1], intercept=False),
            rows=rows - len(sharpness),
            y_sd=problem.sigma_width,
            variance=problem.scale_width**-2,
        )
        sound = 0 < len(reduced.d) <= reduced.rows and not reduced.exact_fit
        return cls(reduced, d, directions, seen) if sound else None

    def plain_problem(self, problem: BlockProblem) -> Problem:
        return Problem(self.reduced, problem.prior, problem.scale, problem.sigma)

    def completed(self, problem: BlockProblem, sampled: Sampled, rng: np.random.Generator) -> Sampled:
        """A plain engine's draws, with the intercept and the free weights."""
        sigma = sampled.posterior["sigma"][..., None]
        left = self.seen[:, -1] - sampled.posterior["w"] @ self.seen[:, :-1].T
        variance = 1 / (self.d**2 + sigma**2)
        along = variance * self.d * left + sigma * np.sqrt(variance) * rng.standard_normal(left.shape)
        free = along @ self.directions * problem.free_sds
        attrs = {name: value for name, value in sampled.attrs.items() if name != "log_evidence"}
        return Sampled(sampled.posterior | problem.free_by_name(free), sampled.stats, attrs)
