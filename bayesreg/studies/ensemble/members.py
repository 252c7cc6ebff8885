"""One member of an ensemble: fit its data set at every lam, and say what the fits and posteriors predict."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bayesreg.common.arrays import Array, Indices, generator
from bayesreg.common.errors import InputError
from bayesreg.fitting.block_training import BlockTraining
from bayesreg.fitting.estimator import Estimator
from bayesreg.fitting.regression import Regression
from bayesreg.fitting.training import Training
from bayesreg.predictions.base import covers
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.studies.ensemble.beliefs import Belief, ExactBeliefs, Member
from bayesreg.studies.ensemble.outsiders import Regressor, fit_and_predict
from bayesreg.terms.rows import Rows

type Model = Estimator[Any] | Regressor


class PlugIn(NamedTuple):
    """The MAPs, a row for each lam. `pit` and `log_score` are at the few points where intervals are scored."""

    curves: Array
    pit: Array
    log_score: Array


@dataclass(frozen=True, eq=False)
class Fitted:
    beliefs: list[Belief]  # one for each lam, or none if no posterior was needed
    plug_in: PlugIn | None = None
    learned_lam: float | None = None


@dataclass(eq=False)
class Outcome:
    """Arrays that start with an axis for lam. All but `scalars` end with one for the points scored."""

    scored: Indices
    targets: Array
    curves: dict[str, Array] = field(default_factory=dict)  # by estimator, as is the next
    sampler_noise: dict[str, Array] = field(default_factory=dict)
    pointwise: dict[str, Array] = field(default_factory=dict)
    scalars: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Study:
    """What is to be found out about each member. Without `lams`, the prior is used as given."""

    model: Model
    lams: Array | None
    estimators: tuple[str, ...]
    posterior: bool
    prob: float
    draws: int

    @property
    def lam_count(self) -> int:
        return 1 if self.lams is None else len(self.lams)

    def __call__(self, member: Member) -> Outcome:
        if not len(member.scored):
            return Outcome(member.scored, member.targets)
        rng = generator(member.seed)
        if isinstance(self.model, Regression):
            return self._outcome(member, self._fit_regression(self.model, member, rng))
        if isinstance(self.model, Estimator):
            return self._outcome(member, self._fit_custom(self.model, member, rng))
        # Another library's regressor has one prediction, whatever the estimator and the lam.
        curves = np.tile(fit_and_predict(self.model, member.data, member.points, rng), (self.lam_count, 1))
        return Outcome(member.scored, member.targets, dict.fromkeys(self.estimators, curves))

    def _outcome(self, member: Member, fitted: Fitted) -> Outcome:
        outcome = Outcome(member.scored, member.targets)
        beliefs = fitted.beliefs
        if fitted.learned_lam is not None:
            outcome.scalars["lam"] = np.array([fitted.learned_lam])
        if fitted.plug_in:
            outcome.curves["map"] = fitted.plug_in.curves
        if beliefs:
            outcome.curves["mean"] = np.array([belief.mean for belief in beliefs])
            outcome.sampler_noise["mean"] = np.array([belief.sampler_noise for belief in beliefs])
        if not self.posterior:
            return outcome

        outcome.pointwise["posterior_variance"] = np.array([belief.variance for belief in beliefs])
        if member.truth is not None:
            outcome.pointwise["coverage"] = np.array([self._covers(belief.below_truth) for belief in beliefs])
        unknown = np.full(self.lam_count, np.nan)
        plug_in = fitted.plug_in
        outcome.scalars |= {
            "predictive_coverage": np.array([self._covers(belief.pit).mean() for belief in beliefs]),
            "predictive_log_score": np.array([belief.log_score.mean() for belief in beliefs]),
            "plugin_coverage": self._covers(plug_in.pit).mean(axis=1) if plug_in else unknown,
            "plugin_log_score": plug_in.log_score.mean(axis=1) if plug_in else unknown,
        }
        return outcome

    def _covers(self, pit: Array) -> Array:
        return np.where(np.isnan(pit), np.nan, covers(pit, self.prob))

    def _fit_regression(self, model: Regression, member: Member, rng: np.random.Generator) -> Fitted:
        if self.lams is None:
            model = model.for_target(member.data.y)
        training = model.train(member.data)
        rows = training.design.rows(member.points, member.weights)
        learns_lam = self.lams is None and model.fixed_lam is None
        beliefs = []
        if self.posterior or "mean" in self.estimators or learns_lam:
            beliefs = list(self._beliefs(model, training, member, rows, rng))
        learned_lam = beliefs[0].lam if learns_lam else None
        if model.prior.penalty is None or not (self.posterior or "map" in self.estimators):
            return Fitted(beliefs, learned_lam=learned_lam)

        own_lam = model.fixed_lam if learned_lam is None else learned_lam
        maps = model.maps(training.held(), np.array([own_lam]) if self.lams is None else self.lams)
        few = rows[member.few]
        targets = member.targets[member.few]
        plug_in = PlugIn(maps.means(rows), maps.below(few, targets), maps.log_likelihood(few, targets))
        return Fitted(beliefs, plug_in, learned_lam)

    def _beliefs(
        self,
        model: Regression,
        training: Training | BlockTraining,
        member: Member,
        rows: Rows,
        rng: np.random.Generator,
    ) -> Iterator[Belief]:
        if member.distinct is not None and model.fixed_sigma is None:
            # A resample repeats rows exactly, which would pass for an absence of noise.
            training = training.with_sigma(model.train(member.data.take(member.distinct)).sigma)
        engine = training.engines()[0]
        exact = None
        if isinstance(training, Training) and engine == "exact":
            exact = ExactBeliefs(training, rows, member)
        lams = [model.prior.fixed_lam] if self.lams is None else self.lams
        for lam in lams:
            if lam == 0:
                yield Belief.absent(member)
            elif exact:
                yield exact.at(lam)
            else:
                posterior = training.sample(engine, self.draws // 2, 2, rng, quick=True, lam=lam).posterior
                pooled = {name: np.concatenate(values) for name, values in posterior.items()}
                median = float(np.median(model.prior.lam_from(pooled["sigma"], pooled["scale"])))
                predictive = LinearPredictive.of(pooled, training.design, model.noise_model)
                yield Belief.from_draws(predictive, rows, member, median)

    def _fit_custom(self, model: Estimator[Any], member: Member, rng: np.random.Generator) -> Fitted:
        seed = int(rng.integers(2**31))
        fit = model.refit(member.data, seed, self.draws // 2)
        rows = fit.design.rows(member.points)
        beliefs = [Belief.from_draws(fit.predictive, rows, member, lam=np.nan)]
        if "map" not in self.estimators:
            return Fitted(beliefs)
        if fit.map is None:
            raise InputError(f'This model has no MAP, because {fit.no_map_reason}: use estimator="mean".')
        mode = fit.map.predictive
        few = rows[member.few]
        targets = member.targets[member.few]
        plug_in = PlugIn(mode.means(rows)[:1], mode.pit(few, targets, rng)[None], mode.log_score(few, targets)[None])
        return Fitted(beliefs, plug_in)
