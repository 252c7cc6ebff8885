"""What a user's PyMC model predicts for any rows, at each of a set of draws."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pytensor.graph import Variable, graph_replace

from bayesreg.common.arrays import Array, Indices
from bayesreg.engines.nuts.likelihood import log_likelihood
from bayesreg.engines.nuts.templates import COMPILING, Compilations, Template
from bayesreg.predictions.base import Predictive
from bayesreg.terms.dependence import NEW_GROUP
from bayesreg.terms.rows import Rows

type Compiled = Callable[..., list[Array]]


class Predictor:
    """Functions of (*numbers, X, y, group, *one draw), each compiled when it is first needed."""

    def __init__(self, template: Template) -> None:
        self.inputs = template.inputs + template.variables
        self.mu, self.logp, self.target = template.outputs

    def _compile(self, output: Variable) -> Any:
        with COMPILING:
            return pm.compile(self.inputs, [output], mode="NUMBA", on_unused_input="ignore", trust_input=True)

    # These two are numba's own functions: PyTensor's wrapper would take longer than the arithmetic.

    @cached_property
    def mean(self) -> Compiled:
        return self._compile(self.mu).vm.jit_fn

    @cached_property
    def log_likelihood(self) -> Compiled:
        return self._compile(self.logp).vm.jit_fn

    @cached_property
    def replicate(self) -> Any:
        return self._compile(self.target)


# Each graph has a random generator of its own, so only mu and logp are compared. The likelihood decides the rest.
PREDICTORS = Compilations(Predictor, compared=2)


@dataclass(frozen=True, eq=False)
class GraphPredictive(Predictive):
    predictor: Predictor
    numbers: list[Array]  # all else that it reads from the model, such as the training targets' mean
    draws: dict[str, Array]  # of each free variable, along its first axis
    counts: bool
    bernoulli: bool
    new_group: int = 0  # the number that stands for a group which the training rows lack

    @classmethod
    def of(cls, model: pm.Model, draws: dict[str, Array]) -> "GraphPredictive":
        X = pt.dmatrix()
        y = pt.dvector()
        group = pt.lvector()
        swaps = {model["X"]: X}
        new_group = 0
        if "group" in [variable.name for variable in model.data_vars]:
            swaps[model["group"]] = group.astype(model["group"].dtype)
            new_group = int(model["group"].get_value().max()) + 1
        with COMPILING:
            free = {variable: variable.type() for variable in model.free_RVs}
            mu, target = graph_replace([model["mu"], model["y"]], free | swaps, strict=False)
            target = pt.as_tensor(change_dist_size(target, (X.shape[0],)))
            # The likelihood is added last, so that the numbers are the model's alone and owe nothing to PyMC's version.
            template, numbers = Template.of([X, y, group, *free.values()], [pt.as_tensor(mu), target])
            mu, target = template.outputs
            template = replace(template, outputs=[mu, log_likelihood(target, y), target])
        free_draws = {variable.name: draws[variable.name] for variable in free}
        counts = model["y"].dtype in pm.vartypes.discrete_types
        bernoulli = isinstance(model["y"].owner.op, pm.Bernoulli)
        return cls(PREDICTORS[template], numbers, free_draws, counts, bernoulli, new_group)

    @property
    def discrete(self) -> bool:
        return self.counts

    @property
    def binary(self) -> bool:
        return self.bernoulli

    def __len__(self) -> int:
        return len(next(iter(self.draws.values())))

    def take(self, draws: Indices) -> "GraphPredictive":
        return replace(self, draws={name: values[draws] for name, values in self.draws.items()})

    def _at_each_draw(self, function: Compiled, rows: Rows, y: Array | None = None) -> Array:
        X = np.array(rows.X, order="C")
        y = np.zeros(len(rows)) if y is None else np.array(y, dtype=float)
        group = np.full(len(rows), self.new_group, dtype=np.int64)
        if rows.group is not None:
            np.copyto(group, rows.group, where=rows.group != NEW_GROUP)
        given = partial(function, *self.numbers, X, y, group)
        variables = [np.array(values, order="C") for values in self.draws.values()]
        results = np.empty((len(self), len(rows)))
        for index in range(len(self)):
            results[index] = given(*[values[index, ...] for values in variables])[0]
        return results

    def means(self, rows: Rows) -> Array:
        return self._at_each_draw(self.predictor.mean, rows)

    def log_likelihood(self, rows: Rows, y: Array) -> Array:
        return self._at_each_draw(self.predictor.log_likelihood, rows, y)

    def replicates(self, rows: Rows, rng: np.random.Generator) -> Array:
        function = self.predictor.replicate
        with COMPILING:  # the function has one random generator for all its callers
            pm.pytensorf.reseed_rngs(function.get_shared(), int(rng.integers(2**31)))
            return self._at_each_draw(function, rows)

    def below(self, rows: Rows, y: Array) -> Array:
        if not self.binary:
            return super().below(rows, y)
        chance_of_0 = np.exp(self.log_likelihood(rows, np.zeros(len(rows))))
        return np.where(y > 1, 1.0, chance_of_0 * (y > 0))
