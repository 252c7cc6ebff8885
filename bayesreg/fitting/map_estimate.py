"""The MAP: the single most probable set of weights."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array
from bayesreg.fitting.training import Training
from bayesreg.noise.base import Noise
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.predictions.log_target import in_own_units
from bayesreg.tables.columns import encode
from bayesreg.terms.design import Design


@dataclass(frozen=True, eq=False)
class Mode:
    """The MAP: the exact minimiser of RSS / 2 + lam * penalty(w). `find_map` returns one, and `fit.map` is one.

    Attributes:
        coefficients: A Series in your units, "intercept" first.
        intercept: The intercept on the design's scale.
        w: A weight for each design column, on the design's scale.
        lam: The penalty's weight.
        conditional: Whether `lam` is a posterior median. A learned scale has no joint MAP, since the density is
            unbounded at w = 0.
        sigma: The noise sd of plug-in intervals: as given, or the root mean squared training residual.
        design: The frozen design. `design.transform(X)` gives the matrix that `w` multiplies.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> mode = br.Regression(br.Lasso(lam=5000)).find_map(X, y)
        >>> print(mode.lam, mode.conditional, mode.coefficients["age"])
        5000.0 False 0.0
    """

    design: Design
    intercept: float
    w: Array
    lam: float
    sigma: float
    conditional: bool
    logged: bool  # whether the model is of log(y)
    noise: Noise = field(default_factory=Noise)
    # The groups' effects, and what is held of the groups, the time and the noise: each as if it were a single draw.
    others: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, held: Training, noise: Noise, lam: float, conditional: bool) -> "Mode":
        point = LinearPredictive.of(held.maps(np.array([lam], dtype=float)), held.design, noise)
        return cls(
            design=held.design,
            intercept=float(point.intercept[0]),
            w=point.w[0],
            lam=float(lam),
            sigma=float(point.sigma[0]),
            conditional=conditional,
            logged=held.data.logged,
            noise=noise,
            others=point.others,
        )

    @property
    def coefficients(self) -> pd.Series:
        values = self.design.in_user_units(self.intercept, self.w)
        return pd.Series(values, index=self.design.units.names, name="map")

    @property
    def predictive(self) -> LinearPredictive:
        intercept = np.array([self.intercept])
        return LinearPredictive(intercept, self.w[None], np.array([self.sigma]), self.others, self.design, self.noise)

    def predict(self, X: Any) -> Array:
        """The MAP's prediction for new rows, in the target's own units.

        Args:
            X: A table with the training columns. A frame's are matched by name.

        Returns:
            An array with a value for each row.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> br.Regression(br.Ridge(lam=10)).find_map(X, y).predict(X[:3]).round()
            array([203.,  71., 174.])
        """
        values, _ = encode(self.design.columns, X)
        return in_own_units(self.predictive.means(self.design.rows(values))[0], self.logged)

    def __str__(self) -> str:
        lam = "conditional on the posterior median of lam," if self.conditional else "at lam ="
        if self.design.blocks or self.others:
            return f"MAP {lam} {self.lam:.4g}, with the other scales and the noise held at their posterior medians"
        return f"MAP {lam} {self.lam:.4g}"

    def __repr__(self) -> str:
        return f"{self}\n{self.coefficients.to_string(max_rows=30)}"
