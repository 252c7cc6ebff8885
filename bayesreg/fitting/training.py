"""A plain model meeting one set of training rows: the engines' input, and their output on the design's scale."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.sparse import sparray

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError
from bayesreg.common.parallel import one_blas_thread
from bayesreg.engines import exact
from bayesreg.engines.map import paths as map_engine
from bayesreg.engines.problem import Problem, Reduced, Sampled
from bayesreg.priors.base import Penalty, Prior
from bayesreg.tables.data import Data
from bayesreg.terms.design import Design


def shaped(root: sparray | None, u: Array) -> Array:
    """w = root @ u, for (..., features): from the weights that a prior's views describe to the design's own."""
    if root is None:
        return u
    return np.ascontiguousarray(u.reshape(-1, u.shape[-1]) @ root.T).reshape(u.shape)


def unshaped(root: sparray | None, w: Array) -> Array:
    """The inverse of `shaped`, for (draws, features)."""
    if root is None:
        return w
    from scipy.sparse.linalg import splu

    return splu(root.tocsc()).solve(w.T).T


def require_proper(lam: float | None) -> None:
    if lam == 0:
        raise InputError("lam=0 is least squares: it has a MAP (find_map) but no proper prior. Use lam above 0.")


def require_penalty(prior: Prior) -> Penalty:
    if prior.penalty is None:
        raise InputError(f"The {prior.name} prior has no MAP: use its posterior mean.")
    return prior.penalty


def plain_engines(prior: Prior) -> list[str]:
    """Those that can sample a plain model, the fastest first."""
    able = {"exact": prior.gaussian, "gibbs": prior.mixture is not None, "nuts": True}
    return [name for name in able if able[name]]


def run_engine(
    problem: Problem, engine: str, draws: int, chains: int, rng: np.random.Generator, quick: bool
) -> Sampled:
    """Engines are imported on use: one loads compiled code, the other PyMC."""
    if engine == "exact":
        with one_blas_thread():
            return exact.sample(problem, draws, chains, rng)
    if engine == "gibbs":
        from bayesreg.engines.gibbs import chains as gibbs

        return gibbs.sample(problem, draws, chains, rng, quick=quick)
    from bayesreg.engines.nuts import sampling as nuts

    return nuts.sample(problem, draws, chains, rng, retry=not quick)


@dataclass(frozen=True, eq=False)
class Training:
    """`reduced` describes X @ root, on which a shaped Gaussian prior is a plain one.

    `BlockTraining` is its twin for all other models, with the same methods for sampling. Its `held` gives one of these.
    """

    data: Data
    design: Design
    reduced: Reduced
    root: sparray | None
    prior: Prior
    given_noise: float | None
    # What the engines hold sigma at: the given noise, or a stand-in where sigma has no proper posterior.
    noise: float | None
    stand_in: Literal["", "noiseless", "repeats"] = ""
    holds_anything = False

    @cached_property
    def sigma(self) -> float:
        """The noise sd that translates lam into a scale: as given, or the learned ridge's posterior median."""
        if self.noise is not None:
            return self.noise
        return float(np.median(exact.Hyperposterior(Problem(self.reduced, self.prior, None, None)).nodes(233)[0]))

    def problem(self, lam: float | None = None) -> Problem:
        """The posterior at `lam`, or with the prior as it was given."""
        lam = self.prior.fixed_lam if lam is None else lam
        require_proper(lam)
        scale = self.prior.scale if lam is None else self.prior.scale_from(self.sigma, lam)
        return Problem(self.reduced, self.prior, scale, self.noise)

    def with_sigma(self, sigma: float) -> "Training":
        """For sampling with the noise sd fixed."""
        return replace(self, noise=sigma)

    def engines(self) -> list[str]:
        return plain_engines(self.prior)

    def sample(
        self, engine: str, draws: int, chains: int, rng: np.random.Generator, quick: bool, lam: float | None = None
    ) -> Sampled:
        sampled = run_engine(self.problem(lam), engine, draws, chains, rng, quick)
        found = sampled.posterior
        on_design_scale = {"w": self.weights(found["w"]), "intercept": self.reduced.draw_intercept(found["sigma"], rng)}
        return replace(sampled, posterior=found | on_design_scale)

    def pymc_model(self) -> Any:
        from bayesreg.graphs.regression import full_model

        return full_model(self.problem(), self.design, self.design.matrix(self.data.values), self.data.y, self.root)

    def held(self, posterior: dict[str, Array] | None = None) -> "Training":
        """A plain model has no other scales to hold."""
        return self

    def weights(self, whitened: Array) -> Array:
        return shaped(self.root, whitened)

    def whitened_weights(self, w: Array) -> Array:
        return unshaped(self.root, w)

    def whiten(self, X: Array) -> Array:
        return X if self.root is None else X @ self.root

    def maps(self, lams: Array) -> dict[str, Array]:
        """The MAP at each lam, as variables by name. Its sigma, for plug-in intervals, is as given or sqrt(RSS / n)."""
        w = map_engine.path(self.reduced, require_penalty(self.prior), lams)
        if self.given_noise is None:
            sigma = np.sqrt(self.reduced.residual_squares(w) / self.reduced.rows)
            sigma = np.maximum(sigma, self.reduced.rounding_noise)
        else:
            sigma = np.full(len(lams), float(self.given_noise))
        return {"intercept": np.full(len(lams), self.reduced.offset), "w": self.weights(w), "sigma": sigma}
