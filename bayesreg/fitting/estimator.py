"""What the studies and the report ask of a model, be it a built-in regression or the user's own."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.common.errors import FitWarning, InputError, require_count
from bayesreg.fitting.base import BaseFit
from bayesreg.tables.columns import prepare
from bayesreg.tables.data import Data
from bayesreg.terms.bases import Basis
from bayesreg.terms.design import Design
from bayesreg.terms.request import Terms

DRAWS = 1000
CHAINS = 4
REFIT_DRAWS = 500  # in each of a quick fit's two chains


def resolve_seed(seed: int | None) -> int:
    """None picks a seed, so that the fit can still say how to repeat it."""
    if seed is None:
        return int(np.random.default_rng().integers(2**31))
    require_count("seed", seed, least=0)
    if seed >= 2**32:
        raise InputError(f"seed must be below {2**32:,}, not {seed}.")
    return int(seed)


def warn_about(fit: BaseFit) -> None:
    """Give a fit's cautions as warnings, at the line that called this function's caller."""
    for message in fit.cautions():
        warnings.warn(message, FitWarning, stacklevel=3)


class Estimator[F: BaseFit](ABC):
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
        draws: int = DRAWS,
        chains: int = CHAINS,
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
        """Sample the posterior. If the sampling does not converge, it says so with a `FitWarning`.

        Args:
            X: The predictors: a pandas, polars or pyarrow frame, or an array with a row for each observation.
            y: The target, a value for each row.
            draws: Draws kept in each chain.
            chains: Independent chains.
            engine: The sampler: "exact", "gibbs" or "nuts". "auto" takes the fastest that suits the model.
            seed: The same seed gives the same draws. None picks one, which `fit.info` records.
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
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> fit = br.Regression(br.Lasso()).fit(X, y, features=["bmi", "bp"], log_target=True)
            >>> fit.coefficients().index.tolist()
            ['intercept', 'bmi', 'bp']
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
        warn_about(fit)
        return fit

    def refit(self, data: Data, seed: int, draws: int = REFIT_DRAWS) -> F:
        """A smaller, quicker fit, for a fold."""
        return self.fit_data(data, draws=draws, chains=2, engine="auto", seed=seed, quick=True)

    def prepare(
        self, X: Any, y: Any, features: list[str] | None = None, log_target: bool = False, **options: Any
    ) -> Data:
        """The table as `fit` types it. `options` are its groups, time, weights, categorical, missing, copies."""
        return prepare(X, y, features=features, log_target=log_target, keep_constant=not self.intercept, **options)

    def learn_design(self, data: Data) -> tuple[Design, Array]:
        return Design.learn(data, self.basis, self.terms, intercept=self.intercept, standardize=self.standardize)

    def design(self, X: Any, y: Any, **options: Any) -> Design:
        """How a table becomes the design matrix: expanded, filled, centred and scaled.

        Args:
            X: The predictors, as for `fit`.
            y: The target.
            **options: Those of `fit` that describe the table, from `features` on.

        Returns:
            The design that `to_pymc(X, y)` uses. Its `transform(X_new)` gives what `pm.set_data` wants for "X".

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> br.Regression().design(X, y).transform(X[:3]).shape
            (3, 10)
        """
        return self.learn_design(self.prepare(X, y, **options))[0]

    def check_basis(self) -> None:
        if not (self.basis is None or isinstance(self.basis, Basis)):
            raise InputError(f"basis must be None or a basis such as br.Polynomial(3), not {self.basis!r}.")
