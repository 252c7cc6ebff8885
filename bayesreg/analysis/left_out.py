"""Held-out figures for a target of 0 and 1, with no folds to fit.

A row's leave-one-out score is the log of the probability that the other rows give to what happened. With only two
outcomes, that one number is the whole prediction.
"""

import numpy as np
import pandas as pd

from bayesreg.analysis.options import PROB
from bayesreg.fitting.base import BaseFit
from bayesreg.studies import splits
from bayesreg.studies.holdout import HeldOut
from bayesreg.studies.loo.scores import Loo
from bayesreg.tables.data import Data


def needs_no_folds(fit: BaseFit) -> bool:
    """A MAP has no draws to reweight, so a fit that has one is still refitted."""
    return fit.data.binary and splits.independent(fit.data) and fit.predictive.binary and fit.map is None


def held_out_by_loo(loo: Loo, data: Data) -> HeldOut:
    y = data.y
    chance_of_the_other = -np.expm1(loo.elpd)
    spans_both = np.abs(chance_of_the_other - 0.5) < PROB / 2
    columns = {
        "error": np.where(y == 1, chance_of_the_other, -chance_of_the_other),
        "log_score": loo.elpd,
        "width": spans_both.astype(float),
        "pit": loo.pit,
    }
    mean_of_the_others = (y.sum() - y) / (len(y) - 1)
    baseline = float(np.sqrt(np.mean((y - mean_of_the_others) ** 2)))
    rows = {"posterior": pd.DataFrame(columns, index=data.labels)}
    return HeldOut(rows, PROB, folds=len(y), cluster=loo.cluster, baseline=baseline)
