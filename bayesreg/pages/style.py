"""How every figure looks, and how it becomes SVG that sits inside a page."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from bayesreg.common.words import number

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, PINK, INK, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#22262b", "#98a1ab"
PALETTE = (BLUE, ORANGE, GREEN, PINK, "#e69f00", "#56b4e9", INK, GREY)
COLORS = {
    "ridge": BLUE,
    "lasso": ORANGE,
    "horseshoe": GREEN,
    "elastic-net": PINK,
    "posterior": BLUE,
    "map": ORANGE,
    "variance": ORANGE,
    "bias": GREEN,
    "error": PINK,
    "truth": INK,
    "data": INK,
    "noise": GREY,
}
STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.axisbelow": True,
    "grid.color": "#eceef1",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#4a525b",
    "ytick.labelcolor": "#4a525b",
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.fonttype": "none",  # text stays text, in any script that the reader's fonts cover
}
WIDTH, HEIGHT = 4.3, 2.45  # inches: a panel, and its plotting area
LEFT, RIGHT, TOP, BELOW, LEGEND_ROW = 0.72, 0.16, 0.32, 0.52, 0.19


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text, not matplotlib
        yield


def shorten(label: str, most: int = 34) -> str:
    return label if len(label) <= most else f"{label[: most - 9]}…{label[-8:]}"


def panel(title: str = "", xlabel: str = "", ylabel: str = "", **settings: Any) -> Axes:
    """Axes in the house style, for `Report.figure`. `settings` go to `Axes.set`; a legend is added from the labels."""
    with styled():
        axes = Figure(figsize=(WIDTH, HEIGHT)).add_axes((0, 0, 1, 1))
        dress(axes, title, xlabel, ylabel, **settings)
    return axes


def dress(axes: Axes, title: str, xlabel: str, ylabel: str, **settings: Any) -> None:
    axes.set(xlabel=shorten(xlabel, 58), ylabel=shorten(ylabel, 40), **settings)
    axes.set_title("", loc="center")
    axes.set_title(shorten(title, 46), loc="left", y=1, pad=8)
    axes.grid(True)


def _plain_ticks(axis: Any) -> None:
    if type(axis.get_major_locator()) is mpl.ticker.AutoLocator:
        axis.get_major_locator().set_params(nbins=7, steps=[1, 2, 5, 10])
    if axis.get_scale() == "log":
        low, high = sorted(axis.get_view_interval())
        steps = (1,) if high > 300 * low else (1, 3) if high > 20 * low else (1, 2, 5) if high > 5 * low else None
        axis.set_major_locator(LogLocator(subs=steps, numticks=7) if steps else mpl.ticker.MaxNLocator(5))
        axis.set_minor_locator(mpl.ticker.NullLocator())
        axis.set_minor_formatter(NullFormatter())
    if axis.get_scale() == "log" or type(axis.get_major_formatter()) is mpl.ticker.ScalarFormatter:
        axis.set_major_formatter(FuncFormatter(lambda value, _: number(value, 6, trim=True, longest=1e5)))


def _lay_out(axes: Axes, figure: Figure) -> None:
    """Fixed margins, so that the frames of a slider line up; the legend goes below, where it hides nothing."""
    entries = dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
    labels = [textwrap.fill(label.lstrip("\u200b"), 60) for label in entries]
    width, height = figure.get_size_inches()
    needs = [0.5 + 0.064 * len(label) for label in labels]
    fitting = (n for n in range(len(labels), 1, -1) if sum(map(max, np.array_split(needs, n))) < width - 0.1)
    columns = next(fitting, 1)
    below = BELOW + LEGEND_ROW * -(-len(labels) // columns) + 0.08
    named = axes.get_yticklabels() if isinstance(axes.yaxis.get_major_locator(), mpl.ticker.FixedLocator) else []
    left = max([LEFT, *(0.4 + 0.072 * len(label.get_text()) for label in named)])
    total = height + below + TOP
    figure.set_size_inches(width, total)
    axes.set_position((left / width, below / total, 1 - (left + RIGHT) / width, height / total))
    if entries:
        corner = (0.2 / width, (below - BELOW + 0.04) / total)
        options = {"ncols": columns, "columnspacing": 1.2, "handlelength": 1.7, "borderaxespad": 0, "labelspacing": 0.4}
        legend = figure.legend(entries.values(), labels, loc="upper left", bbox_to_anchor=corner, **options)
        for handle in legend.legend_handles:
            if handle is not None and (handle.get_alpha() or 1) < 0.5 and isinstance(handle, mpl.lines.Line2D):
                handle.set_alpha(0.6)


def to_svg(drawing: Axes | Figure, serial: int) -> tuple[str, float]:
    """The markup, and its width in inches. Axes are laid out as a panel; a whole figure is taken as it is.

    `serial` keeps its ids apart from other drawings': a clip path in a slider's hidden frame would clip nothing.
    """
    figure = drawing if isinstance(drawing, Figure) else drawing.get_figure(root=True)
    assert figure is not None
    with styled(), mpl.rc_context({"svg.hashsalt": str(serial)}):
        if isinstance(drawing, Axes) and len(figure.axes) == 1 and drawing.get_position(original=True).width == 1:
            _plain_ticks(drawing.xaxis)
            _plain_ticks(drawing.yaxis)
            _lay_out(drawing, figure)
            for text in figure.findobj(Text):
                text.set_parse_math(False)
        buffer = io.StringIO()
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = buffer.getvalue()
    svg = re.sub(r"<defs>\s*<style.*?</defs>", "", svg[svg.index("<svg") :], count=1, flags=re.DOTALL)
    svg = re.sub(r'<g id="(?:(legend)_\d+|[^"]*)"', lambda found: '<g class="legend"' if found[1] else "<g", svg)
    svg = re.sub(r"<(?:path|use) [^>]*>", lambda tag: re.sub(r"\s+", " ", re.sub(r"(\d\.\d\d)\d+", r"\1", tag[0])), svg)
    svg = re.sub(r"font-family: [^;\"]*;? ?", "", re.sub(r">\s+<", "><", svg))
    return svg, float(figure.get_figwidth())
