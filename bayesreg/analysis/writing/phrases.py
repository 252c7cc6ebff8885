"""Pieces of sentences, as Markdown, that several parts of the page share."""

import math
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayesreg.analysis.columns import Influence, Interval
from bayesreg.analysis.findings import Addition, Findings, Model
from bayesreg.analysis.options import PROB
from bayesreg.common.arrays import Array
from bayesreg.common.words import listing, literal, name, number, percent
from bayesreg.predictions.log_target import LARGEST_LOG
from bayesreg.tables.data import Column, Data

LEVEL = percent(PROB)
DAYS_IN_A_YEAR = 365.25
LETTERS_A_NAME = 30
PART_NAMES = {
    "noise": "noise",
    "bias2": "bias²",
    "variance": "ensemble's variance",
    "posterior_variance": "posterior's variance",
}
FEATURES = {
    Addition.FLEXIBLE: "curves and interactions",
    Addition.LOG: "the target's logarithm",
    Addition.SLOPES: "slopes that vary by group",
    Addition.STUDENT_T: "heavy-tailed noise",
    Addition.VARYING: "noise that varies with the row",
}


def plain_text(markdown: str) -> str:
    """For the terminal and for summary.json: without links, emphasis or escapes."""
    return re.sub(r"\\(.)| \[[^\]\\]*\]\(#[\w-]+\)|\*\*|`", lambda mark: mark[1] or "", markdown)


def ends(interval: Interval) -> tuple[str, str, str]:
    """The mean and the two ends, each down to the second figure of the interval's width."""
    width = interval.upper - interval.lower

    def shown(value: float) -> str:
        if not (value and 0 < width < math.inf and math.isfinite(value)):
            return number(value)
        digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(width)) + 2
        return number(value, min(max(digits, 1), 12))

    return shown(interval.mean), shown(interval.lower), shown(interval.upper)


def with_interval(interval: Interval, unit: str = "") -> str:
    mean, lower, upper = ends(interval)
    return f"{mean}{unit} ({lower} to {upper})"


def sentences(*parts: str) -> str:
    """Those that are not empty, as one paragraph."""
    return " ".join(filter(None, parts))


def unseen(data: Data) -> str:
    if data.groups is not None:
        return "new groups"
    return "new rows" if data.time is None else "later rows"


def described(model: Model) -> str:
    """What kind of model it is, in words."""
    fit = model.regression
    if fit is None:
        return "straight lines on the log odds" if model.is_logistic else "a PyMC model"
    kinds = {block.kind for block in fit.design.blocks}
    curved = "smooth" in kinds or fit.estimator.basis is not None
    features = ["curves" if curved else "straight lines"]
    if all(column.kind == "category" for column in fit.data.predictors):
        features = ["an effect for each level"]
    if kinds & {"pair", "products"}:
        features.append("interactions")
    has = {
        Addition.SLOPES: fit.design.grouping and fit.design.grouping.slopes,
        Addition.STUDENT_T: fit.estimator.noise_model.name == Addition.STUDENT_T,
        Addition.VARYING: fit.estimator.noise_model.name == Addition.VARYING,
    }
    features += [FEATURES[addition] for addition in has if has[addition]]
    return listing(features) + (", on a log scale" if fit.data.logged else "")


def start_and_end(influence: Influence) -> list[str]:
    """The two values that an effect is measured between, as the user's table has them."""
    column = influence.column
    values = [influence.start, influence.end]
    if column.kind == "category":
        return [name(column.levels[int(value)]) for value in values]
    if column.kind == "date":
        return [str(pd.to_datetime(value, unit="D").date()) for value in values]
    if looks_like_years(values):
        return [f"{value:.6g}" for value in values]
    telling_apart = [digits for digits in range(3, 15) if number(values[0], digits) != number(values[1], digits)]
    return [number(value, min(telling_apart, default=3), trim=True) for value in values]


def looks_like_years(values: Iterable[float]) -> bool:
    """They take no comma."""
    return all(1800 <= value <= 2200 for value in values)


def target_of(found: Findings) -> str:
    target = name(found.data.target)
    return f"the chance that {target} is 1" if found.data.binary else target


def in_user_terms(change: Interval, data: Data) -> tuple[Interval, str]:
    """A change in the modelled target, and its unit: a factor becomes a percentage, and so does a probability."""
    shown = Interval(*as_shown(np.array(change), data))
    if data.logged:
        return shown, "%"
    return shown, " percentage points" if data.binary else ""


def as_shown(effects: Array, data: Data) -> Array:
    """Effects on a logarithm, or on a probability, are shown in percent."""
    if data.logged:
        return 100 * np.expm1(np.minimum(effects, LARGEST_LOG))
    return 100 * effects if data.binary else effects


def higher_or_lower(change: Interval, data: Data) -> str:
    """Such as "5.6 higher (4.4 to 6.8)"."""
    change, unit = in_user_terms(change, data)
    falls = change.mean < 0
    mean, lower, upper = ends(Interval(-change.mean, -change.upper, -change.lower) if falls else change)
    return f"{mean}{unit} {'lower' if falls else 'higher'} ({lower} to {upper})"


def effect_of(influence: Influence, found: Findings) -> str:
    """One column's effect, in the user's units."""
    column = influence.column
    data = found.explaining.fit.data
    target = target_of(found)
    start, end = start_and_end(influence)
    change = higher_or_lower(influence.change, data)
    if influence.partner and not influence.change.excludes_zero:
        return f"it acts together with {name(influence.partner)}, and has no clear effect on average"
    if influence.shape == "line":
        step, words = _step(column, influence.end - influence.start)
        per_step = Interval(*(np.array(influence.change) * step / (influence.end - influence.start)))
        text = f"for each {words}, {target} is {higher_or_lower(per_step, data)}"
    elif influence.shape == "levels":
        text = f"{target} is {change} for {end} than for {start}"
    elif influence.shape == "switch":
        text = f"{target} is {change} at {end} than at {start}"
    elif influence.shape == "curve":
        text = f"{target} is {change} at {end} than at {start}, along a curve"
    elif influence.shape == "peak":
        text = f"{target} peaks near {end}, where it is {change} than at {start}"
    elif influence.shape == "dip":
        text = f"{target} dips near {start}, and at {end} it is {change}"
    else:
        text = f"{target} rises and falls: it is lowest near {start}, and {change} near {end}"
    return f"its effect depends on {name(influence.partner)}. On average, {text}" if influence.partner else text


def _step(column: Column, span: float) -> tuple[float, str]:
    """A round step that is a small part of the column's usual range."""
    if column.kind == "date":
        return (DAYS_IN_A_YEAR, "year later") if span > 2 * DAYS_IN_A_YEAR else (1, "day later")
    step = 10.0 ** math.floor(math.log10(span / 2))
    return step, f"extra {number(step, trim=True)}{' seconds' if column.duration else ''}"


def names_of(columns: list[str], most: int = 8) -> str:
    """At most `most` of them, and fewer if they are long."""
    letters_so_far = np.cumsum([len(column) for column in columns[:most]])
    shown = max(int(np.searchsorted(letters_so_far, LETTERS_A_NAME * most)), 1)
    return listing([*map(name, columns[:shown]), *columns[shown:]], shown)  # the rest are only counted


def model_names(models: list[Model]) -> str:
    return listing([literal(model.name) for model in models])
