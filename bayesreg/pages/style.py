"""How every figure looks, and how it becomes SVG that sits inside a page."""

import io
import re
import textwrap
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import (
    AutoLocator,
    FixedLocator,
    FuncFormatter,
    Locator,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    NullLocator,
    ScalarFormatter,
)

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError
from bayesreg.common.words import number

# A colour has one meaning on a page. The first six are Okabe and Ito's, which stay apart for colour-blind readers.
BLUE = "#0072b2"
ORANGE = "#d55e00"
GREEN = "#009e73"
PINK = "#cc79a7"
GOLD = "#e69f00"
SKY = "#56b4e9"
PURPLE = "#5e3c99"
BROWN = "#8c564b"
WINE = "#882255"
INK = "#22262b"
GREY = "#98a1ab"
PALETTE = (BLUE, ORANGE, GREEN, PINK, GOLD, SKY, INK, GREY)


class Colours(dict[str, str]):
    """The colour of each thing that figures show, as a dict from its name to a hex code.

    The names are posterior, map, truth, data, noise, bias, variance and error; and ridge, lasso, elastic-net and
    horseshoe.

    Example:
        >>> import bayesreg as br
        >>> lines = br.panel().plot([0, 1], color=br.COLORS["posterior"])
    """


COLORS = Colours(
    {
        "ridge": PURPLE,
        "lasso": GOLD,
        "horseshoe": SKY,
        "elastic-net": BROWN,
        "posterior": BLUE,
        "map": ORANGE,
        "variance": PINK,
        "bias": GREEN,
        "error": WINE,
        "truth": INK,
        "data": INK,
        "noise": GREY,
    }
)
STYLE: dict[Any, Any] = {
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.axisbelow": True,
    "grid.color": "#eceef1",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#4a525b",
    "ytick.labelcolor": "#4a525b",
    "xtick.labelsize": 10,
    "ytick.labelsize": 10,
    "legend.frameon": False,
    "legend.fontsize": 10,
    "svg.fonttype": "none",  # text stays text, in any script that the reader's fonts cover
}
# In inches. A panel fills the width of a phone, where its 10-point text is then 11 pixels high.
WIDTH = 4.3
HEIGHT = 2.45  # of the plotting area
LEFT = 0.78
RIGHT = 0.2
TOP = 0.17  # above the title's lines
BELOW = 0.38  # under the axis, besides its label's lines
LINE = 0.18
LETTER = 0.076  # the width of an average one
LONGEST_TICK_LABEL = 18  # in letters


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text, not matplotlib
        yield


def letters(text: str) -> int:
    """The width of the longest line. Korean, Chinese and Japanese characters count double, and capitals nearly so."""

    def width(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF":
            return 2
        return 1.3 if character.isupper() else 1

    return round(max(sum(map(width, line)) for line in text.split("\n")))


def wrapped(label: str, most: int) -> str:
    """The whole label, on lines of about `most` letters. One that was cut short could be taken for another."""
    if letters(label) <= most:
        return label
    return textwrap.fill(label, max(1, most * len(label) // letters(label)))


def lines_in(text: str) -> int:
    return text.count("\n") + 1


def panel(title: str = "", xlabel: str = "", ylabel: str = "", *, height: float = HEIGHT, **settings: Any) -> Axes:
    """Axes in the house style, for `Report.figure`. A legend is added from the labels of what is drawn on them.

    Args:
        title, xlabel, ylabel: Shown as typed, on as many lines as they need.
        height: Of the plotting area, in inches.
        settings: For `Axes.set`, such as xscale="log".

    Returns:
        Matplotlib axes, in a figure of their own.

    Example:
        >>> import bayesreg as br
        >>> axes = br.panel("A line", "x", "y", ylim=(0, 3))
        >>> lines = axes.plot([0, 1], [0, 2], label="y = 2x")
        >>> "y = 2x" in br.Report("Lines").figure(axes, "It rises.").html()
        True
    """
    with styled():
        axes = Figure(figsize=(WIDTH, height)).add_axes((0, 0, 1, 1))
    dress(axes, title, xlabel, ylabel, **settings)
    return axes


def dress(axes: Axes, title: str, xlabel: str, ylabel: str, **settings: Any) -> None:
    with styled():
        axes.set(xlabel=wrapped(xlabel, 46), ylabel=ylabel, **settings)
        axes.set_title("", loc="center")
        axes.set_title(wrapped(title, 40), loc="left", y=1, pad=8)
        axes.grid(True)


def name_rows(axes: Axes, names: Sequence[str], row_height: float = 0.26) -> Array:
    """Give each name a row, from the top down, and return the rows' y values. The y axis is then in inches.

    Short names stand to the left of their rows. Long ones stand above them, where they have the panel's whole width.
    """
    beside = max(map(letters, names)) <= LONGEST_TICK_LABEL
    labels = [wrapped(name, 48) for name in names]
    above = np.array([0 if beside else LINE * lines_in(label) for label in labels])
    centres = np.cumsum(above + row_height) - row_height / 2
    height = max(centres[-1] + row_height / 2, 0.5)
    axes.set_ylim(height, 0)
    axes.grid(False, axis="y")
    with styled():
        if beside:
            axes.set_yticks(centres, labels)
            axes.tick_params(axis="y", length=0)
        else:
            axes.set_yticks([])
            axes.spines["left"].set_visible(False)
            for label, centre in zip(labels, centres, strict=True):
                axes.text(0, centre - row_height / 2, label, va="bottom", transform=axes.get_yaxis_transform())
    _figure_of(axes).set_figheight(height)
    return centres


def _figure_of(axes: Axes) -> Figure:
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def _plain_ticks(axis: Axis) -> None:
    """Few ticks, at round numbers that are written out."""
    locator = axis.get_major_locator()
    if type(locator) is AutoLocator:
        locator.set_params(nbins=6, steps=[1, 2, 5, 10])
    if axis.get_scale() == "log":
        axis.set_major_locator(_log_ticks(*sorted(axis.get_view_interval())))
        axis.set_minor_locator(NullLocator())
        axis.set_minor_formatter(NullFormatter())
    if axis.get_scale() == "log" or type(axis.get_major_formatter()) is ScalarFormatter:
        axis.set_major_formatter(FuncFormatter(lambda value, _: number(value, 6, trim=True, longest=1e5)))


def _log_ticks(low: float, high: float) -> Locator:
    """The shorter the axis, the more ticks in each power of ten."""
    for ratio, steps in {300: (1,), 20: (1, 3), 5: (1, 2, 5)}.items():
        if high > ratio * low:
            return LogLocator(subs=steps, numticks=7)
    return MaxNLocator(5)


def _left_margin(axes: Axes) -> float:
    """The same for all numbers of up to four letters."""
    label = LINE * lines_in(axes.get_ylabel()) if axes.get_ylabel() else 0
    ticks = axes.yaxis.get_major_formatter().format_ticks(list(axes.yaxis.get_majorticklocs()))
    needed = 0.26 + label + 1.1 * LETTER * max(map(letters, ticks), default=0)
    return needed if isinstance(axes.yaxis.get_major_locator(), FixedLocator) else max(needed, LEFT)


def _legend_size(labels: list[str], width: float) -> tuple[int, float]:
    """The most columns that fit in `width`, and the legend's height with that many."""
    needs = [0.47 + 0.9 * LETTER * letters(label) for label in labels]  # a sample of the line, and the words
    columns = max(len(labels), 1)
    while columns > 1 and sum(map(max, np.array_split(needs, columns))) >= width - 0.1:
        columns -= 1
    lines = np.array([lines_in(label) for label in labels])
    tallest = max(column.sum() for column in np.array_split(lines, columns))
    return columns, 1.15 * LINE * tallest + 0.08


def _lay_out(axes: Axes, figure: Figure) -> None:
    """Fixed margins, so that the frames of a slider line up; the legend goes below, where it hides nothing."""
    handles, names = axes.get_legend_handles_labels()
    entries = dict(zip(names, handles, strict=True))
    labels = [wrapped(label.lstrip("\u200b"), 46) for label in entries]
    width, height = figure.get_size_inches()
    columns, legend_height = _legend_size(labels, width)
    below = BELOW + LINE * lines_in(axes.get_xlabel()) + legend_height
    axes.set_ylabel(wrapped(axes.get_ylabel(), int((height + 0.1) / LETTER)))
    left = _left_margin(axes)
    total = below + height + TOP + LINE * lines_in(axes.get_title("left"))
    figure.set_size_inches(width, total)
    axes.set_position((left / width, below / total, 1 - (left + RIGHT) / width, height / total))
    # Both start at the panel's edge or keep to its middle, so that a wide margin cannot push them off it.
    axes.set_title(axes.get_title("left"), loc="left", x=(0.1 - left) / (width - left - RIGHT), y=1, pad=8)
    if LETTER * letters(axes.get_xlabel()) > width - left:
        axes.xaxis.label.set(x=1, ha="right")
    if entries:
        corner = (0.1 / width, (legend_height + 0.04) / total)
        options = {"ncols": columns, "columnspacing": 1, "handlelength": 1.5, "borderaxespad": 0, "labelspacing": 0.4}
        legend = figure.legend(entries.values(), labels, loc="upper left", bbox_to_anchor=corner, **options)
        for handle in legend.legend_handles:
            if handle is not None and (handle.get_alpha() or 1) < 0.5 and isinstance(handle, mpl.lines.Line2D):
                handle.set_alpha(0.6)


def finished(drawing: object) -> Figure:
    """The figure of a panel, laid out; or any other matplotlib figure, or ArviZ plot, as it is."""
    if isinstance(drawing, Figure):
        return drawing
    if not isinstance(drawing, Axes):
        return _figure_of_arviz(drawing)
    figure = _figure_of(drawing)
    if len(figure.axes) == 1 and drawing.get_position(original=True).width == 1:
        with styled():
            _plain_ticks(drawing.xaxis)
            _plain_ticks(drawing.yaxis)
            _lay_out(drawing, figure)
            for text in figure.findobj(Text):
                text.set_parse_math(False)
    return figure


def _figure_of_arviz(plot: object) -> Figure:
    figure = plot.viz["figure"].item() if hasattr(plot, "viz") else plot
    if not isinstance(figure, Figure):
        raise InputError(
            "A figure must be a br.panel, a matplotlib figure or an ArviZ plot drawn with matplotlib, not a "
            f"{type(figure).__name__}."
        )
    from matplotlib import pyplot

    pyplot.close(figure)  # or a notebook would show it a second time
    if figure.get_layout_engine() is None:
        figure.set_layout_engine("constrained")
    return figure


def to_svg(figure: Figure, serial: int) -> str:
    """`serial` keeps its ids apart from other drawings': a clip path in a slider's hidden frame would clip nothing."""
    with styled(), mpl.rc_context({"svg.hashsalt": str(serial)}):
        buffer = io.StringIO()
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = buffer.getvalue()
    svg = svg[svg.index("<svg") :]
    # The page sets the styles and the fonts, and a group's id would recur in every drawing.
    svg = re.sub(r"<defs>\s*<style.*?</defs>", "", svg, count=1, flags=re.DOTALL)
    svg = re.sub(r"font-family: [^;\"]*;? ?", "", svg)
    svg = re.sub(r'<g id="legend_\d+"', '<g class="legend"', svg)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    svg = re.sub(r"<(?:path|use) [^>]*>", _compact, svg)
    return re.sub(r">\s+<", "><", svg)


def _compact(tag: re.Match[str]) -> str:
    """On one line, with two decimals in each coordinate."""
    return " ".join(re.sub(r"(?<=\.\d\d)\d+", "", tag[0]).split())
