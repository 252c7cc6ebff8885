"""How much harder or easier the table's own rows are to predict than simulated ones.

Simulated rows are never quite like real ones. They stray a little from the thin shapes that related columns make, to
where a truth bends more and a model knows less. So each part of the budget is measured once more, on both kinds of
row, by a ridge that resembles the model. With H its hat matrix and f a truth, leaving row i out gives in closed form

    a miss of                                  m_i = ((I - H) f)_i / (1 - H_ii),
    for each unit of noise, a variance of      v_i = ((I - H)²)_ii / (1 - H_ii)² - 1,
    and a posterior variance of                sigma² H_ii / (1 - H_ii).

The error is then exactly m² + v sigma². Of its two parts, bias² goes roughly with m², and the variance with
v (sigma² + m²), since what a model misses disturbs it as noise does.
"""

from typing import NamedTuple

import numpy as np

from bayesreg.common.arrays import Array, subsample
from bayesreg.fitting.fit import Fit
from bayesreg.studies.budget.inputs import Inputs, Sample
from bayesreg.studies.budget.truths import Truths
from bayesreg.studies.rotated import singular_vectors

MOST_ROWS = 3000
SIMULATED_ROWS = 4000  # in all the simulated tables together,
MOST_TABLES = 12  # unless that would take more tables than this
LEAST_SLACK = 1e-9  # below this, 1 - H_ii is rounding


class Factors(NamedTuple):
    """Each has a value for each truth."""

    error: Array  # bias² + variance
    bias2: Array
    variance: Array
    posterior_variance: Array

    def applied_to(self, error: Array, variance: Array) -> tuple[Array, Array]:
        """bias² and variance on real rows. Their own factors are rough, so those only divide the error between them."""
        bias2 = self.bias2 * (error - variance)
        variance = self.variance * variance
        to_whole = np.mean(self.error * error) / np.mean(bias2 + variance)
        return to_whole * bias2, to_whole * variance


def real_over_simulated(fit: Fit, inputs: Inputs, truths: Truths, sigma2: Array, rng: np.random.Generator) -> Factors:
    """By how much to multiply what was found on simulated rows. `sigma2` is each truth's noise."""
    values = fit.data.values[subsample(len(fit.data.y), MOST_ROWS)]
    rows = len(values)
    simulated_tables = inputs.tables(min(SIMULATED_ROWS // rows, MOST_TABLES), rows, rng)
    tables = [Sample(values, np.ones(rows)), *simulated_tables]
    together = Sample.joined(tables)
    designs = np.vsplit(fit.design.matrix(together.values) * _ratios(fit), len(tables))
    functions = np.hsplit(truths.functions(together), len(tables))
    found = [_left_out(X, f, sigma2, fit.estimator.intercept) for X, f in zip(designs, functions, strict=True)]
    real = found[0]
    simulated = np.mean(found[1:], axis=0)
    return Factors(*np.divide(real, simulated, out=np.ones_like(real), where=simulated > 0))


def _ratios(fit: Fit) -> Array:
    """The ridge's scale / sigma for each design column, from the size of the weights in its part of the design.

    A size for each column alone would tune the ridge to the real rows, and make them look easier than they are.
    """
    design = fit.design
    squares = np.mean(fit.predictive.w**2, axis=0)
    for span in (design.plain, *design.block_spans):
        if span.stop > span.start:
            squares[span] = squares[span].mean()
    return np.sqrt(squares / np.mean(fit.predictive.sigma**2))


def _left_out(X: Array, functions: Array, sigma2: Array, intercept: bool) -> Array:
    """What each of the `Factors` goes with, under a penalty of 1: (factors, truths)."""
    U, d = singular_vectors(X - intercept * X.mean(axis=0))
    fitted = d**2 / (1 + d**2)  # the eigenvalues of H
    if intercept:
        U = np.column_stack([U, np.full(len(X), len(X) ** -0.5)])
        fitted = np.append(fitted, 1)
    slack = np.maximum(1 - U**2 @ fitted, LEAST_SLACK)
    misses = (functions - (functions @ U * fitted) @ U.T) / slack
    of_noise = np.maximum((1 - U**2 @ (fitted * (2 - fitted))) / slack**2 - 1, 0)
    return np.array(
        [
            np.mean(misses**2, axis=1) + sigma2 * of_noise.mean(),
            np.mean(misses**2, axis=1),
            np.mean(of_noise * (sigma2[:, None] + misses**2), axis=1),
            sigma2 * np.mean(1 / slack - 1),
        ]
    )
