"""Tables that need no file."""

import pandas as pd

from bayesreg.common.errors import InputError

CREDITS = {"diabetes": "the diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004), as scikit-learn ships it"}


def load_example(name: str = "diabetes") -> tuple[pd.DataFrame, pd.Series]:
    """X and y, in their own units."""
    if name not in CREDITS:
        raise InputError(f'There is no example "{name}": choose from {", ".join(CREDITS)}.')
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(scaled=False, return_X_y=True, as_frame=True)
    return X, y.rename("progression")
