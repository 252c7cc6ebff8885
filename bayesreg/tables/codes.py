"""Numbers that stand for a missing cell, such as -999: of a customary form, and far outside the other values."""

import numpy as np

from bayesreg.common.arrays import Array
from bayesreg.tables.rough import standardised

# Runs of nines, and their neighbours that surveys use for "refused" and "not asked"; then what instruments write.
_NINES = {10.0**digits - 1 for digits in range(2, 13)}
_SURVEY = {nines - less for nines in _NINES for less in (1, 2, nines / 9, 2 * nines / 9)}
_WRITTEN = {nines + fraction for nines in _NINES for fraction in (0, 0.25, 0.9, 0.99)}
TELLTALE = {-code for code in _WRITTEN | _SURVEY} | {-9.0, -9.99, -200.0, -32767.0, -32768.0}  # seldom measured
CUSTOMARY = TELLTALE | _WRITTEN | _SURVEY | {-1.0, -100.0, -1000.0, 32767.0, 65535.0}
HUGE = 1e20  # from here on lie the fill values of netCDF and its kind


def looks_like_code(value: float) -> bool:
    return round(value, 2) in CUSTOMARY or HUGE <= abs(value) < np.inf


def find_codes(values: Array, y: Array | None = None) -> tuple[float, ...]:
    """The codes among a column's values. A value that `y` bears out as a measurement is none."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    first = 0
    last = len(distinct) - 1
    while first < last and distinct[first] < 0 and looks_like_code(distinct[first]):
        first += 1
    while first < last and distinct[last] > 0 and looks_like_code(distinct[last]):
        last -= 1
    if first >= last:
        return ()
    low = distinct[first]
    high = distinct[last]
    rest = (values >= low) & (values <= high)
    well_known = last - first >= 9  # a few values say little about how far their kind can range

    codes = []
    for j in (*range(first), *range(last + 1, len(distinct))):
        value = float(distinct[j])
        gap = max(low - value, value - high) / (high - low)
        needed = 1.0 if well_known else 3.0
        if counts[j] == 1:
            needed *= 3
        telltale = round(value, 2) in TELLTALE
        if telltale and value <= -99:
            needed /= 4
        if abs(value) >= HUGE:  # unless the column's own values run that high
            needed = 1e10
        wrong_sign = telltale and well_known and low >= 0
        if not (gap > needed or wrong_sign):
            continue
        if y is None or not _borne_out(value, y[values == value], values[rest], y[rest]):
            codes.append(value)
    return tuple(codes)


def _borne_out(value: float, its_y: Array, x: Array, y: Array) -> bool:
    """Whether y at `value` is out of the ordinary, and the way that the line through the other rows leads."""
    if abs(value) >= HUGE:
        return False
    y = standardised(np.append(y, np.median(its_y)))
    seen = y[-1] - y[:-1].mean()
    scaled = (x - x.mean()) / np.ptp(x)
    expected = (value - x.mean()) / np.ptp(x) * (scaled @ y[:-1]) / (scaled @ scaled)
    return bool(abs(seen) > 2 * y[:-1].std() and abs(seen - expected) < 0.75 * abs(expected))
