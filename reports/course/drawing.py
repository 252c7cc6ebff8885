"""How the lessons draw. Each kind of curve has its own dashes as well as its colour, for print and for all eyes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

import bayesreg as br

# The panels of one stop of a slider, and the numbers that the line under them is written from.
type Frame = tuple[list[Axes], dict[str, Any]]
type Style = dict[str, Any]

BLUE = br.COLORS["posterior"]
ORANGE = br.COLORS["map"]
GREEN = br.COLORS["bias"]
PINK = br.COLORS["variance"]
INK = br.COLORS["data"]
GREY = br.COLORS["noise"]

DATA: Style = {"color": INK, "marker": "o", "markersize": 3.5, "linestyle": "none"}
TRUTH: Style = {"color": INK, "linestyle": "--", "linewidth": 1.2}
GUIDE: Style = {"color": INK, "linestyle": ":", "linewidth": 1.1}
POSTERIOR: Style = {"color": BLUE, "linewidth": 2}
FIT: Style = {"color": ORANGE, "linestyle": (0, (6, 1.2)), "linewidth": 2}
THIRD: Style = {"color": GREEN, "linestyle": "-.", "linewidth": 1.8}
MANY: Style = {"alpha": 0.4, "linewidth": 0.8}
BAND: Style = {"alpha": 0.22, "linewidth": 0}

# For scores along a setting.
CIRCLES: Style = {"color": BLUE, "marker": "o", "markersize": 4}
SQUARES: Style = {"color": ORANGE, "marker": "s", "markersize": 4, "markerfacecolor": "white"}
TRIANGLES: Style = {"color": GREEN, "marker": "^", "markersize": 4.5}


def like(style: Style, **changes: Any) -> Style:
    return style | changes


def limits(*values: Any, log: bool = False) -> tuple[float, float]:
    """Axis limits that hold all those values, with a margin. They keep the frames of a slider on one scale."""
    together = np.concatenate([np.ravel(part) for part in values])
    if log:
        low, high = limits(np.log(together))
        return np.exp(low), np.exp(high)
    margin = 0.06 * np.ptp(together)
    return together.min() - margin, together.max() + margin


def mark_stop(axes: Axes, position: float) -> None:
    """Show where the slider stands."""
    axes.axvline(position, color=GREY, linewidth=6, alpha=0.35)


def stops_around(best: float, stops: Any) -> list[float]:
    """Those stops of a slider, with the nearest one moved onto the best value."""
    moved = np.array(stops, dtype=float)
    moved[np.argmin(np.abs(moved - best))] = best
    return moved.tolist()
