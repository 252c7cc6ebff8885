"""What bayesreg raises and warns with."""

import math
from numbers import Integral, Real


class InputError(ValueError):
    """The user can mend this: the message is one line that names the cause and what to do."""


class FitWarning(UserWarning):
    """A result was returned, and there is something to know before relying on it."""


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
