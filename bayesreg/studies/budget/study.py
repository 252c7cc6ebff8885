"""Refit a model to tables simulated from plausible truths, and split its error against each (PRML eq. 3.41):

    test error = noise + bias² + variance

A figure is the median over the truths, and its interval is their spread.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from bayesreg.common.arrays import Array, generator, subsample
from bayesreg.common.errors import InputError, require_positive, require_probability
from bayesreg.common.parallel import one_blas_thread, progress
from bayesreg.fitting.base import resolve_seed
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.studies.budget.inputs import Inputs
from bayesreg.studies.budget.plan import Plan
from bayesreg.studies.budget.refits import HeldModel
from bayesreg.studies.budget.truths import Truths, bent_share
from bayesreg.tables.data import Data

POSTERIOR_DRAWS = 1000
NOT_A_REGRESSION = "An error budget needs a br.Regression. For any other model, use br.decompose on a br.Resampling."


def error_budget(
    regression: Regression,
    X: Any,
    y: Any,
    *,
    prob: float = 0.9,
    seed: int | None = 0,
    seconds: float = 1.0,
    log_target: bool = False,
    groups: str | None = "auto",
    time: str | None = "auto",
    weights: Any = None,
    categorical: Sequence[str] = (),
    **options: Any,
) -> xr.Dataset:
    """Where a model's squared error on new rows comes from, and how it would fall with more rows.

    The truth is unknown, so plausible ones are drawn from the posterior of a flexible model, with curves and
    interactions. Whatever that model misses counts as noise.

    Args:
        regression: The model whose posterior mean is judged.
        X, y: The table, as for `fit`.
        prob: The level of the intervals.
        seed: Sets the fits and the simulated tables.
        seconds: Roughly how long to simulate for, beyond the fits. More gives steadier figures.
        log_target: As for `fit`. The errors are then those of log(y).
        groups, time, weights, categorical: As for `fit`, as are the other options for reading the table. With groups
            or time, the error is that for a new group or a later row.

    Returns:
        `noise`, `bias2`, `variance` and `posterior_variance` at the table's size; and along `n`, up to 4 times its
        rows, `test_error` and `gain`, the share of today's error that so many rows would remove. Each has a `_lower`
        and an `_upper`. The attributes say what the errors are of.

    >>> budget = br.error_budget(br.Regression(), *br.load_example("diabetes"))
    >>> bool(budget["noise"] > 10 * budget["variance"])
    True
    """
    if not isinstance(regression, Regression):
        raise InputError(NOT_A_REGRESSION)
    require_probability("prob", prob)
    require_positive("seconds", seconds)
    seed = resolve_seed(seed)
    roles = {"groups": groups, "time": time, "weights": weights, "categorical": categorical}
    fit = regression.fit(X, y, seed=seed, log_target=log_target, **roles, **options)
    flexible = Regression(noise=regression.noise, smooth=True, interactions=True, unpenalized=regression.unpenalized)
    flexible_fit = fit if flexible == regression else flexible.refit(fit.data, seed)
    return budget_for(fit, flexible_fit, prob=prob, seed=seed, seconds=seconds)


def budget_for(fit: Fit, flexible_fit: Fit, *, prob: float = 0.9, seed: int = 0, seconds: float = 0.5) -> xr.Dataset:
    """`error_budget` from fits at hand, which may be one and the same. The truths take the flexible fit's noise."""
    if not (isinstance(fit, Fit) and isinstance(flexible_fit, Fit)):
        raise InputError(NOT_A_REGRESSION)
    if fit.data.columns != flexible_fit.data.columns or not np.array_equal(fit.data.y, flexible_fit.data.y):
        raise InputError("The two fits must be of the same table, with the target on the same scale.")
    if fit.noiseless:
        raise InputError("The predictors fit the target exactly, so there is no error to account for.")
    plan = Plan.of(fit, flexible_fit, seconds)
    with one_blas_thread():
        share = bent_share(flexible_fit)
        truths = Truths.draw(fit, flexible_fit, plan.truths, share, seed)
        study = Study(HeldModel(fit), Inputs.learn(fit.data, seed), truths, plan, generator(seed))
        variables = study.run(prob)
    attrs = _meaning(fit.data) | {"prob": prob, "seed": seed, "truths": plan.truths, "datasets": plan.tables}
    return xr.Dataset(variables, coords={"n": plan.sizes}, attrs=attrs | {"bent_share": share})


def _meaning(data: Data) -> dict[str, Any]:
    error_for = "a new row"
    if data.groups is not None:
        error_for = "a new group"
    elif data.time is not None:
        error_for = "a later row"
    scale = "log" if data.logged else "own units"
    return {"target": data.response, "scale": scale, "error_for": error_for, "rows": len(data.y)}


@dataclass(frozen=True, eq=False)
class Study:
    model: HeldModel
    inputs: Inputs
    truths: Truths
    plan: Plan
    rng: np.random.Generator

    def run(self, prob: float) -> dict[str, Any]:
        """The result's variables."""
        plan = self.plan
        new_rows = self.inputs.new_rows(plan.test_points, self.rng)
        functions, noise = self.truths.at_new_rows(new_rows, plan.rows)
        X = _with_constant(self.model.fit.design.matrix(new_rows.values))
        scorer = Scorer(X, functions)

        refits = {}
        with progress("Simulated tables", sum(map(plan.tables_at, plan.sizes))) as bar:
            for size in plan.sizes:
                found = []
                for _ in range(plan.tables_at(size)):
                    found.append(self._refit_each_truth(size))
                    bar.update()
                refits[size] = np.stack(found, axis=2)
        errors = noise + np.array([scorer.error(refits[size]) for size in plan.sizes])
        today = errors[plan.sizes.index(plan.rows)]
        variance = scorer.variance(refits[plan.rows])
        parts = {"noise": noise, "bias2": today - noise - variance, "variance": variance}

        # Medians do not add up, so the curve is made to pass through the sum of the parts.
        centres = {name: max(np.median(values), 0) for name, values in parts.items()}
        curve = sum(centres.values()) + np.mean(errors - today, axis=1)
        # The inputs are themselves known from only so many rows. So each truth weighs them anew: a Bayesian bootstrap.
        emphasis = self.rng.dirichlet(np.full(plan.test_points, plan.rows / plan.test_points), len(noise))
        doubt = np.vecdot(emphasis - 1 / plan.test_points, scorer.squares_of_mean(refits[plan.rows]))
        parts["bias2"] = parts["bias2"] + doubt
        variables: dict[str, Any] = {}
        for name, values in parts.items():
            variables |= _with_interval(name, centres[name], values.clip(0), prob)
        distances = scorer.spread_of_posterior(self.model.fit)
        variables |= _with_interval("posterior_variance", distances.mean(), distances, prob)
        variables |= _with_interval("test_error", curve, errors + doubt, prob)
        return variables | _with_interval("gain", 1 - curve / sum(centres.values()), 1 - errors / today, prob)

    def _refit_each_truth(self, size: int) -> Array:
        """(2 chains, truths, 1 + design columns), from one simulated table of each truth."""
        teams = self.plan.teams
        rows = min(size, self.plan.most_rows)
        worth = size / rows
        found = np.empty((2, len(self.truths), 1 + len(self.model.fit.design.kept)))
        for team in range(teams):
            sample = self.inputs.table(rows, self.rng)
            problem = self.model.on(sample)
            function, noise, effects = self.truths.every(teams, team).simulate(sample, self.rng)
            targets = function + effects + self.model.as_gaussian(problem, noise)
            if worth > 1:  # a row that stands for several has the scatter of their mean
                limit = self._limits[team::teams] @ _with_constant(problem.X).T
                targets = limit + (targets - limit) / np.sqrt(worth)
            found[:, team::teams] = self.model.posterior_means(problem, targets, worth, self.rng)
        return found

    @cached_property
    def _limits(self) -> Array:
        """The weights that the model would reach on each truth with no end of rows."""
        sample = self.inputs.table(3 * self.plan.most_rows, self.rng)
        return self.model.least_squares(self.model.on(sample), self.truths.simulate(sample, self.rng)[0])


@dataclass(frozen=True, eq=False)
class Scorer:
    """Mean squares over new rows, for each truth. Refits come as (2 chains, truths, tables, weights).

    A square is taken as the product of the two chains' values, in which the sampler's own noise averages out.
    """

    X: Array
    functions: Array  # (truths, rows)

    @cached_property
    def _root(self) -> Array:
        """A stand-in for X with few rows, on which |root @ w|² is the mean of (X @ w)²."""
        return np.linalg.qr(self.X, mode="r") / np.sqrt(len(self.X))

    def _scatter(self, refits: Array) -> Array:
        """The sum of squares of the refits about their mean."""
        first, second = np.tensordot(refits - refits.mean(axis=2, keepdims=True), self._root.T, axes=1)
        return np.sum(first * second, axis=(1, 2))

    def variance(self, refits: Array) -> Array:
        return self._scatter(refits) / (refits.shape[2] - 1)

    def squares_of_mean(self, refits: Array) -> Array:
        """The average refit's squared error, (truths, rows)."""
        first, second = refits.mean(axis=2) @ self.X.T - self.functions
        return first * second

    def error(self, refits: Array) -> Array:
        """bias² + variance."""
        return self.squares_of_mean(refits).mean(axis=1) + self._scatter(refits) / refits.shape[2]

    def spread_of_posterior(self, fit: Fit) -> Array:
        """For some of the fit's draws, the mean squared distance from its posterior mean."""
        some = fit.predictive.take(subsample(len(fit.predictive), POSTERIOR_DRAWS))
        weights = np.column_stack([some.intercept, some.w])
        return np.sum(((weights - weights.mean(axis=0)) @ self._root.T) ** 2, axis=1)


def _with_constant(X: Array) -> Array:
    return np.column_stack([np.ones(len(X)), X])


def _with_interval(name: str, centre: Any, values: Array, prob: float) -> dict[str, Any]:
    """`values` ends with an axis of draws. Weibull's quantiles cover as they should, however few those are."""
    lower, upper = np.quantile(values, [(1 - prob) / 2, (1 + prob) / 2], axis=-1, method="weibull")
    dims = ("n",) if np.ndim(centre) else ()
    ends = {name: centre, f"{name}_lower": np.minimum(lower, centre), f"{name}_upper": np.maximum(upper, centre)}
    return {label: (dims, value) for label, value in ends.items()}
