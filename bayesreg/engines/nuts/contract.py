"""What a user's PyMC model must have, and which of its variables a fit keeps."""

from collections.abc import Iterable

import numpy as np
import pymc as pm
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable

from bayesreg.common.arrays import Array


def breaches(model: object, X: Array, y: Array) -> list[str]:
    """What the model lacks, in words."""
    if not isinstance(model, pm.Model):
        return [f"build must return a pm.Model, not {type(model).__name__}"]
    missing = []
    if "X" not in _names(model.data_vars):
        missing.append('it has no pm.Data("X", X)')
    if "mu" not in _names(model.deterministics):
        missing.append('it has no pm.Deterministic("mu", ...)')
    if _names(model.observed_RVs) != ["y"]:
        missing.append('it needs exactly one observed variable, named "y"')
    if missing:
        return missing

    design = model["X"].get_value()
    observed = pm.pytensorf.extract_obs_data(model.rvs_to_values[model["y"]])
    checks = [
        (model["X"] in ancestors([model["mu"]]), '"mu" must be computed from the pm.Data "X", not from the array'),
        (model["mu"].ndim == 1, '"mu" must have one value per row'),
        (design.shape == X.shape and np.allclose(design, X), '"X" must hold X as given: transform it inside the graph'),
        (observed.shape == y.shape and np.allclose(observed, y), '"y" must observe y as given, or LOO cannot compare'),
        (not model.discrete_value_vars, "NUTS cannot sample discrete variables"),
        (bool(model.free_RVs), "it has no variable to infer"),
    ]
    return [breach for kept, breach in checks if not kept]


def _names(variables: Iterable[TensorVariable]) -> list[str]:
    return [str(variable.name) for variable in variables]


def kept_names(model: pm.Model) -> list[str]:
    """The free variables, then the deterministics, less those that have a value for each row and would be huge."""
    small = [variable for variable in model.deterministics if not _is_by_row(variable, model)]
    return _names(model.free_RVs + small)


def _is_by_row(variable: TensorVariable, model: pm.Model) -> bool:
    if variable.name == "mu":
        return True
    sources = [model["X"], model.rvs_to_values[model["y"]]]
    if not variable.ndim or set(sources).isdisjoint(ancestors([variable], blockers=model.free_RVs)):
        return False
    rows = len(model["X"].get_value(borrow=True))
    return rows in variable.shape.eval(mode="FAST_COMPILE")


def is_hierarchical(model: pm.Model) -> bool:
    """Whether one free variable sets the prior of another."""
    free = model.free_RVs
    return any(other in free for variable in free for other in ancestors(variable.owner.inputs))
