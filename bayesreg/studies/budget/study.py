"""From a table, or from fits at hand, to a labelled budget."""

from typing import Any

import numpy as np
import xarray as xr

from bayesreg.common.arrays import generator
from bayesreg.common.errors import InputError, require_positive, require_probability
from bayesreg.common.parallel import one_blas_thread
from bayesreg.fitting.estimator import resolve_seed
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression
from bayesreg.studies.budget.plan import Plan
from bayesreg.studies.budget.refits import HeldModel
from bayesreg.studies.budget.simulation import Simulator
from bayesreg.studies.budget.truths import Truths
from bayesreg.studies.budget.worlds import DRAWS, Worlds
from bayesreg.tables.data import Data

NOT_A_REGRESSION = "An error budget needs a br.Regression. For any other model, use br.decompose on a br.Resampling."


def error_budget(
    regression: Regression,
    X: Any,
    y: Any,
    *,
    prob: float = 0.9,
    seed: int | None = 0,
    seconds: float = 1.0,
    **options: Any,
) -> xr.Dataset:
    """Where a model's squared error on new rows comes from, and how it would fall with more rows.

        test error = noise + bias² + variance

    The truth is unknown, so plausible ones are drawn from the posterior of a flexible model, with curves and
    interactions. The model is refitted to tables that are simulated from each.

    Args:
        regression: The model whose posterior mean is judged.
        X: The predictors, as for `fit`.
        y: The target, as for `fit`.
        prob: The level of the intervals.
        seed: Sets the fits and the simulated tables.
        seconds: Roughly how long to simulate for, beyond the fits. More gives steadier figures.
        options: How to read the table, as for `fit`: `groups`, `time`, `weights`, `categorical` and the rest. With
            groups or time, the error is that for a new group or a later row; with `log_target`, that of log(y).

    Returns:
        `noise`, `bias2`, `variance` and `posterior_variance` at the table's size. Along `n`, up to 4 times its rows,
        `test_error` and `gain`, the share of today's error that so many rows would remove. Each has a `_lower` and
        an `_upper`. The attributes say what the errors are of.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> budget = br.error_budget(br.Regression(), X[["bmi", "bp"]], y, seconds=0.1)
        >>> bool(budget["noise"] > 10 * budget["variance"])
        True
        >>> budget["n"].values.tolist()
        [110, 221, 442, 884, 1768]
    """
    if not isinstance(regression, Regression):
        raise InputError(NOT_A_REGRESSION)
    require_probability("prob", prob)
    require_positive("seconds", seconds)
    seed = resolve_seed(seed)
    fit = regression.fit(X, y, seed=seed, **options)
    flexible = Regression(noise=regression.noise, smooth=True, interactions=True, unpenalized=regression.unpenalized)
    flexible_fit = fit if flexible == regression else flexible.refit(fit.data, seed, DRAWS)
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
        worlds = Worlds.of(flexible_fit)
        truths = Truths.draw(fit, flexible_fit, plan.truths, seed)
        simulator = Simulator(HeldModel(fit), worlds.inputs, truths, plan, generator(seed))
        variables = simulator.run(worlds.missed_shares, prob)
    attrs = _meaning(fit.data)
    attrs |= {"prob": prob, "seed": seed, "truths": plan.truths, "datasets": plan.tables}
    attrs["flexible_share"] = worlds.flexible_share
    return xr.Dataset(variables, coords={"n": plan.sizes}, attrs=attrs)


def _meaning(data: Data) -> dict[str, str | float]:
    error_for = "a new row"
    if data.groups is not None:
        error_for = "a new group"
    elif data.time is not None:
        error_for = "a later row"
    scale = "log" if data.logged else "own units"
    return {"target": data.response, "scale": scale, "error_for": error_for, "rows": len(data.y)}
