"""What one data set can tell about lam: the picks of cross-validation, LOO, the evidence and the posterior."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError
from bayesreg.common.parallel import each, one_blas_thread
from bayesreg.engines.exact import Hyperposterior
from bayesreg.fitting.estimator import resolve_seed
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.regression import Regression, lam_grid
from bayesreg.fitting.training import Training, require_penalty, run_engine
from bayesreg.priors.base import Penalty
from bayesreg.studies import splits
from bayesreg.studies.rotated import singular_vectors
from bayesreg.tables.data import Data

PRIOR_GRID = (np.arange(4000) + 0.5) / 100  # a weight's size, in scales, for the midpoint rule


@dataclass(frozen=True, eq=False)
class LamChoice:
    """What `choose_lam` returns.

    Attributes:
        curves: Along lam: `cv_error`, `log_evidence`, which is 0 at its peak, and for a plain model `loo_error`.
        picks: Each method's lam.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> br.choose_lam(br.Regression(), X, y, lam=[1, 30, 1000], folds=3).curves.shape
        (3, 3)
    """

    curves: pd.DataFrame
    picks: pd.Series

    def against(self, ensemble: xr.Dataset) -> pd.DataFrame:
        """Judge each pick by an ensemble, which knows what one data set cannot.

        Args:
            ensemble: What `decompose` returned for a grid of lam.

        Returns:
            A row for each pick and for the ensemble's own best: its `lam`, the `test_error` that the ensemble finds
            there, and the share by which that is in `excess` of the least.

        Example:
            >>> import bayesreg as br
            >>> line = br.Simulation(lambda X: X[:, 0], lambda rng, n: rng.normal(size=(n, 3)), noise=1)
            >>> ensemble = br.decompose(br.Regression(), line, lam=[0.1, 3, 100], posterior=False)
            >>> choice = br.choose_lam(br.Regression(), *line.sample(), folds=3)
            >>> float(choice.against(ensemble).loc["ensemble", "excess"])
            0.0
        """
        errors = ensemble["test_error"].sortby("lam")
        lams = errors["lam"].values
        picks = pd.concat([self.picks, pd.Series({"ensemble": lams[errors.values.argmin()]})])
        test_error = np.interp(np.log(picks), np.log(np.maximum(lams, 1e-300)), errors.values)
        return pd.DataFrame({"lam": picks, "test_error": test_error, "excess": test_error / errors.values.min() - 1})


def lam_range(training: Training, around: float, count: int) -> Array:
    """From a penalty too weak to matter to one that flattens the fit, with `around` well inside."""
    data = training.reduced
    penalty = require_penalty(training.prior)
    flattening = []
    if penalty.l1:  # from here up, every weight is 0
        flattening.append(np.abs(data.z @ data.R).max() / penalty.l1)
    if penalty.l2:  # here even the best known direction keeps only a sixth
        flattening.append(5 * data.d.max(initial=0) ** 2 / penalty.l2)
    high = max(min(flattening), 3 * around)
    low = max(min(around / 30, high / 300), high * 1e-12)
    return np.geomspace(low, high, count)


def _summed_errors(regression: Regression, data: Data, lams: Array, fold: splits.Split) -> Array:
    """At each lam, the MAP's sum of squared errors on the fold's test rows."""
    training, test = fold.parts(data)
    held = regression.train(training).held()
    errors = regression.maps(held, lams).means(held.design.rows_of(test)) - test.y
    return np.sum(errors**2, axis=1)


def _loo_error(training: Training, penalty: Penalty, lams: Array) -> Array:
    """mean((r_i / (1 - h_i))²): exact for a Gaussian prior, and for others while the zero weights stay the same."""
    data = training.reduced
    X = training.design.matrix(training.data.values)
    U = training.whiten(X) @ data.directions.T / data.d
    errors = []
    for lam, w in zip(lams, training.maps(lams)["w"], strict=True):
        along = U
        d = data.d
        if penalty.l1:  # only the columns whose weights are not 0 follow a row
            vectors, d = singular_vectors(data.R[:, w != 0])
            along = U @ vectors
        leverage = along**2 @ (d**2 / (d**2 + lam * penalty.l2)) + data.intercept / data.rows
        residuals = training.data.y - data.offset - X @ w
        errors.append(np.mean((residuals / np.maximum(1 - leverage, 1e-12)) ** 2))
    return np.array(errors)


def _log_evidence(training: Training, penalty: Penalty, lams: Array, seed: int) -> Array:
    """At the estimated noise. Without a closed form, integrate its slope, with t = lam / sigma²:

    d log p(y | lam) / d log lam = t * (the penalty's prior mean - its posterior mean)
    """
    training = training.with_sigma(training.sigma)
    if training.prior.gaussian:
        return np.array([Hyperposterior(training.problem(lam)).log_evidence for lam in lams])

    def slope(lam: float) -> float:
        problem = training.problem(lam)
        t = lam / training.sigma**2
        w = run_engine(problem, training.engines()[0], 300, 1, np.random.default_rng(seed), quick=True).posterior["w"]
        costs = t * penalty.of_each(PRIOR_GRID * (problem.scale or 0))
        prior_mean = np.average(costs, weights=np.exp(-costs))
        return float(w.shape[-1] * (prior_mean - t * penalty.of_each(w).mean()))

    slopes = np.array(list(each(slope, lams, total=len(lams), label="Evidence")))
    return np.cumulative_sum((slopes[1:] + slopes[:-1]) / 2 * np.diff(np.log(lams)), include_initial=True)


def choose_lam(
    regression: Regression,
    X: Any,
    y: Any,
    lam: ArrayLike | None = None,
    *,
    folds: int = 10,
    seed: int | None = 0,
    **options: Any,
) -> LamChoice:
    """Set four ways to choose lam side by side.

    Cross-validation and LOO score the MAP's squared error. The posterior's pick is its median, off the grid. Any other
    scales are held at their posterior medians.

    Args:
        regression: Its prior's own strength is ignored.
        X: The predictors, as for `fit`.
        y: The target, as for `fit`.
        lam: The grid; by default, from too weak to matter to so strong that the fit is flat.
        folds: How many folds. They hold whole groups; a series is forecast forward, in at most 4 stretches.
        seed: Sets the folds and the draws.
        options: How to read the table, as for `fit`.

    Returns:
        A `LamChoice`, with each method's lam in `picks`, and the `curves` behind them.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> list(br.choose_lam(br.Regression(), X, y).picks.index)
        ['cross-validation', 'LOO', 'evidence', 'posterior']
    """
    if not isinstance(regression, Regression):
        raise InputError(f"choose_lam needs a br.Regression, not a {type(regression).__name__}.")
    if regression.prior.penalty is None:
        raise InputError(f"The {regression.prior.name} prior has no MAP, so there is no lam to tune: just fit it.")
    # With a unit of 1, each pick means what it would as a given lam.
    regression = replace(regression, prior=regression.prior.with_lam(None).for_target(1.0))
    training = regression.train(regression.prepare(X, y, **options))
    seed = resolve_seed(seed)
    fit = regression.fit_training(training, draws=1000, chains=4, engine="auto", seed=seed)
    return choose_lam_for(fit, lam, folds, seed)


def choose_lam_for(fit: Fit, lam: ArrayLike | None, folds: int, seed: int) -> LamChoice:
    """`choose_lam`, where the fit with a learned strength is already at hand."""
    regression = fit.estimator
    penalty = require_penalty(regression.prior)
    median = float(np.median(fit.draws("lam")))
    lams = lam_range(fit.held, median, 30) if lam is None else np.unique(lam_grid(lam))
    if lams[0] == 0:
        raise InputError("lam=0 has no evidence: start the grid above 0.")
    held_out = splits.folds(fit.data, folds, seed)
    errors = each(partial(_summed_errors, regression, fit.data, lams), held_out, total=len(held_out), label="Folds")
    curves = pd.DataFrame(index=pd.Index(lams, name="lam"))
    curves["cv_error"] = sum(errors) / len(splits.tested(held_out))
    picks = {"cross-validation": curves["cv_error"].idxmin()}
    with one_blas_thread():
        if fit.plain:
            curves["loo_error"] = _loo_error(fit.held, penalty, lams)
            picks["LOO"] = curves["loo_error"].idxmin()
        evidence = _log_evidence(fit.held, penalty, lams, seed)
    curves["log_evidence"] = evidence - evidence.max()
    picks |= {"evidence": curves["log_evidence"].idxmax(), "posterior": median}
    return LamChoice(curves, pd.Series(picks, name="lam"))
