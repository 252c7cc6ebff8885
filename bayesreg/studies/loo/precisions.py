"""A fit's prior as the closed form needs it: given the scales and the latents, independent normals."""

import numpy as np
from scipy.sparse import block_diag, eye_array

from bayesreg.common.arrays import Array, Indices
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.training import Training, unshaped


def whitened(fit: Fit, X: Array) -> Array:
    """X T, where the prior has a shape: the design's weights are T u, and `prior_precisions` are those of u."""
    if fit.training.root is None:
        return X
    others = eye_array(len(fit.design.kept) - fit.design.plain.stop)
    return X @ block_diag([fit.training.root, others], "csr")


def prior_precisions(fit: Fit, draws: Indices, rng: np.random.Generator) -> Array:
    """(draws, design columns). A fit keeps no latents, so they are drawn anew."""
    design = fit.design
    plain = _of_plain_weights(fit, draws, rng)
    if isinstance(fit.training, Training):
        return plain
    free = fit.training.as_given.free_sds[int(fit.estimator.intercept) :] ** -2.0
    parts = [plain, np.broadcast_to(free, (len(draws), len(free)))]
    if design.blocks:
        block_scales = np.concatenate(fit.draws("block_scale"))[draws]
        parts.append(np.repeat(block_scales**-2.0, [block.size for block in design.blocks], axis=1))
    return np.hstack(parts)


def _of_plain_weights(fit: Fit, draws: Indices, rng: np.random.Generator) -> Array:
    prior = fit.estimator.prior
    plain = fit.design.plain
    scale = fit.draws("scale").ravel()[draws]
    if prior.gaussian or not plain.stop:
        return np.broadcast_to(scale[:, None] ** -2.0, (len(draws), plain.stop))
    from bayesreg.engines.gibbs.latents import draw_precisions  # which loads compiled code

    assert prior.mixture is not None
    w = unshaped(fit.training.root, fit.predictive.w[draws, plain])
    return draw_precisions(prior.mixture, w, scale, rng)
