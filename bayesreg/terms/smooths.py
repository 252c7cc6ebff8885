"""A smooth: one column's departure from its straight line, with a prior that prefers gentle curves.

    f(x) = sum_k c_k B_k(x),      c_(k-1) - 2 c_k + c_(k+1) ~ Normal(0, scale)

The B_k are cubic B-splines with knots at quantiles, so the penalty on second differences (Eilers & Marx 1996) is one
on curvature. That prior is a plain ridge on a few fixed curves, the first of which bends once, the next twice, and so
on. Those curves are the smooth's features. Beyond the training range they stay level, and only the line goes on.
"""

from dataclasses import dataclass

import numpy as np

from bayesreg.common.arrays import Array, subsample
from bayesreg.tables.data import Column
from bayesreg.terms.bases import Spline

SPLINES = 12
MOST_ROWS = 5000  # from which the curves are learned
MOST_CURVES = 8  # the rest hold about a thousandth of the prior's variance
FEWEST_VALUES = 5  # for `smooth=True`


@dataclass(frozen=True, eq=False)
class Smooth:
    column: int
    spline: Spline
    curves: Array  # (splines, features): each feature as a mix of the B-splines

    @classmethod
    def learn(cls, column: int, x: Array, most_curves: int = MOST_CURVES) -> "Smooth":
        """`x` holds the column's training values, of which at least three must differ."""
        spline = Spline(SPLINES).learn(x)
        if len(x) > MOST_ROWS:
            x = np.concatenate([x[subsample(len(x), MOST_ROWS)], [x.min(), x.max()]])
        at_rows = spline(x)
        shapes = _without_line(_prior_shapes(), spline, at_rows)
        _, sizes, directions = np.linalg.svd(at_rows @ shapes, full_matrices=False)
        count = min(most_curves, int((sizes > 1e-6 * sizes[0]).sum()))
        curves = shapes @ directions[:count].T
        # A singular vector's sign is arbitrary. Fixing it keeps a seed's draws the same in any units.
        return cls(column, spline, curves * np.where(curves[0] < 0, -1, 1))

    @property
    def sources(self) -> tuple[Array, Array]:
        """For each feature, the table column that it comes from, and -1 for the second one that it lacks."""
        count = self.curves.shape[1]
        return np.full(count, self.column), np.full(count, -1)

    def names(self, columns: tuple[Column, ...]) -> list[str]:
        return [f"{columns[self.column].name}: curve {k + 1}" for k in range(self.curves.shape[1])]

    def __call__(self, values: Array) -> Array:
        return self.spline(values[..., self.column]) @ self.curves


def _prior_shapes() -> Array:
    """T, such that c = T u has the prior above when the u are independent."""
    second_differences = np.diff(np.eye(SPLINES), n=2, axis=0)
    bends = np.linalg.pinv(second_differences)
    # Evenly rising c cost nothing, yet where the knots are uneven they are a curve: x's rank, a kind of log.
    rise = np.linspace(-1, 1, SPLINES)
    rise *= np.linalg.norm(bends) / np.linalg.norm(rise)
    return np.column_stack([bends, rise])


def _without_line(shapes: Array, spline: Spline, at_rows: Array) -> Array:
    """The shapes less their least-squares lines, which the plain columns already hold."""
    # B-splines add up to 1, and to x when each is weighted by the mean of its inner knots.
    positions = np.convolve(spline.knots[1:-1], np.ones(3) / 3, mode="valid")
    line = np.column_stack([np.ones(SPLINES), (positions - positions.mean()) / positions.std()])
    return shapes - line @ np.linalg.lstsq(at_rows @ line, at_rows @ shapes)[0]
