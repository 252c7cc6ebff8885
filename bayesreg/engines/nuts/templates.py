"""Graphs with their numbers taken out, so that one compilation serves a model on any rows.

A number can be in a graph as `pm.Data`, or as a constant that Python worked out, such as `y.mean()`.
Both become inputs.
"""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Variable, graph_replace
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import ancestors, graph_inputs
from pytensor.tensor import TensorVariable
from pytensor.tensor.sharedvar import TensorSharedVariable

from bayesreg.common.arrays import Array

COMPILING = threading.RLock()  # PyTensor is not safe on threads


def data_in(outputs: Sequence[Variable]) -> list[TensorSharedVariable]:
    """The `pm.Data` and dimension lengths that a graph reads, in an order that depends on its structure alone."""
    return [variable for variable in graph_inputs(outputs) if isinstance(variable, TensorSharedVariable)]


def _constants_in(outputs: Sequence[Variable]) -> list[pt.TensorConstant]:
    """Whole numbers stay in the graph, as do infinite bounds, and exponents: a square is far quicker than a power."""
    exponents = [variable.owner.inputs[1] for variable in ancestors(outputs) if _is_power(variable)]
    staying = set(graph_inputs([exponent for exponent in exponents if _is_constant(exponent)]))
    constants = [variable for variable in graph_inputs(outputs) if isinstance(variable, pt.TensorConstant)]
    real = [constant for constant in constants if constant.dtype == "float64" and constant not in staying]
    return [constant for constant in real if np.isfinite(constant.data).all()]


def _is_constant(variable: Variable) -> bool:
    return all(isinstance(source, pt.TensorConstant) for source in graph_inputs([variable]))


def _is_power(variable: Variable) -> bool:
    return variable.owner is not None and variable.owner.op == pt.pow


@dataclass(frozen=True, eq=False)
class Template:
    """`outputs` as a function of `variables` and of `inputs`, which stand for the numbers."""

    variables: list[TensorVariable]
    inputs: list[TensorVariable]
    outputs: list[TensorVariable]

    @classmethod
    def of(cls, variables: list[TensorVariable], outputs: list[TensorVariable]) -> tuple["Template", list[Array]]:
        """The template of a graph, and the values that its inputs have in that graph."""
        constants = _constants_in(outputs)
        single = [constant for constant in constants if constant.data.size == 1]
        arrays = [constant for constant in constants if constant.data.size != 1]
        data = data_in(outputs)

        numbers = pt.dvector()  # the single numbers travel together: a call pays for each of its arguments
        swaps: dict[Any, Any] = {old: numbers[place].dimshuffle(["x"] * old.ndim) for place, old in enumerate(single)}
        swaps |= {old: old.type() for old in arrays + data}
        inputs = [numbers, *(swaps[old] for old in arrays + data)]
        values = [
            np.array([constant.data.item() for constant in single], dtype=float),
            *(np.array(constant.data, order="C") for constant in arrays),
            *(np.array(variable.get_value(), order="C") for variable in data),
        ]
        replaced: Any = graph_replace(outputs, swaps, strict=False)
        return cls(variables, inputs, replaced), values

    def is_like(self, other: "Template", compared: int | None = None) -> bool:
        """Whether both take the same kinds of argument, and compute their first `compared` outputs alike."""
        ours = self.variables + self.inputs
        theirs = other.variables + other.inputs
        if [variable.type for variable in ours] != [variable.type for variable in theirs]:
            return False
        if len(self.outputs) != len(other.outputs):
            return False
        return equal_computations([*self.outputs[:compared]], [*other.outputs[:compared]], [*ours], [*theirs])


class Compilations[T]:
    """What `compiler` made of the most recent templates."""

    def __init__(self, compiler: Callable[[Template], T], compared: int | None = None) -> None:
        self.compiler = compiler
        self.compared = compared
        self.recent: deque[tuple[Template, T]] = deque(maxlen=16)

    def __getitem__(self, template: Template) -> T:
        with COMPILING:
            for known, compiled in self.recent:
                if known.is_like(template, self.compared):
                    return compiled
            compiled = self.compiler(template)
            self.recent.append((template, compiled))
            return compiled
