"""The same recipe fitted to many data sets: fresh samples of a known truth, or resamples of a table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import xarray as xr

from bayesreg.common.arrays import Array
from bayesreg.fitting.regression import Regression
from bayesreg.lab.settings import CURVE_POINTS, World
from bayesreg.studies.ensemble.decompose import decompose
from bayesreg.studies.ensemble.problems import Batch, Ensemble, Resampling, Simulation
from bayesreg.tables.data import Data

# Few enough to draw them all, and to answer a control at once. A fit that needs a sampler takes longer than a MAP.
DATASETS = 20
SAMPLED_DATASETS = 12


@dataclass(frozen=True, eq=False)
class Refits:
    """The fits along the chart's x, and their average squared error on a new point, in its parts."""

    curves: Array
    average: Array
    variance: float
    bias2_plus_noise: float
    bias2: float | None  # None for a table, which cannot tell it from the noise


def _study(regression: Regression, problem: Simulation | Resampling, rows: int) -> xr.Dataset:
    sampled = regression.prior.penalty is None or regression.fixed_lam is None
    return decompose(
        regression,
        problem,
        n=rows,
        datasets=SAMPLED_DATASETS if sampled else DATASETS,
        estimator="map" if regression.prior.penalty else "mean",
        posterior=False,
        test_points=CURVE_POINTS,
        draws=100,
        workers=1,
    )


@lru_cache(maxsize=256)  # a new sample or a click leaves these as they were
def of_samples(regression: Regression, world: World) -> Refits:
    study = _study(regression, world.simulation(), world.rows)
    bias2 = max(float(study["bias2"]), 0.0)  # its correction for a small ensemble can take it just below 0
    return Refits(
        curves=study["member_fit"].to_numpy(),
        average=study["mean_fit"].to_numpy(),
        variance=float(study["variance"]),
        bias2_plus_noise=bias2 + world.noise**2,
        bias2=bias2,
    )


def of_resamples(regression: Regression, data: Data, grid: Array) -> Refits:
    study = _study(regression, _AlsoAlongGrid(data, grid), len(data.y))
    curves = study.isel(point=slice(-len(grid), None))
    rows = study.isel(point=slice(-len(grid)))
    return Refits(
        curves=curves["member_fit"].to_numpy(),
        average=curves["mean_fit"].to_numpy(),
        variance=float(rows["pointwise_variance"].mean()),
        bias2_plus_noise=max(float(rows["pointwise_bias2_plus_noise"].mean()), 0.0),
        bias2=None,
    )


class _AlsoAlongGrid(Resampling):
    """A resample's fit is only evaluated at the rows that it left out. These grid points are left out of them all."""

    def __init__(self, data: Data, grid: Array) -> None:
        super().__init__(data)
        self.grid = grid

    def ensemble(self, n: int | None, datasets: int, test_points: int, seed: int) -> Ensemble:
        plain = super().ensemble(n, datasets, test_points, seed)
        assert plain.table_rows is not None
        no_row = np.full(len(self.grid), -1)
        reference = np.append(plain.reference, np.full(len(self.grid), self.data.y.mean()))

        def batches(size: int) -> Iterator[Batch]:
            return (replace(batch, targets=reference[None]) for batch in plain.batches(size))

        return replace(
            plain,
            points=np.vstack([plain.points, self.grid[:, None]]),
            reference=reference,
            table_rows=np.append(plain.table_rows, no_row),
            population=plain.population + len(self.grid),
            batches=batches,
        )
