"""The user's own PyMC model, behind the same interface as a `Regression`."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import InputError
from bayesreg.engines.nuts.contract import breaches
from bayesreg.engines.nuts.predictive import GraphPredictive
from bayesreg.engines.nuts.program import Program, Sampled
from bayesreg.engines.nuts.templates import COMPILING
from bayesreg.fitting.custom_fit import CustomFit
from bayesreg.fitting.estimator import Estimator, resolve_seed
from bayesreg.fitting.model_files import ModelFile, blaming, shipped_file, shipped_folder
from bayesreg.fitting.trees import SAMPLE_DIMS
from bayesreg.tables.data import Data
from bayesreg.terms.bases import Basis
from bayesreg.terms.rows import Rows

CHECKED_DRAWS = 200
CHECKED_ROWS = 50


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
        >>> fit = br.CustomModel.named("student_t").fit(X, y)
        >>> fit.coefficients()
    """

    build: Callable[[Array, Array], Any]
    name: str = "custom"
    basis: Basis | None = None
    standardize: bool = True
    intercept = True

    def __post_init__(self) -> None:
        self.check_basis()

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **options: Any) -> "CustomModel":
        """Run the Python file at `path`, and take its `build` and its name. `options` are the class's own."""
        path = Path(path).absolute()
        return cls(ModelFile.read(path), options.pop("name", path.stem), **options)

    @classmethod
    def named(cls, name: str, **options: Any) -> "CustomModel":
        """One of the plain PyMC models that come with bayesreg, such as "student_t", "logistic" or "poisson"."""
        return cls.from_file(shipped_file(name), **options)

    def to_pymc(self, X: Any, y: Any, **options: Any) -> Any:
        """The `pm.Model` that `fit(X, y, **options)` samples."""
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
    def _file(self) -> str | None:
        if isinstance(self.build, ModelFile):
            return self.build.path
        return self.build.__code__.co_filename if hasattr(self.build, "__code__") else None

    def pymc_model(self, X: Array, y: Array, group: Indices | None = None) -> Any:
        grouped = {"group": group.copy()} if group is not None and self.takes_groups else {}
        with COMPILING, blaming(f'The model "{self.name}" failed in build', self._file):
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
        with blaming(f'NUTS could not sample the model "{self.name}"'):
            sampled = Program(model).sample(draws, chains, np.random.default_rng(seed), quick)
        info = {"engine": "nuts", "seed": seed, "clusters": 0 if group is None else int(group.max()) + 1}
        fit = CustomFit(self, data, design, _samples(model, sampled), info)
        self._check_predictions(fit, Rows(X[:CHECKED_ROWS]))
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


def _samples(model: Any, sampled: Sampled) -> dict[str, Any]:
    """ArviZ's two groups, with the model's names for the axes where it gives any."""
    posterior = {}
    for name, values in sampled.variables.items():
        given = model.named_vars_to_dims.get(name) or [None] * (values.ndim - len(SAMPLE_DIMS))
        axes = [dim or f"{name}_dim_{axis}" for axis, dim in enumerate(given)]
        posterior[name] = ((*SAMPLE_DIMS, *axes), values)
    stats: dict[str, Any] = {name: (SAMPLE_DIMS, values) for name, values in sampled.stats.items()}
    stats["position"] = ((*SAMPLE_DIMS, "unconstrained"), sampled.positions)
    return {"posterior": posterior, "sample_stats": stats}
