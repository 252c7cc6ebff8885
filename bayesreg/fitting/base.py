"""What the studies and the report ask of a fit, be it of a built-in regression or of the user's own model."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd
import xarray as xr

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import InputError, require_probability
from bayesreg.engines.convergence import Convergence, screen
from bayesreg.fitting.coefficients import SUMMARY, summarise
from bayesreg.fitting.effects import Grid, Profile
from bayesreg.fitting.trees import Group, pointwise_groups, tree_with_rows, tree_without_rows
from bayesreg.predictions.base import Predictive
from bayesreg.predictions.log_target import band_in_own_units, in_own_units, summary_in_own_units
from bayesreg.tables.columns import encode
from bayesreg.tables.data import Data
from bayesreg.tables.without_rows import DataWithoutRows
from bayesreg.terms.design import Design

if TYPE_CHECKING:
    import pymc as pm

    from bayesreg.fitting.estimator import Estimator


class AnyMode(Protocol):
    """What is asked of a MAP, whatever its model."""

    @property
    def predictive(self) -> Predictive: ...

    def predict(self, X: Any) -> Array: ...


@dataclass(frozen=True, eq=False, repr=False)
class BaseFit(ABC):
    estimator: "Estimator[Any]"
    data: Data
    design: Design
    samples: dict[str, Group]  # "posterior" and "sample_stats"
    # How they were made: "engine", "seed", and whatever the engine adds.
    info: dict[str, Any]

    @property
    @abstractmethod
    def predictive(self) -> Predictive: ...

    @property
    @abstractmethod
    def map(self) -> AnyMode | None:
        """The MAP, or None where there is no sound one; `no_map_reason` then says why."""

    @property
    @abstractmethod
    def no_map_reason(self) -> str | None: ...

    @property
    @abstractmethod
    def model(self) -> "pm.Model":
        """The PyMC model, built on first use."""

    @abstractmethod
    def judged(self) -> dict[str, Array]:
        """The draws on which convergence is judged, each (chain, draw, variables)."""

    @property
    @abstractmethod
    def refit_seconds(self) -> float:
        """A rough estimate, from the sizes alone, by which studies choose how many refits they can afford."""

    @abstractmethod
    def without_rows(self) -> "BaseFit":
        """This fit with no training row in it, as it is saved. What was worked out from the rows is kept."""

    def __getstate__(self) -> dict[str, Any]:
        """A pickle or a copy leaves out what is cached, such as the PyMC model: it is built again on use."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def convergence(self) -> Convergence:
        return Convergence.of(list(self.judged().values()), self.divergences, independent=self.engine == "exact")

    def slowest(self) -> tuple[str, Array]:
        """The variable that mixes worst, and its (chain, draw) draws."""
        screened = {name: (screen(values), values) for name, values in self.judged().items()}
        name = min(screened, key=lambda name: screened[name][0].min())
        ess, values = screened[name]
        return self.design.names[ess.argmin()] if name == "w" else name, values[..., ess.argmin()]

    @property
    def groups(self) -> str | None:
        return self.design.columns[self.design.grouping.column].name if self.design.grouping else None

    @property
    def time(self) -> str | None:
        return self.design.columns[self.design.series.column].name if self.design.series else None

    @property
    def ignores_dependence(self) -> bool:
        """Whether the model takes the rows as independent, though the table has groups or time."""
        return False

    @property
    def converged(self) -> bool:
        return self.convergence.ok

    def cautions(self) -> list[str]:
        return [] if self.converged else [str(self.convergence)]

    @property
    def engine(self) -> str:
        return str(self.info["engine"])

    @property
    def shape(self) -> tuple[int, int]:
        """(chains, draws)."""
        return next(iter(self.samples["posterior"].values()))[1].shape[:2]

    @property
    def divergences(self) -> int:
        return int(self.samples["sample_stats"]["diverging"][1].sum())

    def log_likelihood(self, rows: Indices) -> Array:
        """(draws, rows), for those training rows."""
        return self.predictive.log_likelihood(self.design.rows_of(self.data.take(rows)), self.data.y[rows])

    def derived(self) -> Group:
        """Posterior variables for ArviZ that follow from the sampled ones."""
        return {}

    def draws(self, name: str) -> Array:
        """One sampled variable's draws, as a plain array. They are on the design's scale, not in your units.

        Args:
            name: Such as "w", "sigma" or "lam": a variable of `idata.posterior`, other than "coef".

        Returns:
            An array of shape (chain, draw, ...).

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> br.Regression().fit(X, y).draws("w").shape
            (4, 1000, 10)
        """
        posterior = self.samples["posterior"]
        if name not in posterior:
            raise InputError(f'No variable "{name}" was sampled: choose from {", ".join(posterior)}.')
        return posterior[name][1]

    @cached_property
    def idata(self) -> xr.DataTree:
        if isinstance(self.data, DataWithoutRows):
            return tree_without_rows(self)
        return tree_with_rows(self, pointwise_groups(self) or ("constant_data",))

    def predict(self, X: Any, prob: float = 0.9, *, weights: Any = None) -> pd.DataFrame:
        """Predict new rows, in the target's own units.

        A row of a known group gets that group's effect, and one of a new group the spread between groups. A row after
        the end of a series starts from the last residual. A missing cell or an unseen level widens the posterior's
        interval.

        Args:
            X: A table with the training columns. A frame's are matched by name.
            prob: The level of the equal-tailed intervals.
            weights: The new rows' known precisions. By default they are read from the column that held the fit's own,
                and are 1 where there is no such column, or no number above 0 in it.

        Returns:
            A row for each input row. `mean`, `sd`, `lower` and `upper` describe a new target, noise included.
            `map`, `map_lower` and `map_upper` are the MAP's plug-in prediction. `mu_lower` and `mu_upper` bound the
            mean alone. The rest count the row's cells that lie outside the training range (`extrapolated`), are
            missing (`filled`), or hold a level that training never saw (`unseen`).

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> predictions = br.Regression().fit(X[:400], y[:400]).predict(X[400:])
            >>> inside = y[400:].between(predictions["lower"], predictions["upper"])
            >>> print(len(predictions), inside.mean() > 0.8)
            42 True
        """
        values, index, own_weights = self.encode(X)
        weights = own_weights if weights is None else _checked_weights(weights, len(values))
        return self.predict_encoded(values, index, prob, weights)

    def encode(self, X: Any) -> tuple[Array, pd.Index, Array | None]:
        """New rows as values, their index, and their weights if the fit took its own from a column."""
        if self.data.weight_column is None:
            return *encode(self.design.columns, X), None
        cells, index = encode([*self.design.columns, self.data.weight_column], X)
        given = cells[:, -1]
        return cells[:, :-1], index, np.where(given > 0, given, 1.0)

    def predict_encoded(
        self, values: Array, index: pd.Index, prob: float, weights: Array | None = None
    ) -> pd.DataFrame:
        require_probability("prob", prob)
        rows = self.design.rows(values, weights)
        logged = self.data.logged
        plug_in = np.full((3, len(rows)), np.nan)
        if self.map:
            centre, _, lower, upper = self.map.predictive.summary(rows, prob)
            plug_in = np.array([centre, lower, upper])
        columns = [
            summary_in_own_units(self.predictive, rows, prob, logged, by_sd=self.info.get("log_spread") == "sd"),
            in_own_units(plug_in, logged),
            band_in_own_units(self.predictive, rows, prob, logged),
        ]
        names = ["mean", "sd", "lower", "upper", "map", "map_lower", "map_upper", "mu_lower", "mu_upper"]
        return pd.DataFrame(np.vstack(columns).T, index=index, columns=names).assign(
            extrapolated=self.design.extrapolates(values),
            filled=0 if rows.missing is None else rows.missing.sum(axis=1),
            unseen=0 if rows.unseen is None else rows.unseen.sum(axis=1),
        )

    @cached_property
    def profile(self) -> Profile:
        return Profile.learn(self.data, self.design, self.predictive)

    def effect(self, column: str, prob: float = 0.9) -> pd.DataFrame:
        """How far the mean lies from the average row's, at each value or level of one column.

        The other columns stay at their averages, and so do this column's partners in any interaction. With a log
        target, effects are on the log scale.

        Args:
            column: A predictor's name, or that of the groups' column.
            prob: The level of the equal-tailed intervals.

        Returns:
            A row for each level, or for up to 51 values across the training range, with the columns mean, sd, lower,
            upper and map. A column of whole numbers within so short a range is shown at each of them.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> fit = br.Regression(smooth=["bmi"]).fit(X, y)
            >>> fit.effect("bmi").columns.tolist()
            ['mean', 'sd', 'lower', 'upper', 'map']
        """
        grid = Grid.of(self.design, self.profile, column)
        table = pd.DataFrame(summarise(grid.effects(self.predictive), prob), index=grid.labels, columns=SUMMARY)
        return table.assign(map=grid.effects(self.map.predictive)[0] if self.map else np.nan)

    def importance(self) -> pd.DataFrame:
        """How much each predictor matters: the typical change in a row's mean if that column were at its average.

        That is a root mean square over the training rows, in the target's units. It counts the column's curve, its
        levels and its interactions together. Being a size, it is above 0 even for a column that does nothing.

        Returns:
            A row for each predictor, largest first, with the mean, sd and 90% interval of that size.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> sorted(br.Regression().fit(X, y).importance().index[:2])
            ['bmi', 's5']
        """
        return self.profile.table(self.design)

    def save(self, path: str | os.PathLike[str], rows: bool = False) -> None:
        """Write one netCDF file, for `br.load`. ArviZ opens it as it is.

        Args:
            path: The file to write. An earlier one stays whole if this fails.
            rows: Whether to store the training rows too, with their labels and log likelihood. `compare`, `model`
                and `standard_errors` need them after loading; predictions, coefficients and effects do not.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> br.Regression().fit(X, y).save("ridge.nc")
            >>> len(br.load("ridge.nc").predict(X[:3]))
            3
        """
        from bayesreg.saving.writing import save  # the schema needs every kind of fit to be defined

        save(self, path, rows)


def _checked_weights(weights: Any, rows: int) -> Array:
    complaint = f"weights must be a number above 0 for each of the {rows:,} new rows."
    try:
        weights = np.asarray(weights, dtype=float)
    except (TypeError, ValueError):
        raise InputError(complaint) from None
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError(complaint)
    return weights
