"""The log likelihood of a user's model, as a graph."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable


def log_likelihood(target: TensorVariable, y: TensorVariable) -> TensorVariable:
    """For each row. A logistic model's is written out, since PyMC's general form takes twice as long."""
    if not isinstance(target.owner.op, pm.Bernoulli):
        return pm.logp(target, y)
    chance = target.owner.inputs[-1]
    if chance.owner is None or chance.owner.op != pt.sigmoid:
        return pm.logp(target, y)
    margin = (2 * y - 1) * chance.owner.inputs[0]  # the log odds of what happened
    # log(sigmoid(margin)), without overflow. In base 2, or PyTensor would call log1p, which is far slower.
    log_chance = (margin - abs(margin)) / 2 - np.log(2) * pt.log2(1 + pt.exp(-abs(margin)))
    return pt.switch(pt.eq(y, 0) | pt.eq(y, 1), log_chance, -np.inf)
