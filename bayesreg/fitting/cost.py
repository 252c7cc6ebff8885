"""What a fit will cost. It follows from the sizes alone, so a study can plan by it and still be repeatable."""

from typing import TYPE_CHECKING

from bayesreg.engines.blocks.problem import seconds_per_iteration
from bayesreg.noise.base import Noise
from bayesreg.tables.data import Data
from bayesreg.terms.design import Design

if TYPE_CHECKING:
    from bayesreg.fitting.regression import Regression


def refit_seconds(regression: "Regression", data: Data, design: Design) -> float:
    """Roughly what one quick fit takes on one core."""
    rows = len(data.y)
    columns = len(design.kept)
    short = min(rows, columns)
    setting_up = 2e-3 + 3e-10 * rows * columns * (short + 30)
    if regression.is_plain(data, design):
        per_iteration = 3e-6 + 1e-7 * columns + 3e-11 * short**2 * columns
        return setting_up + (0 if regression.prior.gaussian else 1200 * per_iteration)
    head = min(design.free.stop, rows)
    in_blocks = sum(min(block.size, rows) for block in design.blocks)
    effects = len(design.grouping.seen) * (1 + len(design.grouping.slopes)) if design.grouping else 0
    passed_over = 0 if regression.noise_model == Noise() else rows
    return 3 * setting_up + 1100 * seconds_per_iteration(passed_over, head + in_blocks, head, effects)
