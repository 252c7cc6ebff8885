"""Data and comparisons that several test files share."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

import bayesreg as br

ROOT = Path(__file__).parents[1]
TABLE_A = pd.DataFrame({"x1": [-1, -1, 1, 1], "x2": [-1, 1, -1, 1], "y": [7.3, 8.7, 11.9, 12.1]})
A = TABLE_A[["x1", "x2"]], TABLE_A["y"]
SINE = br.Simulation(lambda X: np.sin(2 * np.pi * X[:, 0]), lambda rng, n: rng.uniform(size=(n, 1)), 0.3)
# A few thousand comparisons are made in all; at 4.5 standard errors a false alarm among them is a 1-in-50 event.
ERRORS = 4.5


def standardised(X):
    X = np.asarray(X, dtype=float)
    return (X - X.mean(axis=0)) / X.std(axis=0)


def simulate(rows, columns, correlation=0.5, noise=1.0, seed=0):
    """AR(1) columns with up to five non-zero weights, each about as large as the noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    for j in range(1, columns):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    w = np.zeros(columns)
    w[:: max(1, columns // 5)][:5] = [2, -1.5, 0, 1, -1][:columns]
    return X, noise * (3 + X @ w + rng.normal(size=rows))


def book(prior):
    """The model of PRML's figures 3.5 and 3.6, with the width calibrated to the book's minimum."""
    basis = br.GaussianBasis(24, 0.05, (0, 1), constant=True)
    return br.Regression(prior, basis, noise=0.3, intercept=False, standardize=False)


def plain_model(name, X, y):
    return runpy.run_path(str(ROOT / "models" / f"{name}.py"))["build"](X, y)


def assert_same_posterior(ours, theirs, names=("w", "intercept", "sigma", "scale")):
    """Means, sds and the 5% and 95% quantiles agree within their Monte Carlo errors."""
    for name in names:
        if np.ptp(ours[name].values) == 0:
            continue
        pair = [posterior[name].values for posterior in (ours, theirs)]
        pair = [np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0) for draws in pair]
        pair = [np.log(draws) for draws in pair] if name.endswith("scale") else pair
        statistics = {
            "mean": (lambda d: d.mean(axis=(1, 2)), {"method": "mean"}),
            "sd": (lambda d: d.std(axis=(1, 2)), {"method": "sd"}),
            "5%": (lambda d: np.quantile(d, 0.05, axis=(1, 2)), {"method": "quantile", "prob": 0.05}),
            "95%": (lambda d: np.quantile(d, 0.95, axis=(1, 2)), {"method": "quantile", "prob": 0.95}),
        }
        for label, (statistic, options) in statistics.items():
            z = (statistic(pair[0]) - statistic(pair[1])) / np.hypot(*(array_stats.mcse(d, **options) for d in pair))
            assert np.abs(z).max() < ERRORS, f"the {label} of {name} is off by {z.round(1)} standard errors"


def assert_near(result, name, expected, slack=0.0):
    """A variable of `decompose` is within its own standard errors of `expected`, which is good to `slack`."""
    gap = np.abs(result[name] - expected)
    assert (gap <= ERRORS * result[f"{name}_se"] + slack).all(), f"{name} is {result[name].values}, not {expected}"
