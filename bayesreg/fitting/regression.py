"""A prior, some terms and a noise model: the recipe from which come the PyMC model, the MAP and the posterior."""

from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, generator
from bayesreg.common.errors import InputError, require_positive
from bayesreg.common.parallel import one_blas_thread
from bayesreg.engines.problem import Reduced
from bayesreg.fitting.block_training import BlockTraining
from bayesreg.fitting.estimator import CHAINS, DRAWS, Estimator, resolve_seed, warn_about
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.map_estimate import Mode
from bayesreg.fitting.training import Training, require_penalty
from bayesreg.fitting.trees import labelled
from bayesreg.noise.base import Noise
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.priors.base import Prior
from bayesreg.priors.ridge import Ridge
from bayesreg.tables.data import Data
from bayesreg.terms.bases import Basis
from bayesreg.terms.design import Design
from bayesreg.terms.request import Terms, column_names, column_pairs

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True)
class Regression(Estimator[Fit]):
    """A recipe for a regression: a prior, some terms and a noise model. Fitting it changes nothing in it.

        y ~ noise(intercept + plain columns . w + free columns + curves + interactions + a group's effect, sigma)

    Args:
        prior: The prior on w, such as `Lasso(lam=2)`. The default is `Ridge()`, which learns its strength.
        basis: Expands each numeric column into several plain ones, such as `Polynomial(3)`.
        noise: None for Gaussian noise whose sd is learned; a number to fix that sd; `StudentT()` or `Varying()`.
        intercept: Whether there is one. It is never shrunk.
        standardize: Whether each column is scaled to sd 1, so that one prior suits them all.
        smooth: Columns that get a curve, each with its own learned scale. True takes every numeric column with enough
            values, and gives each category its own scale too.
        interactions: Pairs of columns whose product is a term. A pair with the groups' column gives varying slopes.
            True takes the pairs that the table can afford.
        unpenalized: Columns that are never shrunk, such as a treatment.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> regression = br.Regression(br.Lasso(), smooth=["age"], interactions=[("bmi", "bp")])
        >>> regression.fit(X, y).coefficients().index[-1]
        'bmi × bp'
    """

    prior: Prior = field(default_factory=Ridge)
    basis: Basis | None = None
    noise: float | Noise | None = None
    intercept: bool = True
    standardize: bool = True
    _: KW_ONLY
    smooth: Any = ()
    interactions: Any = ()
    unpenalized: Any = ()

    def __post_init__(self) -> None:
        if not isinstance(self.prior, Prior):
            raise InputError(f"prior must be a prior such as br.Ridge() or br.Lasso(), not {self.prior!r}.")
        self.check_basis()
        if isinstance(self.noise, Real):
            require_positive("noise", self.noise)
        elif not (self.noise is None or isinstance(self.noise, Noise)):
            raise InputError(
                f"noise must be None, a number above 0, br.StudentT() or br.Varying(), not {self.noise!r}."
            )
        object.__setattr__(self, "smooth", column_names("smooth", self.smooth, allow_all=True))
        object.__setattr__(self, "interactions", column_pairs(self.interactions))
        object.__setattr__(self, "unpenalized", column_names("unpenalized", self.unpenalized))

    @property
    def terms(self) -> Terms:
        return Terms(self.smooth, self.interactions, self.unpenalized)

    @property
    def noise_model(self) -> Noise:
        return self.noise if isinstance(self.noise, Noise) else Noise()

    @property
    def fixed_sigma(self) -> float | None:
        return None if self.noise is None or isinstance(self.noise, Noise) else self.noise

    @property
    def fixed_lam(self) -> float | None:
        if self.prior.scale is not None and self.fixed_sigma is not None:
            return float(self.prior.lam_from(self.fixed_sigma, self.prior.scale))
        return self.prior.fixed_lam

    def for_target(self, y: Array) -> "Regression":
        """This recipe as it is fitted to those targets, from which its prior may take a unit."""
        prior = self.prior.for_target(float(y.std()) or 1.0)
        return self if prior is self.prior else replace(self, prior=prior)

    def is_plain(self, data: Data, design: Design) -> bool:
        """Whether the model has plain columns alone, with constant Gaussian noise on independent rows."""
        return design.only_plain and data.weights is None and self.noise_model == Noise()

    def train(self, data: Data, design: Design | None = None) -> Training | BlockTraining:
        """This recipe on these rows, ready for the engines. The design is learned from them unless it is given."""
        design, X = self.learn_design(data) if design is None else (design, design.matrix(data.values))
        if self.is_plain(data, design):
            return self._train_plain(data, design, X)
        return BlockTraining.of(data, design, X, self.prior, self.noise_model, self.fixed_sigma, self.intercept)

    def _train_plain(self, data: Data, design: Design, X: Array) -> Training:
        root = self.prior.root(design, data.values)
        with one_blas_thread():
            reduced = Reduced.of(X if root is None else X @ root, data.y, self.intercept)
        training = Training(data, design, reduced, root, self.prior, self.fixed_sigma, self.fixed_sigma)
        if self.fixed_sigma is not None or not reduced.exact_fit:
            return training
        # An exact fit leaves sigma no proper posterior, so a value must stand in for it.
        _, distinct = np.unique(np.column_stack([X, data.y]), axis=0, return_index=True)
        repeats = len(data.y) - len(distinct)
        if not repeats or (alone := self.train(data.take(distinct))).stand_in:
            return replace(training, noise=reduced.rounding_noise, stand_in="noiseless")
        # Only repeated rows made the fit look exact. One repeat still leaves sigma a proper posterior.
        return training if repeats == 1 else replace(training, noise=alone.sigma, stand_in="repeats")

    def to_pymc(self, X: Any, y: Any, **options: Any) -> "pm.Model":
        """This regression on a table, as a plain PyMC model.

        Args:
            X: The predictors, as for `fit`.
            y: The target.
            **options: Those of `fit` that describe the table, from `features` on.

        Returns:
            A `pm.Model`. Its `pm.Data` "X" holds the design matrix, not the raw table: see `design`.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> model = br.Regression(br.Lasso()).to_pymc(X, y)
            >>> [variable.name for variable in model.free_RVs]
            ['sigma', 'scale', 'w', 'intercept']
        """
        data = self.prepare(X, y, **options)
        return self.for_target(data.y).train(data).pymc_model()

    def find_map(self, X: Any, y: Any, *, seed: int | None = 0, **options: Any) -> Mode:
        """The exact MAP. What is learned, be it lam or any other scale, is held at its posterior median.

        Args:
            X: The predictors, as for `fit`.
            y: The target.
            seed: For the sampling, which is done only where something has to be held.
            **options: Those of `fit` that describe the table, from `features` on.

        Returns:
            A `Mode`, the same as `fit(X, y, seed=seed, **options).map`.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> least_squares = br.Regression(br.Ridge(lam=0)).find_map(X, y)
            >>> print(least_squares.coefficients["bmi"].round(2))
            5.6
        """
        require_penalty(self.prior)
        data = self.prepare(X, y, **options)
        regression = self.for_target(data.y)
        training = regression.train(data)
        lam = self.fixed_lam
        if lam == 0 or (lam is not None and not training.holds_anything):
            return Mode.of(training.held(), self.noise_model, lam, conditional=False)
        fit = regression.fit_training(training, DRAWS, CHAINS, "auto", seed)
        warn_about(fit)
        assert fit.map is not None
        return fit.map

    def map_path(self, X: Any, y: Any, lam: Any, **options: Any) -> pd.DataFrame:
        """The MAP at each of several strengths. Any other scales are held at their medians under the learned ridge.

        Args:
            X: The predictors, as for `fit`.
            y: The target.
            lam: The penalty's weights, none below 0. The prior's own strength is ignored.
            **options: Those of `fit` that describe the table, from `features` on.

        Returns:
            A row for each value in `lam`, and a column for each coefficient, in your units.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> path = br.Regression(br.Lasso()).map_path(X, y, lam=[0, 5000, 50000])
            >>> (path.drop(columns="intercept") != 0).sum(axis=1).tolist()
            [10, 4, 0]
        """
        lams = lam_grid(lam)
        maps = self.maps(self.train(self.prepare(X, y, **options)).held(), lams)
        values = maps.design.in_user_units(maps.intercept, maps.w)
        return pd.DataFrame(values, index=pd.Index(lams, name="lam"), columns=maps.design.units.names)

    def maps(self, held: Training, lams: Array) -> LinearPredictive:
        """The MAPs along lam, as if each were a draw."""
        return LinearPredictive.of(held.maps(lams), held.design, self.noise_model)

    def fit_data(
        self, data: Data, *, draws: int, chains: int, engine: str, seed: int | None, quick: bool = False
    ) -> Fit:
        regression = self.for_target(data.y)
        return regression.fit_training(regression.train(data), draws, chains, engine, seed, quick)

    def fit_training(
        self,
        training: Training | BlockTraining,
        draws: int,
        chains: int,
        engine: str,
        seed: int | None,
        quick: bool = False,
    ) -> Fit:
        seed = resolve_seed(seed)
        engine = choose_engine(self.prior, training.engines(), engine)
        sampled = training.sample(engine, draws, chains, generator(seed), quick)
        info = {"engine": engine, "seed": seed, "stand_in": training.stand_in} | sampled.attrs
        return Fit(self, training.data, training.design, labelled(sampled, self.prior), info, trained=training)


def lam_grid(lam: Any) -> Array:
    complaint = "lam must be a list of finite numbers, none below 0."
    try:
        lams = np.atleast_1d(np.asarray(lam, dtype=float))
    except (TypeError, ValueError):
        raise InputError(complaint) from None
    if lams.ndim != 1 or not len(lams) or not (np.isfinite(lams) & (lams >= 0)).all():
        raise InputError(complaint)
    return lams


def choose_engine(prior: Prior, usable: list[str], engine: str) -> str:
    if engine != "auto" and engine not in usable:
        raise InputError(
            f'The engine "{engine}" cannot sample the {prior.name} prior in this model: use auto, {", ".join(usable)}.'
        )
    return usable[0] if engine == "auto" else engine
