"""What each posterior draw says of a row, in the three forms that importance sampling can start from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr

from bayesreg.common.arrays import Array, Indices, chunks, generator
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.fit import Fit
from bayesreg.predictions.base import Predictive, normal_log_density
from bayesreg.studies.loo.closed_form import EvenRows, in_proportion
from bayesreg.studies.loo.precisions import prior_precisions, whitened

LONG_TABLE = 2000
ROWS_FOR_A_COLUMN = 30
MOST_SWAY = 0.3  # about the square of how many posterior sds a row moves the fit by


@dataclass(frozen=True, eq=False)
class Terms:
    """Each draw's distribution for some rows. The functions take a value for each row, and give (draws, rows)."""

    rows: Indices
    log_likelihood: Callable[[Array], Array]
    below: Callable[[Array], Array]


class Source(ABC):
    # Enough to keep the Monte Carlo error of a table's whole score below 1, and as many as are of any use.
    fewest_draws: int
    most_draws: int

    @abstractmethod
    def seconds_a_draw(self, rows: int) -> float:
        """An estimate from the sizes alone, so that no score depends on a clock."""

    @abstractmethod
    def terms(self, rows: Indices, draws: int) -> Iterator[Terms]:
        """For a part of the rows at a time."""


class Likelihood(Source):
    """p(y_i | all the parameters), which any model has."""

    fewest_draws = 200
    most_draws = 16_000

    def __init__(self, fit: BaseFit) -> None:
        self.fit = fit

    def seconds_a_draw(self, rows: int) -> float:
        return rows * (2e-8 + 1e-10 * len(self.fit.design.kept))

    def terms(self, rows: Indices, draws: int) -> Iterator[Terms]:
        predictive = some_draws(self.fit, draws)
        for part in chunks(len(rows), draws):
            X = self.fit.design.rows_of(self.fit.data.take(rows[part]))
            yield Terms(rows[part], partial(predictive.log_likelihood, X), partial(predictive.below, X))


class Integrated(Source):
    """p(y_i | the other rows, the scales and latents). With the weights integrated out, it varies far less."""

    most_draws = 1200

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.rng = generator(fit.info["seed"])
        self.table = fit.design.rows_of(fit.data)
        self.sigma = _first_rows_noise(fit)
        self.X = whitened(fit, self.table.X)
        ends = np.array([0, len(fit.predictive) - 1])
        noise = fit.predictive.take(ends).noise_sd(self.table)
        self.one_svd = in_proportion(noise) and in_proportion(prior_precisions(fit, ends, self.rng))
        self.fewest_draws = 16 if self.one_svd else 100
        # Unless the noise's shape is itself learned, the rows need be evened out only once.
        self.even = self._evened(self.X, noise[0]) if in_proportion(noise) else None

    @staticmethod
    def suits(fit: Fit) -> bool:
        prior = fit.estimator.prior
        return fit.gaussian_noise and (prior.gaussian or prior.mixture is not None)

    def seconds_a_draw(self, rows: int) -> float:
        short, long = sorted(self.X.shape)
        if self.one_svd:
            return rows * (8e-8 + 2e-10 * short)
        if self.even is None or len(self.X) == short:  # every row is needed, however few are scored
            rows = long if self.even else 8 * long
        return 4e-5 + 2e-10 * short**3 + rows * (8e-8 + 2e-9 * short + 5e-11 * short**2)

    def terms(self, rows: Indices, draws: int) -> Iterator[Terms]:
        errors, sds = self._left_out(rows, _across_the_noise(self.fit, draws))
        for part in chunks(len(rows), draws):
            means = self.fit.data.y[rows[part]] - errors[:, part]
            yield _normal_terms(rows[part], means, sds[:, part])

    def _left_out(self, rows: Indices, draws: Indices) -> tuple[Array, Array]:
        precisions = prior_precisions(self.fit, draws, self.rng)
        if self.even:
            return self.even.left_out(rows, self.sigma[draws], precisions)
        found = []
        for draw, precision in zip(draws[:, None], precisions[:, None], strict=True):
            noise = self.fit.predictive.take(draw).noise_sd(self.table)[0]
            found.append(self._evened(self.X.copy(), noise).left_out(rows, noise[:1], precision))
        errors, sds = np.hstack(found)
        return errors, sds

    def _evened(self, X: Array, noise: Array) -> EvenRows:
        return EvenRows.of(X, self.fit.data.y, noise / noise[0], self.fit.estimator.intercept)


class Moments(Source):
    """p(y_i | the other rows, the noise) on a long table, where the weights' posterior is all but normal.

    A row's leverage is then the posterior variance of its mean over the noise variance, and the closed form needs
    nothing else. Both come from all the draws, at the cost of one. Rows with too much sway are given NaN.
    """

    fewest_draws = 16
    most_draws = 256

    def __init__(self, fit: Fit) -> None:
        self.fit = fit

    @staticmethod
    def suits(fit: Fit) -> bool:
        long = len(fit.data.y) >= max(LONG_TABLE, ROWS_FOR_A_COLUMN * len(fit.design.kept))
        if not (long and fit.gaussian_noise):
            return False
        some_rows = fit.design.rows_of(fit.data.take(evenly(len(fit.data.y), 100)))
        return in_proportion(fit.predictive.take(np.array([0, -1])).noise_sd(some_rows))

    def seconds_a_draw(self, rows: int) -> float:
        return rows * 8e-8

    def terms(self, rows: Indices, draws: int) -> Iterator[Terms]:
        few = self.fit.predictive.take(_across_the_noise(self.fit, draws))
        for part in chunks(len(rows), max(draws, len(self.fit.design.kept))):
            data = self.fit.data.take(rows[part])
            X = self.fit.design.rows_of(data)
            mean, _, variance = self.fit.as_modelled.moments(X)
            noise = few.noise_sd(X)
            noise_variance = np.mean(noise**2, axis=0)
            leverage = variance / noise_variance
            sway = leverage * (1 + (data.y - mean) ** 2 / noise_variance)
            slack = np.where(sway < MOST_SWAY, 1 - leverage, np.nan)
            means = np.broadcast_to(data.y - (data.y - mean) / slack, noise.shape)
            yield _normal_terms(rows[part], means, noise / np.sqrt(slack))


def some_draws(fit: BaseFit, count: int) -> Predictive:
    """Weights must undo the very likelihood that was fitted, so these draws know nothing of missing cells."""
    predictive = fit.as_modelled if isinstance(fit, Fit) else fit.predictive
    return predictive.take(evenly(len(predictive), min(count, len(predictive))))


def _first_rows_noise(fit: Fit) -> Array:
    return fit.predictive.noise_sd(fit.design.rows_of(fit.data.take(np.arange(1))))[:, 0]


def _across_the_noise(fit: Fit, count: int) -> Indices:
    """The noise matters most to a score, so even a few draws should span its range."""
    return np.argsort(_first_rows_noise(fit), kind="stable")[evenly(len(fit.predictive), count)]


def _normal_terms(rows: Indices, means: Array, sds: Array) -> Terms:
    return Terms(rows, lambda y: normal_log_density(y - means, sds), lambda y: ndtr((y - means) / sds))


def evenly(total: int, count: int) -> Indices:
    """`count` numbers spread evenly over range(total)."""
    return ((np.arange(count) + 0.5) * total / count).astype(np.intp)
