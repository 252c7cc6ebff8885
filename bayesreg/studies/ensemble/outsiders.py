"""A scikit-learn regressor as a member of an ensemble. That library is imported on use, since it is slow to load."""

from typing import Any, Protocol

import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.tables.data import Data
from bayesreg.terms.design import Design
from bayesreg.terms.request import Terms


class Regressor(Protocol):
    def fit(self, X: Array, y: Array) -> Any: ...

    def predict(self, X: Array) -> Array: ...


def is_regressor(model: object) -> bool:
    from sklearn import base

    return isinstance(model, base.BaseEstimator) and base.is_regressor(model)


def fit_and_predict(regressor: Regressor, data: Data, points: Array, rng: np.random.Generator) -> Array:
    """A fresh copy sees numbers as they are, a category as indicators, and a gap as the mean and an indicator."""
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    fresh = clone(regressor)
    for name, value in fresh.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:  # a pipeline's steps have theirs too
            fresh.set_params(**{name: int(rng.integers(2**31))})
    design, X = Design.learn(data, None, Terms(), intercept=False, standardize=False)
    if data.weights is not None and has_fit_parameter(fresh, "sample_weight"):
        fresh.fit(X, data.y, sample_weight=data.weights)
    else:
        fresh.fit(X, data.y)
    return np.ravel(fresh.predict(design.matrix(points)))
