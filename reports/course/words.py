"""Words that depend on numbers, so that a sentence stays true when a setting changes."""

from typing import Any

import numpy as np

from bayesreg.common.words import count, number

SUPERSCRIPTS = str.maketrans("−0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def shown(value: Any, digits: int = 3) -> Any:
    """A number as it is to be read. Anything else passes through."""
    if isinstance(value, str) or np.ndim(value) or np.asarray(value).dtype.kind not in "if":
        return value
    mantissa, _, exponent = number(value, digits, trim=True, longest=1e7).partition("e")
    if exponent:
        return f"{mantissa}\u00a0×\u00a010{exponent.translate(SUPERSCRIPTS)}"
    return mantissa


def percent(share: Any) -> str:
    return f"{float(share):.0%}".replace("-", "−")


def counted(amount: int, noun: str) -> str:
    return count(amount, noun) if amount else f"no {noun}s"


def change(before: Any, after: Any, show: Any = shown) -> str:
    """Such as "rises from 1 to 2"."""
    if show(before) == show(after):
        return f"stays at {show(before)}"
    verb = "rises" if after > before else "falls"
    return f"{verb} from {show(before)} to {show(after)}"


def versus(first: Any, second: Any) -> str:
    """Such as "3.1 times as large as". Within a tenth, two numbers count as alike."""
    ratio = float(first / second)
    if ratio > 1.1:
        return f"{shown(ratio, 2)} times as large as"
    if ratio < 0.9:
        return f"only {shown(100 * ratio, 2)}% of"
    return "about the same as"
