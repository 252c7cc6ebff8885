"""Dropout on a linear model, as the Gaussian prior that it is."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np
from scipy.sparse import diags_array, sparray

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError
from bayesreg.priors.ridge import Ridge
from bayesreg.terms.design import Design


@dataclass(frozen=True, repr=False)
class Dropout(Ridge):
    """Dropout on a linear model, which is a ridge that penalises each weight by its column's size.

        w_j ~ Normal(0, scale / sqrt(G_jj))        G = X'X
        penalty(w) = sum(G_jj w_j²) / 2            lam = rate / (1 - rate)

    Set each cell of the design to 0 with probability `rate`, and divide the rest by 1 - rate. Averaged over such
    masks, RSS / 2 grows by exactly lam * penalty(w).

    Args:
        rate: The share of cells that are dropped, from 0 to below 1.
        scale: Fixes the strength as the scale in the formula.
        lam: Fixes it as the penalty's weight. With none of the three, the strength is learned.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> dropout = br.Regression(br.Dropout(0.5)).find_map(X, y)
        >>> ridge = br.Regression(br.Ridge(lam=len(y))).find_map(X, y)  # on standardised columns, G_jj = n
        >>> print(abs(dropout.w - ridge.w).max() < 1e-9)
        True
    """

    rate: float | None = None

    formulas = (
        r"w_j \sim \mathrm{Normal}(0, s / \sqrt{G_{jj}}), \quad G = \Phi^\top \Phi",
        r"\tfrac{1}{2} \sum_j G_{jj} w_j^2",
        r"\sigma^2 / s^2",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate is not None and not (isinstance(self.rate, Real) and 0 <= self.rate < 1):
            raise InputError(f"A dropout rate must be at least 0 and below 1, not {self.rate!r}.")
        if self.rate is not None and (self.lam, self.scale) != (None, None):
            raise InputError("Give one of rate, lam and scale: each is a way to say the others.")

    @property
    def fixed_lam(self) -> float | None:
        return self.lam if self.rate is None else self.rate / (1 - self.rate)

    def with_lam(self, lam: float | None) -> Self:
        return replace(self, rate=None, scale=None, lam=lam)

    def column_factors(self, X: Array) -> Array:
        norms = np.linalg.norm(X, axis=0)
        return 1 / np.where(norms > 0, norms, 1)

    def root(self, design: Design, values: Array) -> sparray:
        return diags_array(self.column_factors(design.matrix(values)[:, design.plain]))
