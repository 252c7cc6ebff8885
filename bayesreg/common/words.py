"""Numbers and names as they are to be read."""

import math
import re
from typing import SupportsFloat


def number(value: SupportsFloat, digits: int = 3, *, trim: bool = False, longest: float = 1e9) -> str:
    """`digits` significant figures, whole numbers in full, and an exponent only for the very large or small."""
    size = abs(float(value))
    if math.isnan(size):
        return "–"
    if size == 0:
        return "0"
    sign = "−" if float(value) < 0 else ""
    if math.isinf(size):
        return f"{sign}∞"
    if not 1e-4 <= size < longest:
        mantissa, _, exponent = f"{size:.{digits - 1}e}".partition("e")
        return f"{sign}{_trimmed(mantissa)}e{int(exponent)}".replace("-", "−")

    rounded = float(f"{size:.{digits}g}")  # 9.996 becomes 10.0, and then needs a decimal less
    decimals = max(0, digits - 1 - math.floor(math.log10(rounded)))
    text = f"{size:,.{decimals}f}"
    return sign + (_trimmed(text) if trim else text)


def _trimmed(text: str) -> str:
    """Without the zeros that end its decimals."""
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(share: SupportsFloat) -> str:
    return f"{float(share):.0%}"


def count(amount: int, noun: str) -> str:
    return f"1 {noun}" if amount == 1 else f"{amount:,} {noun}s"


def literal(text: object) -> str:
    """Markdown that shows `text` exactly as typed."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))


def name(text: object) -> str:
    """A user's name for something, in quotes, as Markdown."""
    return f"“{literal(text)}”"


def listing(words: list[str], most: int = 8) -> str:
    """As in "a, b and c", with those past `most` only counted."""
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"
