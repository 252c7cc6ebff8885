"""A report with what a lesson adds: links to its neighbours, folded answers, and buttons that choose a figure."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

import bayesreg as br
from course.contents import Entry, lessons

_LOADER = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
_PARTS: Any = jinja2.Environment(loader=_LOADER, autoescape=True, trim_blocks=True).get_template("parts.html").module


def _html(markdown: str) -> Markup:
    return br.Report("").text(markdown).blocks[0]["html"]


class Page(br.Report):
    def __init__(self, entry: Entry) -> None:
        super().__init__(entry.title, entry.question)
        course = lessons(entry.script.parent)
        place = course.index(entry)
        self.entry = entry
        self.previous = course[place - 1] if place > 0 else None
        self.following = course[place + 1] if place + 1 < len(course) else None
        self.head = _PARTS.head()
        self.brand = _PARTS.brand(entry, len(course), self.previous, self.following)

    def _next(self, *kinds: str) -> int:
        """A choice is numbered among the figures."""
        choices = sum("choice" in block for block in self.blocks) if "figure" in kinds else 0
        return super()._next(*kinds) + choices

    def question(self, heading: str, question: str, answer: str, command: str = "") -> None:
        self._add("text", html=_PARTS.question(heading, _html(question), _html(answer), command))

    def choice(self, label: str, options: Sequence[str], draw: Callable[[str], tuple[Any, str]], caption: str) -> None:
        """As `slider`, for options that have no order."""
        frames = []
        for option in options:
            panels, remark = draw(option)
            frames.append({"value": option, "panels": self._svgs(panels), "remark": _html(remark)})
        number = self._next("figure", "slider")
        html = _PARTS.choice(label, frames, number, _html(f"**Figure {number}.** {caption}"))
        self._add("text", html=html, choice=label)

    def finish(self, command: str) -> None:
        """Say how the page was made, and where to go next."""
        script = self.entry.script
        self.section("Run it yourself").text(
            f"The numbers and figures on this page come from `reports/{script.name}`, and the words from "
            f"`reports/{self.entry.prose.name}`. This command built it:"
        )
        self.code(command, language="sh")
        self.code(script.read_text(encoding="utf-8"), folded="The whole script, with its settings")
        self._add("text", html=_PARTS.onward(self.previous, self.following))
