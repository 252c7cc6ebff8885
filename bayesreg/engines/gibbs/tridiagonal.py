"""log Normal(z | 0, factor K + sigma² I) for many factors and sigmas, each in one pass along a diagonal.

A rotation makes K tridiagonal, and can be chosen to turn z onto the first axis. The density then needs only the
pivots of that matrix, taken from the bottom up: their product is its determinant, and the last is 1 / (its inverse)_11.
"""

import math

from bayesreg.common.kernel_tools import helper
from bayesreg.engines.compiled import multiple
from bayesreg.engines.gibbs.state import Bands, Scratch, Spectrum
from bayesreg.engines.lapack import tridiagonal_form


@helper
def tridiagonalise(data: Spectrum, scratch: Scratch) -> None:
    """With z as the border of K, LAPACK's first reflection is the one that turns z onto an axis."""
    bands = scratch.bands
    rank = len(data.z)
    bands.bordered[0, 0] = 0.0
    multiple(bands.bordered[0, 1:], 1.0, data.z, rank)
    for k in range(rank):
        multiple(bands.bordered[k + 1, k + 1 :], 1.0, scratch.K[k, k:], rank - k)
    tridiagonal_form(bands.bordered, bands.diagonal, bands.beside, bands.reflectors, bands.work, bands.sizes)


@helper
def log_normal_density(bands: Bands, factor: float, sigma: float) -> float:
    """Up to a constant."""
    last = len(bands.diagonal) - 1
    pivot = factor * bands.diagonal[last] + sigma**2
    determinant = pivot / sigma**2
    log_determinant = 2 * last * math.log(sigma)
    for k in range(last - 1, 0, -1):
        if not pivot > 0:
            return -math.inf
        pivot = factor * bands.diagonal[k] + sigma**2 - (factor * bands.beside[k]) ** 2 / pivot
        determinant *= pivot / sigma**2
        if determinant > 1e100:
            log_determinant += math.log(determinant)
            determinant = 1.0
    if not pivot > 0:
        return -math.inf
    return -(log_determinant + math.log(determinant) + bands.beside[0] ** 2 / pivot) / 2
