"""The general way through an ensemble: fit each data set, and add what it predicts to running sums."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError
from bayesreg.common.parallel import each
from bayesreg.studies.ensemble.beliefs import Member
from bayesreg.studies.ensemble.findings import KEPT_MEMBERS, Findings
from bayesreg.studies.ensemble.members import Outcome, Study
from bayesreg.studies.ensemble.problems import Ensemble
from bayesreg.studies.ensemble.tally import Tally, average


def member_by_member(study: Study, ensemble: Ensemble, datasets: int, seed: int, workers: int | None) -> Findings:
    sums = _Sums(study, ensemble, datasets)
    outcomes = each(study, _members(ensemble, seed), total=datasets, label="Data sets", workers=workers)
    for index, outcome in enumerate(outcomes):
        if len(outcome.scored):
            sums.add(index, outcome)
    return sums.findings()


def _members(ensemble: Ensemble, seed: int) -> Iterator[Member]:
    for index, batch in enumerate(ensemble.batches(1)):
        scored = np.arange(len(ensemble.points))
        distinct = None
        if batch.rows is not None and ensemble.table_rows is not None:  # a resample is scored on what it left out
            taken, distinct = np.unique(batch.rows, return_index=True)
            scored = np.flatnonzero(~np.isin(ensemble.table_rows, taken))
        yield Member(
            data=batch.table or ensemble.data(batch.values[0], batch.y[0]),
            scored=scored,
            points=ensemble.points[scored],
            truth=ensemble.reference if distinct is None else None,
            targets=batch.targets[0, scored],
            seed=(seed, index),
            distinct=distinct,
            weights=None if ensemble.weights is None else ensemble.weights[scored],
        )


class _Sums:
    """Nothing here grows with data sets x points."""

    def __init__(self, study: Study, ensemble: Ensemble, datasets: int) -> None:
        lams = study.lam_count
        curves = lams * len(study.estimators)
        points = len(ensemble.points)
        self.estimators = study.estimators
        self.reference = ensemble.reference
        self.datasets = datasets
        self.tally = Tally(datasets, curves, points)
        self.members = np.full((curves, min(datasets, KEPT_MEMBERS), points), np.nan)
        self.test_errors = np.full((curves, datasets), np.nan)
        self.squared_errors = np.zeros((curves, points))
        self.pointwise: dict[str, Array] = defaultdict(lambda: np.zeros((lams, points)))
        self.by_dataset: dict[str, Array] = defaultdict(lambda: np.full((lams, datasets), np.nan))

    def add(self, index: int, outcome: Outcome) -> None:
        at = slice(None) if len(outcome.scored) == len(self.reference) else outcome.scored  # a slice is quicker
        fits = np.vstack([outcome.curves[name] for name in self.estimators])
        none = np.zeros_like(outcome.curves[self.estimators[0]])
        sampler_noise = np.vstack([outcome.sampler_noise.get(name, none) for name in self.estimators])
        group = index * len(self.tally.count) // self.datasets
        self.tally.add(group, at, (fits - self.reference[at])[None], sampler_noise)

        squares = (fits - outcome.targets) ** 2 - sampler_noise
        self.test_errors[:, index] = squares.mean(axis=1)
        self.squared_errors[:, at] += squares
        if index < KEPT_MEMBERS:
            self.members[:, index, at] = fits
        for name, values in outcome.pointwise.items():
            self.pointwise[name][:, at] += values
            self.by_dataset[name][:, index] = values.mean(axis=1)
        for name, values in outcome.scalars.items():
            self.by_dataset[name][:, index] = values

    def findings(self) -> Findings:
        count = self.tally.count.sum(axis=0)
        if not (count > 1).any():
            raise InputError(
                "No row was left out of two resamples, so there is nothing to score: raise datasets or lower n."
            )
        count = np.where(count > 1, count, np.nan)
        mean_error, bias2, variance = self.tally.pointwise()
        return Findings(
            mean_error,
            bias2,
            variance,
            ensemble_errors=self.tally.standard_errors(),
            members=self.members,
            test_errors=self.test_errors,
            test_error=average(self.squared_errors / count),
            pointwise={name: values / count for name, values in self.pointwise.items()},
            by_dataset=self.by_dataset,
        )
