"""Refit a model to tables simulated from plausible truths, and split its error against each (PRML eq. 3.41):

    test error = noise + bias² + variance

A figure is the middle of those for the truths, and its interval is their spread.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, product

import numpy as np

from bayesreg.common.arrays import Array, subsample
from bayesreg.common.parallel import progress
from bayesreg.fitting.fit import Fit
from bayesreg.predictions.base import equal_tails
from bayesreg.studies.budget.inputs import Inputs
from bayesreg.studies.budget.plan import Plan
from bayesreg.studies.budget.real_rows import RowCheck
from bayesreg.studies.budget.refits import HeldModel
from bayesreg.studies.budget.truths import Truths, spread_over

POSTERIOR_DRAWS = 1000
ROWS_AT_ONCE = 2000

type Variables = dict[str, tuple[tuple[str, ...], Array]]  # as (dims, values), for xarray


@dataclass(frozen=True, eq=False)
class Simulator:
    model: HeldModel
    inputs: Inputs
    truths: Truths
    plan: Plan
    rng: np.random.Generator

    def run(self, missed_shares: Array, prob: float) -> Variables:
        """`missed_shares` holds draws of the share of sigma² that is really a function of the columns."""
        plan = self.plan
        fit = self.model.fit
        new_rows = self.inputs.new_rows(plan.test_points, self.rng)
        # These rows are drawn first, so that at one seed every model gets the same ones.
        check = RowCheck.of(fit, self.inputs, self.truths, self.rng)
        truths = self.truths.at_new_rows(new_rows, fit.data, self.rng)
        scorer = Scorer(_with_constant(fit.design.matrix(new_rows.values)), truths.functions)
        refits = self._refits_by_size()
        at_real_size = refits[plan.rows]

        # Each of these has a value for each truth.
        simulated_error = scorer.error(at_real_size)
        real = check.corrected(simulated_error, scorer.variance(at_real_size), truths.sigma2)
        missed = missed_shares[spread_over(missed_shares, plan.truths, self.rng)] * truths.sigma2
        noise = truths.unexplained - missed
        bias2 = real.bias2 + missed
        variance = real.variance
        today = noise + bias2 + variance
        doubt = real.error_factor * self._doubt_about_inputs(scorer.squares_of_mean(at_real_size))
        changes = real.error_factor * np.array([scorer.error(refits[size]) - simulated_error for size in plan.sizes])
        errors = today + changes
        distances = real.posterior_factor * scorer.spread_of_posterior(fit)

        # The variances differ mostly by the simulation's chance, which is skewed, so their median would run low.
        mean_variance = max(variance.mean(), 0)
        # Medians do not add up, so the curve is made to pass through the sum of the parts.
        total = _median(noise) + _median(bias2) + mean_variance
        curve = total + self._never_rising(changes.mean(axis=1))
        return {
            **_with_interval("noise", _median(noise), noise, prob),
            **_with_interval("bias2", _median(bias2), np.maximum(bias2 + doubt, 0), prob),
            **_with_interval("variance", mean_variance, np.maximum(variance, 0), prob),
            **_with_interval("posterior_variance", distances.mean(), distances, prob),
            **_with_interval("test_error", curve, errors + doubt, prob),
            **_with_interval("gain", 1 - curve / total, 1 - errors / today, prob),
        }

    def _doubt_about_inputs(self, squares: Array) -> Array:
        """The inputs are known from only so many rows. So each truth weighs them anew: a Bayesian bootstrap."""
        truths, points = squares.shape
        emphasis = self.rng.dirichlet(np.full(points, self.plan.rows / points), truths)
        return np.vecdot(emphasis - 1 / points, squares)

    def _never_rising(self, changes: Array) -> Array:
        """Where the strength is learned, a rise with more rows is the simulation's chance. A fixed one can do that."""
        prior = self.model.fit.estimator.prior
        if prior.scale is not None or prior.fixed_lam is not None:
            return changes
        more_rows = np.array(self.plan.sizes) >= self.plan.rows
        return np.minimum.accumulate(np.where(more_rows, changes, np.maximum(changes, 0)))

    def _refits_by_size(self) -> dict[int, Array]:
        """Each is (2 chains, truths, tables, 1 + design columns)."""
        plan = self.plan
        columns = 1 + len(self.model.fit.design.kept)
        refits = {size: np.empty((2, len(self.truths), plan.tables_at(size), columns)) for size in plan.sizes}
        with progress("Simulated tables", plan.teams * sum(map(plan.tables_at, plan.sizes))) as bar:
            for size, team in product(plan.sizes, range(plan.teams)):
                for table, weights in enumerate(self._refits(size, team)):
                    refits[size][:, team :: plan.teams, table] = weights
                    bar.update()
        return refits

    def _refits(self, size: int, team: int) -> Iterator[Array]:
        """For one table after another, the model's weights on the targets that each of the team's truths gives it."""
        teams = self.plan.teams
        truths = self.truths.every(teams, team)
        rows = min(size, self.plan.most_rows)
        worth = size / rows
        for batch in batched(range(self.plan.tables_at(size)), max(ROWS_AT_ONCE // rows, 1)):
            tables = self.inputs.tables(len(batch), rows, self.rng)
            for table, simulated in zip(tables, truths.simulate(tables, self.rng), strict=True):
                problem = self.model.on(table)
                targets = simulated.function + simulated.effects + self.model.as_gaussian(problem, simulated.noise)
                if worth > 1:  # a row that stands for several has the scatter of their mean
                    limit = self._limits[team::teams] @ _with_constant(problem.X).T
                    targets = limit + (targets - limit) / np.sqrt(worth)
                yield self.model.posterior_means(problem, targets, worth, self.rng)

    @cached_property
    def _limits(self) -> Array:
        """The weights that the model would reach on each truth with no end of rows."""
        sample = self.inputs.tables(1, 3 * self.plan.most_rows, self.rng)[0]
        return self.model.least_squares(self.model.on(sample), self.truths.functions(sample))


@dataclass(frozen=True, eq=False)
class Scorer:
    """Mean squares over new rows, for each truth. Refits come as (2 chains, truths, tables, weights).

    A square is taken as the product of the two chains' values, in which the sampler's own noise averages out.
    """

    X: Array
    functions: Array  # (truths, rows)

    @cached_property
    def _root(self) -> Array:
        """A stand-in for X with few rows, on which |root @ w|² is the mean of (X @ w)²."""
        return np.linalg.qr(self.X, mode="r") / np.sqrt(len(self.X))

    def _scatter(self, refits: Array) -> Array:
        """The sum of squares of the refits about their mean."""
        first, second = np.tensordot(refits - refits.mean(axis=2, keepdims=True), self._root.T, axes=1)
        return np.sum(first * second, axis=(1, 2))

    def variance(self, refits: Array) -> Array:
        return self._scatter(refits) / (refits.shape[2] - 1)

    def squares_of_mean(self, refits: Array) -> Array:
        """The average refit's squared error, (truths, rows)."""
        first, second = refits.mean(axis=2) @ self.X.T - self.functions
        return first * second

    def error(self, refits: Array) -> Array:
        """bias² + variance."""
        return self.squares_of_mean(refits).mean(axis=1) + self._scatter(refits) / refits.shape[2]

    def spread_of_posterior(self, fit: Fit) -> Array:
        """For some of the fit's draws, the mean squared distance from its posterior mean."""
        some = fit.predictive.take(subsample(len(fit.predictive), POSTERIOR_DRAWS))
        weights = np.column_stack([some.intercept, some.w])
        return np.sum(((weights - weights.mean(axis=0)) @ self._root.T) ** 2, axis=1)


def _median(squares: Array) -> float:
    """An unbiased estimate of a square can fall below 0."""
    return max(float(np.median(squares)), 0.0)


def _with_constant(X: Array) -> Array:
    return np.column_stack([np.ones(len(X)), X])


def _with_interval(name: str, centre: Array | float, values: Array, prob: float) -> Variables:
    """`values` ends with an axis of draws. Weibull's quantiles cover as they should, however few those are."""
    lower, upper = np.quantile(values, equal_tails(prob), axis=-1, method="weibull")
    dims = ("n",) if np.ndim(centre) else ()
    ends = {name: centre, f"{name}_lower": np.minimum(lower, centre), f"{name}_upper": np.maximum(upper, centre)}
    return {label: (dims, np.asarray(value)) for label, value in ends.items()}
