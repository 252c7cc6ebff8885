"""Small SVG charts. Matplotlib would spend the whole time that a control has to answer in on drawing six of them."""

from dataclasses import dataclass
from html import escape

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from bayesreg.common.arrays import Array

WIDTH = 340
HEIGHT = 200
# The edges of the plotting area. In SVG, y runs downward.
LEFT = 52
RIGHT = WIDTH - 14
TOP = 7
BOTTOM = HEIGHT - 30
LONGEST_NAME = 24
SQUEEZED = 26  # the height of a strip in which the axis is logarithmic

type Limits = tuple[float, float]


@dataclass(frozen=True)
class Pen:
    """How a mark is drawn. Marks that share a chart differ in more than colour."""

    color: str
    width: float = 2.0
    dashes: str = "none"
    opacity: float = 1.0

    def stroke(self, path: str) -> str:
        style = f'stroke-width="{self.width}" stroke-dasharray="{self.dashes}" opacity="{self.opacity}"'
        return f'<path class="mark" d="{path}" fill="none" stroke="{self.color}" {style}/>'

    def fill(self, path: str) -> str:
        return f'<path class="mark" d="{path}" fill="{self.color}" opacity="{self.opacity}"/>'


def limits_around(*values: ArrayLike) -> Limits:
    """Round limits that hold all the values, so that nothing leaves the chart and the axis seldom jumps."""
    everything = np.concatenate([np.ravel(part) for part in values])
    ticks = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(everything.min(), everything.max())
    return min(ticks[0], everything.min()), max(ticks[-1], everything.max())


def _ticks(limits: Limits, whole: bool = False) -> dict[float, str]:
    """Round values within the limits, each with the shortest label that tells it from the others."""
    low, high = limits
    locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1)
    ticks = np.array(locator.tick_values(low, high))
    slack = 1e-9 * (high - low)
    ticks = ticks[(ticks >= low - slack) & (ticks <= high + slack)]
    ticks[np.abs(ticks) < slack] = 0
    return {tick: _label(tick) for tick in ticks}


def _label(value: float) -> str:
    plain = f"{value:.10g}"
    scientific = np.format_float_scientific(value, precision=9, trim="-", exp_digits=1).replace("+", "")
    shortest = plain if len(plain.lstrip("-")) <= 5 else min(plain, scientific, key=len)
    return shortest.replace("-", "−")


def _text(words: str, x: float, y: float, anchor: str = "middle", turn: int = 0) -> str:
    if len(words) > LONGEST_NAME:
        words = words[: LONGEST_NAME - 1] + "…"
    place = f"translate({x:.1f} {y:.1f}) rotate({turn})"
    return f'<text transform="{place}" text-anchor="{anchor}">{escape(words)}</text>'


class Chart:
    """Add marks in the data's units, then take `html`. A mark with a label gets a line in the legend."""

    def __init__(self, x_limits: Limits, y_limits: Limits, x_name: str, y_name: str) -> None:
        self.x_limits = x_limits
        self.y_limits = y_limits
        self.x_name = x_name
        self.y_name = y_name
        self.x_ticks = _ticks(x_limits)
        # The part of the y axis that is linear, and the heights of its ends.
        self.linear = y_limits
        self.floor = BOTTOM
        self.ceiling = TOP
        self.marks: list[str] = []
        self.legend: list[str] = []

    def count_along_x(self) -> None:
        self.x_ticks = _ticks(self.x_limits, whole=True)

    def keep_readable(self, usual: Limits) -> None:
        """Squeeze whatever lies far beyond `usual` into a grey strip: a wild curve would flatten all the rest."""
        low, high = self.y_limits
        far = usual[1] - usual[0]
        if low < usual[0] - far:
            low = usual[0]
            self.floor = BOTTOM - SQUEEZED
        if high > usual[1] + far:
            high = usual[1]
            self.ceiling = TOP + SQUEEZED
        self.linear = (low, high)

    def _across(self, x: ArrayLike) -> Array:
        low, high = self.x_limits
        return LEFT + (np.asarray(x) - low) / (high - low) * (RIGHT - LEFT)

    def _down(self, y: ArrayLike) -> Array:
        stretched_ends = self._stretched([self.y_limits[0], *self.linear, self.y_limits[1]])
        stretched_ends += [-1e-9, 0, 0, 1e-9]  # so that they rise strictly, even where nothing is squeezed
        heights = [BOTTOM, self.floor, self.ceiling, TOP]
        return np.interp(self._stretched(y), stretched_ends, heights, left=HEIGHT, right=0)

    def _stretched(self, y: ArrayLike) -> Array:
        """From 0 to 1 over the linear part, and growing as a logarithm beyond it."""
        low, high = self.linear
        share = (np.asarray(y) - low) / (high - low)
        within = np.clip(share, 0, 1)
        return within + np.arcsinh(share - within)

    def _places(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        pairs = zip(self._across(x).tolist(), self._down(y).tolist(), strict=True)
        return [f"{across:.1f},{down:.1f}" for across, down in pairs]

    def _add(self, mark: str, label: str, sample: str) -> None:
        self.marks.append(mark)
        if label:
            self.legend.append(f'<span><svg viewBox="0 0 18 10">{sample}</svg>{escape(label)}</span>')

    def lines(self, x: Array, curves: ArrayLike, pen: Pen, label: str = "") -> None:
        """One curve, or a row of `curves` for each."""
        marks = [pen.stroke("M" + " ".join(self._places(x, curve))) for curve in np.atleast_2d(curves)]
        self._add("".join(marks), label, pen.stroke("M1,5 17,5"))

    def band(self, x: ArrayLike, lower: ArrayLike, upper: ArrayLike, pen: Pen, label: str = "") -> None:
        outline = self._places(x, lower) + self._places(x, upper)[::-1]
        self._add(pen.fill(f"M{' '.join(outline)}Z"), label, pen.fill("M1,0 17,0 17,10 1,10Z"))

    def dots(self, x: ArrayLike, y: ArrayLike, pen: Pen, label: str = "") -> None:
        """A dot is a line of no length with round ends, so a thousand of them are one element."""
        path = "".join(f"M{place}h0" for place in self._places(x, y))
        self._add(pen.stroke(path), label, pen.stroke("M9,5h0"))

    def uprights(self, x: ArrayLike, lower: ArrayLike, upper: ArrayLike, pen: Pen, label: str = "") -> None:
        ends = zip(self._places(x, lower), self._places(x, upper), strict=True)
        self._add(pen.stroke("".join(f"M{start} {end}" for start, end in ends)), label, pen.stroke("M9,2 9,8"))

    def _axes(self) -> str:
        parts = []
        y_ticks = _ticks(self.linear)
        for top, bottom, end in [(self.floor, BOTTOM, self.y_limits[0]), (TOP, self.ceiling, self.y_limits[1])]:
            if bottom > top:
                parts.append(f'<path class="squeezed" d="M{LEFT},{top}H{RIGHT}V{bottom}H{LEFT}Z"/>')
                y_ticks[end] = _label(end)
        for value, label in y_ticks.items():
            down = float(self._down(value))
            parts.append(f'<path class="grid" d="M{LEFT},{down:.1f}H{RIGHT}"/>')
            parts.append(_text(label, LEFT - 5, down + 4, "end"))
        for value, label in self.x_ticks.items():
            parts.append(_text(label, float(self._across(value)), BOTTOM + 14))
        parts.append(_text(self.x_name, (LEFT + RIGHT) / 2, HEIGHT - 3))
        parts.append(_text(self.y_name, 9, (TOP + BOTTOM) / 2, turn=-90))
        return "".join(parts)

    def html(self, title: str, clickable: bool = False) -> str:
        parts = [self._axes(), *self.marks]
        if clickable:
            limits = " ".join(repr(float(limit)) for limit in (*self.x_limits, *self.linear))
            area = f'x="{LEFT}" y="{self.ceiling}" width="{RIGHT - LEFT}" height="{self.floor - self.ceiling}"'
            parts.append(f'<rect class="clickable" {area} data-limits="{limits}"/>')
        opening = f'<svg class="chart" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(title)}">'
        legend = "".join(self.legend)
        if self.linear != self.y_limits:
            legend += "<span>(in grey, the axis is squeezed)</span>"
        return f'{opening}{"".join(parts)}</svg><div class="legend">{legend}</div>'
