"""The panels of the report on a table. ArviZ draws the forest and the checks."""

import warnings
from collections.abc import Callable
from typing import Any

import arviz_plots as azp
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesreg.analysis.computing import PROB, Analysis, Strength
from bayesreg.common.arrays import subsample
from bayesreg.common.words import percent
from bayesreg.fitting.base import SAMPLE_DIMS, BaseFit
from bayesreg.fitting.fit import Fit
from bayesreg.pages.style import COLORS, GREY, HEIGHT, INK, PALETTE, WIDTH, dress, panel, shorten, styled
from bayesreg.studies.holdout import HeldOut

PLOTTED_ROWS = 1000
LEVEL = percent(PROB)
LEVELS = np.array([0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])


def colours(found: Analysis) -> dict[str, str]:
    taken = {COLORS.get(name) for name in found.fits}
    spare = iter([colour for colour in PALETTE if colour not in taken] * len(found.fits))
    return {name: COLORS.get(name) or next(spare) for name in found.fits}


def _label(text: str) -> str:
    """matplotlib leaves out of a legend any label that starts with an underscore."""
    return f"\u200b{shorten(text, 26)}"


def _from_arviz(plot: Callable[..., Any], *arguments: Any, height: float = HEIGHT, **options: Any) -> tuple[Any, Axes]:
    """Run an ArviZ plot, and take over its last axes as a panel."""
    with styled(), warnings.catch_warnings(action="ignore"):  # ArviZ's own use of xarray warns
        collection = plot(*arguments, backend="matplotlib", **options)
    figure: Figure = collection.viz["figure"].item()
    plt.close(figure)
    *others, axes = figure.axes
    for other in others:
        other.remove()
    figure.set_layout_engine("none")
    figure.set_size_inches(WIDTH, height)
    axes.set_position((0, 0, 1, 1))
    return collection, axes


def forest(found: Analysis) -> Axes:
    fits, shown, colour = found.regressions, found.shown, colours(found)
    trees = {
        name: xr.DataTree.from_dict(
            {
                "posterior": xr.Dataset(
                    {"w": ((*SAMPLE_DIMS, "feature"), fit.draws("w")[..., shown])}, {"feature": shown}
                )
            }
        )
        for name, fit in fits.items()
    }
    collection, axes = _from_arviz(
        azp.plot_forest,
        trees,
        combined=True,
        ci_probs=(0.5, PROB),
        ci_kind="eti",
        point_estimate="mean",
        labels=["feature"],
        color=[colour[name] for name in fits],
        visuals={"ticklabels": False, "remove_axis": False, "trunk": {"width": 3.5}},
        height=max(1.6, len(shown) * (0.1 + 0.11 * len(fits))),
    )
    heights = collection.aes["y"]["w"]
    for name, fit in fits.items():
        axes.plot([], [], "o-", color=colour[name], markerfacecolor="white", label=_label(f"{name} posterior"))
        if fit.map:
            w, y = fit.map.w[shown], heights.sel(model=name).values
            marks: dict[str, Any] = {"linestyle": "", "color": INK, "zorder": 5}
            axes.plot(w[w != 0], y[w != 0], marker="|", markersize=9, markeredgewidth=1.4, label="MAP", **marks)
            if (w == 0).any():
                axes.plot(w[w == 0], y[w == 0], marker="x", markersize=6, label="MAP exactly 0", **marks)
    with styled():
        axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
        dress(
            axes, "Posterior and MAP of each weight", f"change in {found.data.response} per sd of the column", "column"
        )
        axes.set_yticks(heights.mean("model").values, [shorten(found.first.design.names[j], 24) for j in shown])
        axes.margins(y=max(0.03, 0.5 / len(shown)))
        axes.tick_params(axis="y", labelleft=True, length=0)
    axes.figure.set_figwidth(5.4)  # type: ignore[union-attr]
    return axes


def path(name: str, fit: Fit, strength: Strength, target: str) -> Axes:
    assert strength.path is not None and fit.map is not None
    axes = panel(name, "λ", f"weight ({shorten(target, 20)} per sd)", xscale="log")
    order = np.argsort(-np.abs(fit.predictive.w[:, fit.design.plain].mean(axis=0)), kind="stable")
    for index in order[6:60]:
        axes.plot(strength.path.iloc[:, index], color=GREY, linewidth=0.7, alpha=0.6, label="others")
    for index, colour in zip(sorted(order[:6]), PALETTE, strict=False):
        axes.plot(strength.path.iloc[:, index], color=colour, label=_label(fit.design.names[index]))
    _mark_learned(axes, strength, strength.path.index)
    return axes


def _mark_learned(axes: Axes, strength: Strength, grid: Any) -> None:
    axes.axvspan(*strength.lam[[0, 2]], color=GREY, alpha=0.18, linewidth=0)
    axes.axvline(strength.lam[1], color=INK, linestyle=":", linewidth=1.1, label="learned λ")
    axes.set_xlim(grid[0], grid[-1])


def curve(name: str, fit: BaseFit) -> Axes:
    data, column = fit.data.take(subsample(len(fit.data.y), PLOTTED_ROWS)), fit.design.columns[0]
    grid = np.linspace(fit.design.low[0], fit.design.high[0], 150)
    bands = fit.predict_encoded(grid[:, None], pd.RangeIndex(len(grid)), PROB)
    y, target = np.exp(data.y) if data.logged else data.y, data.target
    axes = panel(name, column.name, target)
    x, seen = (values.astype("datetime64[s]") for values in (grid * 86400, data.values[:, 0] * 86400))
    if column.kind != "date":
        x, seen = grid, data.values[:, 0]
    band: dict[str, Any] = {"color": COLORS["posterior"], "alpha": 0.18, "linewidth": 0}
    axes.fill_between(x, bands["lower"], bands["upper"], label=f"{LEVEL} posterior predictive", **band)
    axes.plot(seen, y, ".", color=INK, markersize=4, alpha=0.6, label="data")
    axes.plot(x, bands["mean"], color=COLORS["posterior"], linewidth=2.2, label="posterior mean")
    if fit.map:
        axes.plot(x, bands["map"], color=COLORS["map"], linewidth=1.2, label="MAP")
        for end in ("map_lower", "map_upper"):
            axes.plot(x, bands[end], "--", color=COLORS["map"], linewidth=1, label=f"{LEVEL} plug-in")
    if column.kind == "date":
        locator = AutoDateLocator(minticks=2, maxticks=6)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    return axes


def calibration(name: str, held_out: HeldOut) -> Axes:
    axes = panel(name, "nominal level", "share of unseen rows covered")
    axes.fill_between(LEVELS, *held_out.chance_band(LEVELS), color=GREY, alpha=0.25, linewidth=0, label="within chance")
    for method, label in {"posterior": "posterior predictive", "map": "MAP plug-in"}.items():
        if method in held_out.rows:
            covered = [held_out.coverage(method, level) for level in LEVELS]
            axes.plot(LEVELS, covered, "o-", markersize=3.5, color=COLORS[method], label=label)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return axes


def _with_error(axes: Axes, study: xr.Dataset, name: str, label: str, colour: str, style: str = "-") -> None:
    values, error = study[name], study[f"{name}_se"]
    axes.plot(study["lam"], values, style, color=colour, label=label)
    low = np.maximum(values - error, values / 2)
    axes.fill_between(study["lam"], low, values + error, color=colour, alpha=0.15, linewidth=0)


def variances(name: str, strength: Strength, target: str) -> Axes:
    study = strength.along_lam
    axes = panel(f"{name}: two kinds of variance", "λ", f"variance ({shorten(target, 22)}²)", xscale="log")
    for estimator, label, style in (("map", "ensemble of MAPs", "-"), ("mean", "ensemble of posterior means", "--")):
        if estimator in study["estimator"]:
            _with_error(axes, study.sel(estimator=estimator), "variance", label, COLORS["variance"], style)
    _with_error(axes, study, "posterior_variance", "posterior variance", COLORS["posterior"])
    _mark_learned(axes, strength, study["lam"].values)
    spread = np.append(study["posterior_variance"], study["variance"])
    axes.set(**{"yscale": "log"} if spread.max() > 30 * spread.min() else {"ylim": (0, None)})
    return axes


def errors(name: str, strength: Strength, target: str) -> Axes:
    study = strength.along_lam.isel(estimator=0) if strength.map_errors is None else strength.map_errors
    whose = "posterior mean" if strength.map_errors is None else "MAP"
    axes = panel(
        f"{name}: the {whose}'s error", "λ", f"squared error ({shorten(target, 18)}²)", xscale="log", yscale="log"
    )
    _with_error(axes, study, "test_error", "test error", COLORS["error"])
    _with_error(axes, study, "bias2_plus_noise", "bias² + noise", COLORS["bias"])
    best = study.isel(lam=int(np.argmin(study["test_error"].values)))
    axes.plot(best["lam"], best["test_error"], "o", color=COLORS["error"], label="the ensemble's best λ")
    _mark_learned(axes, strength, study["lam"].values)
    return axes


def error_ratios(found: Analysis) -> Axes:
    shown, colour = found.shown, colours(found)
    axes = panel("Standard error against posterior sd", "frequentist standard error ÷ posterior sd", "column")
    axes.axvline(1, color=INK, linewidth=0.9, label="they agree")
    for (name, table), marker in zip(found.errors.items(), "osD^vP" * 3, strict=False):
        ratio = (table["frequentist_se"] / table["posterior_sd"])[found.shown_names].to_numpy()
        axes.plot(ratio, range(len(shown)), marker, color=colour[name], markersize=5, alpha=0.85, label=_label(name))
    axes.set_yticks(range(len(shown)), [shorten(found.first.design.names[j], 24) for j in shown])
    axes.set(xlim=(0, max(1.5, axes.get_xlim()[1])), ylim=(len(shown) - 0.5, -0.5))
    axes.figure.set_size_inches(5.4, max(1.0, 0.19 * len(shown)))  # type: ignore[union-attr]
    return axes


def predictive_check(name: str, fit: BaseFit, colour: str) -> Axes:
    tree = fit.tree(subsample(len(fit.data.y), PLOTTED_ROWS), ("posterior_predictive",))
    tree = tree.isel(draw=slice(None, None, max(1, len(fit.predictive) // 24)), missing_dims="ignore")
    visuals = {"predictive_dist": {"color": colour, "alpha": 0.25, "width": 1}, "title": False, "remove_axis": False}
    simulated = tree["posterior_predictive"].sizes["chain"] * tree["posterior_predictive"].sizes["draw"]
    kind = "kde" if len(fit.data.y) >= 20 else "ecdf"
    _, axes = _from_arviz(azp.plot_ppc_dist, tree, num_samples=simulated, kind=kind, visuals=visuals)
    axes.plot([], [], color=INK, label="observed")
    axes.plot([], [], color=colour, alpha=0.4, label="simulated from the posterior")
    with styled():
        dress(axes, name, fit.data.response, "density" if kind == "kde" else "share of rows below")
    return axes


def loo_pit(name: str, pit: Any, colour: str) -> Axes:
    tree = xr.DataTree.from_dict({"loo_pit": xr.Dataset({"y": ("obs", pit)})})
    visuals = {"ecdf_lines": {"color": colour}, "title": False, "suspicious_points": False, "p_value_text": False}
    _, axes = _from_arviz(azp.plot_ecdf_pit, tree, group="loo_pit", sample_dims=["obs"], visuals=visuals)
    axes.plot([], [], color=colour, label="LOO-PIT")
    axes.plot([], [], "--", color=GREY, label="perfect calibration")
    with styled():
        dress(axes, name, "predictive probability below the target", "ECDF − uniform")
    return axes


def comparison(found: Analysis) -> Axes:
    table = found.comparison.table.rename(index=lambda name: shorten(name, 24))
    _, axes = _from_arviz(azp.plot_compare, table, visuals={"title": False}, height=0.5 + 0.3 * len(table))
    axes.axvspan(-4, 0, color=GREY, alpha=0.2, linewidth=0, label="too small to matter")
    axes.plot([], [], "o-", color=INK, label="gap ± 1 standard error")
    with styled():
        dress(axes, "LOO comparison", "elpd behind the best (right is better)", "model", ylim=(0.4, len(table) + 0.6))
    return axes


def ranks(name: str, fit: BaseFit) -> Axes:
    variable, draws = fit.slowest()
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset({"v": (SAMPLE_DIMS, draws)}, {"chain": range(len(draws))})})
    visuals = {"title": False, "remove_axis": False, "ecdf_lines": {"width": 1}}
    _, axes = _from_arviz(azp.plot_rank, tree, thin=draws.shape[1] >= 200, visuals=visuals)
    for chain, colour in enumerate(PALETTE[: len(draws)]):
        axes.plot([], [], color=colour, label=f"chain {chain + 1}")
    with styled():
        dress(axes, f"{name}: {variable}", "rank among all draws", "ECDF − uniform")
    return axes
