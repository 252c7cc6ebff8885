"""What bayesreg raises and warns with."""

import math
from numbers import Integral, Real


class InputError(ValueError):
    """Raised for input that you can mend. It is a ValueError, whose one line names the cause and what to do.

    Example:
        >>> import bayesreg as br
        >>> try:
        ...     br.load_example("iris")
        ... except br.InputError as error:
        ...     print(error)
        There is no example "iris": choose from diabetes, sensors.
    """


class FitWarning(UserWarning):
    """Warns that a result was returned, and that there is something to know before relying on it.

    Example:
        >>> import warnings
        >>> import bayesreg as br
        >>> with warnings.catch_warnings(record=True, action="always", category=br.FitWarning) as caught:
        ...     fit = br.Regression().fit([1, 2, 3, 4, 5], [2, 4, 6, 8, 10])
        >>> "fit the target exactly" in str(caught[-1].message)
        True
    """


def require_positive(name: str, value: object, *, zero: bool = False) -> None:
    """Refuse anything but a finite number above 0 (or at 0, where `zero` allows it)."""
    if not (isinstance(value, Real) and math.isfinite(value) and (float(value) > 0 or (zero and value == 0))):
        raise InputError(f"{name} must be a number {'of at least' if zero else 'above'} 0, not {value!r}.")


def require_count(name: str, value: object, least: int = 1) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def require_probability(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"{name} must lie between 0 and 1, such as 0.9, not {value!r}.")
