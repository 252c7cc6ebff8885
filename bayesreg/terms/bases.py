"""Basis functions phi(x). Each numeric column is expanded on its own, so the model is additive."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError, require_count, require_positive

MAX_FUNCTIONS = 20_000
MAX_DEGREE = 1000


def _require_size(name: str, size: int, *, least: int = 1, most: int = MAX_FUNCTIONS) -> None:
    require_count(name, size, least=least)
    if size > most:
        raise InputError(f"{name} can be at most {most:,}, not {size:,}.")


class Basis(ABC):
    """Maps x of any shape to that shape plus one axis of basis functions."""

    learns: ClassVar[bool] = False
    rescales: ClassVar[bool] = False  # whether `standardised` changes anything

    def learn(self, x: Array) -> Self:
        """This basis with whatever it takes from the training values frozen in."""
        return self

    def standardised(self, x: Array, *, centre: bool) -> Self:
        """This basis, freed of the units of the training values and, with `centre`, of their origin."""
        return self

    @property
    @abstractmethod
    def width_in_features(self) -> int:
        """How many functions it has."""

    @abstractmethod
    def __call__(self, x: Array) -> Array:
        """phi(x)."""

    @abstractmethod
    def slopes(self, x: Array) -> Array:
        """d phi / dx."""

    @abstractmethod
    def names(self, column: str) -> list[str]:
        """A label for each function of that column."""


@dataclass(frozen=True)
class Polynomial(Basis):
    """phi(x) = z, z², ..., z^degree,  with z = (x - origin) / unit.

    In a standardised design z runs from -1 to 1 over the training values, so that the powers of a column of years
    are as distinct as those of any other. Otherwise z is x. Coefficients are always given for the powers of x.

    Args:
        degree: The highest power, at most 1,000.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> list(br.Regression(basis=br.Polynomial(3)).fit(X[["bmi"]], y).coefficients().index)
        ['intercept', 'bmi', 'bmi^2', 'bmi^3']
    """

    degree: int
    origin: float = field(default=0.0, repr=False, kw_only=True)
    unit: float = field(default=1.0, repr=False, kw_only=True)
    rescales: ClassVar[bool] = True

    def __post_init__(self) -> None:
        _require_size("A polynomial's degree", self.degree, most=MAX_DEGREE)

    @property
    def width_in_features(self) -> int:
        return self.degree

    def standardised(self, x: Array, *, centre: bool) -> Self:
        origin = float(x.min() + x.max()) / 2 if centre else 0.0
        return replace(self, origin=origin, unit=float(np.abs(x - origin).max()))

    def __call__(self, x: Array) -> Array:
        z = (x - self.origin) / self.unit
        return np.cumprod(np.repeat(z[..., None], self.degree, axis=-1), axis=-1)

    def slopes(self, x: Array) -> Array:
        z = (x - self.origin) / self.unit
        powers = np.arange(1, self.degree + 1)
        return powers * z[..., None] ** (powers - 1) / self.unit

    def in_powers_of_x(self) -> Array:
        """(1 + degree, degree): each basis function's coefficients on 1, x, x², ..."""
        table = np.zeros((self.degree + 1, self.degree))
        power = np.ones(1)
        for index in range(self.degree):
            power = np.convolve(power, [-self.origin / self.unit, 1 / self.unit])
            table[: len(power), index] = power
        return table

    def names(self, column: str) -> list[str]:
        return [column, *(f"{column}^{power}" for power in range(2, self.degree + 1))]


@dataclass(frozen=True)
class Spline(Basis):
    """phi_j(x) = B_j(x), the cubic B-splines with knots at quantiles of the training values.

    They stay level beyond the training range. Their weights are under the regression's prior, so for a curve with a
    learned smoothness of its own, use `Regression(smooth=...)`.

    Args:
        size: How many there are for each column, at least 4.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> br.Regression(basis=br.Spline(6)).fit(X[["bmi"]], y).design.transform(X[:3]).shape
        (3, 6)
    """

    size: int
    knots: tuple[float, ...] = field(default=(), repr=False, kw_only=True)
    learns: ClassVar[bool] = True

    def __post_init__(self) -> None:
        _require_size("A cubic spline's size", self.size, least=4)

    @property
    def width_in_features(self) -> int:
        return self.size

    def learn(self, x: Array) -> Self:
        inner = np.quantile(np.unique(x), np.linspace(0, 1, self.size - 2))
        return replace(self, knots=tuple(np.pad(inner, 3, mode="edge").tolist()))

    def _evaluate(self, x: Array, derivative: int) -> Array:
        from scipy.interpolate import BSpline

        return BSpline(self.knots, np.eye(self.size), 3)(np.clip(x, self.knots[0], self.knots[-1]), nu=derivative)

    def __call__(self, x: Array) -> Array:
        return self._evaluate(x, 0)

    def slopes(self, x: Array) -> Array:
        return self._evaluate(x, 1)

    def names(self, column: str) -> list[str]:
        return [f"{column}: spline {index + 1}" for index in range(self.size)]


@dataclass(frozen=True)
class GaussianBasis(Basis):
    """phi_j(x) = exp(-(x - c_j)² / (2 width²)), with `size` centres c_j evenly spaced over `domain`.

    Args:
        size: How many bumps there are for each column.
        width: Each bump's sd, in the units of x.
        domain: The first centre and the last.
        constant: Whether a penalised column of ones comes first, for a model without an intercept.

    Example:
        >>> import numpy as np
        >>> import bayesreg as br
        >>> br.GaussianBasis(3, width=0.5, domain=(0, 1))(np.array([0.0])).round(2)
        array([[1.  , 0.61, 0.14]])
    """

    size: int
    width: float
    domain: tuple[float, float]
    constant: bool = False

    def __post_init__(self) -> None:
        _require_size("A Gaussian basis's size", self.size)
        require_positive("A Gaussian basis's width", self.width)
        if np.shape(self.domain) != (2,) or not -np.inf < self.domain[0] < self.domain[1] < np.inf:
            raise InputError(f"A Gaussian basis's domain must be (low, high) with low < high, not {self.domain!r}.")
        object.__setattr__(self, "domain", tuple(map(float, self.domain)))

    @property
    def width_in_features(self) -> int:
        return self.size + 1 if self.constant else self.size

    def _distances(self, x: Array) -> Array:
        """(x - c) / width. The constant is the bump that is at distance 0 from everywhere."""
        centres = np.linspace(*self.domain, self.size)
        if not self.constant:
            return (x[..., None] - centres) / self.width
        inverse_widths = np.r_[0, np.full(self.size, 1 / self.width)]
        return (x[..., None] - np.r_[0, centres]) * inverse_widths

    def __call__(self, x: Array) -> Array:
        exponent = -0.5 * self._distances(x) ** 2
        return np.exp(exponent, out=exponent)

    def slopes(self, x: Array) -> Array:
        return -self._distances(x) / self.width * self(x)

    def names(self, column: str) -> list[str]:
        bumps = [f"{column}: bump {index + 1}" for index in range(self.size)]
        return [f"{column}: constant", *bumps] if self.constant else bumps
