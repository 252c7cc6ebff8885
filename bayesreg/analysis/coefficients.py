"""A fit's coefficients as a reader can use them: slopes, centred levels, and curves by their heights."""

import numpy as np
import pandas as pd

from bayesreg.analysis.options import PROB
from bayesreg.common.arrays import Array, subsample
from bayesreg.fitting.base import BaseFit
from bayesreg.fitting.coefficients import coefficient_table
from bayesreg.fitting.fit import Fit
from bayesreg.studies.standard_errors import standard_errors
from bayesreg.terms.bases import Basis, Polynomial
from bayesreg.terms.design import Design
from bayesreg.terms.smooths import Smooth

CURVE_POINTS = 11
MOST_ROWS = 5000


def readable_coefficients(fit: BaseFit, with_errors: bool) -> pd.DataFrame | None:
    """None for a model of the user's own that has no weight for each column.

    Beside those of `fit.coefficients`, the table has the `column` that a row is about, and its `kind`: "intercept",
    "slope", "level", "gap", "product", "power", "trend" (the straight line under a curve) or "curve" (that curve's
    height above the average row, `at` one value).
    """
    weights = _weights(fit)
    if weights is None:
        return None
    table = fit.coefficients(PROB)  # type: ignore[attr-defined]
    table["frequentist_se"] = standard_errors(fit)["frequentist_se"] if with_errors and isinstance(fit, Fit) else np.nan
    design = fit.design
    features = design.kept[design.units.shown]
    table["column"] = ["", *(design.columns[index].name for index in design.expansion.sources[features])]
    table["kind"] = ["intercept", *(_kind(design, feature) for feature in features)]
    table["at"] = np.nan
    return pd.concat([table[table["kind"] != "basis"], *_curves(fit, *weights)])


def _weights(fit: BaseFit) -> tuple[Array, Array | None] | None:
    """The draws of the weights on the design's scale, and the MAP's."""
    if isinstance(fit, Fit):
        return fit.predictive.w, fit.map.w if fit.map else None
    if not getattr(fit, "has_coefficients", False):
        return None
    return np.concatenate(fit.draws("w")), fit.map.point["w"] if fit.map else None  # type: ignore[attr-defined]


def _smoothed(design: Design) -> set[int]:
    return {extra.column for extra in design.expansion.extras if isinstance(extra, Smooth)}


def _kind(design: Design, feature: int) -> str:
    expansion = design.expansion
    source = int(expansion.sources[feature])
    term = expansion.terms.get(source)
    if feature >= expansion.own:
        return "product" if expansion.partners[feature] >= 0 else "gap"
    if isinstance(term, Basis):
        return "power" if isinstance(term, Polynomial) else "basis"
    if term is not None:
        return "level"
    return "trend" if source in _smoothed(design) else "slope"


def _curves(fit: BaseFit, w: Array, mode: Array | None) -> list[pd.DataFrame]:
    design = fit.design
    expansion = design.expansion
    curved = _smoothed(design) | {index for index, term in expansion.terms.items() if isinstance(term, Basis)}
    if not curved:
        return []
    # A main effect depends on its own column alone, so one small matrix holds every curve.
    values = np.sort(fit.data.values[subsample(len(fit.data.y), MOST_ROWS)], axis=0)  # missing cells go last
    places = np.linspace(0, np.maximum(np.isfinite(values).sum(axis=0) - 1, 0), CURVE_POINTS).round().astype(int)
    points = np.take_along_axis(values, places, axis=0)
    departures = design.matrix(points) - design.average_row
    main = (expansion.partners[design.kept] < 0) & ~design.marks_gap
    tables = []
    for index in sorted(curved):
        column = design.columns[index]
        own = np.flatnonzero(main & (expansion.sources[design.kept] == index))
        at, distinct = np.unique(points[:, index], return_index=True)
        X = departures[distinct][:, own]
        if column.kind == "date":
            shown = list(pd.to_datetime(at, unit="D").round("s").astype(str))
        else:
            shown = [repr(value).removesuffix(".0") for value in at.tolist()]
        names = [f"{column.name} at {value}" for value in shown]
        table = coefficient_table(names, w[:, own] @ X.T, None if mode is None else X @ mode[own], PROB)
        tables.append(table.assign(column=column.name, kind="curve", at=at))
    return tables
