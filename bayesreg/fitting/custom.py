"""The user's own PyMC model, behind the same interface as a `Regression`."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pymc as pm

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import InputError
from bayesreg.engines.nuts.contract import breaches
from bayesreg.engines.nuts.predictive import GraphPredictive
from bayesreg.engines.nuts.program import Program
from bayesreg.engines.nuts.templates import COMPILING
from bayesreg.engines.problem import Sampled
from bayesreg.fitting.custom_fit import CustomFit
from bayesreg.fitting.estimator import Estimator, resolve_seed
from bayesreg.fitting.model_files import ModelFile, blaming, shipped_file, shipped_folder
from bayesreg.fitting.trees import SAMPLE_DIMS, Group
from bayesreg.tables.data import Data
from bayesreg.terms.bases import Basis
from bayesreg.terms.rows import Rows

CHECKED_DRAWS = 200
CHECKED_ROWS = 50
ENOUGH_DRAWS = 2000  # with fewer, a run can fail to converge for that reason alone


@dataclass(frozen=True)
class CustomModel(Estimator[CustomFit]):
    """A model that you write in PyMC, to be fitted, compared and studied as a `Regression` is.

    Args:
        build: `build(X, y) -> pm.Model`, with a `pm.Data` "X", a deterministic "mu" and an observed "y". X is the
            prepared design: expanded by `basis`, filled, centred and scaled. A `build` with a third argument,
            `group=None`, is also told which rows belong together.
        name: What messages and reports call it.
        basis: Expands each numeric column, as for `Regression`.
        standardize: False leaves the design's columns centred but not scaled.

    Example:
        >>> import pymc as pm
        >>> import bayesreg as br
        >>> def build(X, y):
        ...     with pm.Model() as model:
        ...         w = pm.Normal("w", 0, 15, shape=X.shape[1])
        ...         mu = pm.Deterministic("mu", pm.Normal("intercept", 150, 100) + pm.Data("X", X) @ w)
        ...         pm.Logistic("y", mu, pm.HalfNormal("s", 50), observed=y)
        ...     return model
        >>> X, y = br.load_example("diabetes")
        >>> fit = br.CustomModel(build, name="mine").fit(X[["bmi", "bp"]], y)
        >>> list(fit.coefficients().index)
        ['intercept', 'bmi', 'bp']
    """

    build: Callable[..., pm.Model]
    name: str = "custom"
    basis: Basis | None = None
    standardize: bool = True
    intercept = True

    def __post_init__(self) -> None:
        self.check_basis()

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **options: Any) -> "CustomModel":
        """Run a Python file, and take its function `build`.

        Args:
            path: The file. The model is named after it.
            options: `name`, `basis` and `standardize`, as for the class.

        Returns:
            The model. It carries the file's text, and so also runs where the file is not.

        Example:
            >>> from pathlib import Path
            >>> import bayesreg as br
            >>> source = '''
            ... import pymc as pm
            ... def build(X, y):
            ...     with pm.Model() as model:
            ...         w = pm.Normal("w", shape=X.shape[1])
            ...         pm.Normal("y", pm.Deterministic("mu", pm.Data("X", X) @ w), observed=y)
            ...     return model
            ... '''
            >>> _ = Path("mine.py").write_text(source)
            >>> br.CustomModel.from_file("mine.py").name
            'mine'
        """
        path = Path(path).absolute()
        return cls(ModelFile.read(path), options.pop("name", path.stem), **options)

    @classmethod
    def named(cls, name: str, **options: Any) -> "CustomModel":
        """One of the plain PyMC models that come with bayesreg.

        Args:
            name: "ridge", "lasso", "additive", "student_t", "heteroscedastic", "logistic", "poisson" or "network".
            options: `basis` and `standardize`, as for the class.

        Returns:
            The model. A saved fit of it loads without being given it again.

        Example:
            >>> import bayesreg as br
            >>> br.CustomModel.named("poisson").name
            'poisson'
        """
        return cls.from_file(shipped_file(name), **options)

    def to_pymc(self, X: Any, y: Any, **options: Any) -> pm.Model:
        """The PyMC model that `fit` would sample.

        Args:
            X, y: The table, as for `fit`.
            options: Those of `fit` that describe the table, such as groups and time.

        Returns:
            What `build` makes of the prepared design.

        Example:
            >>> import bayesreg as br
            >>> model = br.CustomModel.named("student_t").to_pymc(*br.load_example("diabetes"))
            >>> "nu" in model.named_vars
            True
        """
        data = self.prepare(X, y, **options)
        design, matrix = self.learn_design(data)
        return self.pymc_model(matrix, data.y, design.clusters(data.values))

    @property
    def takes_groups(self) -> bool:
        return "group" in inspect.signature(self.build).parameters

    @property
    def shipped_as(self) -> str | None:
        """The name under which this model comes with bayesreg, if it does. A saved fit then finds it by itself."""
        if isinstance(self.build, ModelFile) and Path(self.build.path).parent == shipped_folder():
            return Path(self.build.path).stem
        return None

    @property
    def file(self) -> str | None:
        """Where `build` is written, if that is known."""
        if isinstance(self.build, ModelFile):
            return self.build.path
        return self.build.__code__.co_filename if hasattr(self.build, "__code__") else None

    def pymc_model(self, X: Array, y: Array, group: Indices | None = None) -> pm.Model:
        grouped = {"group": group.copy()} if group is not None and self.takes_groups else {}
        with COMPILING, blaming(f'The model "{self.name}" failed in build', self.file):
            model = self.build(X.copy(), y.copy(), **grouped)
        if faults := breaches(model, X, y):
            raise InputError(f'The model "{self.name}" cannot be used: {"; ".join(faults)}.')
        return model

    def fit_data(
        self, data: Data, *, draws: int, chains: int, engine: str, seed: int | None, quick: bool = False
    ) -> CustomFit:
        if engine not in ("auto", "nuts"):
            raise InputError(f'The engine "{engine}" cannot sample the model "{self.name}": use auto or nuts.')
        if data.weights is not None:
            raise InputError(f'The model "{self.name}" cannot take weights: its build is given only X and y.')
        seed = resolve_seed(seed)
        design, X = self.learn_design(data)
        group = design.clusters(data.values)
        model = self.pymc_model(X, data.y, group)
        info = {"engine": "nuts", "seed": seed, "clusters": 0 if group is None else int(group.max()) + 1}
        failure = f'NUTS could not sample the model "{self.name}"'
        with blaming(failure):
            program = Program(model)

        def sampled_fit(shortcut: bool) -> CustomFit:
            with blaming(failure):
                sampled = program.sample(draws, chains, np.random.default_rng(seed), quick=quick, shortcut=shortcut)
            return CustomFit(self, data, design, _samples(model, sampled), info)

        fit = sampled_fit(program.has_shortcut)
        self._check_predictions(fit, Rows(X[:CHECKED_ROWS]))
        if program.has_shortcut and not quick and draws * chains >= ENOUGH_DRAWS and not fit.converged:
            return sampled_fit(shortcut=False)
        return fit

    def _check_predictions(self, fit: CustomFit, rows: Rows) -> None:
        with blaming(f'The model "{self.name}" cannot predict other rows: take every row count from "X"'):
            predictive = fit.predictive.take(np.arange(len(fit.predictive))[-CHECKED_DRAWS:])
            means = predictive.means(rows)
            of_two_alone = predictive.means(rows[:2])
        if not np.allclose(means[:, :2], of_two_alone, rtol=1e-6, atol=1e-9 * np.abs(means).max()):
            raise InputError(
                f'In the model "{self.name}", one row\'s "mu" depends on other rows: use no statistic of "X" in it.'
            )
        if not _is_central(means, predictive, rows):
            raise InputError(f'In the model "{self.name}", "mu" must be the mean of "y", in the same units.')


def _is_central(means: Array, predictive: GraphPredictive, rows: Rows) -> bool:
    """Whether simulated targets fall on both sides of `means`, or else average out to them, as rare events do."""
    gaps = predictive.replicates(rows, np.random.default_rng(0)) - means
    if 0.1 < np.mean(gaps < 0) < 0.9:
        return True
    # Where a rare outcome did not come up at all, the gaps show none of its variance: allow for one.
    variance = gaps.var() + (1 / gaps.size if predictive.discrete else 0)
    return bool(abs(gaps.mean()) < 6 * np.sqrt(variance / gaps.size))


def _samples(model: pm.Model, sampled: Sampled) -> dict[str, Group]:
    """ArviZ's two groups, with the model's names for the axes where it gives any."""
    posterior: Group = {}
    for name, values in sampled.posterior.items():
        given = model.named_vars_to_dims.get(name) or [None] * (values.ndim - len(SAMPLE_DIMS))
        axes = [dim or f"{name}_dim_{axis}" for axis, dim in enumerate(given)]
        posterior[name] = ((*SAMPLE_DIMS, *axes), values)
    stats: Group = {name: (SAMPLE_DIMS, values) for name, values in sampled.stats.items()}
    stats["position"] = ((*SAMPLE_DIMS, "unconstrained"), sampled.stats["position"])
    return {"posterior": posterior, "sample_stats": stats}
