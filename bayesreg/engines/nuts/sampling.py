"""The reference engine: nutpie on the PyMC model, at a cost that does not grow with the rows."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph import graph_replace
from pytensor.graph.traversal import graph_inputs

from bayesreg.common.arrays import Array
from bayesreg.common.parallel import progress
from bayesreg.engines import snapshots
from bayesreg.engines.convergence import MAX_DIVERGENT_SHARE
from bayesreg.engines.problem import Draws, Problem
from bayesreg.graphs.regression import reduced_inputs, reduced_model

COMPILING = threading.RLock()  # PyTensor is not safe on threads
STATS = ("diverging", "energy", "n_steps", "depth", "step_size", "logp")

# From an unconstrained position to the log density, its gradient, and the values of the variables kept.
type Density = Callable[[Array], tuple[Any, ...]]


def data_in(outputs: list[Any]) -> list[Any]:
    """The `pm.Data` and dimension lengths that a graph reads, in an order that depends on its structure alone."""
    return [
        var for var in graph_inputs(outputs) if isinstance(var, SharedVariable) and isinstance(var.type, pt.TensorType)
    ]


def density_graph(model: pm.Model, keep: list[str], jacobian: bool = True) -> list[Any]:
    return [model.logp(jacobian=jacobian), *model.replace_rvs_by_values([model[name] for name in keep])]


def compile_density(value_vars: list[Any], graph: list[Any]) -> Callable[[list[tuple[int, ...]], list[Any]], Density]:
    """Returns bind(shapes of the value variables, values of `data_in(graph)`).

    Data and shapes are arguments, so PyTensor's disk cache serves every table. `nutpie.compile_pymc_model` would
    spend seconds in each process on wrappers that cannot be cached.
    """
    position, data = pt.dvector(), data_in(graph)
    shapes = [pt.lvector() for var in value_vars if var.ndim]
    swaps, start, remaining = {var: var.type() for var in data}, 0, iter(shapes)
    for var in value_vars:
        shape = next(remaining) if var.ndim else None
        size = 1 if shape is None else shape.prod()
        piece = position[start] if shape is None else position[start : start + size].reshape(shape, ndim=var.ndim)
        swaps[var], start = var.type.filter_variable(piece), start + size
    logp, *kept = graph_replace(graph, swaps, strict=False)
    logp = pm.pytensorf.rewrite_pregrad(logp)
    inputs = [*shapes, *(swaps[var] for var in data), position]
    outputs = [logp, pt.grad(logp, position), *kept]
    function = pm.compile(inputs, outputs, mode="NUMBA", on_unused_input="ignore").vm.jit_fn

    def bind(sizes: list[tuple[int, ...]], values: list[Any]) -> Density:
        arrays = [np.array(value, dtype=var.dtype, order="C") for var, value in zip(data, values, strict=True)]
        return partial(function, *(np.array(shape, dtype=np.int64) for shape in sizes if shape), *arrays)

    return bind


def run(compiled: Any, draws: int, chains: int, rng: np.random.Generator, retry: bool, **settings: Any) -> Any:
    """nutpie's tree. With `retry`, a run that diverges is repeated with smaller steps."""
    import nutpie

    settings = {"tune": 500, "target_accept": 0.9, "save_warmup": False, "progress_bar": False} | settings
    with progress("NUTS", chains * (draws + settings["tune"])) as bar:
        tree = nutpie.sample(
            compiled,
            draws=draws,
            chains=chains,
            seed=int(rng.integers(1, 2**31)),
            progress_callback=lambda states: bar.update(sum(state.finished_draws for state in states) - bar.n),
            **settings,
        )
    if retry and tree.sample_stats["diverging"].mean() > MAX_DIVERGENT_SHARE:
        return run(compiled, draws, chains, rng, False, **settings | {"target_accept": 0.99})
    return tree


def statistics(tree: Any) -> dict[str, Array]:
    return {name: tree.sample_stats[name].values for name in STATS}


def _for_nutpie(density: Density, size: int) -> Any:
    from nutpie.compiled_pyfunc import from_pyfunc

    def logp(position: Array) -> tuple[float, Array]:
        value, gradient, *_ = density(position)
        return float(value), gradient

    return from_pyfunc(
        size,
        lambda: logp,
        lambda *_: lambda position: {"position": position},
        [np.dtype(float)],
        [(size,)],
        ["position"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
    )


_compiled: dict[Any, Any] = {}


def sample(problem: Problem, draws: int, chains: int, rng: np.random.Generator, retry: bool = True) -> Draws:
    """One compilation serves every data set with the same family of prior."""
    data, inputs = problem.data, reduced_inputs(problem)
    key = (problem.prior.with_lam(None), snapshots.digest(type(problem.prior)), *inputs)
    with COMPILING:
        if key not in _compiled:
            model = reduced_model(problem.prior, inputs)
            keep = list({"w": 0, "sigma": 0, "scale": 0} | {var.name: 0 for var in model.free_RVs})
            keep.remove("standardised")
            graph = density_graph(model, keep)
            names, ranks = [var.name for var in data_in(graph)], [var.ndim for var in model.value_vars]
            _compiled[key] = compile_density(model.value_vars, graph), keep, names, ranks
    bind, keep, names, ranks = _compiled[key]
    inputs["feature"] = data.columns
    density = bind([(data.columns,) * rank for rank in ranks], [inputs[name] for name in names])
    size = sum(data.columns**rank for rank in ranks)
    settings = {"target_accept": 0.98} if problem.prior.spiky else {"target_accept": 0.85, "tune": 300}
    # One core: the density holds the interpreter's lock, and threads would only queue for it.
    tree = run(_for_nutpie(density, size), draws, chains, rng, retry, cores=1, **settings)
    kept = zip(
        *(density(position)[2:] for position in tree.posterior["position"].values.reshape(-1, size)), strict=True
    )
    w, sigma, scale, *latents = (np.reshape(values, (chains, draws, *np.shape(values[0]))) for values in kept)
    return Draws(w, sigma, scale, dict(zip(keep[3:], latents, strict=True)), statistics(tree))
