"""A ridge with a curve for each column: y = intercept + sum_j (w_j x_j + f_j(x_j)) + noise.

Each f_j is a cubic spline, whose B-spline weights c have second differences that are Normal(0, curve_scale_j). That is
a ridge on the curve's bends, with a strength of its own. `br.Regression(smooth=True)` is this model.
"""

import numpy as np
import pymc as pm
from scipy.interpolate import BSpline

SPLINES = 12


def ramps(x: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """max(x - corner, 0)³ for each corner. Every cubic spline is a mix of these. It works on tensors too."""
    beyond = x[..., None] - corners
    return ((beyond + abs(beyond)) / 2) ** 3


def prior_curves(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners, and mixes of their ramps which add up to the prior when each has a standard normal weight."""
    knots = np.quantile(np.unique(x), np.linspace(0, 1, SPLINES - 2))
    splines = BSpline(np.pad(knots, 3, mode="edge"), np.eye(SPLINES), 3)
    bends = np.linalg.pinv(np.diff(np.eye(SPLINES), n=2, axis=0))
    # Evenly rising weights have no second differences, yet on uneven knots they too are a curve.
    rise = np.linspace(-1, 1, SPLINES)
    shapes = np.column_stack([bends, rise * np.linalg.norm(bends) / np.linalg.norm(rise)])

    # The straight line is w's, so it is taken out; what is left gets a variance of 1 over the rows.
    line = np.polynomial.polynomial.polyfit(x, splines(x) @ shapes, 1)

    def curves(at: np.ndarray) -> np.ndarray:
        return splines(at) @ shapes - line[0] - at[:, None] * line[1]

    grid = np.interp(np.linspace(0, 1, 100), np.linspace(0, 1, len(knots)), knots)
    corners = np.concatenate([knots[0] - np.arange(3, 0, -1), knots[:-1]])  # the first four give any one cubic
    mixes = np.linalg.lstsq(ramps(grid, corners), curves(grid))[0]
    return corners, mixes / np.sqrt(curves(x).var(axis=0).sum())


def build(X: np.ndarray, y: np.ndarray) -> pm.Model:
    curved = [j for j in range(X.shape[1]) if len(np.unique(X[:, j])) >= 5]
    if not curved:
        raise ValueError("no column has the five distinct values that a curve needs")
    priors = [prior_curves(X[:, j]) for j in curved]
    corners = np.array([own_corners for own_corners, _ in priors])
    mixes = np.array([own_mixes for _, own_mixes in priors])

    with pm.Model(coords={"feature": range(X.shape[1]), "curve": curved, "bend": range(SPLINES - 1)}) as model:
        design = pm.Data("X", X, dims=("obs", "feature"))

        sigma = pm.HalfNormal("sigma", y.std())
        scale = pm.HalfCauchy("scale", sigma / np.sqrt(X.var(axis=0).sum()))
        w = pm.Normal("w", 0, scale, dims="feature")
        intercept = pm.Normal("intercept", y.mean(), 10 * y.std())

        # Non-centred, because a straight line, where a curve's scale is 0, is a real possibility.
        curve_scale = pm.HalfCauchy("curve_scale", sigma / np.sqrt(len(curved)), dims="curve")
        bends = curve_scale[:, None] * pm.Normal("z", dims=("curve", "bend"))
        ramp_weights = (mixes * bends[:, None, :]).sum(axis=2)
        # Beyond the training range a curve stays level, and only the line goes on.
        inside = pm.math.clip(design[:, curved], X[:, curved].min(axis=0), X[:, curved].max(axis=0))
        curves = ramps(inside, corners).reshape((design.shape[0], -1)) @ ramp_weights.ravel()

        mu = pm.Deterministic("mu", intercept + design @ w + curves, dims="obs")
        pm.Normal("y", mu, sigma, observed=y, shape=design.shape[0], dims="obs")
    return model
