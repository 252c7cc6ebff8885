"""The scikit-learn face of a `Regression`."""

from dataclasses import fields, is_dataclass, replace
from numbers import Integral
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import InputError, require_count
from bayesreg.fitting.estimator import CHAINS, DRAWS, warn_about
from bayesreg.fitting.regression import Regression
from bayesreg.noise.base import Noise
from bayesreg.priors.base import Prior
from bayesreg.tables.columns import encode
from bayesreg.tables.copies import without_copies
from bayesreg.tables.data import Data
from bayesreg.tables.inputs import as_table
from bayesreg.terms.bases import Basis


class BayesianRegressor(RegressorMixin, BaseEstimator):
    """A `Regression` for pipelines, grids and selectors. It predicts with the posterior mean.

    Every column is a predictor, whatever its name or look: none is taken for an identifier, a group or the time.

    Args:
        prior: A prior, or its name. A grid reaches its settings as `prior__lam` or `prior__l1_ratio`.
        basis: As for `Regression`, and so are `noise`, `intercept`, `standardize`, `interactions` and `unpenalized`.
        smooth: As for `Regression` too. The columns of an array are named x1, x2 and so on.
        draws: As for `Regression.fit`, and so are `chains` and `engine`.
        random_state: The seed.

    Attributes:
        fit_: The whole `Fit`.
        coef_: The posterior mean slope of each input column, in its own units; 0 for a constant one. It is absent
            where a column has no single slope, as a category, a curve or a part of a product has not.
        intercept_: The posterior mean intercept.

    Example:
        >>> import bayesreg as br
        >>> from sklearn.model_selection import GridSearchCV
        >>> X, y = br.load_example("diabetes")
        >>> grid = GridSearchCV(br.BayesianRegressor("lasso"), {"prior__lam": [100, 100_000]}, cv=3)
        >>> grid.fit(X, y).best_params_
        {'prior__lam': 100}
    """

    def __init__(
        self,
        prior: Prior | str = "ridge",
        basis: Basis | None = None,
        noise: float | Noise | None = None,
        intercept: bool = True,
        standardize: bool = True,
        draws: int = DRAWS,
        chains: int = CHAINS,
        engine: str = "auto",
        random_state: Any = 0,
        *,
        smooth: Any = (),
        interactions: Any = (),
        unpenalized: Any = (),
    ) -> None:
        self.prior = prior
        self.basis = basis
        self.noise = noise
        self.intercept = intercept
        self.standardize = standardize
        self.draws = draws
        self.chains = chains
        self.engine = engine
        self.random_state = random_state
        self.smooth = smooth
        self.interactions = interactions
        self.unpenalized = unpenalized

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _prior(self) -> Prior:
        return Prior.named(self.prior) if isinstance(self.prior, str) else self.prior

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. A prior or a basis is frozen, so `prior__lam` puts a changed copy in its place.

        Example:
            >>> import bayesreg as br
            >>> br.BayesianRegressor("lasso").set_params(prior__lam=10).prior
            Lasso(lam=10)
        """
        super().set_params(**{key: value for key, value in params.items() if "__" not in key})
        nested: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            if "__" in key:
                part, setting = key.split("__", 1)
                nested.setdefault(part, {})[setting] = value
        for part, settings in nested.items():
            current: Any = self._prior if part == "prior" else getattr(self, part, None)
            known = [field.name for field in fields(current)] if is_dataclass(current) else []
            if unknown := settings.keys() - known:
                raise InputError(f"Invalid parameter {part}__{min(unknown)}: {current!r} has no such setting.")
            super().set_params(**{part: replace(current, **settings)})
        return self

    def _validated(self, X: Any, *, reset: bool) -> Any:
        """A frame goes through whole, so that its columns are matched by name and typed by bayesreg's rules."""
        if not nw.dependencies.is_into_dataframe(X):
            fewest = 3 if reset else 1
            return validate_data(
                self, X, reset=reset, ensure_all_finite="allow-nan", dtype=np.float64, ensure_min_samples=fewest
            )
        table = as_table(X)
        reordered = not reset and set(table.names) == set(getattr(self, "feature_names_in_", ()))
        if not reordered:
            validate_data(self, table.source, reset=reset, skip_check_array=True)
        return table.source

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Sample the posterior, and return this estimator.

        Args:
            X: An array, or a pandas, polars or pyarrow frame.
            y: The target, a number for each row.
            sample_weight: The rows' known precisions. Exact copies of a row, beyond what chance gives, count as one row
                with their summed weight.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> br.BayesianRegressor().fit(X, y).coef_.shape
            (10,)
        """
        if y is None:
            raise InputError("BayesianRegressor requires y to be passed, but the target y is None.")
        X = self._validated(X, reset=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, input_name="y")
        seed: Any = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        if sample_weight is not None:
            sample_weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        require_count("draws", self.draws)
        require_count("chains", self.chains)

        terms = {"smooth": self.smooth, "interactions": self.interactions, "unpenalized": self.unpenalized}
        regression = Regression(self._prior, self.basis, self.noise, self.intercept, self.standardize, **terms)
        names = as_table(X).names
        data = regression.prepare(X, y, names, groups=None, time=None, weights=sample_weight, copies="weigh")
        data = _copies_as_weights(data)
        self.fit_ = regression.fit_data(data, draws=self.draws, chains=self.chains, engine=self.engine, seed=seed)
        warn_about(self.fit_)
        self._means = self.fit_.coefficient_draws().mean(axis=0)
        self.intercept_ = float(self._means[0])
        return self

    @property
    def coef_(self) -> Array:
        design = self.fit_.design
        if design.expansion.terms or design.expansion.extras:
            raise AttributeError("There is no coef_, as some column has no single slope: see fit_.coefficients().")
        by_name = dict(zip(design.units.names[1:], self._means[1:], strict=True))
        slopes = np.zeros(self.n_features_in_)
        for index, column in enumerate(design.columns):
            # A column's own feature comes before any that marks its gaps.
            own = np.flatnonzero(design.expansion.sources == index)[0]
            slopes[column.position] = by_name.get(design.expansion.names[own], 0.0)
        return slopes

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The posterior predictive mean of each row.

        Args:
            X: The new rows. A frame's columns are matched by name.
            return_std: Whether to return each row's sd too. It includes the noise of a row of weight 1.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> mean, sd = br.BayesianRegressor().fit(X, y).predict(X[:3], return_std=True)
            >>> print(mean.shape, ((50 < sd) & (sd < 60)).all())
            (3,) True
        """
        check_is_fitted(self)
        values, _ = encode(self.fit_.design.columns, self._validated(X, reset=False))
        mean, sd, _ = self.fit_.predictive.moments(self.fit_.design.rows(values))
        return (mean, sd) if return_std else mean


def _copies_as_weights(data: Data) -> Data:
    """In scikit-learn, a row that comes twice is a row of weight 2. Rows that tie by chance are left as they are.

    Weighted rows are also sorted, so that both ways of saying it give the same draws.
    """
    # With more columns than distinct rows, any copy would pass for an absence of noise.
    columns = len(data.columns)
    wide = len(np.unique(data.y)) < columns and _ranks(data).max() + 1 < min(columns, data.size)
    # Among many rows, a few copies come to the same either way, and unweighted rows are sampled faster.
    distinct = without_copies(data, named=()).size
    if wide or 1.2 * distinct <= data.size or distinct < min(3 * columns, data.size):
        ranks = _ranks(data)
        _, first = np.unique(ranks, return_index=True)
        return replace(data.take(first), weights=np.bincount(ranks, data.weights).astype(float))
    return data if data.weights is None else data.take(np.argsort(_ranks(data), kind="stable"))


def _ranks(data: Data) -> Indices:
    """Each row's place among the distinct rows, when those are sorted."""
    cells = np.nan_to_num(np.column_stack([data.values, data.y]), nan=np.inf, posinf=np.inf)
    return np.unique(cells, axis=0, return_inverse=True)[1]
