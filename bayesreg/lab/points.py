"""The points that the lab fits: a sample or two columns of a table, and what clicks add to them or take away."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, subsample
from bayesreg.common.errors import InputError
from bayesreg.lab.settings import World
from bayesreg.tables import choices
from bayesreg.tables.columns import prepare
from bayesreg.tables.reading import read_table

FEWEST_POINTS = 3
MOST_POINTS = 1000  # more would only blacken the chart, and slow the answer


class Click(NamedTuple):
    """A place on a chart, and how far from it a point counts as hit. All are in the data's units."""

    x: float
    y: float
    x_reach: float
    y_reach: float


@dataclass(frozen=True, eq=False)
class Points:
    x: Array
    y: Array
    span: tuple[float, float]  # of x, on the charts
    world: World | None = None  # None for a table, whose truth nobody knows
    x_name: str = "x"
    y_name: str = "y"
    notes: tuple[str, ...] = ()

    def after(self, clicks: Iterable[Click]) -> "Points":
        """Each click removes the point that it hits, or else adds one."""
        points = self
        for click in clicks:
            points = points._clicked(click)
        return points

    def _clicked(self, click: Click) -> "Points":
        distances = np.hypot((self.x - click.x) / click.x_reach, (self.y - click.y) / click.y_reach)
        nearest = distances.argmin()
        if distances[nearest] > 1:
            x = np.append(self.x, np.clip(click.x, *self.span))
            return replace(self, x=x, y=np.append(self.y, click.y))
        if len(self.x) <= FEWEST_POINTS:
            return self
        return replace(self, x=np.delete(self.x, nearest), y=np.delete(self.y, nearest))


def sample(world: World, seed: int) -> Points:
    """With the same seed, more rows keep the earlier ones, and more noise moves each further the same way."""
    X, y = world.simulation().sample(world.rows, seed)
    return Points(X[:, 0], y, (0.0, 1.0), world)


def read_upload(name: str, contents: bytes) -> pd.DataFrame:
    """A file that the browser sent, as its columns of numbers. Dates count as numbers, in years."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table"  # the format is told from the contents, so the sender's name is never a path
        path.write_bytes(contents)
        try:
            table = read_table(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
    for column in table.select_dtypes(["datetime", "datetimetz"]):
        dates = table[column].dt.tz_localize(None)
        table[column] = 1970 + (dates - pd.Timestamp("1970")) / pd.Timedelta(days=365.2425)
    numbers = table.select_dtypes("number")
    if numbers.shape[1] < 2:
        raise InputError(f"{name}: the lab needs two columns of numbers or dates, and found {numbers.shape[1]}.")
    return numbers


def from_table(table: pd.DataFrame, x_name: str, y_name: str) -> Points:
    """The rows that have both columns, typed as any fit would type them."""
    if x_name == y_name:
        raise InputError(f'x and y are both "{x_name}": choose two different columns.')
    data = prepare(table[[x_name]], table[y_name], features=[x_name], groups=None, time=None)
    if data.columns[0].kind != "number":
        raise InputError(f'"{x_name}" holds labels, not amounts: choose another column for x.')
    known = np.isfinite(data.values[:, 0])
    x = data.values[known, 0]
    y = data.y[known]
    if len(x) < FEWEST_POINTS:
        raise InputError(f'The lab needs {FEWEST_POINTS} rows with both "{x_name}" and "{y_name}", and found {len(x)}.')

    notes = choices.sentences(data, choices.FLAGS)
    if not known.all():
        notes.append(f'Rows without "{x_name}" are left out: {(~known).sum():,}.')
    if len(x) > MOST_POINTS:
        notes.append(f"The lab uses {MOST_POINTS:,} of the {len(x):,} rows, picked at random.")
    kept = subsample(len(x), MOST_POINTS)
    span = (float(x[kept].min()), float(x[kept].max()))
    return Points(x[kept], y[kept], span, None, x_name, y_name, tuple(notes))
