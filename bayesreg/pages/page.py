"""One self-contained HTML page, composed from prose, formulas, figures, sliders, tables and code."""

import argparse
import inspect
import itertools
import math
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
type Block = dict[str, Any]  # its "kind", and what templates/page.html reads for that kind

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
    """One HTML page that needs no other file, for a screen, a phone and print. A notebook shows it.

    Each method adds a block and returns the page, so calls can be chained. Prose and captions are Markdown with
    $LaTeX$. HTML in them is shown, and never run.

    Args:
        title: The heading, shown as typed.
        subtitle: A line under it.

    Example:
        >>> import bayesreg as br
        >>> page = br.Report("Shrinkage", "What does λ do?")
        >>> page.section("The penalty").text("It is $w^2 / 2$.").save("shrinkage.html").name
        'shrinkage.html'
    """

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title = title
        self.subtitle = subtitle
        self.blocks: list[Block] = []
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
        """Start a numbered section.

        Args:
            title: Its heading.
            anchor: The name by which `[words](#anchor)` links to it.
            folded: Whether it stays shut until it, or a link to it, is clicked.

        Example:
            >>> import bayesreg as br
            >>> page = br.Report("Notes").section("Checks", anchor="checks", folded=True).text("All is well.")
        """
        number = self._next("section")
        return self._add("section", title=title, number=number, anchor=anchor or f"section-{number}", folds=folded)

    def heading(self, title: str, *, anchor: str | None = None) -> Self:
        """Add a smaller heading, inside a section.

        Args:
            title, anchor: As for `section`.

        Example:
            >>> import bayesreg as br
            >>> page = br.Report("Notes").section("Checks").heading("The sampling")
        """
        return self._add("heading", title=title, anchor=anchor)

    def text(self, markdown: str) -> Self:
        """Add prose.

        Args:
            markdown: Paragraphs, lists and formulas. Indentation that all lines share is removed.

        Example:
            >>> import bayesreg as br
            >>> page = br.Report("Notes").text("The **ridge** adds $w^2 / 2$ to the loss.")
        """
        return self._add("text", html=Markup(_MARKDOWN.render(textwrap.dedent(markdown))))

    def findings(self, *items: str, warning: bool = False) -> Self:
        """Add a boxed list of what was found.

        Args:
            items: A line of prose for each finding.
            warning: Whether the box has the colour of a warning.

        Example:
            >>> import bayesreg as br
            >>> page = br.Report("Notes").findings("The lasso keeps **3** columns.", "The ridge keeps all.")
        """
        return self._add("findings", entries=list(map(_inline, items)), warning=warning)

    def answer(self, question: str, *items: str, picture: Panels = ()) -> Self:
        """A few sentences under a small heading, with perhaps a picture beside them.

        Args:
            question: The heading.
            items: A line of prose for each sentence.
            picture: Panels, as for `figure`.

        Example:
            >>> import bayesreg as br
            >>> page = br.Report("Notes").answer("Which prior is better?", "Neither, on these rows.")
        """
        return self._add("answer", question=question, entries=list(map(_inline, items)), panels=self._svgs(picture))

    def exercises(self, *items: str) -> Self:
        """Add a section "Exercises", with a numbered list.

        Args:
            items: A line of prose for each exercise.

        Example:
            >>> import bayesreg as br
            >>> page = br.Report("Notes").exercises("What happens as λ grows without bound?")
        """
        return self.section("Exercises")._add("exercises", entries=list(map(_inline, items)))

    def figure(self, panels: Panels, caption: str) -> Self:
        """Add a numbered figure, as it is drawn now.

        Args:
            panels: Axes from `panel`, a matplotlib figure or an ArviZ plot; or a list of those, which stand side by
                side and stack on a phone.
            caption: A line of prose.

        Example:
            >>> import bayesreg as br
            >>> axes = br.panel("A line", "x", "y")
            >>> lines = axes.plot([0, 1], [0, 2])
            >>> page = br.Report("Notes").figure(axes, "It rises.")
        """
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
        """Add a figure with a slider. A frame is drawn now for each value, so the page needs no Python.

        Args:
            label: What the slider sets.
            values: Its stops.
            draw: From a value to its panels, as for `figure`, and a line of prose about them.
            caption: A line of prose about all the frames.
            start: The value that shows first, in print and without scripts. The default is the middle one.

        Example:
            >>> import bayesreg as br
            >>> def draw(slope):
            ...     axes = br.panel("A line", "x", "y", ylim=(0, 2))
            ...     axes.plot([0, 1], [0, slope])
            ...     return axes, f"It ends at {slope}."
            >>> page = br.Report("Notes").slider("slope", [1, 2], draw, "A steeper line ends higher.")
        """
        values = list(values)
        if not values:
            raise InputError(f'The slider "{label}" needs at least one value.')
        if start is not None and start not in values:
            raise InputError(f'The slider "{label}" cannot start at {start}, which is not among its values.')
        frames = []
        for value in values:
            panels, remark = draw(value)
            shown = number(value, trim=True) if isinstance(value, float) else str(value)
            frames.append({"value": shown, "panels": self._svgs(panels), "remark": _inline(remark)})
        first = len(values) // 2 if start is None else values.index(start)
        options = {"caption": _inline(caption), "number": self._next("figure", "slider")}
        return self._add("slider", label=label, frames=frames, start=first, **options)

    def table(self, table: pd.DataFrame, caption: str = "") -> Self:
        """Add a table. A wide one comes in parts, so that it prints whole.

        Args:
            table: Floats get three significant figures, and all else is shown as it is.
            caption: A line of prose.

        Example:
            >>> import bayesreg as br
            >>> X, y = br.load_example("diabetes")
            >>> page = br.Report("Notes").table(X.head(3), "The first three patients.")
        """
        parts = max(1, math.ceil(table.shape[1] / MOST_COLUMNS))
        *firsts, last = np.array_split(np.arange(table.shape[1]), parts)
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

    def code(self, *sources: str | Callable[..., Any], language: str = "python", folded: str | None = None) -> Self:
        """Add code, with its syntax in colour.

        Args:
            sources: Texts, or functions. Functions are shown by their source, folded under "The code behind this".
            language: Its name in Pygments.
            folded: Words to fold the code under.

        Example:
            >>> import bayesreg as br
            >>> page = br.Report("Notes").code("bayesreg report --example diabetes", language="sh")
        """
        texts = [
            textwrap.dedent(source if isinstance(source, str) else inspect.getsource(source)) for source in sources
        ]
        if not (folded or isinstance(sources[0], str)):
            folded = "The code behind this"
        html = highlight("\n\n".join(texts), get_lexer_by_name(language), HtmlFormatter(nowrap=True))
        return self._add("code", html=Markup(html), folded=folded)

    def html(self) -> str:
        """The whole page, as text.

        Example:
            >>> import bayesreg as br
            >>> "<h1>Notes</h1>" in br.Report("Notes").html()
            True
        """
        return _TEMPLATES.get_template("page.html").render(
            report=self, subtitle=_inline(self.subtitle), parts=self._parts()
        )

    def _parts(self) -> list[tuple[Block | None, list[Block]]]:
        """Each section with its blocks. What comes before the first section has None."""
        parts: list[tuple[Block | None, list[Block]]] = [(None, [])]
        for block in self.blocks:
            if block["kind"] == "section":
                parts.append((block, []))
            else:
                parts[-1][1].append(block)
        return parts

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page.

        Args:
            path: The file. Its folder is made if need be, and an earlier file stays whole if this fails.

        Returns:
            The path.

        Example:
            >>> import bayesreg as br
            >>> br.Report("Notes").save("pages/notes.html").exists()
            True
        """
        path = Path(path)
        with staged(path.parent) as scratch:
            (scratch / path.name).write_text(self.html(), encoding="utf-8")
        return path

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{escape(self.html())}" style="width:100%;height:800px;border:0"></iframe>'

    @staticmethod
    def publish(build: Callable[[], "Report"]) -> None:
        """Give a script a command line. It writes the page into `--out DIR`, under the script's own name.

        Args:
            build: Makes the page.

        Example:
            >>> import bayesreg as br
            >>> def main():
            ...     br.Report.publish(lambda: br.Report("Notes").text("A page."))
        """
        script = Path(inspect.getfile(build))
        docstring = inspect.getdoc(inspect.getmodule(build)) or ""
        parser = argparse.ArgumentParser(description=docstring.partition("\n\n")[0])
        parser.add_argument("--out", type=Path, default=Path("lessons"), metavar="DIR", help="default: lessons")
        folder = parser.parse_args().out
        try:
            print(build().save(folder / f"{script.stem}.html"))
        except InputError as error:
            print(f"{script.name}: {error}", file=sys.stderr)
            raise SystemExit(2) from None
