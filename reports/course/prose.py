"""From a lesson's prose and its computing to its page.

The prose is Markdown with $LaTeX$, and a Jinja template: `{{ run.noise }}` is replaced by what the lesson computed.
"""

import argparse
import inspect
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

import bayesreg as br
from course import settings, words
from course.contents import Entry
from course.drawing import Frame
from course.page import Page

# Marks in the rendered prose: where a block goes, and where an answer or a caption begins.
BLOCK = "\ue000"
DIVIDER = "\ue001"
BETWEEN_TEXTS = re.compile(rf"^(## .+|{BLOCK}\d+)$", re.MULTILINE)


class Blocks:
    """What the prose can call on. Each call leaves a mark in the text, and its block is put there afterwards."""

    def __init__(self, page: Page, lesson: type) -> None:
        self.page = page
        self.lesson = lesson
        self.waiting: list[Callable[[], Any]] = []
        self.exercises: list[dict[str, Any]] = []

    def _mark(self, add: Callable[..., Any], *arguments: Any, **options: Any) -> str:
        self.waiting.append(partial(add, *arguments, **options))
        return f"\n{BLOCK}{len(self.waiting) - 1}\n"

    def figure(self, panels: Any, caller: Callable[[], str]) -> str:
        return self._mark(self.page.figure, panels, caller())

    def table(self, table: pd.DataFrame, caller: Callable[[], str]) -> str:
        return self._mark(self.page.table, table, caller())

    def code(self, name: str) -> str:
        """A function of the script, so that what is shown is what was run. Its type hints would only distract."""
        function = getattr(inspect.getmodule(self.lesson), name)
        _, body = inspect.getsource(function).split(":\n", maxsplit=1)
        arguments = ", ".join(inspect.signature(function).parameters)
        return self._mark(self.page.code, f"def {name}({arguments}):\n{body}")

    def slider(
        self, label: str, stops: Sequence[Any], draw: Callable[[Any], Frame], caller: Any, start: Any = None
    ) -> str:
        return self._control(self.page.slider, label, stops, draw, caller, start=start)

    def choice(self, label: str, options: Sequence[str], draw: Callable[[Any], Frame], caller: Any) -> str:
        return self._control(self.page.choice, label, options, draw, caller)

    def _control(self, add: Any, label: str, stops: Sequence[Any], draw: Any, caller: Any, **options: Any) -> str:
        """The body of the call is the line under each frame, then `{{ caption }}`, then the caption."""
        frames = {}
        for stop in stops:
            panels, numbers = draw(stop)
            remark, caption = caller(numbers).split(DIVIDER)
            frames[stop] = (panels, remark.strip())
        return self._mark(add, label, stops, frames.get, caption.strip(), **options)

    def predict(self, caller: Callable[[], str]) -> str:
        """The body of the call is the question, then `{{ answer }}`, then the answer."""
        return self._mark(self.page.question, "Predict first", *caller().split(DIVIDER))

    def exercise(self, caller: Callable[[Any, Any], str], **changes: Any) -> str:
        """As `predict`. The body is given the lesson with its usual settings, and with the exercise's."""
        self.exercises.append(changes)
        old = settings.with_settings(self.lesson, {})
        new = settings.with_settings(self.lesson, changes)
        question, answer = caller(old, new).split(DIVIDER)
        heading = f"Exercise {self.page.entry.number}.{len(self.exercises)}"
        to_run = command(self.page.entry, changes) if changes else ""
        return self._mark(self.page.question, heading, question, answer, to_run)


def command(entry: Entry, changes: dict[str, Any]) -> str:
    options = [f"--set {name}={value}" for name, value in changes.items()]
    return " ".join([f"./run python reports/{entry.script.name}", *options])


def write(lesson: type, changes: dict[str, Any]) -> Blocks:
    """Run the lesson with those settings changed. The result has its `page`, and the settings of its `exercises`."""
    entry = Entry(Path(inspect.getfile(lesson)).resolve())
    page = Page(entry)
    blocks = Blocks(page, lesson)
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, finalize=words.shown)
    environment.filters |= {"percent": words.percent, "digits": words.shown, "counted": words.counted}
    names = {name: getattr(blocks, name) for name in vars(Blocks) if not name.startswith("_")}
    names |= {"change": words.change, "versus": words.versus, "percent": words.percent}
    names |= {"answer": DIVIDER, "caption": DIVIDER, "run": settings.with_settings(lesson, changes)}

    for part in BETWEEN_TEXTS.split(environment.from_string(entry.body).render(names)):
        if part.startswith("## "):
            page.section(part.removeprefix("## "))
        elif part.startswith(BLOCK):
            blocks.waiting[int(part.removeprefix(BLOCK))]()
        elif part.strip():
            page.text(part)
    page.finish(command(entry, changes))
    return blocks


def publish(lesson: type) -> None:
    """A lesson's command line."""
    script = Path(inspect.getfile(lesson))
    usual = ", ".join(f"{name}={value}" for name, value in vars(lesson()).items())
    parser = argparse.ArgumentParser(description=inspect.getdoc(inspect.getmodule(lesson)))
    parser.add_argument("--out", type=Path, default=Path("lessons"), metavar="DIR", help="default: lessons")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help=f"default: {usual}")
    arguments = parser.parse_args()
    try:
        page = write(lesson, settings.parse(lesson, arguments.set)).page
        print(page.save(arguments.out / f"{script.stem}.html"))
    except br.InputError as error:
        print(f"{script.name}: {error}", file=sys.stderr)
        raise SystemExit(2) from None
