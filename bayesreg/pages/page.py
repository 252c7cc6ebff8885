"""One self-contained HTML page, composed from prose, formulas, figures, sliders, tables and code."""

import argparse
import inspect
import itertools
import os
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any, Self

import jinja2
import numpy as np
import pandas as pd
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from bayesreg.common.errors import InputError
from bayesreg.common.files import staged
from bayesreg.common.words import number
from bayesreg.pages.style import finished, to_svg

# Axes from `panel`, a matplotlib figure or an ArviZ plot; or a list of those.
type Panels = Any

WIDE = 5.5  # inches: a figure wider than this stands alone
MOST_COLUMNS = 8  # of a table: more would not fit on a printed page

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("bayesreg.pages"), autoescape=True, trim_blocks=True)


def _mathml(latex: str, options: dict[str, Any]) -> str:
    """latex2mathml's output, with TeX's spacing restored around tildes, logs, bars and slashes."""
    latex = re.sub(r"\\(begin|end)\{(aligned|align)\}", r"\\\1{align*}", latex)  # the one spelling that it sets right
    markup = convert(latex, display="block" if options["display_mode"] else "inline")
    markup = re.sub(r"<m[io]>(~|&#x0007E;)</m[io]>", "<mo>∼</mo>", markup)
    markup = re.sub(r"<mi>(log|exp|ln)</mi>", r'<mo lspace="0.17em" rspace="0.17em">\1</mo>', markup)
    return re.sub(r"<mo[^>]*>(&#x0007C;|&#x0002F;)</mo>", r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>', markup)


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).use(dollarmath_plugin, renderer=_mathml)


def _inline(text: str) -> Markup:
    return Markup(_MARKDOWN.renderInline(" ".join(text.split())))


class Report:
    """Prose is Markdown with $LaTeX$; HTML in it is shown, never run. Every method adds a block and returns the page.

    Figures are `br.panel` axes, which stand side by side and stack on a phone, whole matplotlib figures, or ArviZ
    plots.

    >>> page = br.Report("Diabetes").section("Weights").figure(az.plot_forest(fit.idata), "Each weight's posterior.")
    >>> page.save("diabetes.html")
    """

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title = title
        self.subtitle = subtitle
        self.blocks: list[dict[str, Any]] = []
        self._serials = itertools.count()

    def _svgs(self, panels: Panels) -> list[dict[str, Any]]:
        figures = map(finished, panels if isinstance(panels, Sequence) else [panels])
        return [
            {"svg": Markup(to_svg(figure, next(self._serials))), "wide": figure.get_figwidth() > WIDE}
            for figure in figures
        ]

    def _add(self, kind: str, **content: Any) -> Self:
        self.blocks.append({"kind": kind, **content})
        return self

    def _next(self, *kinds: str) -> int:
        return 1 + sum(block["kind"] in kinds for block in self.blocks)

    def section(self, title: str, *, anchor: str | None = None, folded: bool = False) -> Self:
        """A heading, to which `[words](#anchor)` links. A folded section opens at a click, or by such a link."""
        number = self._next("section")
        return self._add("section", title=title, number=number, anchor=anchor or f"section-{number}", folds=folded)

    def heading(self, title: str, *, anchor: str | None = None) -> Self:
        """A smaller heading, inside a section."""
        return self._add("heading", title=title, anchor=anchor)

    def text(self, markdown: str) -> Self:
        return self._add("text", html=Markup(_MARKDOWN.render(textwrap.dedent(markdown))))

    def findings(self, *items: str, warning: bool = False) -> Self:
        """A boxed list of what this run found."""
        return self._add("findings", entries=list(map(_inline, items)), warning=warning)

    def answer(self, question: str, *items: str, picture: Panels = ()) -> Self:
        """A few sentences under a small heading, with perhaps a picture beside them."""
        return self._add("answer", question=question, entries=list(map(_inline, items)), panels=self._svgs(picture))

    def exercises(self, *items: str) -> Self:
        return self.section("Exercises")._add("exercises", entries=list(map(_inline, items)))

    def figure(self, panels: Panels, caption: str) -> Self:
        return self._add(
            "figure", panels=self._svgs(panels), caption=_inline(caption), number=self._next("figure", "slider")
        )

    def slider[T](
        self,
        label: str,
        values: Iterable[T],
        draw: Callable[[T], tuple[Panels, str]],
        caption: str,
        start: T | None = None,
    ) -> Self:
        """A figure drawn now for each value. `draw(value)` returns its panels and a line about them.

        The frame for `start` (by default the middle one) is what shows first, in print and without scripts.
        """
        values, frames = list(values), []
        for value in values:
            panels, remark = draw(value)
            shown = number(value, trim=True) if isinstance(value, float) else str(value)
            frames.append({"value": shown, "panels": self._svgs(panels), "remark": _inline(remark)})
        first = len(values) // 2 if start is None else values.index(start)
        options = {"caption": _inline(caption), "number": self._next("figure", "slider")}
        return self._add("slider", label=label, frames=frames, start=first, **options)

    def table(self, table: pd.DataFrame, caption: str = "") -> Self:
        """Floats get three significant figures; everything else is shown as it is. A wide table comes in parts."""
        *firsts, last = np.array_split(np.arange(table.shape[1]), max(1, -(-table.shape[1] // MOST_COLUMNS)))
        for part in firsts:
            self._table(table.iloc[:, part], "")
        return self._table(table.iloc[:, last], caption)

    def _table(self, table: pd.DataFrame, caption: str) -> Self:
        columns = table.columns
        groups = columns.get_level_values(0).value_counts(sort=False).items() if columns.nlevels > 1 else []
        rows = [
            (label, [number(cell) if isinstance(cell, float) else cell for cell in cells])
            for label, *cells in table.itertuples(name=None)
        ]
        head = {"corner": table.index.name or "", "groups": list(groups), "columns": columns.get_level_values(-1)}
        return self._add("table", rows=rows, caption=_inline(caption), **head)

    def code(self, *sources: Any, language: str = "python", folded: str | None = None) -> Self:
        """Text is shown as it is. Functions are shown by their source, folded away under "The code behind this"."""
        texts = [
            textwrap.dedent(source if isinstance(source, str) else inspect.getsource(source)) for source in sources
        ]
        folded = folded or (None if isinstance(sources[0], str) else "The code behind this")
        html = highlight("\n\n".join(texts), get_lexer_by_name(language), HtmlFormatter(nowrap=True))
        return self._add("code", html=Markup(html), folded=folded)

    def html(self) -> str:
        return _TEMPLATES.get_template("page.html").render(
            report=self, subtitle=_inline(self.subtitle), parts=self._parts()
        )

    def _parts(self) -> list[tuple[dict[str, Any] | None, list[dict[str, Any]]]]:
        """Each section with its blocks. What comes before the first section has None."""
        parts: list[tuple[dict[str, Any] | None, list[dict[str, Any]]]] = [(None, [])]
        for block in self.blocks:
            if block["kind"] == "section":
                parts.append((block, []))
            else:
                parts[-1][1].append(block)
        return parts

    def save(self, path: str | os.PathLike[str]) -> Path:
        path = Path(path)
        with staged(path.parent) as scratch:
            (scratch / path.name).write_text(self.html(), encoding="utf-8")
        return path

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{escape(self.html())}" style="width:100%;height:800px;border:0"></iframe>'

    @staticmethod
    def publish(build: Callable[[], "Report"]) -> None:
        """A script's command line: write `build()` to --out, named after the script."""
        script = Path(inspect.getfile(build))
        parser = argparse.ArgumentParser(
            description=re.split(r"\n\n", inspect.getdoc(inspect.getmodule(build)) or "")[0]
        )
        parser.add_argument("--out", type=Path, default=Path("lessons"), metavar="DIR", help="default: lessons")
        folder = parser.parse_args().out
        try:
            print(build().save(folder / f"{script.stem}.html"))
        except InputError as error:
            print(f"{script.name}: {error}", file=sys.stderr)
            raise SystemExit(2) from None
