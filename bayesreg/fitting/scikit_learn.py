"""The scikit-learn face of a `Regression`."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from bayesreg.common.errors import InputError
from bayesreg.fitting.regression import Regression
from bayesreg.priors.base import Prior
from bayesreg.terms.bases import Basis
from bayesreg.terms.rows import Rows


class BayesianRegressor(RegressorMixin, BaseEstimator):
    """Predicts with the posterior mean. `prior` is a prior or its name; the rest is as for `Regression` and `fit`.

    After fitting: `fit_` (the whole `Fit`), and `coef_` and `intercept_` (posterior means in the user's units).
    """

    def __init__(
        self,
        prior: Prior | str = "ridge",
        basis: Basis | None = None,
        noise: float | None = None,
        intercept: bool = True,
        standardize: bool = True,
        draws: int = 1000,
        chains: int = 4,
        engine: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.prior, self.basis, self.noise = prior, basis, noise
        self.intercept, self.standardize = intercept, standardize
        self.draws, self.chains, self.engine, self.random_state = draws, chains, engine, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _validated(self, X: Any, **options: Any) -> Any:
        """A DataFrame goes through whole, so that its categories and dates follow bayesreg's rules."""
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, skip_check_array=True, reset=options["reset"])
        return validate_data(self, X, ensure_all_finite="allow-nan", dtype=np.float64, **options)

    def fit(self, X: Any, y: Any) -> Self:
        if y is None:
            raise InputError("BayesianRegressor requires y to be passed, but the target y is None.")
        X = self._validated(X, reset=True, ensure_min_samples=3)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, input_name="y")
        prior = Prior.named(self.prior) if isinstance(self.prior, str) else self.prior
        regression = Regression(prior, self.basis, self.noise, self.intercept, self.standardize)
        seed = (
            self.random_state
            if isinstance(self.random_state, int)
            else check_random_state(self.random_state).randint(2**31)
        )
        self.fit_ = regression.fit(X, y, draws=self.draws, chains=self.chains, engine=self.engine, seed=seed)
        means = self.fit_.coefficient_draws().mean(axis=0)
        self.intercept_, self.coef_ = float(means[0]), means[1:]
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The posterior predictive mean and, if asked, its sd, noise included."""
        check_is_fitted(self)
        mean, sd, _ = self.fit_.predictive.moments(Rows(self.fit_.design.transform(self._validated(X, reset=False))))
        return (mean, sd) if return_std else mean
