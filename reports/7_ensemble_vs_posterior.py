"""Lesson 7: the spread of fits across data sets, beside the spread of one data set's posterior."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from course.drawing import (
    BLUE,
    CIRCLES,
    DATA,
    GREEN,
    GUIDE,
    MANY,
    PINK,
    POSTERIOR,
    SQUARES,
    THIRD,
    TRIANGLES,
    TRUTH,
    Frame,
    like,
    limits,
    stops_around,
)
from course.prose import publish
from course.running import sample
from course.settings import Between
from course.sine import GRID, bumps, regression, sine
from matplotlib.axes import Axes

import bayesreg as br

ROWS = 25
NOISE = 0.3
LOG_LAMS = np.arange(-50, 31, 2) / 10


def ridge_model(Phi: np.ndarray, y: np.ndarray, sigma: float, lam: float) -> pm.Model:
    with pm.Model() as model:
        w = pm.Normal("w", mu=0, sigma=sigma / lam**0.5, shape=Phi.shape[1])
        pm.Normal("y", mu=Phi @ w, sigma=sigma, observed=y)
    return model


def ridge(lam: float | None = None) -> br.Regression:
    return regression(br.Ridge(lam=lam), bumps(), NOISE)


@dataclass(frozen=True)
class EnsembleAgainstPosterior:
    height: Annotated[float, Between(0.2, 5)] = 1.0  # of the true sine

    rows = ROWS
    datasets = 100

    @property
    def problem(self) -> br.Simulation:
        return sine(NOISE, self.height)

    def decompose(self, **options: Any) -> xr.Dataset:
        return br.decompose(ridge(), self.problem, n=ROWS, datasets=self.datasets, test_points=200, **options)

    # Two kinds of spread.

    @cached_property
    def errors(self) -> xr.Dataset:
        return self.decompose(lam=np.exp(LOG_LAMS), posterior=False)

    @property
    def best(self) -> float:
        return float(LOG_LAMS[self.errors["test_error"].to_numpy().argmin()])

    @property
    def stops(self) -> list[float]:
        return stops_around(self.best, range(-4, 4))

    @cached_property
    def spreads(self) -> xr.Dataset:
        result = self.decompose(lam=np.exp(self.stops))
        return result.assign_coords(log_lam=("lam", self.stops)).swap_dims(lam="log_lam").sortby("x")

    def at(self, log_lam: float) -> dict[str, float]:
        here = self.spreads.sel(log_lam=log_lam, method="nearest")
        return {name: float(here[name]) for name in ("variance", "bias2", "posterior_variance", "coverage")}

    def draw_spreads(self, log_lam: float) -> Frame:
        here = self.spreads.sel(log_lam=log_lam)
        x, y = self.problem.sample(ROWS)
        draws = bumps()(GRID) @ ridge(np.exp(log_lam)).fit(x, y).draws("w")[0, :20].T
        shared = limits(draws, here["member_fit"], y, [-1.8 * self.height, 1.8 * self.height])
        left = br.panel("The ensemble: 20 data sets", "x", "y", ylim=shared)
        left.plot(here["x"], here["member_fit"].T, **like(MANY, color=PINK), label="one MAP for each")
        right = br.panel("The posterior: one data set", "x", "y", ylim=shared)
        right.plot(GRID, draws, color=BLUE, **MANY, label="20 draws")
        right.plot(x, y, **DATA, label="data")
        for axes in (left, right):
            axes.plot(here["x"], here["truth"], **TRUTH, label="truth")
        return [left, right], self.at(log_lam)

    def draw_along_lam(self) -> list[Axes]:
        spreads = self.spreads
        left = br.panel("Claimed and actual error", "ln λ", "squared error", yscale="log")
        left.plot(self.stops, spreads["posterior_variance"], **CIRCLES, label="posterior variance")
        left.plot(self.stops, spreads["variance"], **like(SQUARES, color=PINK), label="ensemble variance")
        left.plot(self.stops, spreads["variance"] + spreads["bias2"], **TRIANGLES, label="variance + bias²")
        right = br.panel("Does the 90% band hold the truth?", "ln λ", "coverage", ylim=(0, 1.03))
        right.plot(self.stops, spreads["coverage"], **CIRCLES, label="credible band")
        right.axhline(0.9, **GUIDE, label="promised")
        return [left, right]

    @property
    def check(self) -> dict[str, float]:
        return variance_two_ways()

    # The bridge.

    @property
    def bridges(self) -> dict[str, xr.Dataset]:
        return {prior.name: bridge(prior) for prior in (br.Ridge(scale=0.25), br.Lasso(scale=0.18))}

    def draw_bridges(self) -> list[Axes]:
        panels = []
        for name, result in self.bridges.items():
            errors = result["truth_bias2"] + result["truth_variance"]
            axes = br.panel(f"Truths from the {name}'s prior", "variance + bias², for one truth", "truths")
            axes.hist(errors, bins=20, color=GREEN, alpha=0.3, label="truths")
            axes.axvline(float(result["posterior_variance"]), **POSTERIOR, label="posterior variance")
            axes.axvline(float(errors.mean()), **like(THIRD, linewidth=3), label="average over truths")
            panels.append(axes)
        return panels

    def one_weight(self, rows: int, lam: float, sigma: float) -> dict[str, float]:
        """A ridge's estimate of one mean, whose true value is drawn from the prior."""
        variance = sigma**2 * rows / (rows + lam) ** 2
        bias2 = (lam / (rows + lam)) ** 2 * sigma**2 / lam
        return {"variance": variance, "bias2": bias2, "posterior_variance": sigma**2 / (rows + lam)}

    # Learning lam.

    @cached_property
    def picks(self) -> pd.DataFrame:
        """For each of several data sets and each method: the lam picked, and its test error's excess over the best."""
        samples = [self.problem.sample(ROWS, seed) for seed in range(20)]
        choices = [br.choose_lam(ridge(), x, y, lam=np.exp(LOG_LAMS), folds=5) for x, y in samples]
        picks = pd.concat([choice.against(self.errors) for choice in choices])
        return picks.drop(index="ensemble").rename_axis("method")

    @property
    def costs(self) -> pd.Series:
        return self.picks.groupby("method", sort=False)["excess"].mean()

    def draw_picks(self) -> Axes:
        axes = br.panel("What single data sets pick", "ln λ", "")
        rng = np.random.default_rng(0)
        for row, method in enumerate(self.costs.index):
            picks = np.log(self.picks.loc[method, "lam"])
            heights = row + rng.uniform(-0.2, 0.2, len(picks))
            axes.plot(picks, heights, **like(DATA, color=BLUE), alpha=0.6, label="one data set's pick")
        axes.axvline(self.best, **TRUTH, label="the best")
        axes.set_yticks(range(len(self.costs)), self.costs.index)
        axes.invert_yaxis()
        return axes

    @cached_property
    def learned(self) -> xr.Dataset:
        """With no lam given, each data set learns its own."""
        return self.decompose()


@cache
def bridge(prior: br.Prior) -> xr.Dataset:
    return br.bridge(regression(prior, bumps(), NOISE), np.linspace(0, 1, ROWS), truths=80, datasets=6)


@cache
def variance_two_ways() -> dict[str, float]:
    """The posterior variance of the curve at lam = 1, averaged over x: from PyMC's draws, and from algebra."""
    x, y = sine(NOISE).sample(ROWS)
    Phi = bumps()(x[:, 0])
    on_grid = bumps()(GRID)
    draws = np.concatenate(sample(ridge_model(Phi, y, NOISE, lam=1)).posterior["w"].to_numpy())
    covariance = NOISE**2 * np.linalg.inv(Phi.T @ Phi + np.eye(Phi.shape[1]))
    by_algebra = np.diag(on_grid @ covariance @ on_grid.T).mean()
    return {"pymc": (draws @ on_grid.T).var(axis=0).mean(), "algebra": by_algebra}


if __name__ == "__main__":
    publish(EnsembleAgainstPosterior)
