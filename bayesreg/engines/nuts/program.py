"""A user's PyMC model, checked against the contract and compiled: its density for NUTS, and its predictions."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pytensor.graph import graph_replace
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import ancestors
from scipy.optimize import minimize

from bayesreg.common.arrays import Array, Indices
from bayesreg.engines.nuts.sampling import COMPILING, compile_density, data_in, density_graph
from bayesreg.predictions.base import Predictive
from bayesreg.terms.rows import Rows


def breaches(model: Any, X: Array, y: Array) -> list[str]:
    """What the model lacks, in words."""
    if not isinstance(model, pm.Model):
        return [f"build must return a pm.Model, not {type(model).__name__}"]
    needs = (("X", 'pm.Data("X", X)', model.data_vars), ("mu", 'pm.Deterministic("mu", ...)', model.deterministics))
    missing = [f"it has no {call}" for name, call, among in needs if name not in [var.name for var in among]]
    if [var.name for var in model.observed_RVs] != ["y"]:
        missing.append('it needs exactly one observed variable, named "y"')
    if missing:
        return missing
    observed, design = pm.pytensorf.extract_obs_data(model.rvs_to_values[model["y"]]), model["X"].get_value()
    checks = [
        (model["X"] in ancestors([model["mu"]]), '"mu" must be computed from the pm.Data "X", not from the array'),
        (model["mu"].ndim == 1, '"mu" must have one value per row'),
        (design.shape == X.shape and np.allclose(design, X), '"X" must hold X as given: transform it inside the graph'),
        (observed.shape == y.shape and np.allclose(observed, y), '"y" must observe y as given, or LOO cannot compare'),
        (not model.discrete_value_vars, "NUTS cannot sample discrete variables"),
        (bool(model.free_RVs), "it has no variable to infer"),
    ]
    return [breach for kept, breach in checks if not kept]


class Compiled:
    """The functions of one graph, whatever data it is later given."""

    def __init__(self, model: pm.Model, graph: list[Any]) -> None:
        self.model, self.graph, self.data = model, graph, data_in(graph)
        self.names = [var.name for var in model.free_RVs]
        point = model.initial_point(random_seed=0)
        self.shapes = [point[var.name].shape for var in model.value_vars]

    def fits(self, other: "Compiled") -> bool:
        ours, theirs = [*self.model.value_vars, *self.data], [*other.model.value_vars, *other.data]
        same_inputs = [(var.name, var.type) for var in ours] == [(var.name, var.type) for var in theirs]
        return same_inputs and self.shapes == other.shapes and equal_computations(self.graph, other.graph, ours, theirs)

    @cached_property
    def sampler(self) -> Any:
        """Native and on every core: a user's model takes long enough to repay nutpie's own compiling."""
        import nutpie

        return nutpie.compile_pymc_model(self.model, var_names=self.names, freeze_model=False)

    @cached_property
    def mode(self) -> Any:
        """The density without the Jacobian, so that its peak is the one on the variables' own scales."""
        graph = density_graph(self.model, self.names, jacobian=False)
        bind, used = compile_density(self.model.value_vars, graph), [self.data.index(var) for var in data_in(graph)]
        return lambda values: bind(self.shapes, [values[index] for index in used])

    @cached_property
    def predict(self) -> Any:
        """(X, y, *data, *free variables) -> mu, log p(y), a new y."""
        model, X, y = self.model, pt.dmatrix(), pt.dvector()
        swaps = {var: var.type() for var in (*self.data, *model.free_RVs)}
        mu, target = graph_replace([model["mu"], model["y"]], swaps | {model["X"]: X}, strict=False)
        target = change_dist_size(target, (X.shape[0],))
        outputs = [mu, pm.logp(target, y), target]
        return pm.compile([X, y, *swaps.values()], outputs, on_unused_input="ignore", trust_input=True)


_recent: deque[Compiled] = deque(maxlen=16)


class Program:
    """A built model. Builds that differ only in their `pm.Data` share one compilation."""

    def __init__(self, model: pm.Model) -> None:
        with COMPILING:
            ours = Compiled(model, density_graph(model, ["mu", *(var.name for var in model.free_RVs)]))
            self.compiled = next((known for known in _recent if known.fits(ours)), ours)
            if self.compiled is ours:
                _recent.append(ours)
        self.values = [np.array(var.get_value()) for var in ours.data]
        free = model.free_RVs
        self.hierarchical = any(other in free for var in free for other in ancestors(var.owner.inputs))

    def sampler(self) -> Any:
        with COMPILING:
            sampler = self.compiled.sampler
        pairs = zip(self.compiled.data, self.values, strict=True)
        return sampler.with_data(**{var.name: value for var, value in pairs if var in sampler.shared_var_keys})

    def climb(self, start: Array, spread: Array) -> list[Array] | None:
        """The free variables at the peak nearest `start`, or None where the climb ends on a slope or a kink."""
        with COMPILING:
            density = self.compiled.mode(self.values)

        def downhill(z: Array) -> tuple[float, Array]:
            value, gradient, *_ = density(start + spread * z)
            return -float(value), -gradient * spread

        found = minimize(downhill, 0 * start, jac=True, method="L-BFGS-B", options={"ftol": 0, "gtol": 1e-7})
        return list(density(start + spread * found.x)[2:]) if np.abs(found.jac).max() < 1e-3 else None


@dataclass(frozen=True, eq=False)
class GraphPredictive(Predictive):
    """`draws` holds each free variable's values along its first axis."""

    program: Program
    draws: list[Array]

    @property
    def discrete(self) -> bool:
        return self.program.compiled.model["y"].dtype in pm.vartypes.discrete_types

    def __len__(self) -> int:
        return len(self.draws[0])

    def take(self, draws: Indices) -> "GraphPredictive":
        return GraphPredictive(self.program, [values[draws] for values in self.draws])

    def _evaluate(self, output: int, rows: Rows, y: Array | None = None, seed: int = 0) -> Array:
        fixed = np.ascontiguousarray(rows.X), np.zeros(len(rows)) if y is None else np.array(y), *self.program.values
        with COMPILING:
            function = self.program.compiled.predict
            pm.pytensorf.reseed_rngs(function.get_shared(), seed)
            return np.array([function(*fixed, *map(np.array, draw))[output] for draw in zip(*self.draws, strict=True)])

    def means(self, rows: Rows) -> Array:
        return self._evaluate(0, rows)

    def log_likelihood(self, rows: Rows, y: Array) -> Array:
        return self._evaluate(1, rows, y)

    def replicates(self, rows: Rows, rng: np.random.Generator) -> Array:
        return self._evaluate(2, rows, seed=int(rng.integers(2**31))).astype(float)
