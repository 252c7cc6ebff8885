"""What one data set can tell about lam: the picks of cross-validation, LOO, the evidence and the posterior."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError
from bayesreg.common.parallel import each, one_blas_thread
from bayesreg.engines.exact import Hyperposterior
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression, lam_grid
from bayesreg.fitting.training import Training, require_penalty, run_engine
from bayesreg.priors.base import Penalty
from bayesreg.studies import splits
from bayesreg.tables.data import Data


@dataclass(frozen=True, eq=False)
class LamChoice:
    """`curves` has cv_error, loo_error and log_evidence (0 at its peak) along lam; `picks` has each method's lam.

    LOO's shortcut holds only for a plain model, so the others have no loo_error.
    """

    curves: pd.DataFrame
    picks: pd.Series

    def against(self, ensemble: xr.Dataset) -> pd.DataFrame:
        """Each pick beside the ensemble's best lam, with the test error that the ensemble finds there."""
        errors = ensemble["test_error"].sortby("lam")
        lams = errors["lam"].values
        picks = pd.concat([self.picks, pd.Series({"ensemble": lams[errors.values.argmin()]})])
        test_error = np.interp(np.log(picks), np.log(np.maximum(lams, 1e-300)), errors.values)
        return pd.DataFrame({"lam": picks, "test_error": test_error, "excess": test_error / errors.values.min() - 1})


def lam_range(training: Training, around: float, count: int) -> Array:
    """From a penalty too weak to matter to one that flattens the fit, with `around` well inside."""
    data, penalty = training.reduced, training.prior.penalty or Penalty(0, 1)
    ends = [np.abs(data.z @ data.R).max() / penalty.l1] if penalty.l1 else []
    ends += [5 * data.d.max(initial=0) ** 2 / penalty.l2] if penalty.l2 else []
    high = max(min(ends), 3 * around)
    return np.geomspace(max(min(around / 30, high / 300), high * 1e-12), high, count)


def squared_errors(regression: Regression, lams: Array, split: tuple[Data, Data]) -> Array:
    """The MAP's squared errors on the second part, fitted on the first: (lams, rows)."""
    training, test = split
    held = regression.train(training).held()
    return (regression.maps(held, lams).means(held.design.rows_of(test)) - test.y) ** 2


def _loo_error(training: Training, penalty: Penalty, lams: Array) -> Array:
    """mean((r_i / (1 - h_i))²): exact for a Gaussian prior, and for others while the zero weights stay the same."""
    data, X = training.reduced, training.design.matrix(training.data.values)
    U, errors = training.whiten(X) @ data.directions.T / data.d, []
    for lam, w in zip(lams, training.maps(lams)["w"], strict=True):
        if penalty.l1:
            active = data.R[:, w != 0]
            squares, vectors = np.linalg.eigh(active @ active.T)
            seen = squares > 1e-13 * squares.max(initial=0)
            squares, along = squares[seen], U @ vectors[:, seen]
        else:
            squares, along = data.d**2, U
        leverage = along**2 @ (squares / (squares + lam * penalty.l2)) + data.intercept / data.rows
        errors.append(np.mean(((training.data.y - data.offset - X @ w) / np.maximum(1 - leverage, 1e-12)) ** 2))
    return np.array(errors)


def _log_evidence(training: Training, penalty: Penalty, lams: Array, seed: int) -> Array:
    """At the estimated noise. Without a closed form, integrate its slope, with t = lam / sigma²:

    d log p(y | lam) / d log lam = t * (the penalty's prior mean - its posterior mean)
    """
    training = training.with_sigma(training.sigma)
    if training.prior.gaussian:
        return np.array([Hyperposterior(training.problem(lam)).log_evidence for lam in lams])

    def slope(lam: float) -> float:
        problem, t = training.problem(lam), lam / training.sigma**2
        w = run_engine(problem, training.engines()[0], 300, 1, np.random.default_rng(seed), quick=True).posterior["w"]
        costs = t * penalty.of_each((np.arange(4000) + 0.5) / 100 * (problem.scale or 0))
        prior_mean = np.average(costs, weights=np.exp(-costs))
        return float(w.shape[-1] * (prior_mean - t * penalty.of_each(w).mean()))

    slopes = np.array(list(each(slope, lams, total=len(lams), label="Evidence")))
    return np.cumulative_sum((slopes[1:] + slopes[:-1]) / 2 * np.diff(np.log(lams)), include_initial=True)


def choose_lam(
    regression: Regression, X: Any, y: Any, lam: Any = None, *, folds: int = 10, seed: int = 0, **options: Any
) -> LamChoice:
    """Set four ways to choose lam side by side.

    Cross-validation and LOO score the MAP's squared error. The posterior's pick is its median, off the grid. Any other
    scales are held at their posterior medians.

    Args:
        regression: Its prior's own strength is ignored.
        X, y, options: The table, as for `fit`.
        lam: The grid; by default, from too weak to matter to so strong that the fit is flat.

    >>> picks = br.choose_lam(br.Regression(), *br.load_example("diabetes")).picks
    """
    if regression.prior.penalty is None:
        raise InputError(f"The {regression.prior.name} prior has no MAP, so there is no lam to tune: just fit it.")
    # With a unit of 1, each pick means what it would as a given lam.
    regression = replace(regression, prior=regression.prior.with_lam(None).for_target(1.0))
    training = regression.train(regression.prepare(X, y, **options))
    return choose_lam_for(regression.fit_training(training, 1000, 4, "auto", seed), lam, folds, seed)


def choose_lam_for(fit: Fit, lam: Any, folds: int, seed: int) -> LamChoice:
    """`choose_lam`, where the fit with a learned strength is already at hand."""
    regression = fit.estimator
    penalty = require_penalty(regression.prior)
    median = float(np.median(fit.draws("lam")))
    lams = lam_range(fit.held, median, 30) if lam is None else np.unique(lam_grid(lam))
    if lams[0] == 0:
        raise InputError("lam=0 has no evidence: start the grid above 0.")
    held_out = splits.folds(fit.data, folds, seed)
    parts = (split.parts(fit.data) for split in held_out)
    errors = each(partial(squared_errors, regression, lams), parts, total=len(held_out), label="Folds")
    curves = pd.DataFrame(index=pd.Index(lams, name="lam"))
    curves["cv_error"] = sum(fold.sum(axis=1) for fold in errors) / len(splits.tested(held_out))
    picks = {"cross-validation": curves["cv_error"].idxmin()}
    with one_blas_thread():
        if fit.plain:
            curves["loo_error"] = _loo_error(fit.held, penalty, lams)
            picks["LOO"] = curves["loo_error"].idxmin()
        evidence = _log_evidence(fit.held, penalty, lams, seed)
    curves["log_evidence"] = evidence - evidence.max()
    picks |= {"evidence": curves["log_evidence"].idxmax(), "posterior": median}
    return LamChoice(curves, pd.Series(picks, name="lam"))
