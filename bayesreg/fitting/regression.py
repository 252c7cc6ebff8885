"""A prior, a basis and a noise model: the recipe from which come the PyMC model, the MAP and the posterior."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesreg.common.arrays import generator
from bayesreg.common.errors import FitWarning, InputError, require_positive
from bayesreg.common.parallel import one_blas_thread
from bayesreg.engines import exact
from bayesreg.engines.problem import Draws, Problem, Reduced
from bayesreg.fitting.base import SAMPLE_DIMS, Estimator, resolve_seed
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.map_estimate import Mode
from bayesreg.fitting.training import Training
from bayesreg.priors.base import Prior
from bayesreg.priors.ridge import Ridge
from bayesreg.tables.data import Data
from bayesreg.terms.bases import Basis


@dataclass(frozen=True)
class Regression(Estimator[Fit]):
    """y ~ Normal(intercept + phi(x) . w, sigma), with `prior` on w. `noise` fixes sigma; None has it learned."""

    prior: Prior = field(default_factory=Ridge)
    basis: Basis | None = None
    noise: float | None = None
    intercept: bool = True
    standardize: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.prior, Prior):
            raise InputError(f"prior must be a prior such as br.Ridge() or br.Lasso(), not {self.prior!r}.")
        self.check_basis()
        if self.noise is not None:
            require_positive("noise", self.noise)

    def train(self, data: Data) -> Training:
        design, X = self.learn_design(data)
        root = self.prior.root(design, data.values)
        with one_blas_thread():
            reduced = Reduced.of(X if root is None else X @ root, data.y, self.intercept)
        training = Training(data, design, reduced, root, self.prior, self.noise, self.noise)
        if self.noise is not None or not reduced.exact_fit:
            return training
        distinct = np.unique(np.column_stack([X, data.y]), axis=0, return_index=True)[1]
        if len(distinct) == len(data.y) or (alone := self.train(data.take(distinct))).stand_in:
            return replace(training, noise=reduced.rounding_noise, stand_in="noiseless")
        # Only repeated rows made the fit look exact. One repeat still leaves sigma a proper posterior.
        return (
            training if len(data.y) - len(distinct) == 1 else replace(training, noise=alone.sigma, stand_in="repeats")
        )

    def to_pymc(self, X: Any, y: Any) -> Any:
        """A plain `pm.Model`. Its `pm.Data` "X" holds the design matrix, not the raw table: see `design`."""
        return self.pymc_model(self.prepare(X, y))

    def pymc_model(self, data: Data) -> Any:
        from bayesreg.graphs.regression import full_model

        training = self.train(data)
        design = training.design
        return full_model(training.problem(), design.matrix(data.values), data.y, design.names, training.root)

    def find_map(self, X: Any, y: Any, *, seed: int | None = 0) -> Mode:
        """The exact MAP. Where lam is not fixed it is the posterior median, as in `fit(X, y, seed=seed).map`."""
        training = self.train(self.prepare(X, y))
        lam = self.fixed_lam
        if lam is not None or self.prior.penalty is None:
            return _mode(training, lam or 0.0, conditional=False)
        fit = self.fit_training(training, 1000, 4, "auto", seed)
        for message in fit.cautions():
            warnings.warn(message, FitWarning, stacklevel=2)
        assert fit.map is not None
        return fit.map

    def map_path(self, X: Any, y: Any, lam: Any) -> pd.DataFrame:
        """The MAP's coefficients in the user's units, a row for each value in `lam`."""
        lams, training = lam_grid(lam), self.train(self.prepare(X, y))
        values = training.design.in_user_units(training.reduced.offset, training.path(lams)[0])
        return pd.DataFrame(values, index=pd.Index(lams, name="lam"), columns=["intercept", *training.design.names])

    @property
    def fixed_lam(self) -> float | None:
        if self.prior.scale is not None and self.noise is not None:
            return float(self.prior.lam_from(self.noise, self.prior.scale))
        return self.prior.fixed_lam

    def fit_data(
        self, data: Data, *, draws: int, chains: int, engine: str, seed: int | None, quick: bool = False
    ) -> Fit:
        return self.fit_training(self.train(data), draws, chains, engine, seed, quick)

    def fit_training(
        self, training: Training, draws: int, chains: int, engine: str, seed: int | None, quick: bool = False
    ) -> Fit:
        seed = resolve_seed(seed)
        engine, rng = choose_engine(self.prior, engine), generator(seed)
        result = sample(training.problem(), engine, draws, chains, rng, quick)
        lams, lam = self.prior.lam_from(result.sigma, result.scale), self.fixed_lam
        scalars = {
            "intercept": training.reduced.draw_intercept(result.sigma, rng),
            "sigma": result.sigma,
            "scale": result.scale,
            "lam": lams,
        }
        vectors = {"w": training.weights(result.w), **result.latents}
        stats = {"diverging": np.zeros((chains, draws), dtype=bool)} | result.stats
        samples: dict[str, Any] = {
            "posterior": {name: ((*SAMPLE_DIMS, "feature"), values) for name, values in vectors.items()}
            | {name: (SAMPLE_DIMS, values) for name, values in scalars.items()},
            "sample_stats": {name: (SAMPLE_DIMS, values) for name, values in stats.items()},
        }
        info = {"engine": engine, "seed": seed, "stand_in": training.stand_in, **result.attrs}
        mode = _mode(training, lam or float(np.median(lams)), conditional=lam is None) if self.prior.penalty else None
        return Fit(self, training.data, training.design, samples, info, mode)


def _mode(training: Training, lam: float, conditional: bool) -> Mode:
    w, sigma = training.path(np.array([lam], dtype=float))
    return Mode(
        training.design, training.reduced.offset, w[0], float(lam), float(sigma[0]), conditional, training.data.logged
    )


def lam_grid(lam: Any) -> Any:
    lams = np.atleast_1d(np.asarray(lam, dtype=float))
    if lams.ndim != 1 or not len(lams) or not (np.isfinite(lams) & (lams >= 0)).all():
        raise InputError("lam must be a list of finite numbers, none below 0.")
    return lams


def choose_engine(prior: Prior, engine: str) -> str:
    able = {"exact": prior.gaussian, "gibbs": prior.mixture is not None, "nuts": True}
    usable = [name for name in able if able[name]]
    if engine != "auto" and engine not in usable:
        raise InputError(f'The engine "{engine}" cannot sample the {prior.name} prior: use auto, {", ".join(usable)}.')
    return usable[0] if engine == "auto" else engine


def sample(problem: Problem, engine: str, draws: int, chains: int, rng: np.random.Generator, quick: bool) -> Draws:
    """Engines are imported on use: one loads compiled code, the other PyMC."""
    if engine == "exact":
        with one_blas_thread():
            return exact.sample(problem, draws, chains, rng)
    if engine == "gibbs":
        from bayesreg.engines.gibbs import chains as gibbs

        return gibbs.sample(problem, draws, chains, rng, quick=quick)
    from bayesreg.engines.nuts import sampling as nuts

    return nuts.sample(problem, draws, chains, rng, retry=not quick)
