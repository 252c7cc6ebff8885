"""The penalty that a regression learned, and what other penalties would have done."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from bayesreg.analysis.options import PROB
from bayesreg.common.arrays import Array, quantiles
from bayesreg.fitting.fit import Fit
from bayesreg.studies.ensemble.decompose import decompose
from bayesreg.studies.ensemble.problems import Resampling
from bayesreg.studies.strength import choose_lam_for, lam_range

PATH_POINTS = 60
GRID_POINTS = 20
RESAMPLES = 20
QUICK_REFIT = 0.03  # estimated seconds. A slower model goes without the other ways to pick lam


@dataclass(frozen=True, eq=False)
class Strength:
    lam: Array  # the 5%, 50% and 95% points of its posterior
    effective_parameters: float
    directions: int  # the rank of the penalized columns: the most that effective_parameters could be
    weights: pd.DataFrame  # on the design's scale: the posterior's 5%, 25%, 75% and 95% points, its mean, and the MAP
    zeros: list[str]  # the table columns that the MAP leaves out altogether
    path: pd.DataFrame | None  # the MAP's weights along lam
    map_errors: xr.Dataset | None  # the MAP's error along lam, on the rows that resamples left out
    picks: pd.DataFrame | None


def strength(fit: Fit, seed: int, in_depth: bool) -> Strength | None:
    """None where no column is penalized. Only `in_depth` are other penalties tried."""
    design = fit.design
    if not design.plain.stop:
        return None
    held = fit.held
    lam = np.quantile(fit.draws("lam"), [(1 - PROB) / 2, 0.5, (1 + PROB) / 2])
    w = fit.predictive.w[:, design.plain]
    moved = held.whitened_weights(w) @ held.reduced.R.T
    directions = moved.shape[1]
    effective = min(float(moved.var(axis=0).sum() / np.mean(fit.predictive.sigma**2)), directions)

    path = None
    map_errors = None
    picks = None
    if fit.map and in_depth and fit.gaussian_noise:
        lams = lam_range(held, lam[1], PATH_POINTS)
        path = pd.DataFrame(held.maps(lams)["w"], index=lams, columns=design.names[design.plain])
        if fit.plain and fit.refit_seconds < QUICK_REFIT and fit.estimator.fixed_lam is None:
            grid = lam_range(held, lam[1], GRID_POINTS)
            map_errors = decompose(
                fit.estimator, Resampling(fit.data), grid, None, RESAMPLES, posterior=False, seed=seed
            )
            picks = choose_lam_for(fit, grid, 10, seed).against(map_errors)
    return Strength(lam, effective, directions, _weights(fit, w), _zeros(fit), path, map_errors, picks)


def _weights(fit: Fit, w: Array) -> pd.DataFrame:
    plain = fit.design.plain
    ends = quantiles(w, np.array([(1 - PROB) / 2, 0.25, 0.75, (1 + PROB) / 2]))
    table = pd.DataFrame(ends.T, index=fit.design.names[plain], columns=["lower", "quarter", "three_quarters", "upper"])
    return table.assign(mean=w.mean(axis=0), map=fit.map.w[plain] if fit.map else np.nan)


def _zeros(fit: Fit) -> list[str]:
    if fit.map is None:
        return []
    design = fit.design
    used = set(design.expansion.sources[design.kept[fit.map.w != 0]].tolist())
    return [column.name for index, column in enumerate(design.columns) if column.predictor and index not in used]
