"""Centring and scaling features, so that one prior scale suits them all."""

import numpy as np

from bayesreg.common.arrays import Array, Indices


def standardise(features: Array, families: Indices, *, intercept: bool, standardize: bool) -> tuple[Array, Array]:
    """Centre and scale (..., rows, features) in place, and return the centres and spreads.

    `families` holds the sizes of the runs of features that come from one input. A run shares one spread, the root of
    its mean variance. Scaled one by one, a rare level or a nearly empty bump would be blown up, and hardly shrunk.
    A feature that tells nothing, because it is constant up to rounding, gets an infinite spread and becomes 0.
    """
    mean = features.mean(axis=-2, keepdims=True)
    deviations = np.subtract(features, mean, out=features if intercept else None)
    variance = np.einsum("...ij,...ij->...j", deviations, deviations)[..., None, :] / features.shape[-2]
    constant = np.ptp(features, axis=-2, keepdims=True) <= 4e-15 * np.abs(mean) + 1e-150
    if len(families) < features.shape[-1]:
        starts = np.cumsum(families) - families
        variance = np.repeat(np.add.reduceat(variance, starts, axis=-1) / families, families, axis=-1)
    spread = np.where(constant | (not standardize), 1.0, np.sqrt(variance))
    # Without an intercept, a constant other than 0 can stand in for one.
    spread[constant if intercept else constant & (np.abs(mean) < 1e-150)] = np.inf
    features /= spread
    centre = mean if intercept else np.zeros_like(mean)
    return centre[..., 0, :], spread[..., 0, :]
