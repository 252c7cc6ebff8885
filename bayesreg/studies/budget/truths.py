"""Worlds that the table could have come from: a regression function and its noise, drawn from a posterior.

Most come from the flexible model. But its prior rules out a function that is exactly straight, so it finds small
bends in any table, and takes them out of the noise. So a world is straight as often as straight lines explain the
table as well as one of the flexible model's draws does, up to what that draw can gain by chance.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit

from bayesreg.common.arrays import Array, chunks, subsample
from bayesreg.engines.map.others_held import independent_rows
from bayesreg.fitting.block_training import HeldTraining
from bayesreg.fitting.fit import Fit
from bayesreg.predictions.linear import LinearPredictive
from bayesreg.studies import splits
from bayesreg.studies.budget.inputs import Sample, lingering
from bayesreg.studies.budget.refits import HeldModel, Rotated
from bayesreg.terms.rows import Rows

WEIGHED_DRAWS = 24


@dataclass(frozen=True, eq=False)
class Truths:
    """Some draws from each of one or two posteriors. Every array that is returned has a row for each draw."""

    parts: list[LinearPredictive]

    @classmethod
    def draw(cls, fit: Fit, flexible: Fit, count: int, bent_share: float, seed: int) -> "Truths":
        bent = round(count * bent_share)
        parts = []
        if bent:
            parts.append(_spread_out(flexible, bent, seed))
        if bent < count:
            parts.append(_spread_out(_straight_fit(fit, flexible, seed), count - bent, seed))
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


def _straight_fit(fit: Fit, flexible: Fit, seed: int) -> Fit:
    """It has the model's own prior, since on a wide table a sparse truth and a dense one are different worlds."""
    prior = fit.estimator.prior
    if prior.gaussian or prior.scale is not None or prior.lam is not None:
        prior = flexible.estimator.prior
    straight = replace(flexible.estimator, prior=prior, smooth=(), interactions=())
    return fit if straight == fit.estimator else straight.refit(fit.data, seed)


def bent_share(flexible: Fit) -> float:
    """The mean, over the flexible model's draws, of  p(y | scales) / (p(y | scales) + p(y | straight))."""
    design = flexible.design
    if not design.blocks:
        return 1.0
    model = HeldModel(flexible)
    problem = model.problem
    held = flexible.held
    assert isinstance(held, HeldTraining)
    precisions = (
        1.0 if held.residuals is None else np.ravel(problem.noise.expected_precision(held.residuals, model.held))
    )
    columns = np.column_stack([problem.free, problem.plain, problem.X[:, design.in_blocks], problem.y - problem.offset])
    matrix = independent_rows(problem, model.held, columns, precisions)[0]
    free, rest = np.hsplit(np.linalg.qr(matrix, mode="r"), [problem.free.shape[1]])
    rest = rest - free @ np.linalg.lstsq(free, rest)[0]
    X = rest[:, :-1]
    y = rest[:, -1]
    dof = len(problem.y) - free.shape[1]

    straight = np.repeat([True, *(block.kind == "levels" for block in design.blocks)], _sizes(flexible))
    q, half_log_det = Rotated.of(X[:, straight], y[:, None], dof).unexplained(model.ratios)
    # A draw of one well-determined parameter lies half a nat below its peak, on average.
    of_straight = np.max(-half_log_det - dof / 2 * np.log(q + 1e-300)) - 0.5

    scales = np.column_stack([flexible.draws("scale").ravel(), np.concatenate(flexible.draws("block_scale"))])
    ratios = scales / flexible.predictive.sigma[:, None]
    ratios = np.repeat(ratios[subsample(len(ratios), WEIGHED_DRAWS)], _sizes(flexible), axis=1)
    of_bent = np.array([_log_evidence(X * own, y, dof) for own in ratios])
    # Each block's scale is fitted to these same rows, and gains or loses about a nat and a half by chance.
    by_chance = np.sqrt(2 * len(design.blocks))
    return float(expit(of_bent - by_chance - of_straight).mean())


def _sizes(fit: Fit) -> list[int]:
    return [fit.design.plain.stop, *(block.size for block in fit.design.blocks)]


def _log_evidence(X: Array, y: Array, dof: int) -> float:
    """Of y ~ Normal(0, sigma² (I + X X')), with sigma integrated out, up to a constant."""
    gram = X @ X.T
    root = np.linalg.cholesky(gram + (1 + 1e-14 * gram.trace()) * np.eye(len(X)))
    whitened = solve_triangular(root, y, lower=True)
    return float(-np.log(root.diagonal()).sum() - dof / 2 * np.log(whitened @ whitened + 1e-300))
