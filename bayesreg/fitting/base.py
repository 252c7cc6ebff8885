"""What the studies and the report ask of a model and of its fit, be it a built-in regression or the user's own."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import FitWarning, InputError, require_count, require_probability
from bayesreg.engines.convergence import Convergence, screen
from bayesreg.predictions.base import Predictive
from bayesreg.predictions.log_target import in_own_units, summary_in_own_units
from bayesreg.saving import storage
from bayesreg.tables.columns import encode, prepare
from bayesreg.tables.data import Data
from bayesreg.terms.bases import Basis
from bayesreg.terms.design import Design
from bayesreg.terms.request import Terms

# Above this many draws x rows, `idata` has no log_likelihood group.
MAX_POINTWISE = 20_000_000
SAMPLE_DIMS = ("chain", "draw")


def resolve_seed(seed: int | None) -> int:
    """None picks a seed, so that the fit can still say how to repeat it."""
    if seed is None:
        return int(np.random.default_rng().integers(2**31))
    require_count("seed", seed, least=0)
    if seed >= 2**32:
        raise InputError(f"seed must be below {2**32:,}, not {seed}.")
    return int(seed)


class Estimator[F: "BaseFit"](ABC):
    """A frozen recipe: fitting it changes nothing in it."""

    basis: Basis | None
    intercept: bool
    standardize: bool

    @property
    def terms(self) -> Terms:
        return Terms()

    @abstractmethod
    def fit_data(self, data: Data, *, draws: int, chains: int, engine: str, seed: int | None, quick: bool = False) -> F:
        """`fit` for rows that are already encoded, without warnings. `quick` is for one fit among many."""

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        draws: int = 1000,
        chains: int = 4,
        engine: str = "auto",
        seed: int | None = 0,
        features: list[str] | None = None,
        log_target: bool = False,
        groups: str | None = "auto",
        time: str | None = "auto",
        weights: Any = None,
        categorical: Sequence[str] = (),
        missing: Any = "auto",
        copies: str = "drop",
    ) -> F:
        """Sample the posterior.

        Args:
            X: The predictors: a pandas, polars or pyarrow frame, or an array with a row for each observation.
            y: The target, a value for each row.
            draws: Draws kept in each chain.
            chains: Independent chains.
            engine: The sampler; "auto" takes the fastest that suits the model.
            seed: None picks one, which the fit records.
            features: The columns to use, overriding the rules that leave some out.
            log_target: Model log(y). Coefficients are then on that scale, and predictions still in y's own units.
            groups: The column that says which rows belong together, "auto" to look for one, or None.
            time: The column that orders the rows in time, "auto" to look for one, or None.
            weights: Known precisions: a number for each row, or a column's name. Rows of weight 0 are dropped.
            categorical: Columns to take as labels, whatever they look like.
            missing: Values that stand for a missing cell, "auto" to look for codes such as -999, or None to take
                every number as it is, even one that looks mistyped.
            copies: "drop" keeps one of each set of exact copies of a row; "weigh" counts them all.

        Returns:
            The fit. `fit.data.choices` lists what was decided about the table.

        Example:
            fit = br.Regression(br.Ridge()).fit(visits[["dose", "patient"]], visits["pain"], groups="patient")
        """
        require_count("draws", draws)
        require_count("chains", chains)
        data = self.prepare(
            X,
            y,
            features,
            log_target,
            groups=groups,
            time=time,
            weights=weights,
            categorical=categorical,
            missing=missing,
            copies=copies,
        )
        fit = self.fit_data(data, draws=draws, chains=chains, engine=engine, seed=seed)
        for message in fit.cautions():
            warnings.warn(message, FitWarning, stacklevel=2)
        return fit

    def refit(self, data: Data, seed: int) -> F:
        """A smaller, quicker fit, for a fold."""
        return self.fit_data(data, draws=500, chains=2, engine="auto", seed=seed, quick=True)

    def prepare(
        self, X: Any, y: Any, features: list[str] | None = None, log_target: bool = False, **options: Any
    ) -> Data:
        """The table as `fit` types it. `options` are its groups, time, weights, categorical, missing, copies."""
        return prepare(X, y, features=features, log_target=log_target, keep_constant=not self.intercept, **options)

    def learn_design(self, data: Data) -> tuple[Design, Array]:
        return Design.learn(data, self.basis, self.terms, intercept=self.intercept, standardize=self.standardize)

    def design(self, X: Any, y: Any) -> Design:
        """The design that `to_pymc(X, y)` uses. Its `transform(X_new)` gives what `pm.set_data` wants for "X"."""
        return self.learn_design(self.prepare(X, y))[0]

    def check_basis(self) -> None:
        if not (self.basis is None or isinstance(self.basis, Basis)):
            raise InputError(f"basis must be None or a basis such as br.Polynomial(3), not {self.basis!r}.")


@dataclass(frozen=True, eq=False, repr=False)
class BaseFit(ABC):
    estimator: Any
    data: Data
    design: Design
    # The sampled groups, "posterior" and "sample_stats", as (dims, values) by variable.
    samples: dict[str, dict[str, tuple[tuple[str, ...], Any]]]
    # How they were made: "engine", "seed", and whatever the engine adds.
    info: dict[str, Any]

    @property
    @abstractmethod
    def predictive(self) -> Predictive: ...

    @property
    @abstractmethod
    def map(self) -> Any:
        """The MAP, or None where there is no sound one; `no_map_reason` then says why."""

    @property
    @abstractmethod
    def no_map_reason(self) -> str | None: ...

    @property
    @abstractmethod
    def model(self) -> Any:
        """The PyMC model, built on first use."""

    @abstractmethod
    def judged(self) -> dict[str, Array]:
        """The draws on which convergence is judged, each (chain, draw, variables)."""

    @property
    @abstractmethod
    def refit_seconds(self) -> float:
        """A rough estimate, from the sizes alone, by which studies choose how many refits they can afford."""

    @abstractmethod
    def _record(self) -> dict[str, Any]:
        """What a saved file needs, beyond the fields above, to rebuild this fit."""

    @cached_property
    def convergence(self) -> Convergence:
        return Convergence.of(list(self.judged().values()), self.divergences)

    def slowest(self) -> tuple[str, Array]:
        """The variable that mixes worst, and its (chain, draw) draws."""
        screened = {name: (screen(values), values) for name, values in self.judged().items()}
        name = min(screened, key=lambda name: screened[name][0].min())
        ess, values = screened[name]
        return self.design.names[ess.argmin()] if name == "w" else name, values[..., ess.argmin()]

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

    def tree(self, rows: Indices | None = None, groups: tuple[str, ...] = ()) -> xr.DataTree:
        """The draws, the targets of `rows`, and any of constant_data, log_likelihood and posterior_predictive."""
        rows = np.arange(len(self.data.y)) if rows is None else rows
        y, X = self.data.y[rows], self.design.rows_of(self.data.take(rows if groups else rows[:0]))
        variables: dict[str, Any] = {**self.samples, "observed_data": {"y": ("obs", y)}}
        pointwise = (*SAMPLE_DIMS, "obs")
        if "constant_data" in groups:
            variables["constant_data"] = {"X": (("obs", "feature"), X.X)}
        if "log_likelihood" in groups:
            terms = self.predictive.log_likelihood(X, y)
            variables["log_likelihood"] = {"y": (pointwise, terms.reshape(*self.shape, -1))}
        if "posterior_predictive" in groups:
            replicates = self.predictive.replicates(X, np.random.default_rng(self.info["seed"]))
            variables["posterior_predictive"] = {"y": (pointwise, replicates.reshape(*self.shape, -1))}
        coords: dict[str, Any] = {"obs": rows, "feature": self.design.names} | dict(
            zip(SAMPLE_DIMS, map(range, self.shape), strict=True)
        )
        datasets = {}
        for group, members in variables.items():
            dataset = xr.Dataset(members, attrs=self.info if group == "posterior" else None)
            datasets[group] = dataset.assign_coords(
                {dim: coords[dim] for dim in coords if dataset.sizes.get(dim) == len(coords[dim])}
            )
        return xr.DataTree.from_dict(datasets)

    @property
    def _small(self) -> bool:
        return len(self.predictive) * len(self.data.y) <= MAX_POINTWISE

    @cached_property
    def idata(self) -> xr.DataTree:
        """For ArviZ and PyMC. It has a log_likelihood group up to 20 million draws x rows."""
        return self.tree(groups=("constant_data", "log_likelihood") if self._small else ("constant_data",))

    def predict(self, X: Any, prob: float = 0.9) -> pd.DataFrame:
        """A row per input row: the posterior predictive (noise included), then the MAP's plug-in interval.

        `extrapolated` counts the row's cells outside the training range, and `filled` its missing ones.
        """
        return self.predict_encoded(*encode(self.design.columns, X), prob)

    def predict_encoded(self, values: Array, index: pd.Index, prob: float) -> pd.DataFrame:
        require_probability("prob", prob)
        X = self.design.rows(values)
        plug_in = self.map.predictive.summary(X, prob)[[0, 2, 3]] if self.map else np.full((3, len(X)), np.nan)
        names = ["mean", "sd", "lower", "upper", "map", "map_lower", "map_upper"]
        posterior = summary_in_own_units(self.predictive, X, prob, self.data.logged)
        columns = np.vstack([posterior, in_own_units(plug_in, self.data.logged)])
        table = pd.DataFrame(columns.T, index=index, columns=names)
        return table.assign(extrapolated=self.design.extrapolates(values), filled=np.isnan(values).sum(axis=1))

    def save(self, path: str | os.PathLike[str]) -> None:
        """One netCDF file, which ArviZ opens as it is. It holds the training rows of the columns used."""
        tree = self.tree(groups=("constant_data", "log_likelihood") if self._small else ())
        storage.write(path, tree, {"data": self.data, "design": self.design, "info": self.info} | self._record())
