"""A page that also keeps its figures by name, for `br.report(...).figures`."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesreg.pages.page import Report
from bayesreg.pages.style import finished


class Sheet(Report):
    def __init__(self, title: str, subtitle: str) -> None:
        super().__init__(title, subtitle)
        self.figures: dict[str, Figure] = {}

    def keep(self, panels: dict[str, Axes]) -> list[Figure]:
        self.figures |= {name: finished(axes) for name, axes in panels.items()}
        return [self.figures[name] for name in panels]

    def panels(self, panels: dict[str, Axes], caption: str) -> None:
        self.figure(self.keep(panels), caption)
