"""What a user's PyMC model predicts for any rows, at each of a set of draws."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pytensor.graph import graph_replace

from bayesreg.common.arrays import Array, Indices
from bayesreg.engines.nuts.templates import COMPILING, Compilations, Template
from bayesreg.predictions.base import Predictive
from bayesreg.terms.rows import Rows

MEAN, LOG_LIKELIHOOD, REPLICATE = range(3)  # the outputs of a compiled predictor


def _compile(template: Template) -> Any:
    inputs = template.inputs + template.variables
    return pm.compile(inputs, template.outputs, on_unused_input="ignore", trust_input=True)


# Each graph has a random generator of its own, so replicates are not compared: the likelihood decides them.
PREDICTORS = Compilations(_compile, compared=REPLICATE)


@dataclass(frozen=True, eq=False)
class GraphPredictive(Predictive):
    function: Any  # (*numbers, X, y, *one draw) -> mu, log p(y), a new y
    numbers: list[Array]  # all else that it reads from the model, such as the training targets' mean
    draws: dict[str, Array]  # of each free variable, along its first axis
    counts: bool

    @classmethod
    def of(cls, model: pm.Model, draws: dict[str, Array]) -> "GraphPredictive":
        X = pt.dmatrix()
        y = pt.dvector()
        with COMPILING:
            free = {variable: variable.type() for variable in model.free_RVs}
            mu, target = graph_replace([model["mu"], model["y"]], free | {model["X"]: X}, strict=False)
            target = change_dist_size(target, (X.shape[0],))
            # The likelihood is added last, so that the numbers are the model's alone and owe nothing to PyMC's version.
            template, numbers = Template.of([X, y, *free.values()], [mu, target])
            mu, target = template.outputs
            template = replace(template, outputs=[mu, pm.logp(target, y), target])
        free_draws = {variable.name: draws[variable.name] for variable in free}
        return cls(PREDICTORS[template], numbers, free_draws, model["y"].dtype in pm.vartypes.discrete_types)

    @property
    def discrete(self) -> bool:
        return self.counts

    def __len__(self) -> int:
        return len(next(iter(self.draws.values())))

    def take(self, draws: Indices) -> "GraphPredictive":
        return replace(self, draws={name: values[draws] for name, values in self.draws.items()})

    def _evaluate(self, output: int, rows: Rows, y: Array | None = None, seed: int = 0) -> Array:
        X = np.ascontiguousarray(rows.X)
        y = np.zeros(len(rows)) if y is None else np.array(y)
        results = np.empty((len(self), len(rows)))
        with COMPILING:  # the function keeps its arguments and its random generator in one place
            pm.pytensorf.reseed_rngs(self.function.get_shared(), seed)
            for index, draw in enumerate(zip(*self.draws.values(), strict=True)):
                results[index] = self.function(*self.numbers, X, y, *map(np.array, draw))[output]
        return results

    def means(self, rows: Rows) -> Array:
        return self._evaluate(MEAN, rows)

    def log_likelihood(self, rows: Rows, y: Array) -> Array:
        return self._evaluate(LOG_LIKELIHOOD, rows, y)

    def replicates(self, rows: Rows, rng: np.random.Generator) -> Array:
        return self._evaluate(REPLICATE, rows, seed=int(rng.integers(2**31)))
