"""The MAP: the single most probable set of weights."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array
from bayesreg.fitting.training import Training
from bayesreg.noise.base import Noise
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.tables.columns import encode
from bayesreg.terms.design import Design


@dataclass(frozen=True, eq=False)
class Mode:
    """The exact minimiser of RSS / 2 + lam * penalty(w). `intercept` and `w` are on the design's scale."""

    design: Design
    intercept: float
    w: Array  # a weight for every design column
    lam: float
    # The noise sd of plug-in intervals: as given, or the root mean squared training residual.
    sigma: float
    # Whether lam is a posterior median. A learned scale has no joint MAP: its density is unbounded at w = 0.
    conditional: bool
    logged: bool
    noise: Noise = field(default_factory=Noise)
    # The groups' effects, and what is held of the groups, the time and the noise: each as if it were a single draw.
    others: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, held: Training, noise: Noise, lam: float, conditional: bool) -> "Mode":
        point = LinearPredictive.of(held.maps(np.array([lam], dtype=float)), held.design, noise)
        intercept = float(point.intercept[0])
        sigma = float(point.sigma[0])
        logged = held.data.logged
        return cls(held.design, intercept, point.w[0], float(lam), sigma, conditional, logged, noise, point.others)

    @property
    def coefficients(self) -> pd.Series:
        """In the user's units, "intercept" first."""
        values = self.design.in_user_units(self.intercept, self.w)
        return pd.Series(values, index=self.design.units.names, name="map")

    @property
    def predictive(self) -> LinearPredictive:
        intercept = np.array([self.intercept])
        return LinearPredictive(intercept, self.w[None], np.array([self.sigma]), self.others, self.design, self.noise)

    def predict(self, X: Any) -> Array:
        """The MAP's value for each row of a table with the training columns."""
        values = self.predictive.means(self.design.rows(encode(self.design.columns, X)[0]))[0]
        return np.exp(values) if self.logged else values

    def __str__(self) -> str:
        lam = "conditional on the posterior median of lam," if self.conditional else "at lam ="
        if self.design.blocks or self.others:
            return f"MAP {lam} {self.lam:.4g}, with the other scales and the noise held at their posterior medians"
        return f"MAP {lam} {self.lam:.4g}"

    def __repr__(self) -> str:
        return f"{self}\n{self.coefficients.to_string(max_rows=30)}"
