"""The posterior under a Gaussian prior, with no Markov chain.

With ratio = scale / sigma, the weights integrate out:

    p(y | sigma, ratio)  ∝  sigma^-dof  prod(1 + ratio² d²)^-1/2  exp(-q / (2 sigma²)),
    q = rss + sum(z² / (1 + ratio² d²))

That leaves a quadrature over log ratio and log sigma. Given both, the weights are independent normals along the
design's singular vectors.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesreg.common.arrays import Array, chunks, scattered_ranks
from bayesreg.common.hyperpriors import WIDE, log_half_cauchy, log_half_normal, ratio_width
from bayesreg.engines.convergence import MIN_ESS
from bayesreg.engines.problem import Problem, Reduced, Sampled

CELLS = 256
NEGLIGIBLE = 25  # nats below the peak
# log sigma given the ratio, in sds about its mode: fine in the middle, and far into the tails that few rows leave.
_STEPS, _STEP = np.linspace(-3.4, 3.4, 129, retstep=True)
OFFSETS = 1.5 * np.sinh(_STEPS)
_LOG_SPACING = np.log(1.5 * np.cosh(_STEPS) * _STEP)
_EDGES = 1.5 * np.sinh(np.append(_STEPS - _STEP / 2, _STEPS[-1] + _STEP / 2))  # of the offsets' cells


class Joint(NamedTuple):
    """log p(y, log ratio, offset) on a grid, where log sigma = mode + width * offset. Each ratio has a row."""

    log_density: Array
    mode: Array
    width: Array


class Hyperposterior:
    """p(sigma, scale | y) on a grid, with the log evidence. The problem's prior is taken to be Gaussian."""

    def __init__(self, problem: Problem) -> None:
        self.data = problem.data
        self.scale = problem.scale
        self.noise = problem.noise
        if self.scale is not None and self.noise is not None:
            self.log_ratio = np.log([self.scale / self.noise])
            self.log_evidence = float(self._along_the_mode(self.log_ratio)[0])
            return

        self.log_ratio = self._bracket()
        self.joint = self._joint(self.log_ratio, OFFSETS)
        log_mass = self.joint.log_density
        if self.scale is None and self.noise is None:
            log_mass = log_mass + _LOG_SPACING
        self.mass = np.exp(log_mass - log_mass.max())
        spacing = self.log_ratio[1] - self.log_ratio[0]
        self.log_evidence = float(log_mass.max() + np.log(self.mass.sum() * spacing))

    def _bracket(self) -> Array:
        """Zoom in until the grid resolves the peak, however many rows have sharpened it."""
        centre = -np.log(self.data.variance) / 2 if self.scale is None else np.log(self.scale / self.data.y_sd)
        low = centre - 30
        high = centre + 45
        while True:
            grid = np.linspace(low, high, CELLS)
            profile = self._along_the_mode(grid)
            first, last = np.flatnonzero(profile >= profile.max() - NEGLIGIBLE)[[0, -1]]
            if last - first > CELLS / 2 or high - low < 1e-9:
                return grid
            low = grid[max(first - 1, 0)]
            high = grid[min(last + 1, CELLS - 1)]

    def _along_the_mode(self, log_ratio: Array) -> Array:
        return self._joint(log_ratio, np.zeros(1)).log_density[:, 0]

    def _joint(self, log_ratio: Array, offsets: Array) -> Joint:
        data = self.data
        inflation = 1 + np.exp(2 * log_ratio)[:, None] * data.d**2
        q = data.rss + (1 / inflation) @ data.z**2
        of_ratio = -np.log(inflation).sum(axis=1) / 2
        if self.scale is None:
            of_ratio += log_half_cauchy(log_ratio - np.log(ratio_width(data.variance)))

        # If sigma or the scale is given, the ratio fixes sigma.
        width = np.zeros_like(q)
        if self.noise is not None:
            mode = np.full_like(q, np.log(self.noise))
        elif self.scale is not None:
            mode = np.log(self.scale) - log_ratio
        else:
            power = data.dof - 1
            root = np.sqrt(power**2 + 4 * q / data.y_sd**2)
            mode = np.log(2 * q / (power + root)) / 2
            width = 1 / np.sqrt(np.maximum(2 * root, 1))
            of_ratio += np.log(width)
        log_sigma = mode[:, None] + (width[:, None] * offsets if width.any() else 0)

        variance = np.exp(2 * np.clip(log_sigma, np.log(data.y_sd) - 150, 340))  # clipped, so that it stays finite
        log_density = of_ratio[:, None] - data.dof * (log_sigma + np.log(2 * np.pi) / 2) - q[:, None] / (2 * variance)
        if self.noise is None:
            log_density += log_half_normal(np.minimum(log_sigma - np.log(data.y_sd), 300))
        if data.intercept:
            log_density -= np.log(2 * np.pi * (variance + data.rows * (WIDE * data.y_sd) ** 2)) / 2
        return Joint(log_density, mode, width)

    def quantiles(self, levels: Array) -> tuple[Array, Array]:
        """(sigma, scale) at a (2, count) array of uniform numbers: the first picks the ratio, the second sigma."""
        if self.scale is not None and self.noise is not None:
            return np.full(levels.shape[1], float(self.noise)), np.full(levels.shape[1], float(self.scale))
        cells = np.arange(CELLS)
        position = np.interp(levels[0], _cumulative(self.mass.sum(axis=1)), np.arange(CELLS + 1) - 0.5)
        ratio = np.exp(np.interp(position, cells, self.log_ratio))
        if self.noise is not None:
            return np.full_like(ratio, self.noise), self.noise * ratio
        if self.scale is not None:
            return self.scale / ratio, np.full_like(ratio, self.scale)

        # Shifting each row's distribution function by its index lets one interpolation invert them all.
        row = np.clip(np.rint(position), 0, CELLS - 1)
        stacked = _cumulative(self.mass + 1e-300) + cells[:, None]
        offset = np.interp(row + levels[1], stacked.ravel(), np.tile(_EDGES, CELLS))
        mode = np.interp(position, cells, self.joint.mode)
        width = np.interp(position, cells, self.joint.width)
        sigma = np.exp(mode + width * offset)
        return sigma, sigma * ratio

    @cached_property
    def medians(self) -> tuple[float, float]:
        """(sigma, scale) at the median ratio, and at the median sigma given that."""
        sigma, scale = self.quantiles(np.full((2, 1), 0.5))
        return float(sigma[0]), float(scale[0])

    def nodes(self, count: int) -> tuple[Array, Array]:
        """Equally likely (sigma, scale) pairs on a lattice: a small, noise-free stand-in for draws."""
        if self.scale is not None and self.noise is not None:
            count = 1
        return self.quantiles((np.stack([np.arange(count), scattered_ranks(count)]) + 0.5) / count)


def _cumulative(mass: Array) -> Array:
    total = np.cumulative_sum(mass, axis=-1, include_initial=True)
    return total / total[..., -1:]


@dataclass(frozen=True)
class Conditional:
    """The weights given (sigma, scale), a row per pair: their mean and sd along each singular vector."""

    mean: Array
    sd: Array

    @classmethod
    def of(cls, data: Reduced, sigma: Array, scale: Array) -> "Conditional":
        variance = 1 / (data.d**2 + ((sigma / scale) ** 2)[:, None])
        return cls(variance * (data.d * data.z), np.sqrt(variance) * sigma[:, None])


def draw_weights(data: Reduced, sigma: Array, scale: Array, rng: np.random.Generator) -> Array:
    w = rng.standard_normal((len(sigma), data.columns))
    for rows in chunks(len(w), min(32 * data.columns, 4096)):  # few enough to stay in the cache, and enough for BLAS
        unit = w[rows]
        conditional = Conditional.of(data, sigma[rows], scale[rows])
        if len(data.d) == data.columns:
            w[rows] = (conditional.mean + conditional.sd * unit) @ data.directions
        else:  # directions that the data never see keep their prior: draw all from it, then replace what is seen
            change = conditional.mean + (conditional.sd - scale[rows, None]) * (unit @ data.directions.T)
            w[rows] = scale[rows, None] * unit + change @ data.directions
    return w


def sample(problem: Problem, draws: int, chains: int, rng: np.random.Generator) -> Sampled:
    hyperposterior = Hyperposterior(problem)
    sigma, scale = hyperposterior.quantiles(rng.random((2, chains * draws)))
    w = draw_weights(problem.data, sigma, scale, rng)
    shape = (chains, draws)
    attrs: dict[str, str | float] = {"log_evidence": hyperposterior.log_evidence}
    attrs["mixed"] = int(chains * draws > MIN_ESS)  # independent draws can only be too few
    posterior = {"w": w.reshape(*shape, -1), "sigma": sigma.reshape(shape), "scale": scale.reshape(shape)}
    return Sampled(posterior, attrs=attrs)
