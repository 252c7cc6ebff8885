"""A lesson's settings are the fields of its dataclass. Exercises and `--set` change them."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

import bayesreg as br


@dataclass(frozen=True)
class Between:
    """The values that a lesson's figures and sentences were written for."""

    low: float
    high: float


def parse(lesson: type, assignments: list[str]) -> dict[str, Any]:
    """Turn ["noise=0.6"] into {"noise": 0.6}."""
    hints = get_type_hints(lesson, include_extras=True)
    changes = {}
    for assignment in assignments:
        name, _, text = assignment.partition("=")
        if name not in hints:
            raise br.InputError(f'There is no setting "{name}": choose from {", ".join(hints)}.')
        changes[name] = _value(name, text, hints[name])
    return changes


def _value(name: str, text: str, hint: Any) -> Any:
    if get_origin(hint) is Literal:
        if text not in get_args(hint):
            raise br.InputError(f'{name} must be {" or ".join(get_args(hint))}, not "{text}".')
        return text
    kind, allowed = get_args(hint)
    noun = "a whole number" if kind is int else "a number"
    refusal = br.InputError(f'{name} must be {noun} from {allowed.low:g} to {allowed.high:g}, not "{text}".')
    try:
        value = kind(text)
    except ValueError:
        raise refusal from None
    if not allowed.low <= value <= allowed.high:
        raise refusal
    return value


def with_settings(lesson: Any, changes: dict[str, Any]) -> Any:
    """The one instance that has those settings, so that nothing is computed twice."""
    return _first_of_its_kind(lesson(**changes))


@cache
def _first_of_its_kind(instance: Any) -> Any:
    return instance
