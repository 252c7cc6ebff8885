"""What the compiled Gibbs sampler reads and writes. It allocates nothing, so every array is made here."""

from typing import NamedTuple

import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import Cube, FortranIntegers, Matrix, Vector
from bayesreg.engines.problem import Problem

# Places in the short arrays of a `Chain`.
SIGMA = 0
SCALE = 1
STRETCH = 2  # the move of scale and weights together
MEAN = 0
VARIANCE = 1


class Spectrum(NamedTuple):
    """The data through the design's SVD:  RSS(w) = rss + |z - diag(d) V w|²."""

    V: Matrix  # a singular vector in each row
    V_by_column: Matrix  # its transpose
    d: Vector
    z: Vector
    rss: float
    dof: float
    y_sd: float
    variance: float  # the sum of the design columns' variances
    learns_sigma: bool
    learns_scale: bool

    @classmethod
    def of(cls, problem: Problem, square: bool) -> "Spectrum":
        """`square` completes V with the directions that the data do not see."""
        data = problem.data
        V = data.directions
        if square and len(V) < data.columns:
            V = np.vstack([V, data.unseen_directions])
        unseen = np.zeros(len(V) - len(data.d))
        return cls(
            V=np.ascontiguousarray(V),
            V_by_column=np.ascontiguousarray(V.T),
            d=np.concatenate([data.d, unseen]),
            z=np.concatenate([data.z, unseen]),
            rss=data.rss,
            dof=float(data.dof),
            y_sd=data.y_sd,
            variance=data.variance,
            learns_sigma=problem.noise is None,
            learns_scale=problem.scale is None,
        )


class Chain(NamedTuple):
    """Where one chain is, and how its moves are tuned. Only the warm-up changes the tuning."""

    w: Vector
    along: Vector  # V w
    latents: Vector
    precision: Vector  # of each weight's prior, given its latent
    hyper: Vector  # SIGMA and SCALE
    steps: Vector  # of the random walks of SIGMA, SCALE and STRETCH, given the weights
    collapsed_steps: Vector  # of SIGMA and SCALE, with the weights integrated out
    offset: Vector  # the MEAN and VARIANCE of log(scale / mean|w|)

    @classmethod
    def at(cls, w: Array, sigma: float, scale: float, dof: int, relative_noise: float) -> "Chain":
        columns = len(w)
        sigma_step = 1.6 / dof**0.5
        scale_step = 2.3 / columns**0.5
        return cls(
            w=np.array(w),
            along=np.ones(columns),
            latents=np.ones(columns),
            precision=np.ones(columns),
            hyper=np.array([sigma, scale]),
            steps=np.array([sigma_step, scale_step, 0.1]),
            collapsed_steps=np.array([sigma_step * relative_noise, scale_step]),
            offset=np.array([0, 1 / columns]),
        )


class Bands(NamedTuple):
    """K, with z as its border, in tridiagonal form; and the room in which LAPACK makes that."""

    diagonal: Vector
    beside: Vector
    bordered: Matrix
    reflectors: Vector
    work: Vector
    sizes: FortranIntegers

    @classmethod
    def of_size(cls, size: int) -> "Bands":
        work = np.empty(32 * size)
        sizes = np.array([size, len(work), 0], dtype=np.int32)
        return cls(np.zeros(size), np.zeros(size), np.zeros((size, size)), np.zeros(size), work, sizes)


class Scratch(NamedTuple):
    """Room to work in. With R = diag(d) V, the block move needs K = R diag(1 / precision) R'."""

    first: Vector  # two vectors, to which each move gives names of its own
    second: Vector
    scaled: Matrix  # R diag(1 / sqrt(precision))
    K: Matrix
    K_precision: Vector  # the precisions that K was built for
    roots: Cube  # two Cholesky factors: the current state's, and a proposal's
    sizes: FortranIntegers
    bands: Bands

    @classmethod
    def of_size(cls, rank: int, columns: int) -> "Scratch":
        return cls(
            first=np.empty(columns),
            second=np.empty(columns),
            scaled=np.empty((rank, columns)),
            K=np.zeros((rank, rank)),
            K_precision=np.full(columns, np.nan),  # K is not built yet
            roots=np.zeros((2, rank, rank)),
            sizes=np.array([rank, columns, 0], dtype=np.int32),
            bands=Bands.of_size(rank + 1),
        )


class Record(NamedTuple):
    """The draws that are kept, one in each row."""

    w: Matrix
    hyper: Matrix
    latents: Matrix  # with no columns, unless the prior's PyMC view has them too
