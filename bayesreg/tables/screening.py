"""Which columns are no predictors, and why: constants, row numbers, identifiers, free text."""

import re

import numpy as np
import pandas as pd

MAX_LEVELS = 200
FEW_LEVELS = 20
ROUNDING = 16 * np.finfo(float).eps

_INDEX_NAME = re.compile(r"(?i)row[ ._]*(names?|no|num|number)?|index|idx|level_0|unnamed.*|column 1|\.\.\.1")
_COUNTER_NAME = re.compile(r"(?i)(.*[ ._]|s|sl|sr)?(no|nr|num|number|#)\.?|obs|observation|case|record|번호|순번|연번")
_IDENTIFIER_NAME = re.compile(r"(?i:(.*[ ._-])?(id|uid|pid|identifier)|id[ ._-].*)|.*[a-z](Id|ID)")
# What may well run 1, 2, 3, ... and still be measured.
_QUANTITY_NAME = re.compile(
    r"(?i:(.*[ ._-])?(time|year|quarter|month|week|day|hour|minute|second|period|trend|age|dose)s?([ ._-].*)?)|[xt]\d*"
)


def is_constant(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Whether values between these bounds differ by no more than the rounding of their own magnitude."""
    return high - low <= ROUNDING * np.maximum(np.abs(low), np.abs(high))


def why_not_number(name: str, values: np.ndarray, rows: np.ndarray) -> str | None:
    """The reason, if a column only labels its rows. `rows` are the values' positions in the input."""
    offset = values[0] - rows[0]
    counts_up = offset in (0, 1) and bool((values == rows + offset).all())
    if counts_up and len(values) >= 20 and not _QUANTITY_NAME.fullmatch(name):
        return "it numbers the rows"
    identifier, index, counter = (each.fullmatch(name) for each in (_IDENTIFIER_NAME, _INDEX_NAME, _COUNTER_NAME))
    if not (identifier or index or counter) or "year" in name.lower():
        return None
    present = values[~np.isnan(values)]
    distinct = len(pd.unique(present))
    if (present % 1).any() or 2 * distinct <= len(present):
        return None
    if identifier:
        return "it numbers the rows" if counts_up else "it is an identifier"
    years = present.min() >= 1800 and present.max() <= 2100
    dense = np.ptp(present) < 1.2 * len(present)  # "NO" and "number" may also be measured
    return "it numbers the rows" if distinct == len(present) and (index or dense) and not years else None


def why_not_category(levels: tuple[str, ...], rows: int) -> str | None:
    """The reason, if too few of a text column's `rows` filled cells share a level for its weight to be learned."""
    count = len(levels)
    if count < rows and count <= min(max(FEW_LEVELS, rows / 2), MAX_LEVELS):
        return None
    sample = levels[:: max(1, count // 100)]
    spread = f"{count:,} different values in {rows:,} rows"
    if np.mean([len(level.split()) for level in sample]) >= 4:
        return f"it is free text ({spread})"
    if all(re.fullmatch(r"-?[\d.,]+ ?[^\d\s]+", level) for level in sample):
        return f'it holds numbers with a unit, such as "{sample[0]}": remove the unit to use it'
    return f"it is an identifier ({spread})" if count > rows / 2 else f"it has too many categories ({spread})"
