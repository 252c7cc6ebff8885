"""Lesson 10: choose a model, score it once, and account for the error that is left."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from course.drawing import (
    BAND,
    BLUE,
    CIRCLES,
    DATA,
    FIT,
    GUIDE,
    INK,
    POSTERIOR,
    SQUARES,
    Frame,
    like,
    limits,
    mark_stop,
)
from course.prose import publish
from course.running import sample
from course.settings import Between
from matplotlib.axes import Axes

import bayesreg as br

NOISE = 0.3
WAVE = br.Simulation(lambda X: np.sin(3 * np.pi * X[:, 0]), lambda rng, n: rng.uniform(size=(n, 1)), NOISE)
GRID = np.linspace(0, 1, 200)
PARTS = {"noise": "noise", "bias2": "bias²", "variance": "variance", "posterior_variance": "posterior variance"}


def learned_ridge_model(Phi: np.ndarray, y: np.ndarray) -> pm.Model:
    with pm.Model() as model:
        intercept = pm.Normal("intercept", mu=0, sigma=5)
        sigma = pm.HalfNormal("sigma", sigma=1)
        s = pm.HalfNormal("s", sigma=1)
        w = pm.Normal("w", mu=0, sigma=s, shape=Phi.shape[1])
        pm.Deterministic("lam", sigma**2 / s**2)  # kept with the draws
        pm.Normal("y", mu=intercept + Phi @ w, sigma=sigma, observed=y)
    return model


def diabetes_budget(rows: int) -> xr.Dataset:
    X, y = br.load_example("diabetes")
    return br.error_budget(br.Regression(br.Ridge()), X[:rows], y[:rows])


@dataclass(frozen=True)
class Workflow:
    seed: Annotated[int, Between(0, 10**6)] = 0  # sets which rows go into which set
    splines: Annotated[int, Between(5, 40)] = 30  # the size of the largest model
    patients: Annotated[int, Between(40, 442)] = 442  # in the error budget

    rows = 100
    noise = NOISE

    @property
    def bases(self) -> dict[str, Any]:
        return {
            "a straight line": None,
            "a parabola": br.Polynomial(2),
            "a cubic": br.Polynomial(3),
            f"{self.splines} splines": br.Spline(self.splines),
        }

    @cached_property
    def names(self) -> dict[str, str]:
        """From the study's name for each basis to ours."""
        return dict(zip(self.study.evidence.index, self.bases, strict=True))

    @cached_property
    def data(self) -> tuple[np.ndarray, np.ndarray]:
        return WAVE.sample(self.rows)

    def part(self, *names: str) -> tuple[np.ndarray, np.ndarray]:
        rows = np.concatenate([self.study.rows[name] for name in names])
        x, y = self.data
        return x[rows], y[rows]

    @cached_property
    def study(self) -> Any:
        return br.workflow(*self.data, bases=list(self.bases.values()), seed=self.seed)

    # Why a third set is needed.

    @cached_property
    def winners_luck(self) -> float:
        """The best validation error among 20 models whose true error is 1, if each has its own luck."""
        errors = np.random.default_rng(1).normal(size=(1000, 20, len(self.study.rows["validation"])))
        return np.mean(errors**2, axis=2).min(axis=1).mean()

    # The validation route.

    @cached_property
    def steps(self) -> pd.DataFrame:
        steps = self.study.steps.replace({"model": self.names})
        spaced = steps.index.isin(steps.index[::-3][:6])  # the weakest penalties are all much like none
        shown = steps[(steps["step"] == "grow the model") | spaced | steps["chosen"]]
        return shown.set_axis(range(1, len(shown) + 1))

    @property
    def chosen(self) -> pd.Series:
        return self.steps.loc[self.steps["chosen"].idxmax()]

    def draw_step(self, number: int) -> Frame:
        step = self.steps.loc[number]
        regression = br.Regression(br.Ridge(lam=step["lam"]), self.bases[step["model"]])
        curve = regression.find_map(*self.part("training")).predict(GRID)
        left = br.panel("The fit", "x", "y", ylim=limits(curve, self.data[1], [-2, 2]))
        left.plot(*self.part("training"), **like(CIRCLES, markersize=3), linestyle="none", label="training")
        left.plot(*self.part("validation"), **SQUARES, linestyle="none", label="validation")
        left.plot(GRID, curve, color=INK, label="MAP")

        right = br.panel("The search", "step", "mean squared error", yscale="log", xticks=self.steps.index)
        right.plot(self.steps["training_error"], **CIRCLES, label="training")
        right.plot(self.steps["validation_error"], **SQUARES, label="validation")
        right.axvline((self.steps["step"] == "grow the model").sum() + 0.5, **GUIDE, label="λ starts to rise")
        mark_stop(right, number)
        return [left, right], step.to_dict()

    # The Bayesian route, and the test.

    @property
    def evidence(self) -> pd.DataFrame:
        return self.study.evidence.rename(self.names).to_frame("log evidence").rename_axis("model")

    @cached_property
    def lam_by_pymc(self) -> np.ndarray:
        x, y = self.part("training", "validation")
        Phi = self.study.fits["bayesian"].design.transform(x)
        return np.quantile(sample(learned_ridge_model(Phi, y)).posterior["lam"], [0.05, 0.5, 0.95])

    @property
    def test(self) -> pd.DataFrame:
        columns = {"lam": "λ", "test_error": "test error", "test_error_se": "its standard error"}
        table = self.study.test[[*columns, "coverage"]].rename(columns=columns, index={"bayesian": "Bayesian"})
        return table.rename_axis("route")

    def draw_test(self) -> list[Axes]:
        tuned = self.study.fits["validation"].predict(GRID)[["map", "map_lower", "map_upper"]]
        learned = self.study.fits["bayesian"].predict(GRID)[["mean", "lower", "upper"]]
        shared = limits(tuned, learned, self.data[1])
        panels = []
        for title, table, style in (("The validation route", tuned, FIT), ("The Bayesian route", learned, POSTERIOR)):
            centre, lower, upper = table.to_numpy().T
            axes = br.panel(title, "x", "y", ylim=shared)
            axes.fill_between(GRID, lower, upper, color=style["color"], **BAND, label="90% interval")
            axes.plot(GRID, centre, **style, label="prediction")
            axes.plot(*self.part("test"), **DATA, label="test rows")
            panels.append(axes)
        return panels

    # The error budget.

    @property
    def budget(self) -> xr.Dataset:
        return remembered_budget(self.patients)

    @property
    def parts(self) -> pd.DataFrame:
        ends = {"estimate": "", "from": "_lower", "to": "_upper"}
        table = {end: [float(self.budget[part + suffix]) for part in PARTS] for end, suffix in ends.items()}
        return pd.DataFrame(table, index=list(PARTS.values()))

    @property
    def shares(self) -> pd.Series:
        parts = self.parts["estimate"].drop("posterior variance")
        return parts / parts.sum()

    def draw_budget(self) -> list[Axes]:
        parts = self.parts
        left = br.panel("Where the error comes from", "squared error", "")
        colours = [br.COLORS[name] for name in ("noise", "bias", "variance", "posterior")]
        left.barh(parts.index, parts["estimate"], color=colours)
        left.hlines(parts.index, parts["from"], parts["to"], color=INK, label="90% interval")
        left.set_yticks(range(len(parts)), [name.replace(" ", "\n") for name in parts.index])
        left.invert_yaxis()

        budget = self.budget
        right = br.panel("What more patients would buy", "patients", "test error")
        right.fill_between(budget["n"], budget["test_error_lower"], budget["test_error_upper"], color=BLUE, **BAND)
        right.plot(budget["n"], budget["test_error"], **CIRCLES, label="test error")
        right.axhline(float(budget["noise"]), **GUIDE, label="noise")
        right.set_ylim(0, 1.05 * float(budget["test_error_upper"].max()))
        mark_stop(right, self.patients)
        return [left, right]


remembered_budget = cache(diabetes_budget)

if __name__ == "__main__":
    publish(Workflow)
