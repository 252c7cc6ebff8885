"""Lesson 9: a network's regularizers as priors, and an ensemble of networks beside one network's posterior."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from course.drawing import BLUE, DATA, FIT, GREY, GUIDE, MANY, ORANGE, POSTERIOR, TRUTH, Frame, like, limits, mark_stop
from course.prose import publish
from course.running import sample
from course.settings import Between
from course.sine import GRID, WIDTH, bumps
from matplotlib.axes import Axes
from scipy import optimize

import bayesreg as br

UNITS = 10
SIGMA = 0.3
WIDE_GRID = np.linspace(-4, 4, 161)
COPIES = 2000
WAVE_NOISE = 0.3  # of the sine that is fitted with fixed bumps


def truth(x: np.ndarray) -> np.ndarray:
    return np.sin(2 * x)


# Two clusters of inputs, with a gap between them.
X = np.concatenate([np.linspace(-2, -0.8, 10), np.linspace(0.8, 2, 10)])
MEMBERS = 20
DATASETS = np.random.default_rng(2).normal(truth(X), SIGMA, (MEMBERS, len(X)))
Y = DATASETS[0]  # the one that you have
REGIONS = {
    "among the data": (np.abs(WIDE_GRID) >= 0.8) & (np.abs(WIDE_GRID) <= 2),
    "in the gap": np.abs(WIDE_GRID) < 0.8,
    "outside": np.abs(WIDE_GRID) > 2,
}


def network_model(x: np.ndarray, y: np.ndarray, sigma: float, s: float) -> pm.Model:
    with pm.Model() as model:
        a = pm.Normal("a", mu=0, sigma=s, shape=UNITS)
        b = pm.Normal("b", mu=0, sigma=s, shape=UNITS)
        w = pm.Normal("w", mu=0, sigma=s, shape=UNITS)
        Phi = pm.math.tanh(x[:, None] * a + b)  # the learned columns
        pm.Normal("y", mu=Phi @ w, sigma=sigma, observed=y)
    return model


def network(weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    a, b, w = weights.reshape(3, UNITS)
    return np.tanh(x[:, None] * a + b) @ w


def loss_and_gradient(weights: np.ndarray, y: np.ndarray, lam: float) -> tuple[float, np.ndarray]:
    """RSS / 2 + lam * sum(weights²) / 2."""
    a, b, w = weights.reshape(3, UNITS)
    Phi = np.tanh(X[:, None] * a + b)
    residuals = Phi @ w - y
    inner = residuals[:, None] * w * (1 - Phi**2)  # the chain rule, back through tanh
    gradient = np.concatenate([X @ inner, inner.sum(axis=0), residuals @ Phi])
    return (residuals @ residuals + lam * weights @ weights) / 2, gradient + lam * weights


@cache
def train(lam: float, seed: int, dataset: int = 0) -> np.ndarray:
    """Go downhill from random weights."""
    start = np.random.default_rng(seed).normal(size=3 * UNITS)
    given = (DATASETS[dataset], lam)
    options = {"maxiter": 1000, "ftol": 1e-12}
    return optimize.minimize(loss_and_gradient, start, args=given, jac=True, method="L-BFGS-B", options=options).x


@dataclass(frozen=True)
class Networks:
    scale: Annotated[float, Between(0.2, 3)] = 1.0  # of the prior, in the last section
    dropout: Annotated[float, Between(0.01, 0.9)] = 0.3  # the share of columns that are dropped
    blur: Annotated[float, Between(0.001, 0.2)] = 0.015  # the sd of the noise added to the inputs

    units = UNITS
    rows = len(X)
    sigma = SIGMA
    copies = COPIES
    width = WIDTH
    members = MEMBERS
    ensembles = ("new starts", "new starts, faint decay", "new data sets")
    decays = (0.0001, 0.001, 0.01, 0.03, 0.1, 0.3, 1.0)
    steps = (3, 10, 30, 100, 300, 3000, 30_000)
    faint_decay = 0.001
    step_size = 0.02

    # Weight decay.

    def decayed(self, lam: float) -> dict[str, float]:
        weights = train(lam, seed=0)
        between = np.linspace(X.min(), X.max(), 200)
        training = np.mean((network(weights, X) - Y) ** 2)
        test = np.mean((network(weights, between) - truth(between)) ** 2) + SIGMA**2
        return {"training": training, "test": test, "largest": np.abs(weights).max()}

    def draw_decay(self, lam: float) -> Frame:
        weights = train(lam, seed=0)
        x = np.linspace(-2.2, 2.2, 200)
        left = br.panel("The trained network", "x", "y", ylim=limits(network(weights, x), [-1.8, 1.8]))
        left.plot(X, Y, **DATA, label="data")
        left.plot(x, network(weights, x), **FIT, label="network")
        left.plot(x, truth(x), **TRUTH, label="truth")
        a, b, _ = weights.reshape(3, UNITS)
        right = br.panel("The columns that it learned", "x", "value", ylim=(-1.1, 1.1))
        right.plot(x, np.tanh(x[:, None] * a + b), color=GREY, linewidth=1.2, label="hidden units")
        return [left, right], self.decayed(lam)

    @cached_property
    def check(self) -> dict[str, float]:
        """Between two trained networks: the change in the loss / sigma², and in PyMC's negative log posterior."""
        lam = SIGMA**2 / self.scale**2
        log_posterior = network_model(X, Y, SIGMA, self.scale).compile_logp(mode="FAST_COMPILE")
        pair = [train(0.01, seed=0), train(0.1, seed=0)]
        losses = [loss_and_gradient(weights, Y, lam)[0] / SIGMA**2 for weights in pair]
        logs = [log_posterior(dict(zip("abw", weights.reshape(3, UNITS), strict=True))) for weights in pair]
        return {"lam": lam, "loss": abs(losses[1] - losses[0]), "pymc": abs(logs[1] - logs[0])}

    # Early stopping, dropout and input noise, on fixed columns.

    @cached_property
    def wave(self) -> tuple[np.ndarray, np.ndarray]:
        x = np.linspace(0, 1, 30)
        return x, np.random.default_rng(2).normal(np.sin(2 * np.pi * x), WAVE_NOISE)

    @cached_property
    def descent(self) -> np.ndarray:
        """The weights after each step downhill on RSS / 2, from 0."""
        x, y = self.wave
        Phi = bumps()(x)
        path = [np.zeros(Phi.shape[1])]
        for _ in range(self.steps[-1]):
            gradient = Phi.T @ (Phi @ path[-1] - y)
            path.append(path[-1] - self.step_size * gradient)
        return np.array(path)

    def draw_stopping(self, steps: int) -> Frame:
        lam = 1 / (self.step_size * steps)
        left = br.panel("Stopped early, or penalised", "x", "y")
        left.plot(*self.wave, **DATA, label="data")
        left.plot(GRID, bumps()(GRID) @ self.descent[steps], **FIT, label="stopped")
        left.plot(GRID, self.map_under(br.Ridge(lam=lam)), **like(POSTERIOR, linewidth=1.2), label="ridge")
        left.set_ylim(limits(*(line.get_ydata() for line in left.lines), [-1.8, 1.8]))

        right = br.panel("Test error during training", "steps", "test error", xscale="log", yscale="log")
        right.plot(self.stopping_errors, **FIT, label="stopped")
        right.axhline(WAVE_NOISE**2, **GUIDE, label="noise")
        mark_stop(right, steps)
        return [left, right], {"lam": lam, "error": self.stopping_errors[steps]}

    @cached_property
    def stopping_errors(self) -> pd.Series:
        counts = np.union1d(np.geomspace(1, self.steps[-1], 60).astype(int), self.steps)
        curves = self.descent[counts] @ bumps()(GRID).T
        return pd.Series(np.mean((curves - np.sin(2 * np.pi * GRID)) ** 2, axis=1) + WAVE_NOISE**2, index=counts)

    def map_under(self, prior: br.Prior) -> np.ndarray:
        regression = br.Regression(prior, bumps(), intercept=False, standardize=False)
        return regression.find_map(*self.wave).predict(GRID)

    @cached_property
    def corrupted(self) -> dict[str, dict[str, Any]]:
        """Least squares on many corrupted copies of the data, beside a prior's MAP on the clean data."""
        rng = np.random.default_rng(1)
        x, y = self.wave
        repeated = np.tile(x, COPIES)
        columns = bumps()(repeated)
        dropped = columns * (rng.random(columns.shape) > self.dropout) / (1 - self.dropout)
        blurred = bumps()(rng.normal(repeated, self.blur))

        def both(Phi: np.ndarray, prior: br.Prior) -> dict[str, Any]:
            trained = bumps()(GRID) @ np.linalg.lstsq(Phi, np.tile(y, COPIES))[0]
            by_prior = self.map_under(prior)
            gap = np.sqrt(np.mean((trained - by_prior) ** 2))
            return {"trained": trained, "prior": by_prior, "gap": gap, "height": np.ptp(trained) / 2}

        slope_prior = br.GradientPenalty(lam=len(x) * self.blur**2)
        return {"dropout": both(dropped, br.Dropout(self.dropout)), "blur": both(blurred, slope_prior)}

    def draw_corrupted(self) -> list[Axes]:
        titles = {"dropout": f"Dropout at rate {self.dropout:g}", "blur": f"Input noise of sd {self.blur:g}"}
        panels = []
        for name, result in self.corrupted.items():
            axes = br.panel(titles[name], "x", "y")
            axes.plot(*self.wave, **DATA, label="data")
            axes.plot(GRID, result["trained"], color=ORANGE, linewidth=5, alpha=0.4, label="corrupted training")
            axes.plot(GRID, result["prior"], **like(POSTERIOR, linewidth=1.2), label="the prior's MAP")
            panels.append(axes)
        return panels

    # An ensemble, and the posterior.

    def curves(self, method: str) -> np.ndarray:
        if method == "the posterior":
            return np.concatenate(posterior(self.scale)["curves"])
        lam = self.faint_decay if method == "new starts, faint decay" else SIGMA**2 / self.scale**2
        trained = [train(lam, seed, dataset=seed if method == "new data sets" else 0) for seed in range(MEMBERS)]
        return np.array([network(weights, WIDE_GRID) for weights in trained])

    @property
    def health(self) -> dict[str, Any]:
        return posterior(self.scale)

    def spread(self, method: str) -> pd.Series:
        sd = self.curves(method).std(axis=0)
        return pd.Series({region: sd[where].mean() for region, where in REGIONS.items()})

    def miss(self, method: str) -> pd.Series:
        distance = np.abs(self.curves(method).mean(axis=0) - truth(WIDE_GRID))
        return pd.Series({region: distance[where].mean() for region, where in REGIONS.items()})

    @property
    def spreads(self) -> pd.DataFrame:
        methods = [*self.ensembles, "the posterior"]
        return pd.DataFrame({method: self.spread(method) for method in methods}).T

    def draw_ensemble(self, method: str) -> Frame:
        members = self.curves(method)
        draws = self.curves("the posterior")
        draws = draws[:: len(draws) // MEMBERS]
        shared = limits(members, draws, Y)
        left = br.panel(f"{MEMBERS} trained networks", "x", "y", ylim=shared)
        left.plot(WIDE_GRID, members.T, color=ORANGE, **MANY, label="networks")
        right = br.panel("One network's posterior", "x", "y", ylim=shared)
        right.plot(WIDE_GRID, draws.T, color=BLUE, **MANY, label=f"{MEMBERS} draws")
        for axes in (left, right):
            axes.plot(X, Y, **like(DATA, markersize=2.5), label="data")
            axes.plot(WIDE_GRID, truth(WIDE_GRID), **TRUTH, label="truth")
        return [left, right], {"spread": self.spread(method), "miss": self.miss(method)}


@cache
def posterior(scale: float) -> dict[str, Any]:
    """The curve of each draw, as (chain, draw, x), and how well the chains agree on those curves."""
    idata = sample(network_model(X, Y, SIGMA, scale), draws=500, target_accept=0.9)
    weights = np.concatenate([idata.posterior[name] for name in "abw"], axis=-1)
    curves = np.apply_along_axis(network, -1, weights, WIDE_GRID)
    r_hat = az.rhat(xr.DataArray(curves[..., ::10], dims=["chain", "draw", "x"], name="curve")).max()
    return {"curves": curves, "r_hat": float(r_hat), "divergences": int(idata.sample_stats["diverging"].sum())}


if __name__ == "__main__":
    publish(Networks)
