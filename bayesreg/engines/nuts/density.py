"""A model's log density and its gradient, compiled, in the two forms that nutpie can sample."""

from dataclasses import dataclass
from inspect import getsource
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher
from pytensor.graph import Variable, clone_replace
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS, hash_from_pickle_dump

from bayesreg.common.arrays import Array
from bayesreg.engines.compiled import compile_function
from bayesreg.engines.nuts.templates import COMPILING, Template

if TYPE_CHECKING:
    from nutpie.sample import CompiledModel

DOUBLES = numba.types.CPointer(numba.float64)
# nutpie's two callbacks: (size, position, gradient, logp, data) and (size, size kept, position, values kept, data).
LOGP = numba.int64(numba.uint64, DOUBLES, DOUBLES, DOUBLES, numba.types.voidptr)
EXPAND = numba.int64(numba.uint64, numba.uint64, DOUBLES, DOUBLES, numba.types.voidptr)
# What a callback returns.
FINE = 0
FAILED = 1
NOT_FINITE = 4


class CompiledDensity:
    """Of a template whose outputs are the log density, then the variables to keep.

    Data and shapes are arguments, so PyTensor's disk cache serves every table, whatever its size.
    `nutpie.compile_pymc_model` would compile again for each number of columns, and for seconds in each process.
    """

    def __init__(self, template: Template) -> None:
        position = pt.dvector()
        lengths = pt.lvector()  # of every axis of every variable
        pieces: dict[Variable, Variable] = {}
        start = 0
        axis = 0
        for variable in template.variables:
            if variable.ndim:
                shape = lengths[axis : axis + variable.ndim]
                size = shape.prod()
                piece = position[start : start + size].reshape(shape, ndim=variable.ndim)
            else:
                size = 1
                piece = position[start]
            pieces[variable] = variable.type.filter_variable(piece)
            start = start + size
            axis += variable.ndim

        logp, *kept = clone_replace(template.outputs, pieces)  # a whole copy, as the next step rewrites it in place
        logp = pm.pytensorf.rewrite_pregrad(logp)
        inputs = [position, lengths, *template.inputs]
        outputs = [logp, pt.grad(logp, position), *kept]
        self.function = pm.compile(inputs, outputs, mode="NUMBA", on_unused_input="ignore").vm.jit_fn
        self._callback: CFunc | None = None

    def given(self, shapes: list[tuple[int, ...]], values: list[Array]) -> "Density":
        """With these shapes for the template's variables, and these values for its inputs."""
        lengths = np.array([length for shape in shapes for length in shape], dtype=np.int64)
        return Density(self, [lengths, *values])

    def callback(self, arguments: dict[str, Array], addresses: Array) -> CFunc:
        """The function as a C callback that finds its arguments through a record of `addresses`."""
        with COMPILING:
            if self._callback is None:
                self._callback = _as_callback(self.function, arguments, addresses.dtype)
        return self._callback


def _as_callback(function: Dispatcher, arguments: dict[str, Array], record: np.dtype) -> CFunc:
    """It takes seconds to compile, so it is kept on disk beside `function`, under a key that extends that one's."""
    import nutpie
    from nutpie.compile_pymc import make_extraction_fn

    # nutpie compiles the arrays that it is shown into the code, though only their types matter. No data belong there.
    blanks = {name: np.zeros((1,) * value.ndim, value.dtype) for name, value in arguments.items()}
    evaluate = make_extraction_fn(function, blanks, list(blanks), record)
    # As a global, because numba's cache would take a closure's variables for new ones in each process.
    logp = FunctionType(_logp.__code__, globals() | {"_evaluate": evaluate})
    key = CACHED_SRC_FUNCTIONS.get(function.py_func)
    if key is not None:
        CACHED_SRC_FUNCTIONS[logp] = hash_from_pickle_dump([key, str(record), nutpie.__version__, getsource(_logp)])
    return numba.cfunc(LOGP, cache=key is not None)(logp)


_evaluate: Any  # each copy of `_logp` is given its own


def _logp(size: int, position: Any, gradient: Any, value: Any, addresses: Any) -> int:
    try:
        outputs = _evaluate(numba.carray(position, (size,)), addresses)  # noqa: F821
    except Exception:
        return FAILED
    value[0] = outputs[0].item()
    finite = np.isfinite(value[0])
    for index in range(size):
        gradient[index] = outputs[1][index]
        finite &= np.isfinite(gradient[index])
    return FINE if finite else NOT_FINITE


def _keep_position(size: int, size_kept: int, position: Any, kept: Any, addresses: Any) -> int:
    for index in range(size):
        kept[index] = position[index]
    return FINE


@dataclass(frozen=True, eq=False)
class Density:
    """From an unconstrained position to the log density, its gradient, and the values of the variables kept."""

    compiled: CompiledDensity
    arguments: list[np.ndarray]

    def __call__(self, position: Array) -> tuple[Array, ...]:
        return self.compiled.function(position, *self.arguments)

    def kept_at(self, positions: Array) -> list[Array]:
        """Each kept variable's values, as (chain, draw, ...), at positions that are (chain, draw, size)."""
        chains, draws, size = positions.shape
        by_draw = [self(position)[2:] for position in positions.reshape(-1, size)]
        by_variable = zip(*by_draw, strict=True)
        return [np.reshape(values, (chains, draws, *np.shape(values[0]))) for values in by_variable]

    def called_from_python(self, centre: Array) -> "CompiledModel":
        """For nutpie, with nothing more to compile. It holds the interpreter's lock, so it uses one core."""
        from nutpie.compiled_pyfunc import from_pyfunc

        def logp(position: Array) -> tuple[float, Array]:
            outputs = self(position)
            return float(outputs[0]), outputs[1]

        def expand(position: Array) -> dict[str, Array]:
            return {"position": position}

        return from_pyfunc(
            ndim=len(centre),
            make_logp_fn=lambda: logp,
            make_expand_fn=lambda *seeds: expand,
            expanded_dtypes=[np.dtype(float)],
            expanded_shapes=[centre.shape],
            expanded_names=["position"],
            make_initial_point_fn=lambda seed: _start_near(centre, seed),
        )

    def called_natively(self, centre: Array) -> "CompiledModel":
        """For nutpie, on every core and with no Python between its steps. It is compiled once for each model."""
        from nutpie.compile_pymc import CompiledPyMCModel, make_user_data

        arguments = {f"argument_{place}": argument for place, argument in enumerate(self.arguments)}
        described = {pt.TensorType(value.dtype, shape=(None,) * value.ndim)(): key for key, value in arguments.items()}
        addresses = make_user_data(described, arguments)
        size = len(centre)
        return CompiledPyMCModel(
            compiled_logp_func=self.compiled.callback(arguments, addresses),
            compiled_expand_func=compile_function(_keep_position, EXPAND),
            initial_point_func=lambda seed: _start_near(centre, seed),
            shared_data=arguments,  # which keeps them alive while nutpie has their addresses
            shared_var_keys=described,
            user_data=addresses,
            n_expanded=size,
            shape_info=(["position"], [slice(size)], [(size,)]),
            logp_func=None,
            expand_func=None,
            dims={},
            _n_dim=size,
            _shapes={"position": (size,)},
            _coords={},
        )


def _start_near(centre: Array, seed: int) -> Array:
    return centre + np.random.default_rng(seed).uniform(-1, 1, len(centre))
