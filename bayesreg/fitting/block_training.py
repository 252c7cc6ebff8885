"""A model with terms, groups, time, weights or another noise, meeting one set of training rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesreg.common.arrays import Array, generator
from bayesreg.common.parallel import one_blas_thread
from bayesreg.engines.blocks.problem import BlockProblem
from bayesreg.engines.blocks.projected import Projected
from bayesreg.engines.map.others_held import Profiled, reweighted, standardised_residuals
from bayesreg.engines.problem import Sampled
from bayesreg.fitting.training import (
    Training,
    plain_engines,
    require_penalty,
    require_proper,
    run_engine,
    shaped,
    unshaped,
)
from bayesreg.noise.base import Noise
from bayesreg.priors.base import Prior
from bayesreg.priors.ridge import Ridge
from bayesreg.tables.data import Data
from bayesreg.terms.design import Design


@dataclass(frozen=True, eq=False)
class BlockTraining:
    data: Data
    as_given: BlockProblem  # with the scale that the prior names, if any
    stand_in = ""

    @classmethod
    def of(
        cls, data: Data, design: Design, X: Array, prior: Prior, noise: Noise, sigma: float | None, intercept: bool
    ) -> "BlockTraining":
        problem = BlockProblem(
            design=design,
            X=X,
            y=data.y,
            intercept=intercept,
            prior=prior,
            root=prior.root(design, data.values) if design.plain.stop else None,
            noise=noise,
            scale=prior.scale,
            sigma=sigma,
            weights=np.ones(len(X)) if data.weights is None else data.weights,
            group=design.grouping.of(data.values) if design.grouping else None,
            links=design.series.links(data.values) if design.series else None,
        )
        return cls(data, problem)

    @property
    def design(self) -> Design:
        return self.as_given.design

    @property
    def root(self) -> Any:
        return self.as_given.root

    @cached_property
    def pilot(self) -> dict[str, Array]:
        """A short run under the learned ridge."""
        problem = replace(self.as_given, prior=Ridge(), scale=None)
        return self._sample(problem, "exact" if self.projected else "gibbs", 500, 2, generator(0), quick=True).posterior

    @cached_property
    def sigma(self) -> float:
        """The noise sd that translates lam into a scale: as given, or the learned ridge's posterior median."""
        return self.as_given.sigma or float(np.median(self.pilot["sigma"]))

    def problem(self, lam: float | None = None) -> BlockProblem:
        """The posterior at `lam`, or with the prior as it was given."""
        prior = self.as_given.prior
        lam = prior.fixed_lam if lam is None else lam
        if lam is None:
            return self.as_given
        require_proper(lam)
        return replace(self.as_given, scale=prior.scale_from(self.sigma, lam))

    def with_sigma(self, sigma: float) -> "BlockTraining":
        """For sampling with the noise sd fixed."""
        return replace(self, as_given=replace(self.as_given, sigma=sigma))

    @cached_property
    def projected(self) -> Projected | None:
        with one_blas_thread():
            return Projected.of(self.as_given)

    def engines(self) -> list[str]:
        prior = self.as_given.prior
        if prior.gaussian and self.projected:
            return ["exact", "gibbs", "nuts"]
        return ["gibbs", "nuts"] if prior.gaussian or prior.mixture else ["nuts"]

    def sample(
        self, engine: str, draws: int, chains: int, rng: np.random.Generator, quick: bool, lam: float | None = None
    ) -> Sampled:
        return self._sample(self.problem(lam), engine, draws, chains, rng, quick)

    def _sample(
        self, problem: BlockProblem, engine: str, draws: int, chains: int, rng: np.random.Generator, quick: bool
    ) -> Sampled:
        """Engines are imported on use: one loads compiled code, the other PyMC."""
        if engine == "nuts":
            from bayesreg.engines.nuts.blocks import sample as sample_by_nuts

            return sample_by_nuts(problem, draws, chains, rng, retry=not quick)
        if self.projected and engine in plain_engines(problem.prior):
            plain = run_engine(self.projected.plain_problem(problem), engine, draws, chains, rng, quick)
            sampled = self.projected.completed(problem, plain, rng)
        else:
            from bayesreg.engines.blocks.sampling import sample

            sampled = sample(problem, draws, chains, rng, quick)
        return replace(sampled, posterior=self.on_design_scale(sampled.posterior))

    def on_design_scale(self, found: dict[str, Array]) -> dict[str, Array]:
        """An engine's weights with the prior's shape put back, and the residual from which forecasts start."""
        problem = self.as_given
        found = dict(found)
        if problem.links:
            found["last_residual"] = problem.residuals(found, problem.links.order[-1:])[..., 0]
        if "w" in found:
            found["w"] = shaped(problem.root, found["w"])
        return found

    def pymc_model(self) -> Any:
        from bayesreg.graphs.blocks import block_model

        return block_model(self.problem())

    @property
    def holds_anything(self) -> bool:
        """Whether the MAP depends on scales or parameters that only sampling can give."""
        design = self.design
        return bool(design.blocks or design.grouping or design.series) or self.as_given.noise != Noise()

    def held(self, posterior: dict[str, Array] | None = None) -> "HeldTraining":
        """The plain problem that is left, at the medians of `posterior` or else of a short run."""
        problem = self.as_given
        if posterior is None:
            posterior = self.pilot if self.holds_anything else {"sigma": np.ones((1, 1))}
        wanted = set(posterior) - {"intercept", "w", "free", "u", "group_effect", "scale", "lam", "last_residual"}
        held = {name: np.median(posterior[name], axis=(0, 1))[None] for name in wanted}
        z = None
        precisions: Array | float = 1.0
        if not problem.noise.gaussian:
            means = {name: values.mean(axis=(0, 1))[None] for name, values in posterior.items()}
            if "w" in means:
                means["w"] = unshaped(problem.root, means["w"])
            z = standardised_residuals(problem, held, means)
            precisions = np.ravel(problem.noise.expected_precision(z, held))
        with one_blas_thread():
            profiled = Profiled.of(problem, held, precisions)
        sigma = float(held["sigma"][0])
        plain = self.data, self.design, profiled.reduced, problem.root, problem.prior, problem.sigma, sigma
        return HeldTraining(*plain, source=self, values=held, profiled=profiled, residuals=z)


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldTraining(Training):
    """A `BlockTraining` with all but the weights held, which is a plain training."""

    source: BlockTraining
    values: dict[str, Array]
    profiled: Profiled
    residuals: Array | None  # of the posterior mean, where the noise is not Gaussian: the MAP is the peak nearest it

    def maps(self, lams: Array) -> dict[str, Array]:
        problem = self.source.as_given
        penalty = require_penalty(self.prior)
        with one_blas_thread():
            if self.residuals is None:
                found = self.profiled.weights(problem, penalty, lams)
            else:
                each = [reweighted(problem, self.values, penalty, lam, self.residuals) for lam in lams]
                found = {name: np.concatenate([one[name] for one in each]) for name in each[0]}
        held = {name: np.repeat(values, len(lams), axis=0) for name, values in self.values.items()}
        if problem.sigma is None and problem.noise.gaussian:
            z = standardised_residuals(problem, self.values, found)
            held["sigma"] = np.maximum(held["sigma"] * np.sqrt(np.mean(z**2, axis=1)), self.reduced.rounding_noise)
        elif problem.sigma is not None:
            held["sigma"] = np.full(len(lams), float(problem.sigma))
        return self.source.on_design_scale(found) | held
