"""The user's own PyMC model, behind the same interface as a `Regression`."""

import importlib.util
import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bayesreg.common.arrays import Array, subsample
from bayesreg.common.errors import InputError
from bayesreg.engines.nuts import sampling as nuts
from bayesreg.engines.nuts.program import GraphPredictive, Program, breaches
from bayesreg.fitting.base import SAMPLE_DIMS, BaseFit, Estimator, resolve_seed
from bayesreg.tables.data import Data
from bayesreg.terms.bases import Basis
from bayesreg.terms.design import Design
from bayesreg.terms.rows import Rows

JUDGED_ROWS = 50


@contextmanager
def _blaming(what: str, file: str | None) -> Iterator[None]:
    """An error in the user's code becomes one line that says where."""
    try:
        yield
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        cause = f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[0]}"
        raise InputError(f"{what}{f' at line {lines[-1]}' if lines else ''} ({cause}).") from error


@dataclass(frozen=True)
class CustomModel(Estimator["CustomFit"]):
    """`build(X, y) -> pm.Model`, with a `pm.Data` "X", a deterministic "mu" and an observed "y".

    X is the prepared design: expanded by `basis`, filled, centred and scaled.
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
        """Runs the file, and takes its `build` and its name."""
        path = Path(path).absolute()
        spec = importlib.util.spec_from_file_location(f"bayesreg_model_{path.stem}", path)
        if not path.is_file() or spec is None or spec.loader is None:
            raise InputError(f"There is no Python file at {path}: check the name.")
        module = importlib.util.module_from_spec(spec)
        with _blaming(f"{path.name} failed to load", str(path)):
            spec.loader.exec_module(module)
        if not callable(getattr(module, "build", None)):
            raise InputError(f"{path.name} has no function build(X, y): add one that returns a pm.Model.")
        return cls(module.build, options.pop("name", path.stem), **options)

    def to_pymc(self, X: Any, y: Any) -> Any:
        data = self.prepare(X, y)
        return self.pymc_model(self.learn_design(data)[1], data.y)

    def pymc_model(self, X: Array, y: Array) -> Any:
        file = getattr(getattr(self.build, "__code__", None), "co_filename", None)
        with nuts.COMPILING, _blaming(f'The model "{self.name}" failed in build', file):
            model = self.build(X.copy(), y.copy())
        if faults := breaches(model, X, y):
            raise InputError(f'The model "{self.name}" cannot be used: {"; ".join(faults)}.')
        return model

    def _check_predictions(self, predictive: GraphPredictive, X: Rows) -> None:
        with _blaming(f'The model "{self.name}" cannot predict other rows: take every row count from "X"', None):
            means, first = predictive.means(X), predictive.means(X[:2]).reshape(-1, 2)
        if not np.allclose(means[:, :2], first, rtol=1e-6, atol=1e-9 * np.abs(means).max()):
            raise InputError(
                f'In the model "{self.name}", one row\'s "mu" depends on other rows: use no statistic of "X" in it.'
            )
        if not 0.1 < np.mean(predictive.replicates(X, np.random.default_rng(0)) < means) < 0.9:
            raise InputError(f'In the model "{self.name}", "mu" must be the mean of "y", in the same units.')

    def fit_data(
        self, data: Data, *, draws: int, chains: int, engine: str, seed: int | None, quick: bool = False
    ) -> "CustomFit":
        if engine not in ("auto", "nuts"):
            raise InputError(f'The engine "{engine}" cannot sample the model "{self.name}": use auto or nuts.')
        seed, (design, X) = resolve_seed(seed), self.learn_design(data)
        model = self.pymc_model(X, data.y)
        with _blaming(f'The model "{self.name}" could not be compiled', None):
            program = Program(model)
            sampler = program.sampler()
        settings = {"tune": 300, "cores": 1} if quick else {"tune": 1000}
        with _blaming(f'NUTS could not sample the model "{self.name}"', None):
            rng = np.random.default_rng(seed)
            tree = nuts.run(sampler, draws, chains, rng, retry=not quick, store_unconstrained=True, **settings)
        posterior = {name: (tree.posterior[name].dims, tree.posterior[name].values) for name in program.compiled.names}
        statistics = {name: (SAMPLE_DIMS, value) for name, value in nuts.statistics(tree).items()}
        samples: dict[str, Any] = {"posterior": posterior, "sample_stats": statistics}
        samples["sample_stats"]["position"] = (
            (*SAMPLE_DIMS, "unconstrained"),
            tree.sample_stats["unconstrained_draw"].values,
        )
        self._check_predictions(
            GraphPredictive(program, [values[0, -200:] for _, values in posterior.values()]), Rows(X[:50])
        )
        return CustomFit(self, data, design, samples, {"engine": "nuts", "seed": seed})


@dataclass(frozen=True, eq=False)
class CustomMode:
    """The peak of a user's model: `point` holds each free variable there."""

    design: Design
    point: dict[str, Array]
    predictive: GraphPredictive
    logged: bool

    def predict(self, X: Any) -> Array:
        values = self.predictive.take(np.arange(1)).means(Rows(self.design.transform(X)))[0]
        return np.exp(values) if self.logged else values


@dataclass(frozen=True, eq=False, repr=False)
class CustomFit(BaseFit):
    @cached_property
    def model(self) -> Any:
        return self.estimator.pymc_model(self.design.matrix(self.data.values), self.data.y)

    @cached_property
    def _program(self) -> Program:
        """From a build of its own, which `pm.set_data` on `model` cannot reach."""
        return Program(self.estimator.pymc_model(self.design.matrix(self.data.values), self.data.y))

    @cached_property
    def predictive(self) -> GraphPredictive:
        draws = [self.samples["posterior"][name][1] for name in self._program.compiled.names]
        return GraphPredictive(self._program, [values.reshape(-1, *values.shape[2:]) for values in draws])

    @cached_property
    def _judged(self) -> tuple[Rows, Array]:
        rows = subsample(len(self.data.y), JUDGED_ROWS)
        return self.design.rows(self.data.values[rows]), self.data.y[rows]

    def judged(self) -> dict[str, Array]:
        """Predictions: a network's weights can swap places between chains that agree on every one."""
        fit, means = self.predictive.log_likelihood(*self._judged).sum(axis=1), self.predictive.means(self._judged[0])
        return {"a prediction": means.reshape(*self.shape, -1), "log likelihood": fit.reshape(*self.shape, 1)}

    @cached_property
    def _peak(self) -> CustomMode | str:
        if self._program.hierarchical:
            return "one of its priors is set by another variable, so the joint density can peak where that one is 0"
        positions, X = self.samples["sample_stats"]["position"][1], self._judged[0]
        flat = positions.reshape(-1, positions.shape[-1])
        peaks = [self._program.climb(start, flat.std(axis=0)) for start in flat[:: max(1, len(flat) // 4)]]
        found = [peak for peak in peaks if peak is not None]
        if len(found) < len(peaks):
            return "its density has no smooth peak that an optimiser can reach"
        curves = GraphPredictive(self._program, [np.array(values) for values in zip(*found, strict=True)]).means(X)
        if (np.ptp(curves, axis=0) > 0.02 * self.predictive.means(X).std(axis=0)).any():
            return "its density has several peaks, which predict differently"
        # Plug-in intervals are simulated, so the one point is repeated.
        repeated = [np.repeat(np.array(value)[None], 1000, axis=0) for value in found[0]]
        point = dict(zip(self._program.compiled.names, found[0], strict=True))
        return CustomMode(self.design, point, GraphPredictive(self._program, repeated), self.data.logged)

    @property
    def map(self) -> CustomMode | None:
        return None if isinstance(self._peak, str) else self._peak

    @property
    def no_map_reason(self) -> str | None:
        return self._peak if isinstance(self._peak, str) else None

    @cached_property
    def refit_seconds(self) -> float:
        """A model that bakes numbers from the data into its graph must be compiled for each refit."""
        fewer = self.estimator.pymc_model(self.design.matrix(self.data.values[1:]), self.data.y[1:])
        overhead = 0.5 if Program(fewer).compiled is self._program.compiled else 5
        steps = self.samples["sample_stats"]["n_steps"][1].mean()
        size = self.samples["sample_stats"]["position"][1].shape[-1]
        return float(overhead + 1200 * steps * (4e-6 + 2e-9 * len(self.data.y) * (size + 20)))

    def fingerprint(self) -> Array:
        """The first draw's log likelihoods, by which a saved fit knows its model again."""
        return self.predictive.take(np.arange(1)).log_likelihood(*self._judged)[0]

    def matches(self, fingerprint: Array) -> bool:
        saved = {name: values.shape[2:] for name, (_, values) in self.samples["posterior"].items()}
        shapes = {name: shape for name, shape in self.model.eval_rv_shapes().items() if not name.endswith("__")}
        return saved == shapes and np.allclose(self.fingerprint(), fingerprint)

    def _record(self) -> dict[str, Any]:
        options = {name: getattr(self.estimator, name) for name in ("name", "basis", "standardize")}
        return {"options": options, "fingerprint": self.fingerprint()}

    def __repr__(self) -> str:
        return f'The model "{self.estimator.name}" on {len(self.data.y):,} rows. {self.convergence}'
