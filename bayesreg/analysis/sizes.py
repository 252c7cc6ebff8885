"""How much work a report takes on. Seconds are a quick fit's `refit_seconds`: estimated, and never measured.

So a seed repeats a report on any machine.
"""

from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.cost import refit_seconds
from bayesreg.fitting.estimator import REFIT_DRAWS
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.studies import splits
from bayesreg.tables.data import Data

CHAINS = 4
# A model is quick below this. Others get fewer draws in each fold.
QUICK = 0.05
# A model is slow above this. It goes without the studies that only give a second opinion.
SLOW = 2
TEN_FOLDS = 0.5  # a report with any model slower than this has fewer
LONG = 5000  # rows, beyond which scoring a fold costs more than fitting it


def seconds_for(recipe: Regression, data: Data) -> float:
    """Before any fitting. A thousand rows are enough to show how wide the design is."""
    design = recipe.learn_design(data if data.groups is not None else splits.smaller_table(data, 1000, seed=0))[0]
    return refit_seconds(recipe, data, design)


def folds_for(seconds: float) -> int:
    if seconds < TEN_FOLDS:
        return 10
    return 5 if seconds < 2 * SLOW else 4


def fold_draws(fit: BaseFit, seconds: float, rows: int) -> int:
    """A PyMC model's intervals are simulated, and so need all their draws."""
    if not isinstance(fit, Fit) or (seconds < QUICK and rows <= LONG):
        return REFIT_DRAWS
    return 150 if seconds <= SLOW else 60


def is_slow(fit: BaseFit) -> bool:
    return fit.refit_seconds > SLOW
