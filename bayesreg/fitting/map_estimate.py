"""The MAP: the single most probable set of weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.terms.design import Design


@dataclass(frozen=True, eq=False)
class Mode:
    """The exact minimiser of RSS / 2 + lam * penalty(w). `intercept` and `w` are on the design's scale."""

    design: Design
    intercept: float
    w: Array
    lam: float
    # The noise sd of plug-in intervals: as given, or the root mean squared training residual.
    sigma: float
    # Whether lam is a posterior median. A learned scale has no joint MAP: its density is unbounded at w = 0.
    conditional: bool
    logged: bool

    @property
    def coefficients(self) -> pd.Series:
        """In the user's units, "intercept" first."""
        values = self.design.in_user_units(self.intercept, self.w)
        return pd.Series(values, index=["intercept", *self.design.names], name="map")

    @property
    def predictive(self) -> LinearPredictive:
        return LinearPredictive(np.array([self.intercept]), self.w[None], np.array([self.sigma]))

    def predict(self, X: Any) -> Array:
        values = self.intercept + self.design.transform(X) @ self.w
        return np.exp(values) if self.logged else values

    def __str__(self) -> str:
        return f"MAP {'conditional on the posterior median of lam,' if self.conditional else 'at lam ='} {self.lam:.4g}"

    def __repr__(self) -> str:
        return f"{self}\n{self.coefficients.to_string(max_rows=30)}"
