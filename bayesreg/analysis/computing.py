"""Every statistic behind the report on a table, with each study sized to what the table can afford."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesreg.analysis.nuts_check import MOST_COLUMNS, NutsCheck
from bayesreg.common.arrays import Array
from bayesreg.engines.convergence import Convergence
from bayesreg.engines.problem import Draws
from bayesreg.fitting.base import BaseFit, Estimator
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.fitting.training import Training
from bayesreg.predictions.log_target import in_own_units
from bayesreg.studies import checks, splits
from bayesreg.studies.compare import Comparison, compare
from bayesreg.studies.ensemble.decompose import decompose
from bayesreg.studies.ensemble.problems import Resampling
from bayesreg.studies.holdout import HeldOut, held_out_scores
from bayesreg.studies.standard_errors import standard_errors
from bayesreg.studies.strength import LamChoice, choose_lam_for, lam_range
from bayesreg.tables.data import Data

PROB = 0.9
STUDY_ROWS = 20_000
BUDGET_SECONDS = 8  # for one study of one model, by `refit_seconds`; each has a floor that it keeps regardless
SHOWN_FEATURES = 20


@dataclass(eq=False)
class Strength:
    """A regression's learned penalty, and what other penalties would have done."""

    lam: Array  # the 5%, 50% and 95% points of its posterior
    effective_parameters: float
    directions: int  # the design's rank: the most that effective_parameters could be
    along_lam: xr.Dataset
    path: pd.DataFrame | None = None  # on the design's scale
    choice: LamChoice | None = None
    map_errors: xr.Dataset | None = None


@dataclass(eq=False)
class Analysis:
    """Dicts are by model name. From `strengths` on, they hold the built-in regressions only."""

    data: Data
    seed: int
    fits: dict[str, BaseFit]
    comparison: Comparison
    study_rows: int
    held_out: dict[str, HeldOut] = field(default_factory=dict)
    ensembles: dict[str, xr.Dataset] = field(default_factory=dict)
    strengths: dict[str, Strength] = field(default_factory=dict)
    errors: dict[str, pd.DataFrame] = field(default_factory=dict)
    sensitivity: dict[str, pd.DataFrame] = field(default_factory=dict)
    misfits: list[checks.Misfit] = field(default_factory=list)
    # The NUTS check: filled in last, by `add_nuts`. Where it is empty, `nuts_skipped` says why.
    nuts: dict[str, tuple[pd.DataFrame, Convergence]] = field(default_factory=dict)
    nuts_skipped: str | None = None

    @property
    def regressions(self) -> dict[str, Fit]:
        return {name: fit for name, fit in self.fits.items() if isinstance(fit, Fit)}

    @property
    def with_coefficients(self) -> dict[str, Any]:
        return {name: fit for name, fit in self.fits.items() if getattr(fit, "has_coefficients", True)}

    @property
    def best(self) -> str:
        return self.comparison.table.index[0]

    @property
    def first(self) -> Fit:
        return next(iter(self.regressions.values()))

    @property
    def target_sd(self) -> float:
        """In the target's own units, as held-out errors are."""
        return float(in_own_units(self.data.y, self.data.logged).std())

    @property
    def shown(self) -> list[int]:
        return checks.largest_effects(list(self.regressions.values()), SHOWN_FEATURES)

    @property
    def shown_names(self) -> list[str]:
        return [self.first.design.names[index] for index in self.shown]

    def add_nuts(self, check: NutsCheck | None) -> None:
        if self.nuts_skipped or check is None:
            return
        found: dict[str, Draws] | str = check.result()
        if isinstance(found, str):
            self.nuts_skipped = f"NUTS failed ({found})"
            return
        for name, draws in found.items():
            fit = self.regressions[name]
            convergence = Convergence.of(draws.learned(fit.held.problem()), int(draws.stats["diverging"].sum()))
            self.nuts[name] = checks.agreement(fit, draws), convergence


def _affordable(seconds_each: float, least: int, most: int) -> int:
    return int(np.clip(BUDGET_SECONDS / seconds_each, least, most))


def _strength(fit: Fit, table: Data, count: int, datasets: int, seed: int) -> Strength:
    regression, lam = fit.estimator, np.quantile(fit.draws("lam"), [(1 - PROB) / 2, 0.5, (1 + PROB) / 2])
    training = fit.held
    moved = training.whitened_weights(fit.predictive.w[:, fit.design.plain]) @ training.reduced.R.T
    effective = min(float(moved.var(axis=0).sum() / np.mean(fit.predictive.sigma**2)), moved.shape[1])
    studied = training if len(table.y) == len(fit.data.y) else regression.train(table).held()
    problem, coarse = Resampling(table), lam_range(studied, lam[1], count)
    options: dict[str, Any] = {"datasets": datasets, "seed": seed, "prob": PROB}
    estimators = ["map", "mean"] if fit.map else ["mean"]
    along_lam = decompose(regression, problem, coarse, estimator=estimators, draws=200, **options)
    strength = Strength(lam, effective, moved.shape[1], along_lam)
    if fit.map:
        lams, fine = lam_range(training, lam[1], 60), lam_range(studied, lam[1], 3 * count)
        strength.path = pd.DataFrame(training.maps(lams)["w"], index=lams, columns=fit.design.coords["feature"])
        learned = fit if studied is training else regression.refit(table, seed)
        strength.choice = choose_lam_for(learned, fine, 10, seed)
        strength.map_errors = decompose(regression, problem, fine, posterior=False, **options)
    return strength


def analyse(
    models: dict[str, Estimator[Any]],
    data: Data,
    *,
    engine: str = "auto",
    draws: int = 1000,
    seed: int = 0,
    check: NutsCheck | None = None,
    announce: Callable[[str], None] = lambda step: None,
) -> Analysis:
    """`check` is left sampling: `add_nuts` collects it."""
    models = {name: m.for_target(data.y) if isinstance(m, Regression) else m for name, m in models.items()}
    trainings = {name: model.train(data) for name, model in models.items() if isinstance(model, Regression)}
    columns, skipped = max((len(training.design.kept) for training in trainings.values()), default=0), None
    if engine == "nuts" or not trainings:
        skipped = "the fits above are themselves from NUTS"
    elif check is None:
        skipped = "it was turned off"
    elif not all(isinstance(training, Training) for training in trainings.values()):
        skipped = "it is slow on a model with terms, groups, time or other noise"
    elif any(training.stand_in == "noiseless" for training in trainings.values()):
        skipped = "with no noise, the posterior is a point"
    elif columns > MOST_COLUMNS:
        skipped = f"it is slow above {MOST_COLUMNS} columns, and this design has {columns:,}"
    else:
        check.submit({name: training.held().problem() for name, training in trainings.items()}, seed)
    if skipped and check:
        check.process.kill()

    fits: dict[str, BaseFit] = {}
    for name, model in models.items():
        announce(f"Fitting {name}")
        if isinstance(model, Regression):
            fits[name] = model.fit_training(trainings[name], draws, 4, engine, seed)
        else:
            fits[name] = model.fit_data(data, draws=draws, chains=4, engine="auto", seed=seed)
    announce("Comparing by LOO")
    table = splits.smaller_table(data, STUDY_ROWS, seed)
    found = Analysis(data, seed, fits, compare(fits), len(table.y), nuts_skipped=skipped)

    # The regressions share their sizes, and so their folds and resamples: differences between them are paired.
    seconds = {name: fit.refit_seconds * len(table.y) / len(data.y) for name, fit in fits.items()}
    shared = max((seconds[name] for name in trainings), default=0)
    folds, lams = 10 if max(seconds.values()) < 1.5 else 5, 10 if shared < 1 else 6
    for name, fit in fits.items():
        announce(f"Cross-validating and resampling {name}")
        binned = name in found.comparison.binned
        found.held_out[name] = held_out_scores(fit.estimator, table, folds=folds, prob=PROB, seed=seed, binned=binned)
        datasets = _affordable(lams * shared / 3 if name in trainings else seconds[name] / 2, 10, 40)
        options: dict[str, Any] = {"datasets": datasets, "estimator": "mean", "draws": 200, "prob": PROB, "seed": seed}
        found.ensembles[name] = decompose(fit.estimator, Resampling(table), **options)
        if isinstance(fit, Fit):
            found.strengths[name] = _strength(fit, table, lams, datasets, seed)
            found.errors[name] = standard_errors(fit)
            found.sensitivity[name] = checks.prior_sensitivity(fit)
    if trainings:
        found.misfits = checks.misfits(found.first)
    return found
