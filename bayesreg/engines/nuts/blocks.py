"""NUTS on the whole PyMC graph of a model with terms, groups, time, weights or another noise."""

import numpy as np

from bayesreg.engines.blocks.problem import BlockProblem
from bayesreg.engines.nuts import sampling
from bayesreg.engines.problem import Sampled
from bayesreg.graphs.blocks import block_model

LEFT_OUT = ("mu", "coef", "lam")  # a fit works these out when they are asked for


def sample(problem: BlockProblem, draws: int, chains: int, rng: np.random.Generator, retry: bool) -> Sampled:
    import nutpie

    with sampling.COMPILING:
        model = block_model(problem)
        names = [variable.name for variable in (*model.free_RVs, *model.deterministics)]
        names = [name for name in names if name not in LEFT_OUT]
        compiled = nutpie.compile_pymc_model(model, var_names=names)
    tree = sampling.run(compiled, draws, chains, rng, retry, target_accept=0.95)
    return Sampled({name: tree.posterior[name].values for name in names}, sampling.statistics(tree))
