"""The panels that show how well rows are predicted, and ArviZ's checks."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from bayesreg.analysis.errors import PARTS, Budget
from bayesreg.analysis.findings import Calibration, Model, Small
from bayesreg.analysis.writing.effect_figures import LOW, MAP, POSTERIOR
from bayesreg.fitting.trees import SAMPLE_DIMS
from bayesreg.pages.style import COLORS, GREY, HEIGHT, INK, WIDTH, dress, name_rows, panel, styled

LEVELS = np.array([0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
ROWS_IN_A_BIN = 20
PART_LABELS = {"noise": "noise", "bias2": "bias²", "variance": "variance"}
PART_COLOURS = {"noise": COLORS["noise"], "bias2": COLORS["bias"], "variance": COLORS["variance"]}


def coverage(model: Model) -> Axes:
    held_out = model.held_out
    axes = panel(model.name, "share that the intervals promise", "share that they held", height=LOW)
    axes.fill_between(LEVELS, *held_out.chance_band(LEVELS), color=GREY, alpha=0.25, linewidth=0, label="within chance")
    for method, label, colour in (("posterior", "posterior", POSTERIOR), ("map", "MAP", MAP)):
        if method in held_out.rows:
            covered = [held_out.coverage(method, level) for level in LEVELS]
            axes.plot(LEVELS, covered, "o-", markersize=3.5, color=colour, label=label)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return axes


def reliability(model: Model) -> Axes:
    """For a target of 0 and 1."""
    errors = model.held_out.rows["posterior"]["error"].to_numpy()
    outcomes = (errors > 0).astype(float)  # an error is the 0 or 1, less a probability
    predicted = outcomes - errors
    bins = np.array_split(np.argsort(predicted), np.clip(len(errors) // ROWS_IN_A_BIN, 2, 10))
    promised = np.array([predicted[rows].mean() for rows in bins]).clip(0, 1)
    happened = np.array([outcomes[rows].mean() for rows in bins])
    margin = 2 * np.sqrt(promised * (1 - promised) / [len(rows) for rows in bins])

    axes = panel(model.name, "predicted probability", "share of rows that are 1")
    top = max(promised.max(), happened.max())
    axes.plot([0, top], [0, top], "--", color=GREY, label="perfect calibration")
    axes.vlines(promised, np.maximum(happened - margin, 0), np.minimum(happened + margin, 1), color=POSTERIOR)
    axes.plot(promised, happened, "o", color=POSTERIOR, label="new rows")
    return axes


def budgets(models: list[Model]) -> Axes:
    axes = panel("The error's parts", f"squared error of {models[0].fit.data.response}")
    rows = name_rows(axes, [model.name for model in models], row_height=max(0.3, 1.9 / len(models)))
    left = np.zeros(len(models))
    for part in PARTS:
        sizes = [model.budget[part] if model.budget else 0 for model in models]
        axes.barh(rows, sizes, left=left, height=0.26, color=PART_COLOURS[part], label=PART_LABELS[part])
        left = left + sizes
    return axes


def learning_curve(budget: Budget, title: str) -> Axes:
    table = budget.table
    rows = table.attrs["rows"]
    axes = panel(title, "rows", f"typical error in {table.attrs['target']}", xscale="log", height=LOW)
    error = table["test_error"] ** 0.5
    lower = table["test_error_lower"] ** 0.5
    upper = table["test_error_upper"] ** 0.5
    axes.fill_between(table["n"], lower, upper, color=COLORS["error"], alpha=0.12, linewidth=0)
    axes.plot(table["n"], error, "o-", color=COLORS["error"], markersize=3.5, label="error")
    axes.axhline(np.sqrt(budget["noise"]), color=COLORS["noise"], linestyle="--", label="noise alone")
    axes.plot(rows, error.sel(n=rows), "o", color=INK, markersize=7, label="this table")
    return axes


def error_by_size(small: Small) -> Axes:
    selection = small.selection
    table = selection.table
    axes = panel("", "columns in the small model", f"typical error in {small.response}", height=LOW)
    axes.axhline(selection.full_rmse, color=GREY, linestyle="--", label="all columns")
    axes.errorbar(table.index, table["rmse"], table["excess_se"], color=COLORS["error"], linewidth=1.2)
    axes.plot(table["rmse"], "o", color=COLORS["error"], markersize=3.5, label="error")
    axes.plot(selection.size, table["rmse"][selection.size], "o", color=INK, markersize=7, label="chosen")
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    return axes


def _from_arviz(plot: Callable[..., Any], *arguments: Any, **options: Any) -> Axes:
    """Run an ArviZ plot, and take over its axes as a panel."""
    from matplotlib import pyplot

    with styled(), warnings.catch_warnings(action="ignore"):  # ArviZ's own use of xarray warns
        figure: Figure = plot(*arguments, backend="matplotlib", **options).viz["figure"].item()
    pyplot.close(figure)
    figure.set_layout_engine("none")
    figure.set_size_inches(WIDTH, 0.8 * HEIGHT)
    (axes,) = figure.axes
    axes.set_position((0, 0, 1, 1))
    return axes


def simulated_targets(calibration: Calibration, response: str, discrete: bool) -> Axes:
    from arviz_plots import plot_ppc_dist

    draws, rows = calibration.simulated.shape
    groups = {
        "observed_data": xr.Dataset({"y": ("obs", calibration.targets)}),
        "posterior_predictive": xr.Dataset({"y": ((*SAMPLE_DIMS, "obs"), calibration.simulated[None])}),
    }
    kind = "kde" if rows >= 20 and not discrete else "ecdf"
    visuals = {"predictive_dist": {"color": POSTERIOR, "alpha": 0.25, "width": 1}, "title": False, "remove_axis": False}
    axes = _from_arviz(plot_ppc_dist, xr.DataTree.from_dict(groups), num_samples=draws, kind=kind, visuals=visuals)
    axes.plot([], [], color=INK, label="observed")
    axes.plot([], [], color=POSTERIOR, alpha=0.4, label="simulated from the posterior")
    dress(axes, "Real and simulated targets", response, "density" if kind == "kde" else "share of rows below")
    return axes


def pit(calibration: Calibration) -> Axes:
    from arviz_plots import plot_ecdf_pit

    tree = xr.DataTree.from_dict({"pit": xr.Dataset({"y": ("obs", calibration.pit)})})
    visuals = {"ecdf_lines": {"color": POSTERIOR}, "title": False, "suspicious_points": False, "p_value_text": False}
    axes = _from_arviz(plot_ecdf_pit, tree, group="pit", sample_dims=["obs"], visuals=visuals)
    axes.plot([], [], color=POSTERIOR, label="held-out rows")
    axes.plot([], [], "--", color=GREY, label="perfect calibration")
    dress(axes, "Where targets fell (PIT)", "predicted probability below the target", "ECDF − uniform")
    return axes


def ranks(calibration: Calibration) -> Axes:
    from arviz_plots import plot_rank

    draws = calibration.slowest_draws
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset({"v": (SAMPLE_DIMS, draws)}, {"chain": range(len(draws))})})
    visuals = {"title": False, "remove_axis": False, "ecdf_lines": {"width": 1}}
    axes = _from_arviz(plot_rank, tree, thin=draws.shape[1] >= 200, visuals=visuals, color=[POSTERIOR] * len(draws))
    axes.plot([], [], color=POSTERIOR, label=f"each of the {len(draws)} chains")
    dress(axes, f"Ranks of {calibration.slowest}", "rank among all draws", "ECDF − uniform")
    return axes
