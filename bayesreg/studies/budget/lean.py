"""The flexible model's lean rival, which keeps only the curves and interactions that the table supports.

The flexible prior rules out a column that is exactly straight. So its draws have small bends everywhere, which come
out of the noise, and on a wide table they can take all of it. Most truths are therefore the lean model's, unless the
flexible one explains the table better by more than chance would allow.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from bayesreg.common.arrays import Array
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.studies.budget.evidence import Evidence
from bayesreg.studies.budget.refits import LOG_RATIOS, HeldModel
from bayesreg.terms.request import MOST_SMOOTHS

LONG_TABLE = 10_000  # rows, from which the flexible model's chance bends are too small to matter
LEAST_SHARE = 0.1  # of the flexible model, so that intervals reach the bends that the table cannot rule out


@dataclass(frozen=True, eq=False)
class LeanRival:
    """Found by adding blocks to the straight model, the strongest first, for as long as the evidence rises enough."""

    flexible: Fit

    @cached_property
    def _model(self) -> HeldModel:
        return HeldModel(self.flexible)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence.of(self._model).in_fewer_rows()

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
            ratios[straight] = self._evidence.given(slice(None), ratios).best(straight, self._model.ratios)[0]
            left = self._evidence.given(slice(None), ratios)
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
        of_flexible = np.array([self._evidence.at(ratios) for ratios in self._model.ratios_by_draw])
        # A draw of a scale lies half a nat below its peak, on average.
        of_lean = self._evidence.at(self._ratios) - (1 + len(self._kept)) / 2
        # Each further scale is fitted to these same rows, and gains or loses about a nat and a half by chance.
        by_chance = np.sqrt(2 * dropped) + dropped * self._cost_of_picking
        return max(float(expit(of_flexible - by_chance - of_lean).mean()), LEAST_SHARE)

    def regression(self) -> Regression:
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
        return replace(self.flexible.estimator, smooth=smooth, interactions=all_products or pairs)
