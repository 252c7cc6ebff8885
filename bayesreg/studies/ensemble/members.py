"""One member of an ensemble: fit its data set at every lam, and say what the fits and posteriors predict."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtr

from bayesreg.common.arrays import Array, Indices, generator, subsample
from bayesreg.common.errors import InputError
from bayesreg.engines.exact import Conditional, Hyperposterior
from bayesreg.fitting.base import Estimator
from bayesreg.fitting.block_training import BlockTraining
from bayesreg.fitting.regression import Regression
from bayesreg.fitting.training import Training
from bayesreg.predictions.base import Predictive, covers, log_mean_exp, normal_log_density
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.tables.data import Data
from bayesreg.terms.rows import Rows

NODES = 21
# Predictive intervals are scored at this many of the test points, picked anew for each data set.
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


@dataclass(eq=False)
class Outcome:
    """Arrays that start with an axis for lam. `curves` and `pointwise` end with one for the points scored."""

    scored: Indices
    targets: Array
    curves: dict[str, Array] = field(default_factory=dict)
    pointwise: dict[str, Array] = field(default_factory=dict)
    scalars: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Study:
    """What is to be found out about each member. Without `lams`, the prior is used as given."""

    model: Estimator[Any]
    lams: Array | None
    estimators: tuple[str, ...]
    posterior: bool
    prob: float
    draws: int

    def __call__(self, member: Member) -> Outcome:
        outcome, rng = Outcome(member.scored, member.targets), generator(member.seed)
        if not len(member.scored):
            return outcome
        few = subsample(len(member.scored), INTERVAL_POINTS, member.seed[1])
        fit = self._fit_regression if isinstance(self.model, Regression) else self._fit_custom
        beliefs, plug_in = fit(member, few, rng, outcome)

        def stack(name: str) -> Array:
            return np.array([getattr(belief, name) for belief in beliefs])

        if beliefs:
            outcome.curves["mean"], outcome.pointwise["sampler_noise"] = stack("mean"), stack("sampler_noise")
        if self.posterior:
            outcome.pointwise["posterior_variance"] = stack("variance")
            if member.truth is not None:
                outcome.pointwise["coverage"] = self._covers(stack("below_truth"))
            for name, (pit, score) in {"predictive": (stack("pit"), stack("log_score")), "plugin": plug_in}.items():
                outcome.scalars[f"{name}_coverage"] = self._covers(pit).mean(axis=1)
                outcome.scalars[f"{name}_log_score"] = score.mean(axis=1)
        return outcome

    def _covers(self, pit: Array) -> Array:
        return np.where(np.isnan(pit), np.nan, covers(pit, self.prob))

    def _fit_regression(
        self, member: Member, few: Indices, rng: np.random.Generator, outcome: Outcome
    ) -> tuple[list[Belief], tuple[Array, Array]]:
        model = self.model
        assert isinstance(model, Regression)
        if self.lams is None:
            model = model.for_target(member.data.y)
        training = model.train(member.data)
        rows = training.design.rows(member.points, member.weights)
        lams = self.lams
        if lams is None and model.fixed_lam is not None:
            lams = np.array([model.fixed_lam])
        beliefs = []
        if self.posterior or "mean" in self.estimators or lams is None:
            beliefs = list(self._beliefs(model, training, member, rows, few, rng))
        if lams is None:
            lams = outcome.scalars["lam"] = np.array([beliefs[0].lam])
        if model.prior.penalty is None or not (self.posterior or "map" in self.estimators):
            return beliefs, (np.full((len(lams), 1), np.nan),) * 2
        maps = model.maps(training.held(), lams)
        outcome.curves["map"] = maps.means(rows)
        targets = member.targets[few]
        return beliefs, (maps.below(rows[few], targets), maps.log_likelihood(rows[few], targets))

    def _beliefs(
        self,
        model: Regression,
        training: Training | BlockTraining,
        member: Member,
        rows: Rows,
        few: Indices,
        rng: np.random.Generator,
    ) -> Iterator[Belief]:
        if member.distinct is not None and model.fixed_sigma is None:
            # A resample repeats rows exactly, which would pass for an absence of noise.
            training = training.with_sigma(model.train(member.data.take(member.distinct)).sigma)
        engine = training.engines()[0]
        exact = None
        if isinstance(training, Training) and engine == "exact":
            exact = _ExactBeliefs(training, training.whiten(rows.X), member, few)
        for lam in [model.prior.fixed_lam] if self.lams is None else self.lams:
            if lam == 0:  # no proper prior, so no posterior
                yield Belief(*[np.full(len(rows), np.nan)] * 4, *[np.full(len(few), np.nan)] * 2, 0.0)  # type: ignore[call-arg, arg-type]
            elif exact:
                yield exact.at(lam)
            else:
                posterior = training.sample(engine, self.draws // 2, 2, rng, quick=True, lam=lam).posterior
                pooled = {name: np.concatenate(values) for name, values in posterior.items()}
                median = float(np.median(model.prior.lam_from(pooled["sigma"], pooled["scale"])))
                predictive = LinearPredictive.of(pooled, training.design, model.noise_model)
                yield _from_draws(predictive, rows, member, few, median)

    def _fit_custom(
        self, member: Member, few: Indices, rng: np.random.Generator, outcome: Outcome
    ) -> tuple[list[Belief], tuple[Array, Array]]:
        seed = int(rng.integers(2**31))
        fit = self.model.fit_data(member.data, draws=self.draws // 2, chains=2, engine="auto", seed=seed, quick=True)
        X, y = fit.design.rows(member.points), member.targets[few]
        beliefs = [_from_draws(fit.predictive, X, member, few, np.nan)]
        if "map" not in self.estimators:
            return beliefs, (np.full((1, 1), np.nan),) * 2
        if fit.map is None:
            raise InputError(f'This model has no MAP, because {fit.no_map_reason}: use estimator="mean".')
        plug_in = fit.map.predictive
        outcome.curves["map"] = plug_in.means(X)[:1]
        return beliefs, (plug_in.pit(X[few], y, rng)[None], plug_in.log_score(X[few], y)[None])


def _from_draws(predictive: Predictive, X: Rows, member: Member, few: Indices, lam: float) -> Belief:
    """The draws are two independent chains, so the gap between their means measures the sampler's noise."""
    (first, second), variance = predictive.halves(X)
    noise, y = (first - second) ** 2 / 4, member.targets[few]
    some = predictive.take(np.linspace(0, len(predictive) - 1, min(len(predictive), RANKED_DRAWS)).astype(int))
    below = np.zeros(len(X)) if member.truth is None else (some.means(X) < member.truth).sum(axis=0, dtype=np.uint8)
    scores = some.pit(X[few], y, generator(member.seed)), some.log_score(X[few], y)
    return Belief((first + second) / 2, variance + noise, noise, (below + 0.5) / (len(some) + 1), *scores, lam)


class _ExactBeliefs:
    """Under a Gaussian prior, f at a point is a mixture of a few normals, one for each node of (sigma, scale)."""

    def __init__(self, training: Training, X: Array, member: Member, few: Indices) -> None:
        self.training = training
        self.data = training.reduced
        self.member = member
        self.few = few
        self.seen = self.data.directions @ X.T
        self.squares = self.seen**2
        self.unseen = np.maximum(np.einsum("pj,pj->p", X, X) - self.squares.sum(axis=0), 0)
        self.unseen *= len(self.data.d) < self.data.columns

    def at(self, lam: float | None) -> Belief:
        data, few, truth = self.data, self.few, self.member.truth
        sigma, scale = Hyperposterior(self.training.problem(lam)).nodes(NODES)
        weights, noise = Conditional.of(data, sigma, scale), sigma[:, None] ** 2
        centres = data.offset + weights.mean @ self.seen
        variances = (
            weights.sd**2 @ self.squares + scale[:, None] ** 2 * self.unseen + noise * data.intercept / data.rows
        )
        below = 0 * centres if truth is None else ndtr((truth - centres) / np.sqrt(variances + 1e-300))
        residuals, sd = self.member.targets[few] - centres[:, few], np.sqrt(variances[:, few] + noise)
        return Belief(
            mean=centres.mean(axis=0),
            variance=variances.mean(axis=0) + centres.var(axis=0),
            sampler_noise=np.zeros(centres.shape[1]),
            below_truth=below.mean(axis=0),
            pit=ndtr(residuals / sd).mean(axis=0),
            log_score=log_mean_exp(normal_log_density(residuals, sd)),
            lam=float(np.median((sigma / scale) ** 2)),
        )
