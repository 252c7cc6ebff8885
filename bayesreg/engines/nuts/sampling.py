"""Running nutpie, and with it the reference engine: the plain model, at a cost that does not grow with the rows."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from bayesreg.common.arrays import Array
from bayesreg.common.parallel import progress
from bayesreg.engines import snapshots
from bayesreg.engines.convergence import MAX_DIVERGENT_SHARE
from bayesreg.engines.nuts.density import CompiledDensity
from bayesreg.engines.nuts.templates import COMPILING, Template, data_in
from bayesreg.engines.problem import Problem, Sampled
from bayesreg.graphs.reduced import reduced_inputs, reduced_model
from bayesreg.priors.base import Prior

STATS = ("diverging", "energy", "n_steps", "depth", "step_size", "logp")
SETTINGS = {"tune": 500, "target_accept": 0.9, "save_warmup": False, "progress_bar": False}


def run(compiled: Any, draws: int, chains: int, rng: np.random.Generator, retry: bool, **settings: Any) -> xr.DataTree:
    """nutpie's tree. With `retry`, a run that diverges is repeated with smaller steps."""
    import nutpie

    settings = SETTINGS | settings
    seed = int(rng.integers(1, 2**31))
    with progress("NUTS", chains * (draws + settings["tune"])) as bar:

        def show(states: list[Any]) -> None:
            bar.update(sum(state.finished_draws for state in states) - bar.n)

        # Left to wait by itself, nutpie would swallow Ctrl-C and return chains that are padded with NaN.
        sampler = nutpie.sample(
            compiled, draws=draws, chains=chains, seed=seed, progress_callback=show, blocking=False, **settings
        )
        try:
            tree = sampler.wait()
        except KeyboardInterrupt:
            sampler.cancel()
            raise
    if retry and tree.sample_stats["diverging"].mean() > MAX_DIVERGENT_SHARE:
        return run(compiled, draws, chains, rng, retry=False, **settings | {"target_accept": 0.99})
    return tree


def statistics(tree: xr.DataTree) -> dict[str, Array]:
    return {name: tree.sample_stats[name].values for name in STATS}


class Family(NamedTuple):
    """The reduced model of one family of prior, compiled."""

    density: CompiledDensity
    ranks: list[int]  # each unconstrained variable's number of axes, all of which run over the columns
    constants: list[Array]  # the density's first inputs
    data: list[tuple[str, str]]  # the name and the dtype of each of the others
    kept: list[str]


def _compile_family(prior: Prior, inputs: dict[str, Any]) -> Family:
    model = reduced_model(prior, inputs)
    free = [variable.name for variable in model.free_RVs if variable.name != "standardised"]
    kept = list(dict.fromkeys(["w", "sigma", "scale", *free]))
    graph = [model.logp(), *model.replace_rvs_by_values([model[name] for name in kept])]
    template, values = Template.of(model.value_vars, graph)
    data = [(str(variable.name), variable.dtype) for variable in data_in(graph)]
    ranks = [variable.ndim for variable in model.value_vars]
    return Family(CompiledDensity(template), ranks, values[: -len(data)], data, kept)


_families: dict[Any, Family] = {}


def sample(problem: Problem, draws: int, chains: int, rng: np.random.Generator, retry: bool = True) -> Sampled:
    """One compilation serves every data set with the same family of prior."""
    prior = problem.prior
    columns = problem.data.columns
    inputs = reduced_inputs(problem)
    key = (prior.with_lam(None), snapshots.digest(type(prior)), *inputs)
    with COMPILING:
        if key not in _families:
            _families[key] = _compile_family(prior, inputs)
    family = _families[key]

    inputs["feature"] = columns
    shapes = [(columns,) * rank for rank in family.ranks]
    values = [np.array(inputs[name], dtype=dtype, order="C") for name, dtype in family.data]
    density = family.density.given(shapes, family.constants + values)
    origin = np.zeros(sum(columns**rank for rank in family.ranks))
    # A prior with a spike at 0 needs small steps.
    settings = {"target_accept": 0.98} if prior.spiky else {"target_accept": 0.85, "tune": 300}
    tree = run(density.called_from_python(origin), draws, chains, rng, retry, cores=1, **settings)

    kept = dict(zip(family.kept, density.kept_at(tree.posterior["position"].values), strict=True))
    return Sampled(kept, statistics(tree))
