"""Worlds that the table could have come from: a regression function and its noise, drawn from a posterior."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesreg.common.arrays import Array, Indices, chunks, subsample
from bayesreg.fitting.fit import Fit
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.studies import splits
from bayesreg.studies.budget.inputs import Sample, lingering
from bayesreg.studies.budget.worlds import Worlds
from bayesreg.studies.loo.draws import evenly
from bayesreg.tables.data import Data
from bayesreg.terms.rows import Rows

RESIDUAL_ROWS = 10_000


class Simulated(NamedTuple):
    """The three parts of a table's targets."""

    function: Array
    noise: Array  # each row's own
    effects: Array  # of the rows' groups


class AtNewRows(NamedTuple):
    functions: Array
    unexplained: Array  # the mean variance about each function, with that of a new group or of the steps ahead
    sigma2: Array  # the squared scale of a row's own noise, averaged as a fit weighs the rows


@dataclass(frozen=True, eq=False)
class Truths:
    """Some draws from each of one or two posteriors. Every array that is returned has a row for each draw."""

    parts: list[LinearPredictive]

    @classmethod
    def draw(cls, fit: Fit, flexible: Fit, count: int, seed: int) -> "Truths":
        worlds = Worlds.of(flexible)
        from_flexible = round(count * worlds.flexible_share)
        counts = [(flexible, from_flexible)]
        if from_flexible < count:
            counts.append((worlds.lean_fit(fit, seed), count - from_flexible))
        rng = np.random.default_rng(seed)
        # Draws that are spread over sigma's range give the noise's interval, however few they are.
        return cls([own.predictive.take(spread_over(own.predictive.sigma, size, rng)) for own, size in counts if size])

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def every(self, step: int, start: int) -> "Truths":
        """Those at start, start + step, and so on."""
        wanted = np.arange(len(self)) % step == start
        by_part = np.split(wanted, np.cumsum([len(part) for part in self.parts])[:-1])
        pairs = zip(self.parts, by_part, strict=True)
        return Truths([part.take(np.flatnonzero(own)) for part, own in pairs if own.any()])

    def functions(self, sample: Sample) -> Array:
        return np.vstack([_at(part, sample).function for part in self.parts])

    def simulate(self, tables: list[Sample], rng: np.random.Generator) -> Iterator[Simulated]:
        """Targets for each of some tables of one size. Their rows go through the truths together, which is quicker."""
        by_part = [_at(part, Sample.joined(tables)).split(len(tables)) for part in self.parts]
        for index, table in enumerate(tables):
            drawn = [_simulate(part, table, own[index], rng) for part, own in zip(self.parts, by_part, strict=True)]
            yield Simulated(*np.concatenate(drawn, axis=1))

    def at_new_rows(self, sample: Sample, data: Data, rng: np.random.Generator) -> AtNewRows:
        functions = []
        variances = []
        own_variances = []
        for part in self.parts:
            function, sd, group_features = _at(part, sample)
            variance = np.mean(sd**2, axis=1) * _unit_variance(part, data, rng)
            if "rho" in part.others:
                rho = part.others["rho"]
                ahead = np.arange(1, splits.STRETCH * len(data.y) + 1)
                variance *= np.mean(1 - rho[:, None] ** (2 * ahead), axis=1) / (1 - rho**2)
            if "group_scale" in part.others:
                variance += part.others["group_scale"] ** 2 @ np.mean(group_features**2, axis=0)
            functions.append(function)
            variances.append(variance)
            own_variances.append(1 / np.mean(sd**-2, axis=1))
        return AtNewRows(np.vstack(functions), np.concatenate(variances), np.concatenate(own_variances))


class _AtRows(NamedTuple):
    function: Array
    sd: Array  # the noise's scale
    group_features: Array  # what a group's effects multiply

    def split(self, count: int) -> list["_AtRows"]:
        """Into that many equal runs of rows."""
        functions = np.hsplit(self.function, count)
        return list(map(_AtRows, functions, np.hsplit(self.sd, count), np.vsplit(self.group_features, count)))


def _at(part: LinearPredictive, sample: Sample) -> _AtRows:
    design = part.design
    functions = []
    sds = []
    features = []
    for some in chunks(len(sample.values), len(design.kept)):
        rows = Rows(design.matrix(sample.values[some]), sample.weights[some])
        functions.append(part.means(rows))
        sds.append(part.noise_sd(rows))
        features.append(design.grouping.features(rows.X) if design.grouping else rows.X[:, :0])
    return _AtRows(np.hstack(functions), np.hstack(sds), np.vstack(features))


def _simulate(part: LinearPredictive, table: Sample, at: _AtRows, rng: np.random.Generator) -> Simulated:
    z = part.noise.draw(rng, at.function.shape, part.others)
    if table.links:
        rho = part.others["rho"]
        z = lingering(z.T, rho).T / np.sqrt(1 - rho[:, None] ** 2)
    effects = np.zeros_like(at.function)
    if table.group is not None:
        for scale, feature in zip(part.others["group_scale"].T, at.group_features.T, strict=True):
            unit = rng.standard_normal((len(part), table.group[-1] + 1))
            effects += scale[:, None] * unit[:, table.group] * feature
    return Simulated(at.function, at.sd * z, effects)


def _unit_variance(part: LinearPredictive, data: Data, rng: np.random.Generator) -> Array:
    """The noise's variance at a scale of 1, for each draw.

    Heavy tails may have no variance, or one that hangs on outliers far beyond any in the table. So theirs is taken
    from the table's own residuals, which each draw weighs anew: a Bayesian bootstrap.
    """
    if part.noise.gaussian:
        return np.ones(len(part))
    some = data.take(subsample(len(data.y), RESIDUAL_ROWS))
    rows = part.design.rows_of(some)
    z = (some.y - part.means(rows)) / part.noise_sd(rows)
    variance = np.vecdot(rng.dirichlet(np.ones(len(rows)), len(part)), z**2)
    return variance * (1 - part.others.get("rho", 0) ** 2)  # in a series, only so much is new at each row


def spread_over(values: Array, count: int, rng: np.random.Generator) -> Indices:
    """The places of `count` values at even quantiles, in a random order."""
    return rng.permutation(np.argsort(values, kind="stable")[evenly(len(values), count)])
