"""The flexible model's lean rival, which keeps only the curves and interactions that the table supports.

The flexible prior rules out a column that is exactly straight. So its draws have small bends everywhere, which come
out of the noise, and on a wide table they can take all of it. Most truths are therefore the lean model's, unless the
flexible one explains the table better by more than chance would allow.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit

from bayesreg.common.arrays import Array, Mask, subsample
from bayesreg.engines.map.others_held import independent_rows
from bayesreg.fitting.block_training import HeldTraining
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.priors.base import Prior
from bayesreg.studies.budget.refits import LOG_RATIOS, HeldModel, Rotated
from bayesreg.terms.request import MOST_SMOOTHS

WEIGHED_DRAWS = 24
LONG_TABLE = 10_000  # rows, from which the flexible model's chance bends are too small to matter
LEAST_SHARE = 0.1  # of the flexible model, so that intervals reach the bends that the table cannot rule out


@dataclass(frozen=True, eq=False)
class Evidence:
    """log p(y | scales) for y ~ Normal(0, sigma² (I + X diag(ratios²) X')), with sigma integrated out.

    `ratios` has scale / sigma for each design column. The groups, the time and the noise's shape are held.
    """

    X: Array
    y: Array
    dof: int

    @classmethod
    def of(cls, model: HeldModel) -> "Evidence":
        problem = model.problem
        precisions: Array | float = 1.0
        if not problem.noise.gaussian:
            held = model.fit.held
            assert isinstance(held, HeldTraining) and held.residuals is not None
            precisions = np.ravel(problem.noise.expected_precision(held.residuals, model.held))
        rest = problem.X[:, problem.design.plain.stop :]
        columns = np.column_stack([problem.free, problem.plain, rest, problem.y - problem.offset])
        matrix = np.linalg.qr(independent_rows(problem, model.held, columns, precisions)[0], mode="r")
        free, others = np.hsplit(matrix, [problem.free.shape[1]])
        others = others - free @ np.linalg.lstsq(free, others)[0]
        return cls(others[:, :-1], others[:, -1], len(problem.y) - free.shape[1])

    def _root(self, ratios: Array) -> Array:
        scaled = (self.X * ratios)[:, ratios > 0]
        gram = scaled @ scaled.T
        return np.linalg.cholesky(gram + (1 + 1e-14 * gram.trace()) * np.eye(len(gram)))

    def at(self, ratios: Array) -> float:
        root = self._root(ratios)
        y = solve_triangular(root, self.y, lower=True)
        return float(-np.log(root.diagonal()).sum() - self.dof / 2 * np.log(y @ y + 1e-300))

    def given(self, ratios: Array) -> "Evidence":
        """What further columns have to explain, once these ratios are held."""
        both = solve_triangular(self._root(ratios), np.column_stack([self.X, self.y]), lower=True)
        return Evidence(both[:, :-1], both[:, -1], self.dof)

    def best(self, columns: slice | Mask, trials: Array) -> tuple[float, float]:
        """The best of the trial ratios for these columns alone, and what it gains over none."""
        q, half_log_det = Rotated.of(self.X[:, columns], self.y[:, None], self.dof).unexplained(trials)
        gains = -half_log_det - self.dof / 2 * np.log(q[0] / (self.y @ self.y) + 1e-300)
        return float(trials[np.argmax(gains)]), float(gains.max())


@dataclass(frozen=True, eq=False)
class LeanRival:
    flexible: Fit

    @cached_property
    def _model(self) -> HeldModel:
        return HeldModel(self.flexible)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence.of(self._model)

    @cached_property
    def _optional(self) -> list[int]:
        """The blocks that can be done without. A category's levels would be among the plain columns."""
        return [index for index, block in enumerate(self.flexible.design.blocks) if block.kind != "levels"]

    @cached_property
    def _ratios(self) -> Array:
        """The lean model's best ratio for each design column: 0 in the blocks that it leaves out."""
        design = self.flexible.design
        spans = design.block_spans
        straight = np.ones(len(design.kept), dtype=bool)
        straight[design.free] = False
        for index in self._optional:
            straight[spans[index]] = False
        ratios = np.zeros(len(straight))
        # With this much to gain, chance lets one of all the blocks in on about one table in twenty.
        needed = 1 + np.log(len(self._optional)) + self._cost_of_picking
        waiting = list(self._optional)
        while True:
            ratios[straight] = 0
            ratios[straight] = self._evidence.given(ratios).best(straight, self._model.ratios)[0]
            left = self._evidence.given(ratios)
            found = {index: left.best(spans[index], self._trials(index)) for index in waiting}
            strongest = max((gain for _, gain in found.values()), default=0)
            if strongest < needed:
                return ratios
            # A weaker block may only echo a strong one, so it waits to be judged beside it.
            for index, (ratio, gain) in found.items():
                if gain >= max(needed, strongest / 2):
                    ratios[spans[index]] = ratio
                    waiting.remove(index)

    @cached_property
    def _cost_of_picking(self) -> float:
        """In nats for each curve: on a very wide table, the columns that got one were picked by the target."""
        curves = sum(block.kind == "smooth" for block in self.flexible.design.blocks)
        return float(np.log(len(self.flexible.data.predictors) / curves)) if curves >= MOST_SMOOTHS else 0.0

    def _trials(self, block: int) -> Array:
        return self._model.problem.block_widths[block] * np.exp(LOG_RATIOS[::2])

    @cached_property
    def _kept(self) -> list[int]:
        spans = self.flexible.design.block_spans
        return [index for index in self._optional if self._ratios[spans[index].start] > 0]

    @cached_property
    def flexible_share(self) -> float:
        """The flexible model's share of the truths: the mean, over its draws, of its odds against the lean one."""
        if len(self.flexible.data.y) > LONG_TABLE:
            return 1.0
        dropped = len(self._optional) - len(self._kept)
        if not dropped:
            return 1.0
        fit = self.flexible
        design = fit.design
        draws = subsample(len(fit.predictive), WEIGHED_DRAWS)
        scales = np.column_stack([fit.draws("scale").ravel(), np.zeros(len(fit.predictive))])
        scales = np.column_stack([scales, np.concatenate(fit.draws("block_scale"))])[draws]
        sizes = [design.plain.stop, design.free_count, *(block.size for block in design.blocks)]
        ratios = np.repeat(scales / fit.predictive.sigma[draws, None], sizes, axis=1)
        of_flexible = np.array([self._evidence.at(own) for own in ratios])
        # A draw of a scale lies half a nat below its peak, on average.
        of_lean = self._evidence.at(self._ratios) - (1 + len(self._kept)) / 2
        # Each further scale is fitted to these same rows, and gains or loses about a nat and a half by chance.
        by_chance = np.sqrt(2 * dropped) + dropped * self._cost_of_picking
        return max(float(expit(of_flexible - by_chance - of_lean).mean()), LEAST_SHARE)

    def regression(self, prior: Prior) -> Regression:
        design = self.flexible.design
        smooth = []
        pairs = []
        all_products = False
        for index in self._kept:
            feature = design.kept[design.block_spans[index].start]
            first = design.columns[design.expansion.sources[feature]].name
            if design.blocks[index].kind == "smooth":
                smooth.append(first)
            elif design.blocks[index].kind == "pair":
                pairs.append((first, design.columns[design.expansion.partners[feature]].name))
            else:
                all_products = True
        return replace(self.flexible.estimator, prior=prior, smooth=smooth, interactions=all_products or pairs)
