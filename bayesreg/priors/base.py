"""What a prior is: a frozen value with up to three views, for PyMC, for the MAP and for Gibbs."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

from numpy.random import Generator
from scipy.sparse import sparray

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError, require_positive
from bayesreg.terms.design import Design


@dataclass(frozen=True)
class Penalty:
    """A prior's view for the MAP, which minimises RSS / 2 + lam * penalty(w).

        penalty(w) = l1 sum(|w|) + l2 sum(w²) / 2

    Args:
        l1: The weight of the lasso's penalty.
        l2: The weight of the ridge's.

    Example:
        >>> import bayesreg as br
        >>> br.Lasso().penalty == br.Penalty(l1=1, l2=0)
        True
    """

    l1: float
    l2: float

    def of_each(self, w: Array) -> Array:
        return self.l1 * abs(w) + self.l2 * w**2 / 2


@dataclass(frozen=True)
class Mixture:
    """A prior's view for the Gibbs sampler: three plain functions, which numba compiles.

        w_j | latent_j ~ Normal(0, 1 / sqrt(precision_j))

    Args:
        refresh: `refresh(rng, w, scale, constants, latents)` fills `latents` with an exact draw given w.
        precisions: `precisions(latents, scale, constants, out)` fills `out`. It returns the part of
            log p(latents | scale) that depends on the scale.
        log_density: `log_density(w, scale, constants)` is log p(w | scale) up to a constant, with the latents
            integrated out.
        constants: Numbers that the three functions are handed, as an array.
        latent: The latents' name, where the PyMC view has them as a variable of its own.
        spiky: Whether the precisions span many orders of magnitude. All the weights are then drawn at once.

    Example:
        >>> import numpy as np
        >>> import bayesreg as br
        >>> mixture = br.Lasso().mixture
        >>> print(mixture.log_density(np.array([1.0, -2.0]), 1.0, np.array(mixture.constants)))
        -3.0
    """

    refresh: Callable[[Generator, Array, float, Array, Array], None]
    precisions: Callable[[Array, float, Array, Array], float]
    log_density: Callable[[Array, float, Array], float]
    constants: tuple[float, ...] = ()
    latent: str | None = None
    spiky: bool = False


@dataclass(frozen=True, kw_only=True, repr=False)
class Prior(ABC):
    """The base of every prior on the weights. Subclass it, as a frozen dataclass, to add your own.

    A subclass gives up to three views. `distribution(scale, size)` is the one for PyMC, and is required. The property
    `penalty` gives it an exact MAP, and the property `mixture` gives it the Gibbs sampler.

    Args:
        scale: Fixes the strength, as the width of the weights' distribution. Smaller is stronger.
        lam: Fixes it as the penalty's weight. Larger is stronger. With neither, the strength is learned.

    Example:
        >>> import bayesreg as br
        >>> isinstance(br.Lasso(lam=3), br.Prior)
        True
    """

    scale: float | None = None
    lam: float | None = None

    families: ClassVar[dict[str, type["Prior"]]] = {}
    name: ClassVar[str]
    # LaTeX, for reports: the distribution of a weight, the penalty, and lam in terms of sigma and the scale s.
    formulas: ClassVar[tuple[str, str, str]]

    def __init_subclass__(cls) -> None:
        cls.name = re.sub(r"(?<!^)(?=[A-Z])", "-", cls.__name__).lower()
        for name, family in Prior.families.items():
            same_name = name.replace("-", "") == cls.name.replace("-", "")
            if same_name and family.__module__.startswith("bayesreg.") and family.__module__ != cls.__module__:
                raise InputError(f'bayesreg has a prior named "{name}" already: give {cls.__name__} another name.')
        Prior.families[cls.name] = cls

    @staticmethod
    def named(name: str) -> "Prior":
        """The prior of that name, with its strength learned.

        Args:
            name: As for the command's `--prior`. Letter case, hyphens and underscores do not matter.

        Example:
            >>> import bayesreg as br
            >>> br.Prior.named("elastic-net")
            ElasticNet(l1_ratio=0.5)
        """
        for known, family in Prior.families.items():
            if known.replace("-", "") == re.sub(r"[-_\s]", "", name.lower()):
                return family()
        raise InputError(f'There is no prior "{name}": choose from {", ".join(sorted(Prior.families))}.')

    def __post_init__(self) -> None:
        if self.scale is not None and self.lam is not None:
            raise InputError("Give scale or lam, not both: each is a way to say the other.")
        if self.scale is not None:
            require_positive("scale", self.scale)
        if self.lam is not None:
            require_positive("lam", self.lam, zero=True)

    def __repr__(self) -> str:
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        given = [f"{name}={value!r}" for name, value in settings.items() if value is not None]
        return f"{type(self).__name__}({', '.join(given)})"

    @abstractmethod
    def distribution(self, scale: Any, size: int) -> Any:
        """The weights' PyMC distribution, unnamed, as `pm.Normal.dist` gives. Its last parameter is their width."""

    def weights(self, name: str, X: Any, sigma: Any = 1.0, *, dims: str | None = None) -> Any:
        """Add weights under this prior to your own PyMC model, in a form that NUTS samples well.

        Args:
            name: Of the weights. What they depend on is called `name::scale`, `name::z` and so on.
            X: The matrix that they multiply, as an array or a `pm.Data`. Its columns should be standardised.
            sigma: The noise sd, as a number or as a variable of the model. It sets the hyperprior's width, and
                translates `lam`. For a likelihood that has none, give the size of the noise on the linear scale.
            dims: The weights' dimension, if the model has one for them.

        Returns:
            The weights, one for each column of X.

        Example:
            >>> import numpy as np
            >>> import pymc as pm
            >>> import bayesreg as br
            >>> X = np.random.default_rng(0).normal(size=(50, 3))
            >>> with pm.Model() as model:
            ...     w = br.Horseshoe().weights("w", X, sigma=pm.HalfNormal("sigma"))
            >>> [variable.name for variable in model.free_RVs]
            ['sigma', 'w::scale', 'w::local', 'w::z']
        """
        from bayesreg.priors._own_model import add_weights

        return add_weights(self, name, X, sigma, dims)

    def column_factors(self, X: Array) -> Array | float:
        """What `root` comes to for a matrix that has no bases: w = factors * u."""
        return 1.0

    @property
    def penalty(self) -> Penalty | None:
        """None for a prior that has no MAP."""
        return None

    @property
    def mixture(self) -> Mixture | None:
        """None for a prior that only NUTS can sample."""
        return None

    def root(self, design: Design, values: Array) -> sparray | None:
        """T, for a Gaussian prior with a shape: w = T u, and the three views describe u. Then Q = (T T')⁻¹."""
        return None

    def scikit_learn(self, lam: float, rows: int) -> str | None:
        """The estimator with the same MAP, as code for a report."""
        if self.penalty is None or self.shaped:
            return None
        l1 = self.penalty.l1
        total = l1 + self.penalty.l2
        if not l1:
            return f"Ridge(alpha={lam * total:.8g})"
        arguments = f"alpha={lam * total:.8g} / {rows}, tol=1e-10, max_iter=10**6"
        return f"Lasso({arguments})" if l1 == total else f"ElasticNet(l1_ratio={l1 / total:g}, {arguments})"

    @property
    def spiky(self) -> bool:
        return self.mixture is not None and self.mixture.spiky

    @property
    def scales_linearly(self) -> bool:
        """Whether twice the scale gives just twice the weights. With both kinds of penalty it changes their mix."""
        return self.penalty is None or not (self.penalty.l1 and self.penalty.l2)

    @property
    def shaped(self) -> bool:
        return type(self).root is not Prior.root

    @property
    def gaussian(self) -> bool:
        return self.penalty is not None and self.penalty.l1 == 0

    @property
    def fixed_lam(self) -> float | None:
        return self.lam

    def for_target(self, y_sd: float) -> Self:
        """This prior with whatever it takes from the target's units filled in."""
        return self

    def with_lam(self, lam: float | None) -> Self:
        """The same family at another strength; None has it learned."""
        return replace(self, scale=None, lam=lam)

    def lam_from(self, sigma: Any, scale: Any) -> Any:
        """lam = sigma² / (l1 scale + l2 scale²), for numbers, arrays and tensors. No penalty counts as a ridge's."""
        penalty = self.penalty or Penalty(0, 1)
        return sigma**2 / (penalty.l1 * scale + penalty.l2 * scale**2)

    def scale_from(self, sigma: float, lam: float) -> float:
        """The inverse of `lam_from`."""
        penalty = self.penalty or Penalty(0, 1)
        product = sigma**2 / lam
        return 2 * product / (penalty.l1 + (penalty.l1**2 + 4 * penalty.l2 * product) ** 0.5)
