"""Draws of coefficients or effects, summed up as a table."""

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, quantiles
from bayesreg.common.errors import require_probability
from bayesreg.predictions.base import equal_tails

SUMMARY = ["mean", "sd", "lower", "upper"]


def summarise(draws: Array, prob: float) -> Array:
    """(quantities, SUMMARY), from (draws, quantities). The interval is equal-tailed."""
    require_probability("prob", prob)
    lower, upper = quantiles(draws, equal_tails(prob))
    return np.column_stack([draws.mean(axis=0), draws.std(axis=0), lower, upper])


def coefficient_table(names: list[str], draws: Array, mode: Array | None, prob: float) -> pd.DataFrame:
    """A row for each name: the MAP if there is one, and then the summary of its draws."""
    peaks = np.full(len(names), np.nan) if mode is None else mode
    return pd.DataFrame(np.column_stack([peaks, summarise(draws, prob)]), index=names, columns=["map", *SUMMARY])
