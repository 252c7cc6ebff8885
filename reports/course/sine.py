"""The problem that several lessons return to: noisy points on a sine, fitted by a sum of bumps."""

import numpy as np

import bayesreg as br

BUMPS = 24
WIDTH = 0.05
GRID = np.linspace(0, 1, 120)


def sine(noise: float, height: float = 1.0) -> br.Simulation:
    return br.Simulation(
        truth=lambda X: height * np.sin(2 * np.pi * X[:, 0]),
        inputs=lambda rng, n: rng.uniform(size=(n, 1)),
        noise=noise,
    )


def bumps(count: int = BUMPS, width: float = WIDTH) -> br.GaussianBasis:
    """Bell-shaped columns, evenly spaced from 0 to 1, and a constant one."""
    return br.GaussianBasis(count, width, domain=(0, 1), constant=True)


def regression(prior: br.Prior, basis: br.GaussianBasis, noise: float) -> br.Regression:
    """The columns are used as they are, and the noise is known, as in the lessons' formulas."""
    return br.Regression(prior, basis, noise=noise, intercept=False, standardize=False)
