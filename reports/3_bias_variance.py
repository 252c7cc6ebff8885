"""Lesson 3: test error is bias² + variance + noise, and a penalty trades the first two."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import pymc as pm
import xarray as xr
from course.drawing import (
    DATA,
    FIT,
    GREY,
    GUIDE,
    MANY,
    PINK,
    THIRD,
    TRUTH,
    Frame,
    like,
    limits,
    mark_stop,
    stops_around,
)
from course.prose import publish
from course.running import peak
from course.settings import Between
from course.sine import BUMPS, GRID, bumps, regression, sine
from matplotlib.axes import Axes

import bayesreg as br

LOG_LAMS = np.arange(-40, 31, 2) / 10


def ridge_model(Phi: np.ndarray, y: np.ndarray, sigma: float, lam: float) -> pm.Model:
    with pm.Model() as model:
        w = pm.Flat("w", shape=Phi.shape[1])
        pm.Potential("penalty", -lam * (w**2).sum() / (2 * sigma**2))
        pm.Normal("y", mu=Phi @ w, sigma=sigma, observed=y)
    return model


@dataclass(frozen=True)
class BiasAndVariance:
    noise: Annotated[float, Between(0.05, 2)] = 0.3
    width: Annotated[float, Between(0.02, 0.3)] = 0.05  # of a bump
    penalty: Literal["ridge", "lasso"] = "ridge"

    rows = 25
    datasets = 100
    count = BUMPS

    def model(self, lam: float | None, basis: br.GaussianBasis | None = None) -> br.Regression:
        family = {"ridge": br.Ridge, "lasso": br.Lasso}[self.penalty]
        return regression(family(lam=lam), basis or bumps(width=self.width), self.noise)

    def decompose(self, model: Any, **options: Any) -> xr.Dataset:
        return br.decompose(model, sine(self.noise), datasets=self.datasets, posterior=False, **options)

    def draw_parts(self, axes: Axes, along: Any, parts: xr.Dataset) -> Axes:
        # An estimate of a tiny bias² can fall below 0, which a log scale cannot show.
        axes.plot(along, parts["bias2"].where(parts["bias2"] > 0), **THIRD, label="bias²")
        axes.plot(along, parts["variance"], **like(FIT, color=PINK), label="variance")
        axes.axhline(self.noise**2, **GUIDE, label="noise")
        axes.plot(along, parts["test_error"], color=br.COLORS["error"], linewidth=2, label="test error")
        return axes

    # One fit.

    def draw_bumps(self) -> list[Axes]:
        x, y = sine(self.noise).sample(self.rows)
        columns = bumps(width=self.width)(GRID)
        w = self.model(lam=1).find_map(x, y).w
        left = br.panel("The columns", "x", "value")
        left.plot(GRID, columns, color=GREY, linewidth=0.8, label="all columns")
        left.plot(GRID, columns[:, 8], **FIT, label="one of them")
        right = br.panel("Weighted, and added up", "x", "y")
        right.plot(GRID, columns * w, color=GREY, linewidth=0.8, label="column × weight")
        right.plot(GRID, columns @ w, **FIT, label="their sum")
        right.plot(x, y, **DATA, label="data")
        return [left, right]

    @cached_property
    def pymc_gap(self) -> float:
        """The largest difference between PyMC's weights and the ridge's formula, at lam = 1."""
        x, y = sine(self.noise).sample(self.rows)
        Phi = bumps(width=self.width)(x[:, 0])
        by_formula = np.linalg.solve(Phi.T @ Phi + np.eye(Phi.shape[1]), Phi.T @ y)
        return np.abs(peak(ridge_model(Phi, y, self.noise, lam=1))["w"] - by_formula).max()

    # Along lam.

    @cached_property
    def along_lam(self) -> xr.Dataset:
        parts = self.decompose(self.model(lam=None), lam=np.exp(LOG_LAMS), n=self.rows)
        return parts.assign_coords(log_lam=("lam", LOG_LAMS)).swap_dims(lam="log_lam")

    def at(self, log_lam: float) -> dict[str, float]:
        here = self.along_lam.sel(log_lam=log_lam, method="nearest")
        return {name: float(here[name]) for name in ("log_lam", "lam", "bias2", "variance", "noise", "test_error")}

    @property
    def best(self) -> dict[str, float]:
        return self.at(self.along_lam["test_error"].to_series().idxmin())

    @property
    def stops(self) -> list[float]:
        return stops_around(self.best["log_lam"], range(-4, 4))

    def draw_ensemble(self, log_lam: float) -> Frame:
        here = self.along_lam.sel(log_lam=log_lam, method="nearest").sortby("x").thin(point=6)
        left = br.panel("20 of the fits, and the average of all", "x", "y")
        left.set_ylim(limits(here["member_fit"], [-1.6, 1.6]))
        left.plot(here["x"], here["member_fit"].T, **like(MANY, color=PINK), label="fits")
        left.plot(here["x"], here["mean_fit"], **like(THIRD, linewidth=2.6), label="average fit")
        left.plot(here["x"], here["truth"], **TRUTH, label="truth")
        right = self.draw_parts(br.panel("The parts of the error", "ln λ", "squared error"), LOG_LAMS, self.along_lam)
        mark_stop(right, log_lam)
        return [left, right], self.at(log_lam)

    # Along rows, and along the model's size.

    @cached_property
    def along_rows(self) -> xr.Dataset:
        return self.decompose(self.model(lam=2), n=[10, 15, 25, 50, 100, 200, 400])

    @cached_property
    def along_size(self) -> xr.Dataset:
        models = {count: self.model(0.05, bumps(count, width=1.2 / count)) for count in (2, 3, 4, 6, 9, 14, 24)}
        return self.decompose(models, n=self.rows)

    def draw_growth(self) -> list[Axes]:
        left = br.panel("More rows, the same penalty", "rows", "squared error", xscale="log", yscale="log")
        right = br.panel("More bumps, the same rows", "bumps", "squared error", xscale="log", yscale="log")
        self.draw_parts(left, self.along_rows["n"], self.along_rows)
        self.draw_parts(right, self.along_size["model"], self.along_size)
        return [left, right]


if __name__ == "__main__":
    publish(BiasAndVariance)
