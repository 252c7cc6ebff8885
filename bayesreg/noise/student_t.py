"""Student-t noise, with the prior on its degrees of freedom of Juárez & Steel (2010).

As a mixture:  y_i | p_i ~ Normal(mu_i, sigma / sqrt(p_i)),  p_i ~ Gamma(nu / 2, rate nu / 2).
An outlier draws a small precision p_i, and so hardly pulls on the fit.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln, stdtr

from bayesreg.common.arrays import Array
from bayesreg.common.kernel_tools import helper, slice_sampler, sum_of_logs
from bayesreg.noise.base import Noise, NoiseChain, Parameters, Sampler, SigmaPrior, log_sigma_prior

NU_SHAPE = 2.0
NU_RATE = 0.1
# At nu = 2 and below there is no variance. Where one must be reported, it is that of this nu.
LOWEST_NU_FOR_VARIANCE = 2.5


@dataclass(frozen=True)
class StudentT(Noise):
    """Noise with heavy tails, so that a few outliers do not drag the fit.

        y_i ~ StudentT(nu, mu_i, sigma)        nu ~ Gamma(2, rate 0.1)

    The degrees of freedom, `nu`, are learned: below about 10 the tails matter, and above 30 the noise is all but
    Gaussian. `sigma` is the distribution's scale, which is less than its sd.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> y.iloc[:10] += 600
        >>> fit = br.Regression(noise=br.StudentT()).fit(X, y, missing=None)
        >>> print(fit.draws("nu").mean() < 10)
        True
    """

    name = "student-t"
    formula = r"y_i \sim \mathrm{StudentT}(\nu, \mu_i, \sigma), \quad \nu \sim \mathrm{Gamma}(2, 0.1)"

    def observe(self, mu: Any, sd: Any, X: Any, **observed: Any) -> Any:
        import pymc as pm

        nu = pm.Gamma("nu", alpha=NU_SHAPE, beta=NU_RATE)
        return pm.StudentT("y", nu=nu, mu=mu, sigma=sd, **observed)

    def sampler(self, X: Array) -> Sampler:
        return Sampler(_refresh, start=(5.0,), parameters=lambda states, rng: {"nu": states[:, 0]})

    def log_density(self, z: Array, parameters: Parameters) -> Array:
        nu = parameters["nu"][:, None]
        constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - np.log(np.pi * nu) / 2
        return constant - (nu + 1) / 2 * np.log1p(z * z / nu)

    def cdf(self, z: Array, parameters: Parameters) -> Array:
        return stdtr(parameters["nu"][:, None], z)

    def draw(self, rng: Generator, shape: tuple[int, int], parameters: Parameters) -> Array:
        return rng.standard_t(parameters["nu"][:, None], shape)

    def variance(self, parameters: Parameters) -> Array:
        nu = np.maximum(parameters["nu"][:, None], LOWEST_NU_FOR_VARIANCE)
        return nu / (nu - 2)

    def expected_precision(self, z: Array, parameters: Parameters) -> Array:
        nu = parameters["nu"][:, None]
        return (nu + 1) / (nu + z * z)


@helper
def _log_posterior(nu: float, log_sigma: float, chain: NoiseChain, prior: SigmaPrior) -> float:
    """Of log(nu) and log(sigma), with the precisions integrated out."""
    rows = len(chain.residuals)
    terms = chain.scratch[0]
    factor = math.exp(-2 * log_sigma) / nu
    for i in range(rows):
        terms[i] = 1 + factor * chain.residuals[i] ** 2
    constant = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - math.log(nu) / 2 - log_sigma
    likelihood = rows * constant - (nu + 1) / 2 * sum_of_logs(terms)
    return likelihood + NU_SHAPE * math.log(nu) - NU_RATE * nu + log_sigma_prior(log_sigma, prior)


@helper
def _log_sigma_at(nu: float, anchor: float, prior: SigmaPrior) -> float:
    """Heavier tails go with a smaller sigma. The data fix sigma (nu + 1) / nu, the anchor, whatever nu is."""
    return anchor - math.log1p(1 / nu) if prior.learned else anchor


@slice_sampler
def _move_nu(log_nu: float, anchor: float, chain: NoiseChain, prior: SigmaPrior) -> float:
    nu = math.exp(log_nu)
    return _log_posterior(nu, _log_sigma_at(nu, anchor, prior), chain, prior)


@slice_sampler
def _move_sigma(log_sigma: float, nu: float, chain: NoiseChain, prior: SigmaPrior) -> float:
    return _log_posterior(nu, log_sigma, chain, prior)


@helper
def _fill_with_gammas(rng: Generator, shape: float, out: Array) -> None:
    """Gamma(shape, 1) for shape > 1, by cubing normals (Marsaglia & Tsang 2000). It is three times NumPy's speed.

    Most proposals pass a quick test. Given that it passed, the uniform number is still uniform below `room`.
    """
    d = shape - 1 / 3
    step = 1 / math.sqrt(9 * d)
    uniform = rng.random()
    room = 1.0
    filled = 0
    while filled < len(out):
        x = rng.standard_normal()
        cube = (1 + step * x) ** 3
        out[filled] = d * cube
        sure = room * (1 - 0.0331 * x**4)
        if uniform < sure:
            room = sure
            filled += 1
            continue
        if cube > 0 and math.log(uniform / room) < x * x / 2 + d * (1 - cube + math.log(cube)):
            filled += 1
        uniform = rng.random()
        room = 1.0


def _refresh(rng: Generator, chain: NoiseChain, sigma: float, prior: SigmaPrior, rate: float) -> float:
    nu = chain.state[0]
    anchor = math.log(sigma) - _log_sigma_at(nu, 0.0, prior)
    nu = math.exp(_move_nu(rng, math.log(nu), chain.brackets, 0, rate, (anchor, chain, prior)))
    chain.state[0] = nu
    if prior.learned:
        log_sigma = _log_sigma_at(nu, anchor, prior)
        sigma = math.exp(_move_sigma(rng, log_sigma, chain.brackets, 1, rate, (nu, chain, prior)))

    # p_i | everything ~ Gamma((nu + 1) / 2, rate (nu + z_i²) / 2)
    precisions = chain.precisions
    if nu > 1:
        _fill_with_gammas(rng, (nu + 1) / 2, precisions)
    else:
        for i in range(len(precisions)):
            precisions[i] = rng.standard_gamma((nu + 1) / 2)
    for i in range(len(precisions)):
        precisions[i] *= 2 / (nu + (chain.residuals[i] / sigma) ** 2)
    return sigma
