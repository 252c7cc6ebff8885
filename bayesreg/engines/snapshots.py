"""A user's function, together with the values that it reads from outside itself.

A compiler turns those values into constants. Compiled code may therefore be used again only while they stay the same.
"""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from enum import Enum
from types import CodeType, FunctionType
from typing import Any

import numpy as np

PLAIN_VALUES = (int, float, complex, str, bytes, Enum, np.generic, np.ufunc)


def is_ours(value: Any) -> bool:
    """bayesreg's own functions and classes read nothing that changes while a program runs."""
    return str(value.__module__).startswith("bayesreg.")


def digest(value: Any) -> str:
    """Changes when a function's or a class's code does, or a value or a helper that it reads."""
    return hashlib.sha256(repr(list(_ingredients(value, (), set()))).encode()).hexdigest()[:16]


def _names_in(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that the code names, in its inner functions too."""
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names_in(constant)]
    return (*code.co_names, *inner)


def _ingredients(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[Any]:
    """All that `value` is made of. Of a module or another object, only the attributes in `names` count."""
    value = _unwrapped(value)
    if value is None or isinstance(value, PLAIN_VALUES) or inspect.isbuiltin(value):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield hashlib.sha256(pickle.dumps(value)).digest()
    elif (id(value), names) not in seen:
        seen.add((id(value), names))
        if isinstance(value, FunctionType):
            names = _names_in(value.__code__)
        for part in _parts(value, names):
            yield from _ingredients(part, names, seen)


def _parts(value: Any, names: tuple[str, ...]) -> list[Any]:
    if isinstance(value, FunctionType):
        outside = [value.__globals__[name] for name in names if name in value.__globals__]
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        if _is_installed(value):
            return [value.__qualname__, *enclosed]
        return [value.__code__, value.__defaults__, *outside, *enclosed]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, type):
        own_classes = [cls for cls in value.__mro__ if not is_ours(cls) and cls.__module__ not in ("builtins", "abc")]
        return [member for cls in own_classes for name, member in vars(cls).items() if not name.startswith("__")]
    if isinstance(value, dict):
        return [*value.keys(), *value.values()]
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    attributes = getattr(value, "__dict__", {})
    return [attributes[name] for name in names if name in attributes]


def _unwrapped(value: Any) -> Any:
    """The plain function inside a property, or inside numba's `njit`."""
    if isinstance(value, property):
        return value.fget
    return value.py_func if type(value).__module__.startswith("numba.") and hasattr(value, "py_func") else value


def _is_installed(function: FunctionType) -> bool:
    """Whether it is a numerical library's, whose insides are no setting of the user's."""
    return str(function.__module__).partition(".")[0] in ("numpy", "scipy", "numba", "pymc", "pytensor")


def fresh_copy(function: Any, as_helper: Callable[[Any], Any], copies: dict[Any, Any] | None = None) -> Any:
    """A copy that calls copies of the user's helpers, each passed through `as_helper`.

    numba compiles a helper once, and would keep the values that it read then.
    """
    copies = {} if copies is None else copies
    scope = dict(function.__globals__)
    copy = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, function.__closure__)
    copies[function] = copy
    for name in _names_in(function.__code__):
        called = _unwrapped(scope.get(name))
        if isinstance(called, FunctionType) and not is_ours(called) and not _is_installed(called):
            scope[name] = copies.get(called) or as_helper(fresh_copy(called, as_helper, copies))
    return copy
