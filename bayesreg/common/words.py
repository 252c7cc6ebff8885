"""Numbers and names as they are to be read."""

import math
import re
from typing import Any


def number(value: Any, digits: int = 3, *, trim: bool = False, longest: float = 1e9) -> str:
    """`digits` significant figures, whole numbers in full, and an exponent only for the very large or small."""
    value = float(value)
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "−∞" if value < 0 else "∞"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < longest:
        text = re.sub(r"\.?0*e\+?(-?)0*", r"e\1", f"{value:.{digits - 1}e}")
    else:
        rounded = float(f"{value:.{digits}g}")
        text = f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(rounded))))}f}"
        text = text.rstrip("0").rstrip(".") if trim and "." in text else text
    return text.replace("-", "−")


def percent(share: Any) -> str:
    return f"{float(share):.0%}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def literal(text: object) -> str:
    """Markdown that shows `text` exactly as typed."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))


def name(text: object) -> str:
    return f"“{literal(text)}”"


def listing(words: list[str], most: int = 8) -> str:
    words = words if len(words) <= most else [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
