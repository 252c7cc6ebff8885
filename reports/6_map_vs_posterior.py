"""Lesson 6: what is lost by keeping only the posterior's peak."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import pymc as pm
from course.drawing import BAND, BLUE, CIRCLES, DATA, FIT, GUIDE, ORANGE, POSTERIOR, SQUARES, Frame, limits, mark_stop
from course.prose import publish
from course.running import peak, sample
from course.settings import Between
from matplotlib.axes import Axes

import bayesreg as br

TABLE, TARGET = br.load_example("diabetes")
STANDARDISED = ((TABLE - TABLE.mean()) / TABLE.std(ddof=0)).to_numpy()
CENTRED = (TARGET - TARGET.mean()).to_numpy()
SIGMA = 54.0  # about the sd of the residuals, when all the patients are fitted
LASSO_LAM = 2000.0


def lasso_model(X: np.ndarray, y: np.ndarray, sigma: float, lam: float) -> pm.Model:
    with pm.Model() as model:
        w = pm.Laplace("w", mu=0, b=sigma**2 / lam, shape=X.shape[1])
        pm.Normal("y", mu=X @ w, sigma=sigma, observed=y)
    return model


def learned_scale_model(X: np.ndarray, y: np.ndarray, sigma: float) -> pm.Model:
    with pm.Model() as model:
        s = pm.HalfNormal("s", sigma=30)
        w = pm.Normal("w", mu=0, sigma=s, shape=X.shape[1])
        pm.Normal("y", mu=X @ w, sigma=sigma, observed=y)
    return model


@dataclass(frozen=True)
class MapAgainstPosterior:
    average_gain: Annotated[float, Between(0.1, 4)] = 1.2  # in the fertiliser trial
    noise: Literal["learned", "known"] = "learned"  # in the study of intervals
    start: Annotated[float, Between(0.001, 100)] = 0.1  # the scale at which the optimiser sets out

    plots = 4
    plot_noise = 2.0
    scales = (3.0, 2.0, 1.5, 1.0, 0.8, 0.5, 0.3)
    sizes = (15, 20, 30, 50, 100, 300)
    repeats = 20
    sigma = SIGMA
    lam = LASSO_LAM

    # One weight.

    @property
    def sticking_scale(self) -> float:
        """The lasso's MAP is 0 for any smaller scale."""
        return self.plot_noise**2 / (self.plots * self.average_gain)

    def one_weight(self, prior: str, scale: float) -> dict[str, Any]:
        w = np.arange(-6000, 10001) / 1000
        log_prior = -np.abs(w) / scale if prior == "lasso" else -(w**2) / (2 * scale**2)
        log_likelihood = -self.plots * (w - self.average_gain) ** 2 / (2 * self.plot_noise**2)
        density = np.exp(log_prior + log_likelihood)
        density /= np.trapezoid(density, w)
        summary = {"peak": w[density.argmax()], "average": np.trapezoid(w * density, w)}
        return summary | {"w": w, "density": density, "positive": density[w > 0].sum() / density.sum()}

    def draw_peak(self, scale: float) -> Frame:
        results = {prior: self.one_weight(prior, scale) for prior in ("ridge", "lasso")}
        panels = []
        for prior, result in results.items():
            axes = br.panel(f"The {prior}'s posterior", "w, the true gain (kg)", "density")
            axes.fill_between(result["w"][::40], result["density"][::40], color=BLUE, **BAND, label="posterior")
            axes.axvline(result["average"], **POSTERIOR, label="mean")
            axes.axvline(result["peak"], **FIT, label="MAP")
            axes.set(xlim=(-2.5, self.average_gain + 3), ylim=(0, None))
            panels.append(axes)
        return panels, results

    # Ten weights.

    @property
    def lasso(self) -> dict[str, Any]:
        return diabetes_lasso()

    def draw_weights(self) -> Axes:
        lower, upper = np.quantile(self.lasso["draws"], [0.05, 0.95], axis=0)
        axes = br.panel("The lasso on the diabetes data", "column", "weight")
        axes.vlines(list(TABLE), lower, upper, color=BLUE, linewidth=7, alpha=0.3, label="90% interval")
        axes.plot(list(TABLE), self.lasso["draws"].mean(axis=0), **CIRCLES, linestyle="none", label="mean")
        axes.plot(list(TABLE), self.lasso["exact"], "x", color=ORANGE, markeredgewidth=2, label="MAP")
        axes.axhline(0, **GUIDE)
        return axes

    # Intervals.

    def covered(self, rows: int) -> dict[str, float]:
        predictions = held_out(rows, self.noise)
        outcome = predictions["outcome"]
        plug_in = outcome.between(predictions["map_lower"], predictions["map_upper"])
        posterior = outcome.between(predictions["lower"], predictions["upper"])
        return {"plug_in": plug_in.mean(), "posterior": posterior.mean()}

    @cached_property
    def coverage(self) -> pd.DataFrame:
        return pd.DataFrame({rows: self.covered(rows) for rows in self.sizes}).T

    def draw_intervals(self, rows: int) -> Frame:
        shown = {size: held_out(size, self.noise).head(25).sort_values("outcome") for size in self.sizes}
        new = shown[rows]
        places = np.arange(1, len(new) + 1)
        left = br.panel("90% intervals for 25 new patients", "patient, in order of outcome", "progression")
        left.set_ylim(limits(*(table[["lower", "upper", "outcome"]] for table in shown.values())))
        left.vlines(places, new["lower"], new["upper"], color=BLUE, linewidth=6, alpha=0.3, label="posterior")
        left.vlines(places, new["map_lower"], new["map_upper"], color=ORANGE, label="plug-in")
        left.plot(places, new["outcome"], **DATA, label="outcome")

        right = br.panel("How often they hold the outcome", "training rows", "coverage", xscale="log")
        right.plot(self.coverage["posterior"], **CIRCLES, label="posterior")
        right.plot(self.coverage["plug_in"], **SQUARES, label="plug-in")
        right.axhline(0.9, **GUIDE, label="promised")
        right.set_ylim(limits(self.coverage, [0.7, 1]))
        mark_stop(right, rows)
        return [left, right], self.covered(rows)

    # A general optimiser.

    @cached_property
    def search(self) -> dict[str, float]:
        found = peak(learned_scale_model(STANDARDISED, CENTRED, SIGMA), initvals={"s": self.start})
        fit = br.Regression(br.Ridge(), noise=SIGMA).fit(TABLE, TARGET)
        return {"scale": found["s"], "largest": np.abs(found["w"]).max(), "median": np.median(fit.draws("scale"))}


@cache
def diabetes_lasso() -> dict[str, Any]:
    model = lasso_model(STANDARDISED, CENTRED, SIGMA, LASSO_LAM)
    draws = np.concatenate(sample(model).posterior["w"].to_numpy())
    exact = br.Regression(br.Lasso(lam=LASSO_LAM), noise=SIGMA).find_map(TABLE, TARGET).w
    return {"draws": draws, "exact": exact, "optimised": peak(model)["w"]}


@cache
def held_out(rows: int, noise: str) -> pd.DataFrame:
    """Predictions for patients whom the fit has not seen, from many random training sets of that size."""
    regression = br.Regression(br.Ridge(), noise=SIGMA if noise == "known" else None)
    X = TABLE.to_numpy()
    y = TARGET.to_numpy()
    predictions = []
    for seed in range(MapAgainstPosterior.repeats):
        order = np.random.default_rng(seed).permutation(len(y))
        training = order[:rows]
        test = order[-60:]
        fit = regression.fit(X[training], y[training], draws=400)
        predictions.append(fit.predict(X[test]).assign(outcome=y[test]))
    return pd.concat(predictions, ignore_index=True)


if __name__ == "__main__":
    publish(MapAgainstPosterior)
