"""What a noise model is: a frozen value with views for PyMC, for the sampler, for predictions and for the MAP."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from bayesreg.common.arrays import Array
from bayesreg.common.hyperpriors import log_half_cauchy, log_half_normal
from bayesreg.common.kernel_tools import Matrix, Vector, helper

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2

# A noise model's own variables by name, each with the draws on its first axis.
type Parameters = dict[str, Array]

helper(log_half_cauchy)
helper(log_half_normal)


class SigmaPrior(NamedTuple):
    """What the rest of the model says about sigma."""

    learned: bool
    width: float  # of its own half-normal
    scale_over_width: float  # the plain weights' scale over its half-Cauchy's width at sigma = 1; 0 where it is fixed
    normals: float  # how many values are Normal(0, sigma),
    squares: float  # and the sum of their squares


@helper
def log_sigma_prior(log_sigma: float, prior: SigmaPrior) -> float:
    """The log density of log(sigma), up to a constant."""
    total = log_half_normal(log_sigma - math.log(prior.width))
    total -= prior.normals * log_sigma + prior.squares * math.exp(-2 * log_sigma) / 2
    if prior.scale_over_width > 0:
        total += log_half_cauchy(math.log(prior.scale_over_width) - log_sigma)
    return total


class NoiseChain(NamedTuple):
    """What a noise model's compiled function works on."""

    residuals: Vector  # y - mu, freed of known weights and of any correlation in time
    precisions: Vector  # to be filled: row i's variance is sigma² / precisions[i]
    state: Vector  # the model's own variables, which are recorded with each draw
    brackets: Vector  # four widths, for slice samplers to adapt
    features: Matrix  # as the `Sampler` gave them
    scratch: Matrix  # six work vectors, each as long as the rows


@dataclass(frozen=True, eq=False)
class Sampler:
    """A noise model's part in the Gibbs sampler.

    Args:
        refresh: `refresh(rng, chain, sigma, sigma_prior, rate)` is a plain function, which numba compiles. Given
            `chain.residuals`, it draws `chain.state` and `chain.precisions` anew. It returns sigma, which it may move
            too, and it may adapt its steps at `rate`.
        start: The first value of `chain.state`, which holds the model's own variables.
        parameters: `parameters(states, rng)` gives those variables by name, from the recorded states, which come as
            (draws, len(start)).
        features: A matrix that `refresh` can read as `chain.features`.

    Example:
        >>> import bayesreg as br
        >>> def first_row_is_noisy(rng, chain, sigma, sigma_prior, rate):
        ...     chain.precisions[0] = 0.01
        ...     return sigma
        >>> br.Sampler(first_row_is_noisy).start
        ()
    """

    refresh: Callable[[Generator, NoiseChain, float, SigmaPrior, float], float]
    start: tuple[float, ...] = ()
    parameters: Callable[[Array, Generator], Parameters] = lambda states, rng: {}
    features: Array = field(default_factory=lambda: np.empty((0, 0)))


@dataclass(frozen=True)
class Noise:
    """Constant Gaussian noise, and the base of every noise model. A subclass overrides what differs.

        y_i = mu_i + sigma * spread_i * z_i

    A model may set each row's spread, or the distribution of the z_i, or both. Given some latent numbers it must be
    Gaussian, with a precision for each row: that is all that the sampler needs to know of it.

    `observe` is its view for PyMC, `sampler` that for Gibbs, and `expected_precision` that for the MAP. Predictions use
    `spread`, and the `log_density`, `cdf`, `draw` and `variance` of z. In all of them, `X` is the design without its
    products, and `z` is (draws, rows).

    Attributes:
        gaussian: Whether the z are standard normal.
        uneven: Whether the rows have spreads of their own.

    Example:
        >>> import bayesreg as br
        >>> br.Noise().gaussian, br.StudentT().gaussian
        (True, False)
    """

    name: ClassVar[str] = "gaussian"
    formula: ClassVar[str] = r"y_i \sim \mathrm{Normal}(\mu_i, \sigma)"

    def observe(self, mu: Any, sd: Any, X: Any, **observed: Any) -> Any:
        """Add the model's variables, and the likelihood "y", to the current PyMC model. X is a tensor."""
        import pymc as pm

        return pm.Normal("y", mu, sd, **observed)

    def sampler(self, X: Array) -> Sampler | None:
        """None where the rows' precisions never change."""
        return None

    def spread(self, parameters: Parameters, X: Array) -> Array | float:
        return 1.0

    def log_density(self, z: Array, parameters: Parameters) -> Array:
        return -z * z / 2 - LOG_ROOT_TWO_PI

    def cdf(self, z: Array, parameters: Parameters) -> Array:
        return ndtr(z)

    def draw(self, rng: Generator, shape: tuple[int, int], parameters: Parameters) -> Array:
        return rng.standard_normal(shape)

    def variance(self, parameters: Parameters) -> Array | float:
        """Of z, as (draws, 1)."""
        return 1.0

    def expected_precision(self, z: Array, parameters: Parameters) -> Array | float:
        """-(d log_density / dz) / z. Least squares with these weights climbs towards the MAP."""
        return 1.0

    @property
    def gaussian(self) -> bool:
        return type(self).log_density is Noise.log_density

    @property
    def uneven(self) -> bool:
        return type(self).spread is not Noise.spread
