"""Tables that need no file."""

import numpy as np
import pandas as pd

from bayesreg.common.errors import InputError

CREDITS = {
    "diabetes": "the diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004), as scikit-learn ships it",
    "sensors": "a simulated table, in which 6 of 40 sensors bear on the output",
}
SENSOR_ROWS = 50
SENSORS = 40
SENSOR_WEIGHTS = {5: 3.0, 11: -2.5, 17: 2.0, 23: -1.5, 29: 1.0, 35: -0.5}  # by the sensor's number
NEIGHBOURS_CORRELATION = 0.5
SENSOR_NOISE = 1.5


def load_example(name: str = "diabetes") -> tuple[pd.DataFrame, pd.Series]:
    """Load a built-in table, which needs no file and no network.

    Args:
        name: "diabetes" has 442 real patients and 10 columns, so that the prior hardly matters. "sensors" is simulated,
            with 50 rows and 40 columns, so that the MAP and the posterior plainly differ.

    Returns:
        X and y, in their own units.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("sensors")
        >>> X.shape, y.name
        ((50, 40), 'output')
    """
    if name not in CREDITS:
        raise InputError(f'There is no example "{name}": choose from {", ".join(CREDITS)}.')
    return _diabetes() if name == "diabetes" else _sensors()


def _diabetes() -> tuple[pd.DataFrame, pd.Series]:
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(scaled=False, return_X_y=True, as_frame=True)
    return X, y.rename("progression")


def _sensors() -> tuple[pd.DataFrame, pd.Series]:
    """Sensors stand in a row, and each reads much as its neighbour does."""
    rng = np.random.RandomState(0)  # unlike a Generator's, its stream is the same in every NumPy
    readings = rng.standard_normal((SENSOR_ROWS, SENSORS))
    for sensor in range(1, SENSORS):
        readings[:, sensor] *= np.sqrt(1 - NEIGHBOURS_CORRELATION**2)
        readings[:, sensor] += NEIGHBOURS_CORRELATION * readings[:, sensor - 1]
    signal = sum(weight * readings[:, number - 1] for number, weight in SENSOR_WEIGHTS.items())
    output = 50 + signal + SENSOR_NOISE * rng.standard_normal(SENSOR_ROWS)
    names = [f"sensor_{number}" for number in range(1, SENSORS + 1)]
    return pd.DataFrame(20 + readings, columns=names).round(2), pd.Series(output, name="output").round(2)
