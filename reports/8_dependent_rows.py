"""Lesson 8: what breaks when rows share their noise, and why pooling and smoothing are the ridge again."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pymc as pm
from course.drawing import (
    BLUE,
    CIRCLES,
    DATA,
    FIT,
    GREY,
    GUIDE,
    ORANGE,
    POSTERIOR,
    SQUARES,
    TRUTH,
    Frame,
    like,
    limits,
    mark_stop,
    stops_around,
)
from course.prose import publish
from course.running import sample
from course.settings import Between
from matplotlib.axes import Axes

import bayesreg as br

PATIENTS = 30
MONTHS = 100
TRIALS = 50
SIGMA = 1.0


def patients_model(patient: np.ndarray, y: np.ndarray) -> pm.Model:
    with pm.Model() as model:
        intercept = pm.Normal("intercept", mu=0, sigma=10)
        tau = pm.HalfNormal("tau", sigma=3)  # how much patients differ
        sigma = pm.HalfNormal("sigma", sigma=3)  # how much one patient's visits differ
        z = pm.Normal("z", mu=0, sigma=1, shape=len(set(patient)))
        u = tau * z  # each patient's offset, non-centred
        pm.Normal("y", mu=intercept + u[patient], sigma=sigma, observed=y)
    return model


def fit_visits(table: pd.DataFrame, groups: str | None) -> br.Fit:
    columns = ["dose", groups] if groups else ["dose"]
    regression = br.Regression(unpenalized=["dose"])
    return regression.fit(table[columns], table["y"], groups=groups)


def fit_months(table: pd.DataFrame, time: str | None) -> br.Fit:
    columns = ["dose", time] if time else ["dose"]
    return br.Regression(unpenalized=["dose"]).fit(table[columns], table["y"], time=time)


@dataclass(frozen=True)
class DependentRows:
    visits: Annotated[int, Between(2, 50)] = 8  # by each patient
    tau: Annotated[float, Between(0, 3)] = 1.0  # the sd of the patients' own offsets
    rho: Annotated[float, Between(0, 0.95)] = 0.8  # the correlation between one month and the next

    patients = PATIENTS
    months = MONTHS
    trials = TRIALS
    sigma = SIGMA
    pooling_taus = (0.05, 0.2, 0.4, 0.7, 1.0, 2.0, 10.0)

    # Repeat visits.

    @property
    def worth(self) -> float:
        """How many independent rows would give the average the same variance."""
        variance_of_average = (self.tau**2 + SIGMA**2 / self.visits) / PATIENTS
        return (self.tau**2 + SIGMA**2) / variance_of_average

    @property
    def by_patient(self) -> dict[str, dict[str, Any]]:
        return visit_trials(self.visits, self.tau)

    def draw_visits(self) -> Axes:
        table = visits_table(self.visits, self.tau, seed=0)
        axes = br.panel("One trial", "dose", "outcome")
        ranges = table.groupby("dose")["y"].agg(["min", "max"])
        axes.vlines(ranges.index, ranges["min"], ranges["max"], color=GREY, linewidth=1, label="one patient")
        axes.plot(table["dose"], table["y"], **like(DATA, markersize=2), label="visits")
        return axes

    def draw_intervals(self, results: dict[str, dict[str, Any]], titles: list[str]) -> list[Axes]:
        shared = limits(*(result[end] for result in results.values() for end in ("lower", "upper")))
        trials = np.arange(1, TRIALS + 1)
        panels = []
        for result, title in zip(results.values(), titles, strict=True):
            axes = br.panel(title, "trial", "effect of the dose", ylim=shared)
            wrong = result["wrong"]
            lower = result["lower"]
            upper = result["upper"]
            axes.vlines(trials[~wrong], lower[~wrong], upper[~wrong], color=BLUE, linewidth=1, label="holds the truth")
            axes.vlines(trials[wrong], lower[wrong], upper[wrong], color=ORANGE, linewidth=3, label="false alarm")
            axes.axhline(0, **TRUTH, label="truth")
            panels.append(axes)
        return panels

    # Partial pooling.

    @property
    def clinic(self) -> dict[str, Any]:
        return clinic()

    def pooled(self, tau: float) -> np.ndarray:
        """The ridge's estimate of each patient's offset."""
        counts = self.clinic["counts"]
        return self.clinic["averages"] * counts / (counts + SIGMA**2 / tau**2)

    def pooling_error(self, tau: float) -> float:
        """Averaged over all the patients that the clinic might have had."""
        kept = self.clinic["counts"] / (self.clinic["counts"] + SIGMA**2 / tau**2)
        return np.mean((1 - kept) ** 2 * self.clinic["true_tau"] ** 2 + kept**2 * SIGMA**2 / self.clinic["counts"])

    def draw_pooling(self, tau: float) -> Frame:
        counts = self.clinic["counts"]
        places = np.arange(len(counts))
        left = br.panel("Each patient's offset", "that patient's number of visits", "offset")
        left.vlines(places, self.clinic["averages"], self.pooled(tau), color=GREY, linewidth=1)
        left.plot(places, self.clinic["averages"], **SQUARES, linestyle="none", label="own average")
        left.plot(places, self.pooled(tau), **CIRCLES, linestyle="none", label="pooled estimate")
        left.axhline(0, **GUIDE)
        left.set_xticks([places[counts == count].mean() for count in np.unique(counts)], np.unique(counts))

        taus = np.geomspace(self.pooling_taus[0], self.pooling_taus[-1], 60)
        right = br.panel("How far from the true offsets", "prior scale τ", "mean squared error", xscale="log")
        right.plot(taus, list(map(self.pooling_error, taus)), **POSTERIOR, label="error")
        right.axvline(self.clinic["true_tau"], **TRUTH, label="true τ")
        mark_stop(right, tau)
        kept = counts / (counts + SIGMA**2 / tau**2)
        return [left, right], {"lam": SIGMA**2 / tau**2, "fewest": kept[0], "most": kept[-1]}

    # A series.

    @property
    def by_month(self) -> dict[str, dict[str, Any]]:
        return month_trials(self.rho)

    def draw_months(self) -> Axes:
        table = months_table(self.rho, seed=0)
        axes = br.panel("Two unrelated series", "month", "value")
        axes.plot(table["month"], table["dose"], **like(FIT, linewidth=1.2), label="dose")
        axes.plot(table["month"], table["y"], **like(POSTERIOR, linewidth=1.2), label="outcome")
        return axes

    # Smoothing.

    @cached_property
    def trend(self) -> pd.DataFrame:
        truth = 2 * np.sin(np.linspace(0, 3 * np.pi, MONTHS))
        return pd.DataFrame({"truth": truth, "y": np.random.default_rng(1).normal(truth, SIGMA)})

    def smoothed(self, lam: float) -> np.ndarray:
        bends = np.diff(np.eye(MONTHS), n=2, axis=0)
        return np.linalg.solve(np.eye(MONTHS) + lam * bends.T @ bends, self.trend["y"])

    def smoothing_error(self, log_lam: float) -> float:
        return np.mean((self.smoothed(np.exp(log_lam)) - self.trend["truth"]) ** 2)

    @cached_property
    def best_smoothing(self) -> float:
        return min(np.arange(-3, 16, 0.5).tolist(), key=self.smoothing_error)

    @property
    def smoothing_stops(self) -> list[float]:
        return stops_around(self.best_smoothing, range(-3, 16, 3))

    def draw_smoothing(self, log_lam: float) -> Frame:
        axes = br.panel("A penalty on bends", "month", "outcome")
        axes.plot(self.trend["y"], **like(DATA, markersize=2.5), label="data")
        axes.plot(self.smoothed(np.exp(log_lam)), **POSTERIOR, label="MAP")
        axes.plot(self.trend["truth"], **TRUTH, label="truth")
        return [axes], {"error": self.smoothing_error(log_lam)}

    @cached_property
    def learned_smoothing_error(self) -> float:
        X = pd.DataFrame({"x": np.linspace(0, 1, MONTHS)})
        fit = br.Regression(smooth=["x"]).fit(X, self.trend["y"], time=None)
        return np.mean((fit.predict(X)["mean"] - self.trend["truth"]) ** 2)


def visits_table(visits: int, tau: float, seed: int) -> pd.DataFrame:
    """Each patient has one dose, which has no effect."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(PATIENTS), visits)
    doses = rng.normal(size=PATIENTS)
    offsets = rng.normal(0, tau, PATIENTS)
    return pd.DataFrame({"patient": patient, "dose": doses[patient], "y": rng.normal(offsets[patient], SIGMA)})


def months_table(rho: float, seed: int) -> pd.DataFrame:
    """Two series that drift, each on its own."""
    values = np.random.default_rng(seed).normal(size=(MONTHS, 2))
    for month in range(1, MONTHS):
        values[month] = rho * values[month - 1] + np.sqrt(1 - rho**2) * values[month]
    return pd.DataFrame(values, columns=["dose", "y"]).assign(month=np.arange(MONTHS))


def false_alarms(fits: list[br.Fit]) -> dict[str, Any]:
    lower, upper = np.transpose([fit.coefficients().loc["dose", ["lower", "upper"]].astype(float) for fit in fits])
    wrong = (lower > 0) | (upper < 0)
    return {"lower": lower, "upper": upper, "wrong": wrong, "rate": wrong.mean(), "width": np.mean(upper - lower)}


@cache
def visit_trials(visits: int, tau: float) -> dict[str, dict[str, Any]]:
    tables = [visits_table(visits, tau, seed) for seed in range(TRIALS)]
    naive = false_alarms([fit_visits(table, groups=None) for table in tables])
    aware = false_alarms([fit_visits(table, groups="patient") for table in tables])
    return {"naive": naive, "aware": aware}


@cache
def month_trials(rho: float) -> dict[str, dict[str, Any]]:
    tables = [months_table(rho, seed) for seed in range(TRIALS)]
    naive = false_alarms([fit_months(table, time=None) for table in tables])
    aware = false_alarms([fit_months(table, time="month") for table in tables])
    return {"naive": naive, "aware": aware}


@cache
def clinic() -> dict[str, Any]:
    """Patients who came different numbers of times, and what PyMC learns of their spread."""
    rng = np.random.default_rng(1)
    true_tau = 0.7
    counts = np.repeat([1, 2, 5, 20], 7)
    patient = np.repeat(np.arange(len(counts)), counts)
    y = rng.normal(rng.normal(0, true_tau, len(counts))[patient], SIGMA)
    taus = sample(patients_model(patient, y)).posterior["tau"]
    averages = np.bincount(patient, y) / counts
    return {"counts": counts, "averages": averages, "true_tau": true_tau, "tau": np.quantile(taus, [0.05, 0.5, 0.95])}


if __name__ == "__main__":
    publish(DependentRows)
