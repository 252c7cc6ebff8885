"""Lesson 5: write a model in PyMC, sample it, and check it with ArviZ."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from course.drawing import BLUE, DATA, GUIDE, MANY, ORANGE, like
from course.prose import publish
from course.running import sample
from course.settings import Between
from matplotlib.axes import Axes
from scipy import stats

import bayesreg as br

COLUMNS = {"bmi": "body mass", "bp": "blood pressure", "age": "age"}
PANEL_SIZE = {"figsize": (4.3, 3.0), "layout": "constrained"}


def diabetes_model(X: pd.DataFrame, y: np.ndarray, s: float) -> pm.Model:
    with pm.Model(coords={"column": X.columns}) as model:
        intercept = pm.Normal("intercept", mu=150, sigma=50)
        w = pm.Normal("w", mu=0, sigma=s, dims="column")
        sigma = pm.HalfNormal("sigma", sigma=80)
        mu = intercept + X.to_numpy() @ w
        pm.Normal("y", mu=mu, sigma=sigma, observed=y)
    return model


def imagine(model: pm.Model) -> xr.DataTree:
    with model:
        return pm.sample_prior_predictive(draws=500, random_seed=1)


def fit(model: pm.Model) -> xr.DataTree:
    with model:
        return pm.sample(draws=1000, chains=4, random_seed=1, progressbar=False)


def replicate(model: pm.Model, idata: xr.DataTree) -> xr.DataTree:
    with model:
        return pm.sample_posterior_predictive(idata, random_seed=1, progressbar=False)


def score(model: pm.Model, idata: xr.DataTree) -> Any:
    with model:
        pm.compute_log_likelihood(idata, progressbar=False)
    return az.loo(idata)


def funnel_model(X: np.ndarray, y: np.ndarray) -> pm.Model:
    with pm.Model() as model:
        s = pm.HalfNormal("s", sigma=1)
        w = pm.Normal("w", mu=0, sigma=s, shape=X.shape[1])
        pm.Normal("y", mu=X @ w, sigma=1, observed=y)
    return model


def mended_model(X: np.ndarray, y: np.ndarray) -> pm.Model:
    with pm.Model() as model:
        s = pm.HalfNormal("s", sigma=1)
        z = pm.Normal("z", mu=0, sigma=1, shape=X.shape[1])
        w = s * z
        pm.Normal("y", mu=X @ w, sigma=1, observed=y)
    return model


@dataclass(frozen=True)
class WriteItInPyMC:
    rows: Annotated[int, Between(15, 442)] = 150
    scale: Annotated[float, Between(0.1, 1000)] = 30.0  # of the prior on each weight

    @cached_property
    def X(self) -> pd.DataFrame:
        table = br.load_example("diabetes")[0].head(self.rows)[list(COLUMNS)]
        return (table - table.mean()) / table.std()

    @cached_property
    def y(self) -> np.ndarray:
        return br.load_example("diabetes")[1].head(self.rows).to_numpy()

    @cached_property
    def model(self) -> pm.Model:
        return diabetes_model(self.X, self.y, self.scale)

    # Before the data.

    @cached_property
    def prior(self) -> xr.DataTree:
        return imagine(self.model)

    @property
    def imagined_range(self) -> np.ndarray:
        return np.quantile(self.prior.prior_predictive["y"], [0.05, 0.95])

    def draw_lines(self, draws: xr.DataTree, title: str) -> Axes:
        some = draws.to_dataset().isel(chain=0, draw=slice(40))
        ends = np.array([self.X["bmi"].min(), self.X["bmi"].max()])
        lines = some["intercept"].to_numpy() + np.outer(ends, some["w"].sel(column="bmi"))
        axes = br.panel(title, "body mass, in sds from the average", "progression")
        axes.plot(self.X["bmi"], self.y, **like(DATA, markersize=2), label="patients")
        axes.plot(ends, lines, color=BLUE, **MANY, label="one line for each draw")
        return axes

    # The posterior.

    @cached_property
    def idata(self) -> xr.DataTree:
        return fit(self.model)

    @cached_property
    def summary(self) -> pd.DataFrame:
        table = az.summary(self.idata, var_names=["intercept", "w", "sigma"], ci_prob=0.9, round_to="none")
        return table[["mean", "sd", "eti90_lb", "eti90_ub", "ess_bulk", "r_hat"]]

    @cached_property
    def health(self) -> dict[str, Any]:
        return health(self.idata)

    def chance_larger(self, first: str, second: str) -> float:
        w = self.idata.posterior["w"]
        return float((w.sel(column=first) > w.sel(column=second)).mean())

    def draw_posterior(self) -> list[Axes]:
        draws = self.idata.posterior["w"].sel(column="bmi").to_numpy().ravel()
        axes = br.panel("All the draws of one weight", "weight of body mass", "draws")
        axes.hist(draws, bins=40, color=BLUE, alpha=0.6, label="posterior")
        for end in np.quantile(draws, [0.05, 0.95]):
            axes.axvline(end, **GUIDE, label="90% interval")
        return [self.draw_lines(self.idata.posterior, "40 draws from the posterior"), axes]

    def draw_trace(self) -> Any:
        plot = az.plot_trace(self.idata, var_names="w", coords={"column": ["bmi"]}, figure_kwargs=PANEL_SIZE)
        return labelled(plot, "Four chains", "draw", "weight of body mass")

    # Checking the model.

    @cached_property
    def replicas(self) -> xr.DataTree:
        return replicate(self.model, self.idata)

    @property
    def impossible(self) -> float:
        return float((self.replicas.posterior_predictive["y"] < 0).mean())

    @property
    def as_lopsided(self) -> float:
        """The share of simulated data sets that lean to the right as far as the real one does."""
        simulated = self.replicas.posterior_predictive["y"].to_numpy()
        return np.mean(stats.skew(simulated, axis=-1) >= stats.skew(self.y))

    def draw_check(self) -> Any:
        visuals = {"observed_dist": {"color": "black", "linewidth": 2.5}}
        plot = az.plot_ppc_dist(self.replicas, kind="kde", num_samples=30, visuals=visuals, figure_kwargs=PANEL_SIZE)
        return labelled(plot, "Real and simulated scores", "progression", "density")

    @cached_property
    def loo(self) -> Any:
        return score(self.model, self.idata)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        rival = diabetes_model(self.X[["age"]], self.y, self.scale)
        scores = {"all three columns": self.loo, "age alone": score(rival, fit(rival))}
        return az.compare(scores, round_to="none")[["elpd", "elpd_diff", "dse"]]

    # A failed run.

    @property
    def funnel(self) -> dict[str, dict[str, Any]]:
        return {name: health(idata) for name, idata in funnel_runs().items()}

    def draw_funnel(self) -> list[Axes]:
        panels = []
        lowest = min(float(idata.posterior["s"].min()) for idata in funnel_runs().values())
        for name, idata in funnel_runs().items():
            s = idata.posterior["s"].to_numpy()
            diverged = idata.sample_stats["diverging"].to_numpy()
            axes = br.panel(f"The scale s, in the {name} model", "draw", "", yscale="log", ylim=(lowest / 2, 2))
            axes.plot(s.T, color=BLUE, linewidth=0.5, alpha=0.6, label="four chains")
            if diverged.any():
                axes.plot(np.nonzero(diverged)[1], s[diverged], "x", color=ORANGE, label="divergences")
            panels.append(axes)
        return panels


def labelled(plot: Any, title: str, xlabel: str, ylabel: str) -> Any:
    """An ArviZ plot of one panel, with words in place of the variable's name."""
    axes = plot.viz["figure"].item().axes[0]
    axes.set(title=title, xlabel=xlabel, ylabel=ylabel)
    for line in axes.lines:
        if line.get_color() != "black":
            line.set_linewidth(0.5)
    return plot


def health(idata: xr.DataTree) -> dict[str, Any]:
    """The worst value of each diagnostic, and whether all three pass."""
    table = az.summary(idata, kind="diagnostics", round_to="none")
    r_hat = table["r_hat"].max()
    ess = table["ess_bulk"].min()
    divergences = int(idata.sample_stats["diverging"].sum())
    passes = r_hat < 1.01 and ess > 400 and divergences == 0
    return {"r_hat": r_hat, "ess": ess, "divergences": divergences, "passes": passes}


@cache
def funnel_runs() -> dict[str, xr.DataTree]:
    """Ten columns that have nothing to do with the target."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(30, 10))
    y = rng.normal(size=30)
    models = {"first": funnel_model(X, y), "mended": mended_model(X, y)}
    return {name: sample(model, target_accept=0.95) for name, model in models.items()}


if __name__ == "__main__":
    publish(WriteItInPyMC)
