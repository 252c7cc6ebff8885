"""What one data set's posterior says at the test points: from its draws, or in closed form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from bayesreg.common.arrays import Array, Indices, generator, subsample
from bayesreg.engines.exact import Conditional, Hyperposterior
from bayesreg.fitting.training import Training
from bayesreg.predictions.base import Predictive, log_mean_exp, normal_log_density
from bayesreg.tables.data import Data
from bayesreg.terms.rows import Rows

NODES = 21
INTERVAL_POINTS = 40
# Coverage is read from the truth's rank among this many draws, which splits evenly at the usual levels.
RANKED_DRAWS = 199


@dataclass(frozen=True, eq=False)
class Member:
    """A data set, and the test points `scored` that it is to predict."""

    data: Data
    scored: Indices
    points: Array
    truth: Array | None
    targets: Array
    seed: tuple[int, int]
    distinct: Indices | None  # of a resample: one row for each table row that it took
    weights: Array | None = None  # the points' known precisions

    @cached_property
    def few(self) -> Indices:
        """The points at which predictive intervals are scored, which each data set picks anew."""
        return subsample(len(self.scored), INTERVAL_POINTS, self.seed[1])


@dataclass(frozen=True, eq=False)
class Belief:
    """One posterior at the test points. `pit` and `log_score` are at the few where intervals are scored."""

    mean: Array
    variance: Array
    sampler_noise: Array  # the square of the Monte Carlo error in `mean`, estimated without bias
    below_truth: Array
    pit: Array
    log_score: Array
    lam: float

    @classmethod
    def absent(cls, member: Member) -> "Belief":
        """At lam = 0 there is no proper prior, and so no posterior."""
        at_all = np.full(len(member.scored), np.nan)
        at_few = at_all[member.few]
        return cls(at_all, at_all, at_all, at_all, at_few, at_few, lam=0.0)

    @classmethod
    def from_draws(cls, predictive: Predictive, rows: Rows, member: Member, lam: float) -> "Belief":
        """The draws are two independent chains, so the gap between their means measures the sampler's noise."""
        (first, second), variance = predictive.halves(rows)
        sampler_noise = (first - second) ** 2 / 4
        some = predictive.take(np.linspace(0, len(predictive) - 1, min(len(predictive), RANKED_DRAWS)).astype(int))
        rank = np.zeros(len(rows))
        if member.truth is not None:
            rank = (some.means(rows) < member.truth).sum(axis=0, dtype=np.uint8)
        targets = member.targets[member.few]
        return cls(
            mean=(first + second) / 2,
            variance=variance + sampler_noise,
            sampler_noise=sampler_noise,
            below_truth=(rank + 0.5) / (len(some) + 1),
            pit=some.pit(rows[member.few], targets, generator(member.seed)),
            log_score=some.log_score(rows[member.few], targets),
            lam=lam,
        )


class ExactBeliefs:
    """Under a Gaussian prior, f at a point is a mixture of a few normals, one for each node of (sigma, scale)."""

    def __init__(self, training: Training, rows: Rows, member: Member) -> None:
        X = training.whiten(rows.X)
        self.training = training
        self.member = member
        # Each point along the singular vectors, and its squared length in the directions that the data never see.
        self.seen = training.reduced.directions @ X.T
        self.squares = self.seen**2
        self.unseen = np.zeros(len(X))
        if len(self.seen) < X.shape[1]:
            self.unseen = np.maximum(np.einsum("pj,pj->p", X, X) - self.squares.sum(axis=0), 0)

    def at(self, lam: float | None) -> Belief:
        data = self.training.reduced
        member = self.member
        sigma, scale = Hyperposterior(self.training.problem(lam)).nodes(NODES)
        weights = Conditional.of(data, sigma, scale)
        noise = sigma[:, None] ** 2
        centres = data.offset + weights.mean @ self.seen
        variances = weights.sd**2 @ self.squares + scale[:, None] ** 2 * self.unseen
        if data.intercept:
            variances += noise / data.rows

        below_truth = np.zeros_like(centres)
        if member.truth is not None:
            below_truth = ndtr((member.truth - centres) / np.sqrt(variances + 1e-300))
        residuals = member.targets[member.few] - centres[:, member.few]
        sd = np.sqrt(variances[:, member.few] + noise)
        return Belief(
            mean=centres.mean(axis=0),
            variance=variances.mean(axis=0) + centres.var(axis=0),
            sampler_noise=np.zeros(centres.shape[1]),
            below_truth=below_truth.mean(axis=0),
            pit=ndtr(residuals / sd).mean(axis=0),
            log_score=log_mean_exp(normal_log_density(residuals, sd)),
            lam=float(np.median((sigma / scale) ** 2)),
        )
