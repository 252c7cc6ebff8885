"""Rows that are not independent: groups, whose rows share an effect, and series, whose noise lingers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesreg.common.arrays import Array, Indices

NEW_GROUP = -1
# Months last 28 to 31 days. A gap this near to a whole number of steps is that many.
CALENDAR_SLACK = 0.11


@dataclass(frozen=True, eq=False)
class Grouping:
    """Row i of group g gains  effect[g, 0] + effect[g, 1:] . x_i[slopes],  with effect[g, r] ~ Normal(0, scale_r)."""

    column: int
    seen: Indices  # the levels that the training rows hold, sorted
    slopes: tuple[int, ...]  # the design columns whose weights vary by group

    @classmethod
    def learn(cls, column: int, codes: Array, slopes: tuple[int, ...]) -> "Grouping":
        return cls(column, np.unique(codes).astype(np.intp), slopes)

    def of(self, values: Array) -> Indices:
        """Each row's place among the groups seen, or NEW_GROUP."""
        codes = values[:, self.column]
        places = np.searchsorted(self.seen, codes).clip(max=len(self.seen) - 1)
        return np.where(self.seen[places] == codes, places, NEW_GROUP)

    def features(self, X: Array) -> Array:
        """What a group's effects multiply: 1, and each column with a varying slope."""
        return np.column_stack([np.ones(len(X)), X[:, list(self.slopes)]])


class Links(NamedTuple):
    """How the training rows follow one another in time."""

    order: Indices  # the rows, earliest first
    previous: Indices  # for each row, the one before it,
    gaps: Array  # and the steps since then: infinite for the first


@dataclass(frozen=True)
class Series:
    """Noise that is AR(1): at rows `gap` steps apart, its correlation is rho^gap."""

    column: int
    step: float  # the usual time between rows, in the column's units
    end: float  # the last training row's time

    @classmethod
    def learn(cls, column: int, times: Array) -> "Series":
        spacings = np.diff(np.unique(times[~np.isnan(times)]))
        step = float(np.quantile(spacings, 0.5, method="lower")) if len(spacings) else 1.0
        return cls(column, step, float(np.fmax.reduce(times)))

    def links(self, values: Array) -> Links:
        order = np.argsort(values[:, self.column], kind="stable")
        times = values[order, self.column]
        gaps = self._in_steps(np.diff(times, prepend=-np.inf))
        # Two rows at one time would have to share their noise exactly, so they are spread over a step.
        _, moment, counts = np.unique(times, return_inverse=True, return_counts=True)
        gaps = np.where(gaps == 0, 1 / counts[moment], gaps)
        place = np.argsort(order)
        return Links(order, np.roll(order, 1)[place], gaps[place])

    def ahead(self, values: Array) -> Array:
        """For new rows, the steps since the last training row; infinite for those that are not later."""
        since = values[:, self.column] - self.end
        return self._in_steps(np.where(since > 0, since, np.inf))

    def _in_steps(self, durations: Array) -> Array:
        steps = np.where(np.isnan(durations), np.inf, durations / self.step)
        whole = np.maximum(np.rint(steps), 1)
        return np.where(np.isclose(steps, whole, rtol=0, atol=CALENDAR_SLACK), whole, steps)


def stretches(times: Array) -> Indices:
    """Number n rows by sqrt(n) stretches of time, so that both the stretches' number and their length grow with n."""
    rows_before = np.searchsorted(np.sort(times), times)
    return np.unique(rows_before * np.ceil(np.sqrt(len(times))) // len(times), return_inverse=True)[1]


def carried_and_spread(rho: Array | float, gaps: Array) -> tuple[Array, Array]:
    """e_i = carried * e_before + spread * (new noise). The spread is 1 after one step, and grows with the gap."""
    carried = rho**gaps
    return carried, ((1 - carried**2) / (1 - rho**2)) ** 0.5
