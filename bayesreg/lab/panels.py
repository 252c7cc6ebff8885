"""The lab's six panels, as HTML: a chart of the results, and a sentence on what it shows."""

from html import escape

import numpy as np

from bayesreg.common.words import number
from bayesreg.lab.charts import Chart, Limits, Pen, limits_around
from bayesreg.lab.computing import PROB, Results
from bayesreg.pages.style import COLORS

TRUTH = Pen(COLORS["truth"], width=1.3, dashes="4 4")
MAP = Pen(COLORS["map"])
POSTERIOR = Pen(COLORS["posterior"])
PRIOR = Pen(COLORS["error"], width=1.3)
CROWD = 150  # more points than this are drawn small and faint


def board(results: Results) -> str:
    """All six panels, and any notes on how the table was read."""
    limits = _shared_limits(results)
    panels = [
        _prior(results),
        _map(results, limits),
        _posterior(results, limits),
        _weights(results),
        _ensemble(results, limits),
        _errors(results),
    ]
    if results.points.notes:
        panels.insert(0, message(" ".join(results.points.notes)))
    return "".join(panels)


def message(text: str) -> str:
    return f'<div class="message" role="status">{escape(text)}</div>'


def _panel(name: str, title: str, chart: Chart, sentence: str, clickable: bool = False) -> str:
    heading = f"<h2>{escape(title)}</h2>"
    return f'<section id="{name}">{heading}{chart.html(title, clickable)}<p>{escape(sentence)}</p></section>'


def _shared_limits(results: Results) -> Limits:
    """The MAP and the posterior share an axis, so that their bands can be compared. Others widen it if they must."""
    columns = ["mean", "lower", "upper", "mu_lower", "mu_upper"]
    if results.has_map:
        columns += ["map_lower", "map_upper"]
    return limits_around(_usual_limits(results), results.predictions[columns].to_numpy())


def _usual_limits(results: Results) -> Limits:
    """Those of the points. A simulation's have room for any truth, which keeps the axis still."""
    if results.truth is None:
        return limits_around(results.points.y)
    return limits_around(results.points.y, [-2, 2])


def _curve_chart(results: Results, limits: Limits) -> Chart:
    chart = Chart(results.points.span, limits, results.points.x_name, results.points.y_name)
    chart.keep_readable(_usual_limits(results))
    return chart


def _add_truth(chart: Chart, results: Results) -> None:
    if results.truth is not None:
        chart.lines(results.grid, results.truth, TRUTH, "truth")


def _add_points(chart: Chart, results: Results) -> None:
    points = results.points
    pen = Pen(COLORS["data"], width=3, opacity=0.5) if len(points.x) > CROWD else Pen(COLORS["data"], width=5.5)
    chart.dots(points.x, points.y, pen, f"{len(points.x):,} points")


def _catch(share: float | None) -> str:
    if share is None:
        return f"It aims to catch {PROB:.0%} of new points."
    return f"It aims to catch {PROB:.0%} of new points, and would catch {share:.0%}."


def _prior(results: Results) -> str:
    points = results.points
    limits = limits_around(_usual_limits(results), results.prior_curves)
    chart = Chart(points.span, limits, points.x_name, points.y_name)
    chart.lines(results.grid, results.prior_curves, PRIOR, "curves drawn from the prior")
    if results.recipe.lam is None:
        strength = f"Its strength was learned from the points: λ = {number(results.lam, 2)}."
    else:
        strength = f"Its strength is λ = {results.lam:g}: raise it, and flatter curves are expected."
    sentence = f"The prior says which curves are plausible before any point is fitted. {strength}"
    return _panel("prior", "1. Before the data: the prior", chart, sentence)


def _map(results: Results, limits: Limits) -> str:
    chart = _curve_chart(results, limits)
    if results.has_map:
        predictions = results.predictions
        band = Pen(MAP.color, opacity=0.18)
        chart.band(results.grid, predictions["map_lower"], predictions["map_upper"], band, "plug-in band")
        chart.lines(results.grid, predictions["map"], MAP, "MAP")
        sentence = "The MAP is the single most probable curve. Its band allows for noise, but trusts the curve. "
        sentence += _catch(results.share_caught("map_lower", "map_upper"))
    else:
        sentence = (
            f"The {results.recipe.prior} has no most probable curve, or MAP: its prior has an infinite spike at zero. "
            "Choose the ridge or the lasso to see one."
        )
    _add_truth(chart, results)
    _add_points(chart, results)
    return _panel("map", "2. One best curve: the MAP", chart, sentence, clickable=True)


def _posterior(results: Results, limits: Limits) -> str:
    chart = _curve_chart(results, limits)
    predictions = results.predictions
    pale = Pen(POSTERIOR.color, opacity=0.15)
    dark = Pen(POSTERIOR.color, opacity=0.32)
    chart.band(results.grid, predictions["lower"], predictions["upper"], pale, "new point")
    chart.band(results.grid, predictions["mu_lower"], predictions["mu_upper"], dark, "curve")
    chart.lines(results.grid, predictions["mean"], POSTERIOR, "mean")
    _add_truth(chart, results)
    _add_points(chart, results)
    sentence = "The posterior keeps every curve that the points allow (dark). The pale band adds noise. "
    sentence += _catch(results.share_caught("lower", "upper"))
    return _panel("posterior", "3. All likely curves: the posterior", chart, sentence, clickable=True)


def _weights(results: Results) -> str:
    weights = results.weights
    places = np.arange(1, len(weights) + 1)
    shown = ["lower", "upper", "map"] if results.has_map else ["lower", "upper", "mean"]
    chart = Chart((0.5, len(weights) + 0.5), limits_around(0, weights[shown].to_numpy()), "basis function", "weight")
    chart.count_along_x()
    chart.lines(np.array(chart.x_limits), np.zeros(2), Pen(COLORS["noise"], width=1))
    interval = Pen(POSTERIOR.color, width=4, opacity=0.5)
    chart.uprights(places, weights["lower"], weights["upper"], interval, f"posterior, {PROB:.0%} interval")
    sentence = "A curve is a sum of simple shapes, the basis, each times a weight. The prior pulls weights toward 0."
    if results.has_map:
        chart.dots(places, weights["map"], Pen(MAP.color, width=7), "MAP")
        zeros = int((weights["map"] == 0).sum())
        sentence += f" The MAP has {zeros or 'none'} of its {len(weights)} at exactly 0."
    else:
        chart.dots(places, weights["mean"], Pen(POSTERIOR.color, width=7), "mean")
    return _panel("weights", "4. The weights", chart, sentence)


def _ensemble(results: Results, limits: Limits) -> str:
    refits = results.refits
    world = results.points.world
    chart = _curve_chart(results, limits_around(limits, refits.curves))
    thin = Pen(COLORS["variance"], width=1, opacity=0.7)
    chart.lines(results.grid, refits.curves, thin, "MAPs" if results.has_map else "posterior means")
    chart.lines(results.grid, refits.average, Pen(COLORS["bias"], width=2.6), "their average")
    _add_truth(chart, results)
    if world:
        sentence = (
            f"The same model, fitted to {len(refits.curves)} other samples of {world.rows} points. Their scatter is "
            "variance. The gap from their average to the truth is bias."
        )
    else:
        sentence = (
            f"You have only one sample, so these are fits to {len(refits.curves)} random redraws of its rows. Their "
            "scatter is variance. The truth is unknown, so bias cannot be seen."
        )
    return _panel("ensemble", "5. Other samples: the ensemble", chart, sentence)


def _errors(results: Results) -> str:
    refits = results.refits
    measured: list[tuple[str, str, float]]
    if refits.bias2 is None:
        measured = [("bias² + noise", "bias", refits.bias2_plus_noise)]
        believed = [("noise, as learned", "noise", results.noise_variance)]
        sentence = (
            "Left: the error on rows that a redraw left out. Without the truth, bias cannot be told from noise. "
            "Right: the error expected if the model is right."
        )
    else:
        measured = [("noise", "noise", results.noise_variance), ("bias²", "bias", refits.bias2)]
        believed = [("noise", "noise", results.noise_variance)]
        sentence = (
            "Left: the real error of such fits, measured against the truth. Right: the error that the posterior "
            "expects, from one sample."
        )
    measured.append(("variance", "variance", refits.variance))
    believed.append(("posterior variance", "posterior", results.posterior_variance))

    bars = {"ensemble": measured, "posterior": believed}
    totals = {name: sum(size for _, _, size in parts) for name, parts in bars.items()}
    chart = Chart((0, 2), limits_around(0, *totals.values()), "", "squared error")
    chart.x_ticks = {place + 0.5: f"{name}: {number(totals[name], 2)}" for place, name in enumerate(bars)}
    labelled = set()
    for place, parts in enumerate(bars.values()):
        floor = 0.0
        for name, color, size in parts:
            label = "" if name in labelled else f"{name} {number(size, 2)}"
            labelled.add(name)
            chart.band([place + 0.2, place + 0.8], [floor] * 2, [floor + size] * 2, Pen(COLORS[color]), label)
            floor += size
    return _panel("errors", "6. The error on a new point", chart, sentence)
