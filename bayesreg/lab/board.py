"""The part of the page that holds the panels. It stays in place while they change, and passes clicks to Python."""

from collections.abc import Callable
from pathlib import Path

from anywidget import AnyWidget
from traitlets import Unicode

from bayesreg.lab.points import Click


class Board(AnyWidget):
    """Set `html` to show it. Whatever a user wrote must be escaped in it."""

    _esm = Path(__file__).with_name("board.js").read_text("utf-8")
    html = Unicode().tag(sync=True)

    def __init__(self, on_click: Callable[[Click], None]) -> None:
        super().__init__()
        self.on_msg(lambda _widget, numbers, _buffers: on_click(Click(*map(float, numbers))))
