"""The panels that show what the columns do. In every figure of the report, blue is a posterior and orange a MAP."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from bayesreg.analysis.columns import Influence
from bayesreg.analysis.findings import Findings, Model
from bayesreg.analysis.writing.phrases import LEVEL, as_shown, looks_like_years
from bayesreg.common.arrays import Array, subsample
from bayesreg.pages.style import COLORS, GREY, INK, LONGEST_TICK_LABEL, letters, name_rows, panel
from bayesreg.predictions.log_target import in_own_units
from bayesreg.tables.data import Column, Data

POSTERIOR = COLORS["posterior"]
MAP = COLORS["map"]
BAND: dict[str, Any] = {"color": POSTERIOR, "alpha": 0.18, "linewidth": 0}
PLOTTED_ROWS = 1000
MOST_BARS = 8
MOST_LEVELS = 12
LOW = 1.9  # inches: the height of a report's panels
FEW_VALUES = 4  # each then gets a tick
DASHES = ("-", "--", "-.", ":")


def _unit(data: Data) -> str:
    if data.binary:
        return "chance, in percentage points"
    return f"{data.target}, in %" if data.logged else data.target


def importance(found: Findings) -> Axes:
    data = found.explaining.fit.data
    short = all(letters(influence.column.name) <= LONGEST_TICK_LABEL for influence in found.influences[:MOST_BARS])
    shown = found.influences[: MOST_BARS if short else 5]
    axes = panel("", f"typical effect on {_unit(data)}")
    rows = name_rows(axes, [influence.column.name for influence in shown], row_height=0.21)
    for row, influence in zip(rows, shown, strict=True):
        mean, lower, upper = as_shown(np.array(influence.importance), data)
        if influence.matters:
            axes.barh(row, mean, height=0.15, color=POSTERIOR, label="clear")
        else:
            axes.barh(row, mean, height=0.15, color=GREY, label="not clear")
        axes.plot([lower, upper], [row, row], color=INK, linewidth=1.1, label=f"{LEVEL} interval")
    axes.set_xlim(left=0)
    return axes


def _along(axes: Axes, column: Column, values: Array | pd.Index) -> Array | pd.DatetimeIndex:
    """Encoded values as places on the x axis, which is set up for dates if they are dates."""
    if column.kind != "date":
        if looks_like_years(values):
            axes.xaxis.set_major_formatter("{x:g}")
        return np.asarray(values)
    locator = AutoDateLocator(minticks=2, maxticks=5)
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    return pd.to_datetime(np.asarray(values), unit="D").round("s")


def data_and_fit(found: Findings) -> Axes:
    """For a table with one predictor."""
    bands = found.curve
    assert bands is not None
    influence = found.influences[0]
    column = influence.column
    data = found.data.take(subsample(len(found.data.y), PLOTTED_ROWS))
    axes = panel("", column.name, data.target, height=1.7)
    seen = data.values[:, data.columns.index(column)]
    present = ~np.isnan(seen)
    y = in_own_units(data.y, data.logged)
    x = _along(axes, column, bands.index)
    axes.plot(_along(axes, column, seen[present]), y[present], ".", color=INK, markersize=3, alpha=0.6, label="data")
    axes.plot(x, bands["mean"], color=POSTERIOR, linewidth=2, label="prediction")
    if data.binary:
        axes.fill_between(x, bands["mu_lower"], bands["mu_upper"], label=f"{LEVEL} band", **BAND)
    else:
        axes.fill_between(x, bands["lower"], bands["upper"], label=f"{LEVEL} of new rows", **BAND)
    return axes


def effect(influence: Influence, data: Data) -> Axes:
    table = influence.effect.apply(as_shown, data=data)
    column = influence.column
    against = f"effect on {_unit(data)}"
    if column.kind == "category":
        return _levels(panel(column.name, against), table, influence)
    axes = panel(column.name, "", against, height=LOW)
    x = table.index if column.kind == "date" else _along(axes, column, table.index)
    if len(table) <= 2:
        axes.vlines(x, table["lower"], table["upper"], color=POSTERIOR, alpha=0.4, linewidth=6, label=f"{LEVEL} band")
        axes.plot(x, table["mean"], "o", color=POSTERIOR, label="posterior")
        axes.margins(x=0.4)
    else:
        axes.fill_between(x, table["lower"], table["upper"], label=f"{LEVEL} band", **BAND)
        axes.plot(x, table["mean"], color=POSTERIOR, linewidth=2.2, label="posterior")
    if len(table) <= FEW_VALUES and column.kind != "date":
        axes.set_xticks(x)
    if table["map"].notna().all():
        mark = "_" if len(table) <= 2 else "--"
        axes.plot(x, table["map"], mark, markersize=16, color=MAP, linewidth=1.3, label="MAP")
    _where_the_data_lie(axes, column, influence.values)
    return axes


def _where_the_data_lie(axes: Axes, column: Column, values: Array) -> None:
    """A low histogram along the bottom, under room that is made for it."""
    if not len(values):
        return
    counts, edges = np.histogram(values, bins=40)
    bottom, top = axes.get_ylim()
    floor = bottom - 0.16 * (top - bottom)
    heights = floor + counts / counts.max() * 0.14 * (top - bottom)
    x = _along(axes, column, edges)
    axes.fill_between(x, floor, [*heights, floor], step="post", color=GREY, linewidth=0, alpha=0.7, label="data")
    axes.set_ylim(floor, top)


def _levels(axes: Axes, table: pd.DataFrame, influence: Influence) -> Axes:
    levels = influence.column.levels
    shares = pd.Series([levels[int(code)] for code in influence.values]).value_counts(normalize=True)
    table = table.sort_values("mean", ascending=False)
    if len(table) > MOST_LEVELS:
        axes.set_xlabel(f"{axes.get_xlabel()}\n(the {MOST_LEVELS} most extreme of {len(table):,} levels)")
        table = pd.concat([table.head(MOST_LEVELS // 2), table.tail(MOST_LEVELS // 2)])
    shares = shares.reindex(table.index, fill_value=0)
    labels = [f"{level} ({share:.0%})" if share >= 0.01 else f"{level} (<1%)" for level, share in shares.items()]
    rows = name_rows(axes, labels, row_height=max(0.26, 1.5 / len(table)))
    axes.hlines(rows, table["lower"], table["upper"], color=POSTERIOR, alpha=0.4, linewidth=6, label=f"{LEVEL} band")
    axes.plot(table["mean"], rows, "o", color=POSTERIOR, label="posterior")
    if table["map"].notna().all():
        axes.plot(table["map"], rows, "|", color=MAP, markersize=14, markeredgewidth=1.4, label="MAP")
    return axes


def weights(model: Model, features: list[str], limits: tuple[float, float]) -> Axes:
    """Each weight's posterior, with its MAP."""
    assert model.strength is not None
    table = model.strength.weights.loc[features]
    axes = panel(model.name, f"change in {model.fit.data.response} per sd of the column", xlim=limits)
    rows = name_rows(axes, features, row_height=0.22)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(rows, table["lower"], table["upper"], color=POSTERIOR, linewidth=1.1)
    axes.hlines(rows, table["quarter"], table["three_quarters"], color=POSTERIOR, linewidth=3.5)
    axes.plot(table["mean"], rows, "o", color=POSTERIOR, markerfacecolor="white", markersize=5, label="posterior")
    zero = (table["map"] == 0).to_numpy()
    if model.fit.map:
        axes.plot(table["map"][~zero], rows[~zero], "|", color=MAP, markersize=11, markeredgewidth=1.6, label="MAP")
    if zero.any():
        axes.plot(table["map"][zero], rows[zero], "x", color=MAP, markeredgewidth=1.6, label="MAP exactly 0")
    return axes


def path(model: Model, named: list[str]) -> Axes:
    """A column is told by its dashes, which are the same in every panel."""
    strength = model.strength
    assert strength is not None and strength.path is not None
    axes = panel(model.name, "penalty λ", "weight in the MAP", xscale="log")
    others = strength.weights["mean"].abs().drop(named).nlargest(40).index
    if len(others):
        axes.plot(strength.path[others], color=GREY, linewidth=0.7, alpha=0.6, label="others")
    for feature, dashes in zip(named, DASHES, strict=False):
        # matplotlib leaves out of a legend any label that starts with an underscore.
        axes.plot(strength.path[feature], dashes, color=MAP, label=f"\u200b{feature}")
    axes.axvspan(strength.lam[0], strength.lam[2], label="learned λ", **BAND)
    axes.set_xlim(strength.path.index[0], strength.path.index[-1])
    return axes
