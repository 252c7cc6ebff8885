"""A prior meeting one set of training rows: the engines' input, and their output put back on the design's scale."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import sparray

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError
from bayesreg.engines.exact import Hyperposterior
from bayesreg.engines.map import paths as map_engine
from bayesreg.engines.problem import Problem, Reduced
from bayesreg.priors.base import Prior
from bayesreg.tables.data import Data
from bayesreg.terms.design import Design


def unshaped(root: sparray, w: Array) -> Array:
    """u, where w = root @ u, for (draws, features)."""
    from scipy.sparse.linalg import splu

    return splu(root.tocsc()).solve(w.T).T


@dataclass(frozen=True, eq=False)
class Training:
    """`reduced` describes X @ root, on which a shaped Gaussian prior is a plain one."""

    data: Data
    design: Design
    reduced: Reduced
    root: sparray | None
    prior: Prior
    given_noise: float | None
    # What the engines hold sigma at: the given noise, or a stand-in where sigma has no proper posterior.
    noise: float | None
    stand_in: Literal["", "noiseless", "repeats"] = ""

    @cached_property
    def sigma(self) -> float:
        """The noise sd that translates lam into a scale: as given, or the learned ridge's posterior median."""
        if self.noise is not None:
            return self.noise
        return float(np.median(Hyperposterior(Problem(self.reduced, self.prior, None, None)).nodes(233)[0]))

    def problem(self, lam: float | None = None) -> Problem:
        """The posterior at `lam`, or with the prior as it was given."""
        lam = self.prior.fixed_lam if lam is None else lam
        if lam == 0:
            raise InputError("lam=0 is least squares: it has a MAP (find_map) but no proper prior. Use lam above 0.")
        scale = self.prior.scale if lam is None else self.prior.scale_from(self.sigma, lam)
        return Problem(self.reduced, self.prior, scale, self.noise)

    def weights(self, whitened: Array) -> Array:
        if self.root is None:
            return whitened
        return np.ascontiguousarray(whitened.reshape(-1, whitened.shape[-1]) @ self.root.T).reshape(whitened.shape)

    def whitened_weights(self, w: Array) -> Array:
        """The inverse of `weights`, for (draws, features)."""
        return w if self.root is None else unshaped(self.root, w)

    def whiten(self, X: Array) -> Array:
        return X if self.root is None else X @ self.root

    def path(self, lams: Array) -> tuple[Array, Array]:
        """The MAP's weights at each lam, and the noise sd that a plug-in uses: as given, or sqrt(RSS / n)."""
        if self.prior.penalty is None:
            raise InputError(f"The {self.prior.name} prior has no MAP: use its posterior mean.")
        w = map_engine.path(self.reduced, self.prior.penalty, lams)
        if self.given_noise is not None:
            return self.weights(w), np.full(len(lams), float(self.given_noise))
        sigma = np.sqrt(self.reduced.residual_squares(w) / self.reduced.rows)
        return self.weights(w), np.maximum(sigma, self.reduced.rounding_noise)
