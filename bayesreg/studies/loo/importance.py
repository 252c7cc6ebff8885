"""Leave-one-out from the one fit. Weighting draw s by 1 / p(y_i | s) undoes what row i did to the posterior.

The more rows there are, the less any one does, and the fewer draws its weights need. So every row is first scored
with as many draws as the table can afford. Rows whose weights turn out uneven are scored again with many, and
ArviZ smooths their weights and says whether they can be trusted (PSIS: Vehtari et al. 2024).
"""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesreg.common.arrays import Array, Indices, generator
from bayesreg.common.parallel import one_blas_thread, progress
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.fit import Fit
from bayesreg.predictions.base import log_mean_exp
from bayesreg.predictions.forecast import Forecast
from bayesreg.studies.loo.draws import Integrated, Likelihood, Moments, Source, Terms

# Estimated seconds, never measured ones.
FIRST_PASS_SECONDS = 0.3
SECOND_PASS_SECONDS = 2
LONGEST_SECONDS = 30
FEWEST_SMOOTHED_DRAWS = 400
# Log weights with a smaller sd than this have no tail to smooth.
EVEN_SD = 0.3
ROW_ERROR = 0.03  # the Monte Carlo error that a row's log score may keep from the first pass
# Pareto k is itself a noisy estimate, so a row that gains this many nats from being in the fit is not trusted either.
MOST_OPTIMISM = 1


@dataclass(frozen=True, eq=False)
class Estimates:
    """A value for each row. `pareto_k` is 0 where the weights needed no smoothing."""

    elpd: Array
    pit: Array
    pareto_k: Array
    trusted: NDArray[np.bool_]


def importance_sampled(fit: BaseFit, binned: bool) -> Estimates:
    """Every row's log score, in the target's own units, and PIT. `binned` scores probabilities of whole numbers."""
    rows = np.arange(len(fit.data.y))
    scorer = Scorer(fit, binned)
    with one_blas_thread(), np.errstate(all="ignore"), progress("LOO", len(rows)) as bar:
        source = Moments(fit) if isinstance(fit, Fit) and Moments.suits(fit) else _best_source(fit, len(rows))
        affordable = FIRST_PASS_SECONDS / source.seconds_a_draw(len(rows))
        draws = np.clip(affordable, source.fewest_draws, source.most_draws // 4)
        for terms in source.terms(rows, int(min(draws, len(fit.predictive)))):
            scorer.score_even_rows(terms)
            bar.update(len(terms.rows))

        uneven = np.flatnonzero(~scorer.found.trusted)
        if len(uneven):
            if not isinstance(source, Integrated):
                source = _best_source(fit, len(uneven))
            affordable = SECOND_PASS_SECONDS / source.seconds_a_draw(len(uneven))
            draws = np.clip(affordable, FEWEST_SMOOTHED_DRAWS, source.most_draws)
            for terms in source.terms(uneven, int(min(draws, len(fit.predictive)))):
                scorer.score_with_smoothing(terms)
    return scorer.found


def _best_source(fit: BaseFit, rows: int) -> Source:
    """The closed form, where there is one and it can be afforded for that many rows."""
    if isinstance(fit, Fit) and Integrated.suits(fit):
        integrated = Integrated(fit)
        if FEWEST_SMOOTHED_DRAWS * integrated.seconds_a_draw(rows) < LONGEST_SECONDS:
            return integrated
    return Likelihood(fit)


class Scorer:
    """Fills `found`, a part of the rows at a time. NaN and infinite terms leave a row untrusted."""

    def __init__(self, fit: BaseFit, binned: bool) -> None:
        self.fit = fit
        self.binned = binned
        self.rng = generator(fit.info["seed"])
        count = len(fit.data.y)
        self.found = Estimates(np.empty(count), np.empty(count), np.zeros(count), np.zeros(count, dtype=bool))

    def score_even_rows(self, terms: Terms) -> None:
        log_likelihood = terms.log_likelihood(self.fit.data.y[terms.rows])
        self._score(terms, -log_likelihood)
        allowed = min(EVEN_SD, ROW_ERROR * np.sqrt(len(log_likelihood)))
        self.found.trusted[terms.rows] = log_likelihood.std(axis=0) < allowed

    def score_with_smoothing(self, terms: Terms) -> None:
        log_likelihood = terms.log_likelihood(self.fit.data.y[terms.rows])
        self.score_together(terms, log_likelihood, np.arange(len(terms.rows)))

    def score_together(self, terms: Terms, log_likelihood: Array, unit: Indices) -> Array:
        """Leave out rows that share a `unit` together. Takes and returns (draws, units): the result is log weights."""
        log_weights, pareto_k = _smoothed(log_likelihood)
        self._score(terms, log_weights[:, unit])
        left_out = log_mean_exp(log_weights + log_likelihood) - log_mean_exp(log_weights)
        optimism = log_mean_exp(log_likelihood) - left_out
        good_k = min(0.7, 1 - 1 / np.log10(len(log_weights)))
        self.found.pareto_k[terms.rows] = pareto_k[unit]
        self.found.trusted[terms.rows] = ((pareto_k <= good_k) & (optimism <= MOST_OPTIMISM))[unit]
        return log_weights

    def _score(self, terms: Terms, log_weights: Array) -> None:
        log_weights = log_weights - log_mean_exp(log_weights)  # the weights now average 1
        forecast = Forecast(
            log_score=lambda y: log_mean_exp(log_weights + terms.log_likelihood(y)),
            cdf=lambda y: np.mean(np.exp(log_weights) * terms.below(y), axis=0),
            discrete=self.fit.predictive.discrete,
        )
        data = self.fit.data
        elpd, pit = forecast.score(data.y[terms.rows], self.rng, logged=data.logged, binned=self.binned)
        self.found.elpd[terms.rows] = elpd
        self.found.pit[terms.rows] = pit


def _smoothed(log_likelihood: Array) -> tuple[Array, Array]:
    """ArviZ's log weights, (draws, rows), and each row's Pareto k."""
    from arviz_stats.base import array_stats

    log_weights = -log_likelihood
    spread = log_likelihood.std(axis=0)
    pareto_k = np.where(np.isfinite(spread), 0.0, np.inf)
    for row in np.flatnonzero(spread >= EVEN_SD):
        try:
            with warnings.catch_warnings(action="ignore"):
                log_weights[:, row], pareto_k[row] = array_stats.psislw(log_likelihood[:, row])
        except ValueError:  # the largest weights are all equal, as those of a stuck chain are
            pareto_k[row] = np.inf
    return log_weights, pareto_k
