"""Which lessons there are, and in what order."""

import ast
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parents[1]


@dataclass(frozen=True)
class Entry:
    """A lesson's prose opens with its title, a blank line, and the question that it answers."""

    script: Path

    @property
    def number(self) -> int:
        return int(self.script.stem.partition("_")[0])

    @property
    def page(self) -> str:
        return f"{self.script.stem}.html"

    @property
    def prose(self) -> Path:
        return self.script.with_suffix(".md")

    @property
    def title(self) -> str:
        return self._parts()[0].removeprefix("# ")

    @property
    def question(self) -> str:
        return " ".join(self._parts()[1].split())

    @property
    def body(self) -> str:
        return self._parts()[2]

    def _parts(self) -> list[str]:
        if self.prose.exists():
            return self.prose.read_text(encoding="utf-8").split("\n\n", maxsplit=2)
        # A script that writes its own br.Report is listed by its name and its docstring.
        title = self.script.stem.partition("_")[2].replace("_", " ").capitalize()
        docstring = ast.get_docstring(ast.parse(self.script.read_text(encoding="utf-8")))
        return [title, docstring or "", ""]


def lessons(folder: Path = FOLDER) -> list[Entry]:
    return sorted(map(Entry, folder.glob("[0-9]*_*.py")), key=lambda entry: entry.number)
