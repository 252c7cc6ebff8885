"""Lesson 2: polynomials of rising degree fit their own rows better and better, and new rows worse."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import pandas as pd
import pymc as pm
from course.drawing import (
    CIRCLES,
    DATA,
    FIT,
    GREY,
    GUIDE,
    MANY,
    POSTERIOR,
    SQUARES,
    TRIANGLES,
    TRUTH,
    Frame,
    like,
    limits,
    mark_stop,
)
from course.prose import publish
from course.running import peak
from course.settings import Between
from matplotlib.axes import Axes
from numpy.polynomial.legendre import legvander

import bayesreg as br

GRID = np.linspace(-1, 1, 241)


def truth(x: np.ndarray) -> np.ndarray:
    return np.sin(np.pi * x)


def polynomial_model(x: np.ndarray, y: np.ndarray, degree: int, sigma: float) -> pm.Model:
    Phi = legvander(x, degree)  # a column for each degree, from 0 up
    with pm.Model() as model:
        w = pm.Flat("w", shape=degree + 1)
        pm.Normal("y", mu=Phi @ w, sigma=sigma, observed=y)
    return model


@dataclass(frozen=True)
class Overfitting:
    rows: Annotated[int, Between(5, 30)] = 12
    noise: Annotated[float, Between(0.001, 2)] = 0.3
    lam: Annotated[float, Between(1e-9, 100)] = 0.3  # the strength of the penalty in the last section

    datasets = 200

    def simulate(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spaced inputs, and a column of targets for each data set."""
        x = np.linspace(-1, 1, rows)
        errors = np.random.default_rng(1).normal(0, self.noise, (self.datasets, rows))
        return x, (truth(x) + errors).T

    def weights(self, degree: int, rows: int, lam: float = 0) -> np.ndarray:
        """Each data set's weights. Where many fit equally well, the pseudo-inverse takes the smallest."""
        x, Y = self.simulate(rows)
        Phi = legvander(x, degree)
        if lam == 0:
            return np.linalg.pinv(Phi) @ Y
        return np.linalg.solve(Phi.T @ Phi + lam * np.eye(degree + 1), Phi.T @ Y)

    def curves(self, degree: int, rows: int, lam: float = 0) -> np.ndarray:
        return legvander(GRID, degree) @ self.weights(degree, rows, lam)

    def test_error(self, degree: int, rows: int, lam: float = 0) -> float:
        """A new target adds its own noise to the distance between the fit and the truth."""
        return np.mean((self.curves(degree, rows, lam).T - truth(GRID)) ** 2) + self.noise**2

    def training_error(self, degree: int) -> float:
        x, Y = self.simulate(self.rows)
        error = np.mean((legvander(x, degree) @ self.weights(degree, self.rows) - Y) ** 2)
        return 0.0 if degree >= self.threshold else error  # all that is left there is rounding

    @property
    def threshold(self) -> int:
        """The degree that has as many weights as there are rows."""
        return self.rows - 1

    # Rising degree.

    @property
    def degrees(self) -> list[int]:
        return [*range(1, self.threshold, 1 if self.rows < 16 else 2), self.threshold]

    @cached_property
    def errors(self) -> pd.DataFrame:
        training = [self.training_error(degree) for degree in self.degrees]
        test = [self.test_error(degree, self.rows) for degree in self.degrees]
        return pd.DataFrame({"training": training, "test": test}, index=self.degrees)

    def draw_degree(self, degree: int) -> Frame:
        x, Y = self.simulate(self.rows)
        curves = self.curves(degree, self.rows)[:, :8]
        left = br.panel("Fits to 8 data sets", "x", "y", ylim=limits(curves, Y[:, 0], [-1.7, 1.7]))
        left.plot(GRID, curves[:, 1:], color=GREY, **like(MANY, alpha=0.8), label="other data sets")
        left.plot(GRID, curves[:, 0], **FIT, label="fit to the dots")
        left.plot(GRID, truth(GRID), **TRUTH, label="truth")
        left.plot(x, Y[:, 0], **DATA, label="data")

        right = br.panel("Training and test error", "degree", "mean squared error", yscale="log")
        right.plot(self.errors["training"].iloc[:-1], **CIRCLES, label="training")  # a log scale has no 0
        right.plot(self.errors["test"], **SQUARES, label="test")
        right.axhline(self.noise**2, **GUIDE, label="noise")
        right.set_xticks(self.degrees[::2])
        mark_stop(right, degree)
        return [left, right], self.errors.loc[degree].to_dict()

    @cached_property
    def pymc_gap(self) -> float:
        """The largest difference between PyMC's weights and those of least squares, at degree 3."""
        x, Y = self.simulate(self.rows)
        found = peak(polynomial_model(x, Y[:, 0], 3, self.noise))["w"]
        return np.abs(found - self.weights(3, self.rows)[:, 0]).max()

    # More rows.

    @cached_property
    def learning(self) -> pd.DataFrame:
        sizes = [11, 15, 20, 30, 50, 100, 300, 1000]
        return pd.DataFrame({degree: [self.test_error(degree, n) for n in sizes] for degree in (1, 3, 9)}, index=sizes)

    def draw_learning(self) -> Axes:
        axes = br.panel("Learning curves", "rows", "test error", xscale="log", yscale="log")
        for degree, style in zip(self.learning, (TRIANGLES, CIRCLES, SQUARES), strict=True):
            axes.plot(self.learning[degree], **style, label=f"degree {degree}")
        axes.axhline(self.noise**2, **GUIDE, label="noise")
        return axes

    # More weights than rows.

    @cached_property
    def beyond(self) -> pd.DataFrame:
        around = np.round(self.threshold * np.array([0.5, 0.8, 1, 1.2, 1.6, 2.5, 5])).astype(int)
        degrees = sorted({1, 3, *around.tolist()})
        plain = [self.test_error(degree, self.rows) for degree in degrees]
        ridge = [self.test_error(degree, self.rows, self.lam) for degree in degrees]
        return pd.DataFrame({"plain": plain, "ridge": ridge}, index=degrees)

    def draw_beyond(self, degree: int) -> Frame:
        x, Y = self.simulate(self.rows)
        plain = self.curves(degree, self.rows)[:, 0]
        ridge = self.curves(degree, self.rows, self.lam)[:, 0]
        left = br.panel("One data set", "x", "y", ylim=limits(plain, ridge, Y[:, 0], [-1.7, 1.7]))
        left.plot(GRID, plain, **FIT, label="no penalty")
        left.plot(GRID, ridge, **like(POSTERIOR, linewidth=1.3), label="ridge")
        left.plot(x, Y[:, 0], **DATA, label="data")

        right = br.panel("Test error at every size", "degree", "test error", xscale="log", yscale="log")
        right.plot(self.beyond["plain"], **SQUARES, label="no penalty")
        right.plot(self.beyond["ridge"], **CIRCLES, label="ridge")
        right.axvline(self.threshold, **GUIDE, label="weights = rows")
        mark_stop(right, degree)
        return [left, right], self.beyond.loc[degree].to_dict()


if __name__ == "__main__":
    publish(Overfitting)
