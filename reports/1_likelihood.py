"""Lesson 1: squared error is what Gaussian noise implies, and other noise implies other losses."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any

import numpy as np
import pymc as pm
from course.drawing import BAND, BLUE, DATA, FIT, GUIDE, ORANGE, POSTERIOR, Frame, like, limits, mark_stop, stops_around
from course.prose import publish
from course.running import peak
from course.settings import Between
from matplotlib.axes import Axes
from scipy import optimize, stats

import bayesreg as br

LOAD_AND_STRETCH = ("load (kg)", "stretch (cm)")


def spring_model(x: np.ndarray, y: np.ndarray, sigma: float) -> pm.Model:
    with pm.Model() as model:
        w = pm.Flat("w")  # unknown, and no value is preferred
        pm.Normal("y", mu=w * x, sigma=sigma, observed=y)
    return model


def uneven_model(x: np.ndarray, y: np.ndarray) -> pm.Model:
    with pm.Model() as model:
        w = pm.Flat("w")
        a = pm.Flat("a")
        b = pm.Flat("b")
        pm.Normal("y", mu=w * x, sigma=pm.math.exp(a + b * x), observed=y)
    return model


@dataclass(frozen=True)
class Likelihood:
    noise: Annotated[float, Between(0.05, 3)] = 0.5  # the sd of a measurement's error
    slip: Annotated[float, Between(-20, 20)] = 0.0  # a mistake, added to the last measurement
    correlation: Annotated[float, Between(-0.99, 0.99)] = 0.8  # between two springs' errors

    true_slope = 1.5
    x = np.linspace(0.2, 2, 10)

    # One spring.

    @cached_property
    def y(self) -> np.ndarray:
        y = self.true_slope * self.x + self.noise * np.random.default_rng(1).normal(size=len(self.x))
        y[-1] += self.slip
        return y

    def scaled_rss(self, slope: float) -> float:
        return np.sum((self.y - slope * self.x) ** 2) / (2 * self.noise**2)

    def negative_log_likelihood(self, slope: float) -> float:
        return -stats.norm.logpdf(self.y, slope * self.x, self.noise).sum()

    @property
    def least_squares(self) -> float:
        return self.x @ self.y / (self.x @ self.x)

    @property
    def likeliest(self) -> float:
        return optimize.minimize_scalar(self.negative_log_likelihood).x

    @property
    def least_absolute(self) -> float:
        return optimize.minimize_scalar(lambda slope: np.abs(self.y - slope * self.x).sum()).x

    @cached_property
    def by_pymc(self) -> float:
        return peak(spring_model(self.x, self.y, self.noise))["w"]

    @property
    def leeway(self) -> float:
        """How far the slope can move from the best one before the negative log likelihood has risen by 2."""
        return 2 * self.noise / np.linalg.norm(self.x)

    @property
    def slopes(self) -> list[float]:
        return stops_around(self.least_squares, round(4 * self.least_squares) / 4 + np.linspace(-1, 1, 9))

    def draw_line(self, slope: float) -> Frame:
        reach = np.outer(self.slopes, self.x)
        left = br.panel("A line, and the noise around it", *LOAD_AND_STRETCH, xlim=(0, 2.25))
        left.set_ylim(limits(self.y, reach - 2.5 * self.noise, reach + 2.5 * self.noise))
        left.plot(self.x, slope * self.x, **POSTERIOR, label="line")
        steps = np.linspace(-2.5, 2.5, 25)
        for x, y in zip(self.x, self.y, strict=True):
            bell = x + 0.35 * stats.norm.pdf(steps)
            left.fill_betweenx(slope * x + self.noise * steps, x, bell, color=BLUE, **BAND, label="bell curves")
            left.hlines(y, x, x + 0.35 * stats.norm.pdf((y - slope * x) / self.noise), color=ORANGE, linewidth=2.5)
        left.plot(self.x, self.y, **DATA, label="data")

        grid = np.linspace(self.slopes[0], self.slopes[-1], 60)
        right = br.panel("Two ways to score it", "slope", "score (lower is better)")
        right.plot(grid, list(map(self.negative_log_likelihood, grid)), **POSTERIOR, label="−log likelihood")
        right.plot(grid, list(map(self.scaled_rss, grid)), **FIT, label="RSS / 2σ²")
        mark_stop(right, slope)
        return [left, right], {"nll": self.negative_log_likelihood(slope), "rss": self.scaled_rss(slope)}

    # Noise that grows with the load.

    @property
    def uneven(self) -> dict[str, Any]:
        return uneven_noise()

    def draw_bands(self) -> list[Axes]:
        x = self.uneven["x"]
        ends = [self.uneven[name]["ends"] for name in ("constant", "varying")]
        panels = []
        for name, title in {"constant": "One σ for all rows", "varying": "σ depends on the load"}.items():
            band = self.uneven[name]
            axes = br.panel(title, *LOAD_AND_STRETCH, ylim=limits(self.uneven["y"], *ends))
            axes.fill_between(x, *band["ends"], color=BLUE, **BAND, label="90% band")
            axes.plot(x, self.uneven["y"], **like(DATA, markersize=2), label="data")
            panels.append(axes)
        return panels

    # Two springs on one shaking frame.

    @cached_property
    def pair(self) -> dict[str, Any]:
        rng = np.random.default_rng(1)
        x = rng.uniform(0, 2, (200, 1))
        shared = self.noise**2 * np.array([[1, self.correlation], [self.correlation, 1]])
        Y = x * [self.true_slope, 1.0] + rng.multivariate_normal([0, 0], shared, len(x))
        residuals = Y - x @ np.linalg.lstsq(x, Y)[0]
        joint = residuals.T @ residuals / len(x)
        apart = np.diag(np.diag(joint))
        gains = stats.multivariate_normal.logpdf(residuals, cov=joint)
        gains -= stats.multivariate_normal.logpdf(residuals, cov=apart)
        estimate = joint[0, 1] / np.sqrt(joint[0, 0] * joint[1, 1])
        return {"residuals": residuals, "joint": joint, "apart": apart, "gain": gains.mean(), "correlation": estimate}

    def draw_ellipses(self) -> Axes:
        axes = br.panel("Each row's two residuals", "residual of spring 1 (cm)", "residual of spring 2 (cm)")
        axes.plot(*self.pair["residuals"].T, **like(DATA, markersize=2), label="rows")
        angles = np.linspace(0, 2 * np.pi, 80)
        circle = np.sqrt(stats.chi2.ppf(0.9, df=2)) * np.array([np.cos(angles), np.sin(angles)])
        axes.plot(*np.linalg.cholesky(self.pair["apart"]) @ circle, **FIT, label="taken as unrelated")
        axes.plot(*np.linalg.cholesky(self.pair["joint"]) @ circle, **POSTERIOR, label="correlation learned")
        axes.axhline(0, **GUIDE)
        axes.axvline(0, **GUIDE)
        return axes


@cache
def uneven_noise() -> dict[str, Any]:
    """Two 90% bands, and the share of fresh measurements that each holds under light loads and under heavy ones."""
    x = np.linspace(0, 2, 300)
    repeats = np.random.default_rng(1).normal(Likelihood.true_slope * x, 0.1 * np.exp(1.2 * x), (21, len(x)))
    y = repeats[0]
    fresh = repeats[1:]

    def band(slope: float, sd: Any) -> dict[str, Any]:
        lower, upper = stats.norm.interval(0.9, slope * x, sd)
        light, _, heavy = np.array_split((lower < fresh) & (fresh < upper), 3, axis=1)
        return {"ends": (lower, upper), "light": light.mean(), "heavy": heavy.mean()}

    slope = x @ y / (x @ x)
    best = peak(uneven_model(x, y))
    constant = band(slope, np.std(y - slope * x))
    varying = band(best["w"], np.exp(best["a"] + best["b"] * x))
    return {"x": x, "y": y, "constant": constant, "varying": varying}


if __name__ == "__main__":
    publish(Likelihood)
