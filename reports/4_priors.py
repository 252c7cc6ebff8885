"""Lesson 4: Bayes' rule, and how each penalty is a prior belief about the weights."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pymc as pm
from course.drawing import BAND, BLUE, DATA, FIT, GREY, GUIDE, INK, POSTERIOR, THIRD, Frame, like, limits
from course.prose import publish
from course.running import peak
from course.settings import Between
from course.sine import bumps, sine
from matplotlib.axes import Axes
from scipy import special, stats

import bayesreg as br

FAMILIES: list[type[br.Prior]] = [br.Ridge, br.Lasso, br.ElasticNet, br.Horseshoe]

# Each prior's density at scale 1, up to a constant factor.
SHAPES = {
    "ridge": lambda w: np.exp(-(w**2) / 2),
    "lasso": lambda w: np.exp(-np.abs(w)),
    "elastic-net": lambda w: np.exp(-np.abs(w) / 2 - w**2 / 4),
    "horseshoe": lambda w: special.hyperu(1, 1, w**2 / 2),
}


def ridge_model(Phi: np.ndarray, y: np.ndarray, sigma: float, s: float) -> pm.Model:
    with pm.Model() as model:
        w = pm.Normal("w", mu=0, sigma=s, shape=Phi.shape[1])  # the prior
        pm.Normal("y", mu=Phi @ w, sigma=sigma, observed=y)  # the likelihood
    return model


@dataclass(frozen=True)
class Priors:
    plots: Annotated[int, Between(1, 400)] = 4  # in the fertiliser trial
    large_weights: Annotated[int, Between(1, 30)] = 3  # in the first truth of the contest

    average_gain = 1.2
    noise = 2.0
    scales = (0.2, 0.35, 0.5, 1.0, 2.0, 5.0)
    families = tuple(SHAPES)
    lams = (2.0, 4.0, 7.0, 10.0, 13.0, 16.0, 19.0, 22.0)
    columns = 30
    contest_rows = 50

    # Bayes' rule for one weight.

    def posterior(self, scale: float) -> dict[str, float]:
        lam = self.noise**2 / scale**2
        kept = self.plots / (self.plots + lam)
        belief = stats.norm(kept * self.average_gain, self.noise / np.sqrt(self.plots + lam))
        lower, upper = belief.interval(0.9)
        summary = {"centre": belief.mean(), "sd": belief.std(), "lower": lower, "upper": upper}
        return summary | {"positive": belief.sf(0), "lam": lam, "kept": kept}

    def draw_rule(self, scale: float) -> Frame:
        w = np.linspace(-3, 4.5, 400)
        prior = stats.norm.pdf(w, 0, scale)
        likelihood = stats.norm.pdf(self.average_gain, w, self.noise / np.sqrt(self.plots))
        posterior = prior * likelihood / np.trapezoid(prior * likelihood, w)
        numbers = self.posterior(scale)
        axes = br.panel("Prior × likelihood → posterior", "w, the true gain (kg)", "density")
        axes.plot(w, prior, **THIRD, label="prior")
        axes.plot(w, likelihood, **FIT, label="likelihood")
        axes.plot(w, posterior, **POSTERIOR, label="posterior")
        inside = (numbers["lower"] < w) & (w < numbers["upper"])
        axes.fill_between(w, posterior, where=inside.tolist(), color=BLUE, **BAND, label="90% interval")
        return [axes], numbers

    @cached_property
    def check(self) -> dict[str, float]:
        """PyMC's MAP under a Gaussian prior, against the ridge's formula."""
        sigma = 0.3
        scale = 0.5
        lam = sigma**2 / scale**2
        x, y = sine(sigma).sample(25)
        Phi = bumps()(x[:, 0])
        by_formula = np.linalg.solve(Phi.T @ Phi + lam * np.eye(Phi.shape[1]), Phi.T @ y)
        gap = np.abs(peak(ridge_model(Phi, y, sigma, scale))["w"] - by_formula).max()
        return {"sigma": sigma, "scale": scale, "lam": lam, "gap": gap}

    # What each prior believes.

    def draw_belief(self, chosen: str) -> Frame:
        sizes, density, share_below = same_typical_size(chosen)
        w = np.linspace(-6, 6, 240)
        left = br.panel("The prior on one weight", "w", "density")
        left.plot(w, np.interp(np.abs(w), sizes, density), color=br.COLORS[chosen], linewidth=2.2, label=chosen)
        left.plot(w, stats.norm.pdf(w, scale=1 / stats.norm.ppf(0.75)), **GUIDE, label="Gaussian, to compare")
        left.set_ylim(0, np.interp(np.abs(w).min(), *same_typical_size("horseshoe")[:2]) * 1.05)

        # The same random numbers serve every prior, so that only the shapes differ.
        rng = np.random.default_rng(1)
        weights = np.interp(rng.uniform(size=40), share_below, sizes) * rng.choice([-1, 1], 40)
        right = br.panel("40 weights drawn from it", "which weight", "w", ylim=limits(weights, -weights, [-8, 8]))
        right.bar(range(1, 41), weights, color=br.COLORS[chosen], label=chosen)
        tiny, not_huge = np.interp([0.1, 5], sizes, share_below)
        return [left, right], {"tiny": tiny, "huge": 1 - not_huge}

    # Why the lasso's MAP has zeros.

    @cached_property
    def two_columns(self) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(1)
        X = rng.normal(size=(20, 2)) @ [[1, -0.15], [0, 1.3]]
        return X, X @ [1.8, 0.45] + 0.3 * rng.normal(size=20)

    @cached_property
    def paths(self) -> dict[str, pd.DataFrame]:
        lams = np.union1d(self.lams, np.geomspace(0.01, 500, 200))
        paths = {}
        for prior in (br.Ridge(), br.Lasso()):
            regression = br.Regression(prior, intercept=False, standardize=False)
            paths[prior.name] = regression.map_path(*self.two_columns, lams)[["x1", "x2"]]
        return paths

    @property
    def first_zero(self) -> float:
        return self.paths["lasso"].query("x2 == 0").index.min()

    def draw_contours(self, lam: float) -> Frame:
        X, y = self.two_columns
        w1, w2 = np.meshgrid(np.linspace(-2.2, 3.4, 113), np.linspace(-2, 2, 81))
        grid = np.stack([w1, w2], axis=-1)
        rss = np.sum((y - grid @ X.T) ** 2, axis=-1)
        panels = []
        modes = {}
        for name, power in {"ridge": 2, "lasso": 1}.items():
            mode = self.paths[name].loc[lam].to_numpy()
            penalty = np.sum(np.abs(grid) ** power, axis=-1)
            axes = br.panel(f"The {name}", "w₁", "w₂")
            axes.contourf(w1, w2, penalty, [0, np.sum(np.abs(mode) ** power)], colors=br.COLORS[name], alpha=0.3)
            axes.contour(w1, w2, rss, [np.sum((y - X @ mode) ** 2)], colors=INK, linewidths=1)
            axes.axhline(0, **GUIDE)
            axes.fill([], [], color=br.COLORS[name], alpha=0.3, label="no larger penalty")
            axes.plot([], [], color=INK, linewidth=1, label="equal RSS")
            axes.plot(*np.linalg.lstsq(X, y)[0], **like(DATA, marker="+", markersize=7), label="least squares")
            axes.plot(*mode, "o", color=br.COLORS["map"], markeredgecolor=INK, label="MAP")
            panels.append(axes)
            modes[name] = mode
        return panels, modes

    def draw_paths(self) -> list[Axes]:
        X, y = br.load_example("diabetes")
        named = {"bmi": ("body mass", POSTERIOR), "bp": ("blood pressure", FIT), "age": ("age", THIRD)}
        panels = []
        for prior, lams in {br.Ridge(): np.geomspace(1, 1e5, 60), br.Lasso(): np.geomspace(30, 3e4, 60)}.items():
            path = br.Regression(prior).map_path(X, y, lams)[list(X)] * X.std(ddof=0)
            axes = br.panel(f"The {prior.name}", "λ", "weight", xscale="log")
            axes.plot(path.drop(columns=list(named)), color=GREY, linewidth=0.8, label="the other seven")
            for column, (label, style) in named.items():
                axes.plot(path[column], **style, label=label)
            panels.append(axes)
        return panels

    # Which prior wins.

    @property
    def contests(self) -> dict[str, dict[str, Any]]:
        counts = sorted({self.large_weights, self.columns})
        return {f"{count} of {self.columns} columns matter": contest(count) for count in counts}

    @property
    def scoreboard(self) -> pd.DataFrame:
        return pd.DataFrame({name: result["errors"] for name, result in self.contests.items()}).rename_axis("prior")


@cache
def same_typical_size(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sizes |w|, the prior's density at each, and its share below each, when half of all weights are under 1."""
    sizes = np.geomspace(1e-6, 1e4, 3000)
    density = SHAPES[name](sizes)
    mass = np.cumsum(density * np.gradient(sizes))
    median = np.interp(0.5, mass / mass[-1], sizes)
    return sizes / median, density * median / (2 * mass[-1]), mass / mass[-1]


@cache
def contest(large_weights: int) -> dict[str, Any]:
    """Each prior's bias² + variance. However many columns matter, together they give the truth a variance of 3."""
    problem = br.Simulation(
        truth=lambda X: np.sqrt(3 / large_weights) * X[:, :large_weights].sum(axis=1),
        inputs=lambda rng, n: rng.normal(size=(n, Priors.columns)),
        noise=1,
    )
    models = {family.name: br.Regression(family()) for family in FAMILIES}
    result = br.decompose(models, problem, n=Priors.contest_rows, datasets=40, estimator="mean", posterior=False)
    errors = result["member_test_error"].to_pandas().T - 1
    winner, second = errors.mean().sort_values().index[:2]
    leads = errors[second] - errors[winner]  # every prior saw the same data sets
    return {"errors": errors.mean(), "winner": winner, "second": second, "clear": leads.mean() > 2 * leads.sem()}


if __name__ == "__main__":
    publish(Priors)
