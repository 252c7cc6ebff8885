"""A penalty on the fitted function's slopes, as the Gaussian prior that it is."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space
from scipy.sparse import eye_array, sparray

from bayesreg.common.arrays import Array
from bayesreg.priors.ridge import Ridge
from bayesreg.terms.bases import Basis
from bayesreg.terms.design import Design

# Q is singular wherever weights can change without tilting f: a constant, or more basis functions than points.
# Raising its eigenvalues to this share of the largest keeps the prior proper and leaves those directions free.
# Those that do not move f at the rows either are idle, and get a plain ridge, so that their weights stay readable.
FLOOR = 1e-9


@dataclass(frozen=True, kw_only=True, repr=False)
class GradientPenalty(Ridge):
    """A Gaussian prior that prefers flat functions, whatever weights it takes to build them.

        w ~ Normal(0, scale² Q⁻¹)        penalty(w) = w'Qw / 2 = mean(|grad f|²) / 2        lam = sigma² / scale²

    Q = D'D / n, where D holds the basis functions' slopes at the training rows. Slopes are per sd of each input, or
    per unit of it under `standardize=False`. A column without a basis has slope w_j, so there this prior is the ridge.
    Training on inputs blurred by noise of sd s adds, to first order, lam = n s² of this penalty (Bishop 1995).

    Args:
        scale: Fixes the strength, as the scale in the formula. Smaller is stronger.
        lam: Fixes it as the penalty's weight. Larger is stronger. With neither, the strength is learned.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> fit = br.Regression(br.GradientPenalty(), br.Spline(8)).fit(X[["bmi"]], y)
        >>> curve = fit.effect("bmi")["mean"]
        >>> print(curve.iloc[0] < 0 < curve.iloc[-1])
        True
    """

    formulas = (
        r"w \sim \mathrm{Normal}(0, s^2 Q^{-1}), \quad w^\top Q w = \tfrac{1}{n} \sum_i \|\nabla f(x_i)\|^2",
        r"\tfrac{1}{2} w^\top Q w",
        r"\sigma^2 / s^2",
    )

    def root(self, design: Design, values: Array) -> sparray:
        plain = design.kept[design.plain]
        root = eye_array(len(plain), format="lil")
        X = design.matrix(values)
        for index, term, span in design.expansion.spans():
            block = np.flatnonzero((span.start <= plain) & (plain < span.stop))
            if not isinstance(term, Basis) or not len(block):
                continue
            x = values[:, index][~np.isnan(values[:, index])]
            slopes = term.slopes(x)[:, design.kept[block] - span.start] / design.spread[block]
            slopes *= x.std() if design.standardized else 1
            Q = slopes.T @ slopes / len(values)
            gram = X[:, block].T @ X[:, block] / len(values)
            idle = null_space(Q / (np.trace(Q) or 1) + gram / (np.trace(gram) or 1), rcond=1e-13)
            eigenvalues, vectors = np.linalg.eigh(Q + idle @ idle.T)
            root[np.ix_(block, block)] = vectors / np.sqrt(np.maximum(eigenvalues, FLOOR * eigenvalues[-1] or 1))
        return root.tocsr()
