"""Draws of coefficients, summed up as a table."""

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array
from bayesreg.common.errors import require_probability


def coefficient_table(names: list[str], draws: Array, mode: Array | None, prob: float) -> pd.DataFrame:
    """A row for each name: the MAP if there is one, then the mean, sd and equal-tailed interval of its draws."""
    require_probability("prob", prob)
    lower, upper = np.quantile(draws, [(1 - prob) / 2, (1 + prob) / 2], axis=0)
    columns = {
        "map": np.nan if mode is None else mode,
        "mean": draws.mean(axis=0),
        "sd": draws.std(axis=0),
        "lower": lower,
        "upper": upper,
    }
    return pd.DataFrame(columns, index=names)
