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

from dataclasses import dataclass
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


class LeftOut(NamedTuple):
    """Means over a table's rows, each with a value for each truth."""

    misses: Array  # m²
    of_noise: Array  # v
    of_misses: Array  # v m²
    leverage: Array  # H_ii / (1 - H_ii)

    def error(self, sigma2: Array) -> Array:
        return self.misses + self.of_noise * sigma2

    def variance(self, sigma2: Array) -> Array:
        return self.of_misses + self.of_noise * sigma2


class Corrected(NamedTuple):
    bias2: Array
    variance: Array
    error_factor: Array  # by which their sum was multiplied
    posterior_factor: float  # by which to multiply the posterior variance


@dataclass(frozen=True, eq=False)
class RowCheck:
    real: LeftOut
    simulated: LeftOut

    @classmethod
    def of(cls, fit: Fit, inputs: Inputs, truths: Truths, rng: np.random.Generator) -> "RowCheck":
        values = fit.data.values[subsample(len(fit.data.y), MOST_ROWS)]
        rows = len(values)
        simulated = inputs.tables(min(SIMULATED_ROWS // rows, MOST_TABLES), rows, rng)
        tables = [Sample(values, np.ones(rows)), *simulated]
        together = Sample.joined(tables)
        designs = np.vsplit(fit.design.matrix(together.values) * _ratios(fit), len(tables))
        functions = np.hsplit(truths.functions(together), len(tables))
        found = [_left_out(X, f, fit.estimator.intercept) for X, f in zip(designs, functions, strict=True)]
        return cls(found[0], LeftOut(*np.mean(found[1:], axis=0)))

    def corrected(self, error: Array, variance: Array, sigma2: Array) -> Corrected:
        """From each truth's bias² + variance, variance and noise on simulated rows."""
        real = self.real
        simulated = self.simulated
        # Noise that rows share, in a group or in time, moves a fit as much more noise on independent rows would.
        implied = _ratio(variance.mean() - simulated.of_misses.mean(), simulated.of_noise.mean())
        sigma2 = np.maximum(sigma2, implied)
        error_factor = _ratio(real.error(sigma2), simulated.error(sigma2))

        # The parts' own factors are rough, so they only divide the error between them.
        bias2 = _ratio(real.misses, simulated.misses) * (error - variance)
        variance = _ratio(real.variance(sigma2), simulated.variance(sigma2)) * variance
        to_whole = _ratio(np.mean(error_factor * error), np.mean(bias2 + variance))
        posterior_factor = float(_ratio(real.leverage, simulated.leverage)[0])
        return Corrected(to_whole * bias2, to_whole * variance, error_factor, posterior_factor)


def _ratio(top: Array | float, bottom: Array | float) -> Array:
    """1 where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.ones_like(top), where=bottom > 0)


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


def _left_out(X: Array, functions: Array, intercept: bool) -> LeftOut:
    """Under a penalty of 1."""
    U, d = singular_vectors(X - intercept * X.mean(axis=0))
    fitted = d**2 / (1 + d**2)  # the eigenvalues of H
    if intercept:
        U = np.column_stack([U, np.full(len(X), len(X) ** -0.5)])
        fitted = np.append(fitted, 1)
    slack = np.maximum(1 - U**2 @ fitted, LEAST_SLACK)
    misses = (functions - (functions @ U * fitted) @ U.T) / slack
    of_noise = np.maximum((1 - U**2 @ (fitted * (2 - fitted))) / slack**2 - 1, 0)
    return LeftOut(
        misses=np.mean(misses**2, axis=1),
        of_noise=np.full(len(functions), of_noise.mean()),
        of_misses=np.mean(of_noise * misses**2, axis=1),
        leverage=np.full(len(functions), np.mean(1 / slack - 1)),
    )
