"""What the compiled Gibbs sampler reads and writes. It allocates nothing, so every array is made here."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import Cube, FortranIntegers, Matrix, Vector
from bayesreg.engines.problem import Problem, Reduced

# Places in the short arrays of a `Chain`.
SIGMA = 0
SCALE = 1
STRETCH = 2  # the move of scale and weights together
MEAN = 0
VARIANCE = 1

# Over-relaxation (Adler 1981): a draw lands on the far side of its conditional mean. More would slow down the tails.
RELAXATION = -0.7
MOST_TRADES = 32
LINE = 8  # numbers in one line of the processor's cache


class Step(IntEnum):
    """What an iteration is made of."""

    REST = -1
    LATENTS = 0
    DIRECTIONS = 1
    COLUMNS = 2
    HYPER = 3
    TRADE = 4
    CARRY_SIGMA = 5
    CARRY_SCALE = 6
    STRETCH_SMALL = 7
    BLOCK = 8  # BLOCK + t is a block with t turns


def _padded_zeros(rows: int, length: int) -> Array:
    """Rows of at least `length` that each fill whole cache lines, which makes a sweep twice as fast."""
    length += -length % LINE
    room = np.zeros(rows * length + LINE)
    start = -(room.ctypes.data // room.itemsize) % LINE
    return room[start : start + rows * length].reshape(rows, length)


class Spectrum(NamedTuple):
    """The data through the design's SVD:  RSS(w) = rss + |z - R w|²,  R = diag(d) V."""

    V: Matrix  # a singular vector in each row
    R_by_column: Matrix  # R's transpose, padded with zeros
    column_squares: Vector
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
        R_by_column = _padded_zeros(data.columns, len(data.d))
        R_by_column[:, : len(data.d)] = data.R.T
        return cls(
            V=np.ascontiguousarray(V),
            R_by_column=R_by_column,
            column_squares=np.vecdot(R_by_column, R_by_column),
            d=np.concatenate([data.d, unseen]),
            z=np.concatenate([data.z, unseen]),
            rss=data.rss,
            dof=float(data.dof),
            y_sd=data.y_sd,
            variance=data.variance,
            learns_sigma=problem.noise is None,
            learns_scale=problem.scale is None,
        )


class Guide(NamedTuple):
    """The normal prior by which the moves for wide data find their way."""

    variance_per_scale: float  # its variance, over scale²
    lines: Matrix  # in each row, how the weights move together with one of the largest, under its posterior
    fits: Matrix  # R times each line

    @classmethod
    def none(cls) -> "Guide":
        return cls(1.0, np.empty((0, 0)), np.empty((0, 0)))

    @classmethod
    def of(cls, data: Reduced, sizes: Array, sigma: float, scale: float, prior_sd: float) -> "Guide":
        """`sizes` are the weights', and `prior_sd` is their prior's at this `scale`."""
        largest = np.argsort(-sizes)[: min(MOST_TRADES, len(data.d))]
        settled = data.d**2 / (data.d**2 + (sigma / prior_sd) ** 2)  # the share of each direction that the data fix
        lines = -(data.directions[:, largest].T * settled) @ data.directions
        lines[np.arange(len(largest)), largest] += 1
        return cls(float(prior_sd / scale) ** 2, lines, lines @ data.R.T)


class Chain(NamedTuple):
    """Where one chain is, and how its moves are tuned. Only the warm-up changes the tuning."""

    w: Vector
    residual: Vector  # z - R w, padded with zeros
    latents: Vector
    precision: Vector  # of each weight's prior, given its latent
    hyper: Vector  # SIGMA and SCALE
    steps: Vector  # of the random walks of SIGMA, SCALE and STRETCH, given the weights
    collapsed_steps: Vector  # of SIGMA and SCALE, with the weights integrated out
    carried_steps: Vector  # of SIGMA and SCALE, with the weights carried along
    trade_steps: Vector  # along each of the guide's lines, in units of the scale
    offset: Vector  # the MEAN and VARIANCE of log(scale / mean|w|)

    @classmethod
    def at(cls, w: Array, sigma: float, scale: float, data: Reduced) -> "Chain":
        columns = len(w)
        sigma_step = 1.6 / data.dof**0.5
        scale_step = 2.3 / columns**0.5
        return cls(
            w=np.array(w),
            residual=_padded_zeros(1, columns)[0],
            latents=np.ones(columns),
            precision=np.ones(columns),
            hyper=np.array([sigma, scale]),
            steps=np.array([sigma_step, scale_step, 0.1]),
            collapsed_steps=np.array([sigma_step * sigma / data.y_sd, scale_step]),
            carried_steps=np.full(2, sigma_step),
            trade_steps=np.full(MOST_TRADES, 4.0),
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
    """Room to work in. The block move needs K = R diag(1 / precision) R'."""

    first: Vector  # two vectors, to which each move gives names of its own
    second: Vector
    padded: Vector  # and one whose end stays 0, to go with a row of `R_by_column`
    scaled: Matrix  # R diag(1 / sqrt(precision))
    K: Matrix
    K_precision: Vector  # the precisions that K was built for
    roots: Cube  # two Cholesky factors: the current state's, and a proposal's
    sizes: FortranIntegers
    bands: Bands

    @classmethod
    def of(cls, data: Spectrum, blocks: bool) -> "Scratch":
        columns, width = data.R_by_column.shape
        rank = len(data.d) if blocks else 0
        return cls(
            first=np.empty(columns),
            second=np.empty(columns),
            padded=_padded_zeros(1, width)[0],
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
