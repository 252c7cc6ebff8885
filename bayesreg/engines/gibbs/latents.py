"""The prior precisions behind a fit's weights. A fit keeps no latents, but given w they can be drawn again exactly."""

from typing import Any

import numpy as np
from numba import types
from numpy.random import Generator

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import RNG, Matrix, numba_type
from bayesreg.engines.compiled import MIXTURE, VECTOR, compile_mixture, kernel
from bayesreg.priors.base import Mixture

MATRIX = numba_type(Matrix)


@kernel(types.void(RNG, *MIXTURE[:2], VECTOR, MATRIX, VECTOR, VECTOR, MATRIX))
def _fill(
    rng: Generator, refresh: Any, precisions: Any, constants: Array, w: Array, scale: Array, latents: Array, out: Array
) -> None:
    for draw in range(len(w)):
        refresh(rng, w[draw], scale[draw], constants, latents)
        precisions(latents, scale[draw], constants, out[draw])


def draw_precisions(mixture: Mixture, w: Array, scale: Array, rng: Generator) -> Array:
    """(draws, columns), for weights of that shape and a scale for each draw."""
    refresh, precisions, _ = compile_mixture(mixture)
    constants = np.array(mixture.constants, dtype=float)
    out = np.empty(w.shape)
    _fill(rng, refresh, precisions, constants, np.array(w, order="C"), np.array(scale), np.ones(w.shape[1]), out)
    return out
