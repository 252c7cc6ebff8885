"""Worlds that the table could have come from: a regression function and its noise, drawn from a posterior."""

from dataclasses import dataclass

import numpy as np

from bayesreg.common.arrays import Array, chunks
from bayesreg.fitting.fit import Fit
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.studies import splits
from bayesreg.studies.budget.inputs import Sample, lingering
from bayesreg.studies.budget.lean import LeanRival
from bayesreg.terms.rows import Rows


@dataclass(frozen=True, eq=False)
class Truths:
    """Some draws from each of one or two posteriors. Every array that is returned has a row for each draw."""

    parts: list[LinearPredictive]

    @classmethod
    def draw(cls, fit: Fit, rival: LeanRival, count: int, seed: int) -> "Truths":
        flexible = round(count * rival.flexible_share)
        parts = []
        if flexible:
            parts.append(_spread_out(rival.flexible, flexible, seed))
        if flexible < count:
            parts.append(_spread_out(_lean_fit(fit, rival, seed), count - flexible, seed))
        return cls(parts)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def every(self, step: int, start: int) -> "Truths":
        """Those at start, start + step, and so on."""
        wanted = np.arange(len(self)) % step == start
        by_part = np.split(wanted, np.cumsum([len(part) for part in self.parts])[:-1])
        pairs = zip(self.parts, by_part, strict=True)
        return Truths([part.take(np.flatnonzero(own)) for part, own in pairs if own.any()])

    def simulate(self, sample: Sample, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """The functions at a table's rows, each row's own noise, and the effects of the rows' groups."""
        functions = []
        noises = []
        effects = []
        for part in self.parts:
            function, sd, group_features = _at(part, sample)
            z = part.noise.draw(rng, function.shape, part.others)
            if sample.links:
                rho = part.others["rho"]
                z = lingering(z.T, rho).T / np.sqrt(1 - rho[:, None] ** 2)
            effect = np.zeros_like(function)
            if sample.group is not None:
                for scale, feature in zip(part.others["group_scale"].T, group_features.T, strict=True):
                    unit = rng.standard_normal((len(part), sample.group[-1] + 1))
                    effect += scale[:, None] * unit[:, sample.group] * feature
            functions.append(function)
            noises.append(sd * z)
            effects.append(effect)
        return np.vstack(functions), np.vstack(noises), np.vstack(effects)

    def at_new_rows(self, sample: Sample, table_rows: int) -> tuple[Array, Array]:
        """The functions, and the mean variance of what no function of the columns could foresee."""
        functions = []
        variances = []
        for part in self.parts:
            function, sd, group_features = _at(part, sample)
            variance = np.mean(sd**2 * part.noise.variance(part.others), axis=1)
            if "rho" in part.others:
                rho = part.others["rho"]
                ahead = np.arange(1, splits.STRETCH * table_rows + 1)
                variance *= np.mean(1 - rho[:, None] ** (2 * ahead), axis=1) / (1 - rho**2)
            if "group_scale" in part.others:
                variance += part.others["group_scale"] ** 2 @ np.mean(group_features**2, axis=0)
            functions.append(function)
            variances.append(variance)
        return np.vstack(functions), np.concatenate(variances)


def _at(part: LinearPredictive, sample: Sample) -> tuple[Array, Array, Array]:
    """The function, the noise's scale, and what a group's effects multiply."""
    design = part.design
    assert design is not None
    functions = []
    sds = []
    features = []
    for some in chunks(len(sample.values), len(design.kept)):
        rows = Rows(design.matrix(sample.values[some]), sample.weights[some])
        functions.append(part.means(rows))
        sds.append(part.noise_sd(rows))
        features.append(design.grouping.features(rows.X) if design.grouping else rows.X[:, :0])
    return np.hstack(functions), np.hstack(sds), np.vstack(features)


def _spread_out(fit: Fit, count: int, seed: int) -> LinearPredictive:
    """Draws at even quantiles of sigma, so that a few of them give the noise's interval."""
    predictive = fit.predictive
    places = ((np.arange(count) + 0.5) * len(predictive) / count).astype(int)
    chosen = np.argsort(predictive.sigma, kind="stable")[places]
    return predictive.take(np.random.default_rng(seed).permutation(chosen))


def _lean_fit(fit: Fit, rival: LeanRival, seed: int) -> Fit:
    """It has the model's own prior, since on a wide table a sparse truth and a dense one are different worlds."""
    prior = fit.estimator.prior
    if prior.gaussian or prior.scale is not None or prior.lam is not None:
        prior = rival.flexible.estimator.prior
    lean = rival.regression(prior)
    return fit if lean == fit.estimator else lean.refit(fit.data, seed)
