"""From points and a recipe to every number that the lab shows. Nothing here draws, or knows of the app."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayesreg.common.arrays import Array
from bayesreg.fitting.coefficients import coefficient_table
from bayesreg.fitting.fit import Fit
from bayesreg.lab import ensemble
from bayesreg.lab.points import Points
from bayesreg.lab.settings import CURVE_POINTS, MOST_WEIGHTS, TRUTHS, Recipe
from bayesreg.priors.base import Prior

PROB = 0.9
PRIOR_CURVES = 8


@dataclass(frozen=True, eq=False)
class Results:
    """Curves run along `grid`."""

    points: Points
    recipe: Recipe
    grid: Array
    truth: Array | None
    lam: float  # as given, or its posterior median
    prior_curves: Array
    predictions: pd.DataFrame  # those of `Fit.predict`
    weights: pd.DataFrame  # map, mean, lower and upper, on the design's scale
    has_map: bool
    posterior_variance: float  # of the curve, averaged over x
    noise_variance: float  # as the model has it: given, or learned from a table
    refits: ensemble.Refits

    def share_caught(self, lower: str, upper: str) -> float | None:
        """The chance that a new point falls between those columns of `predictions`. It takes a known truth."""
        if self.points.world is None:
            return None
        ends = self.predictions[[lower, upper]].to_numpy().T
        below_lower, below_upper = ndtr((ends - self.truth) / self.points.world.noise)
        return float(np.mean(below_upper - below_lower))


def compute(points: Points, recipe: Recipe) -> Results:
    """Fit the points, and the ensemble of other data sets like them."""
    world = points.world
    regression = recipe.regression(points.span, world.noise if world else None)
    data = regression.prepare(points.x, points.y)
    fit = regression.refit(data, seed=0)
    grid = np.linspace(*points.span, CURVE_POINTS)

    # The posterior's variance is averaged where the ensemble is scored: along x, or at a table's rows.
    if world:
        refits = ensemble.of_samples(regression, world)
        scored = fit.design.rows(grid[:, None])
    else:
        refits = ensemble.of_resamples(regression, data, grid)
        scored = fit.design.rows_of(data)
    _, _, curve_variance = fit.predictive.moments(scored)

    w = fit.predictive.w
    names = [str(number + 1) for number in range(w.shape[1])]
    return Results(
        points=points,
        recipe=recipe,
        grid=grid,
        truth=TRUTHS[world.truth](grid) if world else None,
        lam=recipe.lam or float(np.median(fit.draws("lam"))),
        prior_curves=_prior_curves(fit, grid),
        predictions=fit.predict(grid, PROB),
        weights=coefficient_table(names, w, fit.map.w if fit.map else None, PROB),
        has_map=fit.map is not None,
        posterior_variance=float(curve_variance.mean()),
        noise_variance=float(np.mean(fit.draws("sigma") ** 2)),
        refits=refits,
    )


def _prior_curves(fit: Fit, grid: Array) -> Array:
    """At the given strength, or the learned one. The intercept's prior is all but flat, so it is held at mean(y)."""
    X = fit.design.transform(grid)
    w = np.median(fit.draws("scale")) * _unit_weights(fit.estimator.prior.name)[:, : X.shape[1]]
    return fit.data.y.mean() + w @ X.T


@cache
def _unit_weights(prior: str) -> Array:
    """Draws from the prior's PyMC view at scale 1. They are reused, so that lam stretches the same curves."""
    import pymc as pm

    with pm.Model():
        weights = Prior.named(prior).distribution(1.0, MOST_WEIGHTS)
    return pm.draw(weights, PRIOR_CURVES, random_seed=0, mode="FAST_COMPILE")
