"""A model's posterior means on many simulated targets that share their inputs.

The design, the scales of the blocks and groups, and the noise's shape are held at the table's own. What is left is
the plain problem, whose strength and sigma are learned anew from each target: in closed form under a Gaussian prior,
and by the prior's own sampler under any other.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax

from bayesreg.common.arrays import Array, subsample
from bayesreg.common.hyperpriors import log_half_cauchy, log_half_normal
from bayesreg.engines.blocks.problem import BlockProblem
from bayesreg.engines.map.others_held import Held, independent_rows
from bayesreg.engines.problem import Problem, Reduced
from bayesreg.fitting.block_training import BlockTraining
from bayesreg.fitting.fit import Fit
from bayesreg.fitting.training import plain_engines, run_engine, shaped
from bayesreg.predictions.linear import WEIGHTS
from bayesreg.studies.budget.inputs import Sample
from bayesreg.studies.rotated import Rotated

NOT_HELD = (*WEIGHTS, "group_effect", "local")
DRAWS = 50  # in each of a sampler's two chains
ROWS_FOR_WIDTHS = 50_000  # a longer table only has to give the widths of the priors, which these rows settle
WEIGHED_DRAWS = 24
LOG_RATIOS = np.linspace(-8, 8, 129)  # of scale / sigma, about the table's own


@dataclass(frozen=True, eq=False)
class HeldModel:
    """A fit, as the recipe for refits that hold all but the plain weights, their scale and sigma."""

    fit: Fit

    @cached_property
    def problem(self) -> BlockProblem:
        """On the table itself."""
        fit = self.fit
        if isinstance(fit.training, BlockTraining):
            return fit.training.as_given
        model = fit.estimator
        data = fit.data.take(subsample(len(fit.data.y), ROWS_FOR_WIDTHS))
        X = fit.design.matrix(data.values)
        return BlockTraining.of(
            data, fit.design, X, model.prior, model.noise_model, model.fixed_sigma, model.intercept
        ).as_given

    @cached_property
    def held(self) -> Held:
        posterior = self.fit.posterior
        return {name: np.median(posterior[name], axis=(0, 1))[None] for name in posterior if name not in NOT_HELD}

    def on(self, sample: Sample) -> BlockProblem:
        X = self.fit.design.matrix(sample.values)
        return replace(
            self.problem, X=X, y=np.zeros(len(X)), weights=sample.weights, group=sample.group, links=sample.links
        )

    def as_gaussian(self, problem: BlockProblem, noise: Array) -> Array:
        """The (targets, rows) noise that would move least squares as much as `noise` moves this model.

        To first order that is psi(z) / mean(psi'), psi being the slope of the log density: it tames outliers.
        """
        if problem.noise.gaussian:
            return noise

        def psi(z: Array) -> Array:
            return z * problem.noise.expected_precision(z, self.held)

        sd = self.held["sigma"] * problem.noise.spread(self.held, problem.noise_features) / np.sqrt(problem.weights)
        z = noise / sd
        slope = np.mean(psi(z + 0.05) - psi(z - 0.05)) / 0.1
        return sd * psi(z) / slope

    def least_squares(self, problem: BlockProblem, targets: Array) -> Array:
        """The intercept and weights that come closest to each of the (targets, rows)."""
        constant = np.full(len(problem.y), float(problem.intercept))
        matrix = independent_rows(problem, self.held, np.column_stack([constant, problem.X, targets.T]))[0]
        columns, right = np.hsplit(matrix, [1 + problem.X.shape[1]])
        rotated = Rotated.of(columns, right, len(columns))
        return rotated.z / rotated.d @ rotated.directions

    def posterior_means(self, problem: BlockProblem, targets: Array, worth: float, rng: np.random.Generator) -> Array:
        """The intercept and weights as (2, targets, 1 + design columns): twice, from two independent chains.

        Each row counts as `worth` rows.
        """
        design = problem.design
        offset = self.problem.offset
        matrix = np.column_stack([problem.free, problem.X[:, design.in_blocks], problem.plain, targets.T - offset])
        matrix = np.sqrt(worth) * independent_rows(problem, self.held, matrix)[0]

        # Whatever the plain weights are, the free and block weights are linear in them. Solve for those first.
        free = problem.free.shape[1]
        penalties = np.concatenate([(self.held["sigma"] / self.problem.free_sds) ** 2, self._block_penalties])
        others, rest = np.hsplit(matrix, [len(penalties)])
        solved = cho_solve(cho_factor(others.T @ others + np.diag(penalties)), others.T @ rest)
        left = np.vstack([rest - others @ solved, np.sqrt(penalties[free:, None]) * solved[free:]])

        plain = design.plain.stop
        rotated = Rotated.of(left[:, :plain], left[:, plain:], max(round(worth * len(problem.y)) - free, 1))
        rotated = replace(rotated, rss=worth * rotated.rss)
        if problem.prior.gaussian or not len(rotated.d):
            w = np.stack([self._exact_means(rotated)] * 2)
        else:
            w = np.stack([self._sampled_means(rotated, target, rng) for target in range(len(targets))], axis=1)
        found = solved[:, plain:].T - w @ solved[:, :plain].T
        first = int(problem.intercept)
        intercept = offset + found[..., :first].sum(axis=-1, keepdims=True)
        return np.concatenate([intercept, shaped(problem.root, w), found[..., first:]], axis=-1)

    @cached_property
    def _block_penalties(self) -> Array:
        """(sigma / scale)² for each design column of a block."""
        blocks = self.fit.design.blocks
        if not blocks:
            return np.empty(0)
        return np.repeat((self.held["sigma"][0] / self.held["block_scale"][0]) ** 2, [block.size for block in blocks])

    @cached_property
    def ratios_by_draw(self) -> Array:
        """scale / sigma as (draws, design columns), for some of the fit's draws. It is 0 for a free column."""
        fit = self.fit
        design = fit.design
        draws = subsample(len(fit.predictive), WEIGHED_DRAWS)
        scales = np.zeros((len(draws), len(design.kept)))
        scales[:, design.plain] = fit.draws("scale").ravel()[draws, None]
        for block, span in enumerate(design.block_spans):
            scales[:, span] = fit.draws("block_scale")[..., block].ravel()[draws, None]
        return scales / fit.predictive.sigma[draws, None]

    @cached_property
    def ratios(self) -> Array:
        """The values of scale / sigma that a refit chooses among."""
        own = np.median(self.fit.draws("scale") / self.fit.draws("sigma"))
        return own * np.exp(LOG_RATIOS if self._scale is None else np.zeros(1))

    @cached_property
    def _scale(self) -> float | None:
        return self.fit.training.problem().scale

    def _exact_means(self, rotated: Rotated) -> Array:
        """Averaged over the ratio's posterior, with sigma at its most likely value for each."""
        problem = self.problem
        q, half_log_det = rotated.unexplained(self.ratios)
        log_p = log_half_cauchy(np.log(self.ratios / problem.scale_width)) - half_log_det
        if problem.sigma is None:
            log_sigma = np.log(q / max(rotated.dof - 1, 1) + 1e-300) / 2
            log_p = log_p - rotated.dof * log_sigma + log_half_normal(log_sigma - np.log(problem.sigma_width))
        else:
            log_p = log_p - q / (2 * problem.sigma**2)
        gains = rotated.d / (rotated.d**2 + self.ratios[:, None] ** -2.0)
        return (softmax(log_p, axis=1) @ gains * rotated.z) @ rotated.directions

    def _sampled_means(self, rotated: Rotated, target: int, rng: np.random.Generator) -> Array:
        table = self.problem
        reduced = Reduced(
            d=rotated.d,
            directions=rotated.directions,
            z=rotated.z[target],
            rss=float(rotated.rss[target]),
            rows=rotated.dof,
            intercept=False,
            y_mean=0.0,
            y_sd=table.sigma_width,
            variance=table.scale_width**-2,
        )
        problem = Problem(reduced, table.prior, self._scale, table.sigma)
        return run_engine(problem, plain_engines(table.prior)[0], DRAWS, 2, rng, quick=True).posterior["w"].mean(axis=1)
