"""Where an ensemble's data sets come from: a known truth, or resamples of a real table.

Data sets are drawn in the calling process, from streams that depend on the seed alone. So every prior sees the same
ones, and no result depends on how many workers fit them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesreg.common.arrays import Array, Indices, subsample
from bayesreg.common.errors import InputError, require_count, require_positive
from bayesreg.studies.splits import Bootstrap
from bayesreg.tables.columns import prepare
from bayesreg.tables.data import Column, Data


@dataclass(frozen=True, eq=False)
class Batch:
    """Data sets along the first axis, each with fresh noisy `targets` at the test points."""

    values: Array
    y: Array
    targets: Array
    # A resample comes in a batch of its own, with its table and the rows of the original that it took.
    table: Data | None = None
    rows: Indices | None = None


@dataclass(frozen=True, eq=False)
class Ensemble:
    """`reference` is what fits are compared with at the test `points`: the truth, or else the observed targets."""

    columns: tuple[Column, ...]
    points: Array
    reference: Array
    n: int
    batches: Callable[[int], Iterator[Batch]]
    noise_variance: Array | None  # None where the truth is unknown
    population: float  # how many points there are to score: where only some are, that adds Monte Carlo error
    table_rows: Indices | None = None
    weights: Array | None = None  # the known precisions at the points

    def data(self, values: Array, y: Array) -> Data:
        labels = pd.RangeIndex(len(y))
        return Data(self.columns, values, y, "y", labels, left_out={}, rows_dropped=0, notes=())


@dataclass(frozen=True, eq=False)
class Simulation:
    """y = truth(X) + Normal(0, noise): a source of data sets whose truth is known, for `decompose`.

    Args:
        truth: A function from an (n, d) array to its n true values.
        inputs: A function `inputs(rng, n)` that draws an (n, d) array. Or a fixed array, which is then also where
            fits are scored.
        noise: The noise's sd, or a function of X that gives one for each row.

    Example:
        >>> import bayesreg as br
        >>> import numpy as np
        >>> sine = br.Simulation(lambda X: np.sin(6 * X[:, 0]), lambda rng, n: rng.uniform(size=(n, 1)), noise=0.3)
        >>> result = br.decompose(br.Regression(basis=br.Spline(6)), sine, datasets=10)
        >>> round(float(result["noise"]), 2)
        0.09
    """

    truth: Callable[[Array], ArrayLike]
    inputs: Any
    noise: float | Callable[[Array], ArrayLike]

    def __post_init__(self) -> None:
        if not callable(self.truth):
            raise InputError("truth must be a function from an (n, d) array to n values.")
        if not callable(self.noise):
            require_positive("noise", self.noise, zero=True)

    def _draw_inputs(self, rng: np.random.Generator, n: int, count: int) -> Array:
        drawn = [self.inputs(rng, n) for _ in range(count)] if callable(self.inputs) else [self.inputs] * count
        try:
            X = np.array(drawn, dtype=float)
        except (TypeError, ValueError):
            raise InputError("inputs must give an array of numbers, of the same shape each time.") from None
        if X.ndim not in (2, 3) or X.shape[1] != n or not np.isfinite(X).all():
            raise InputError(f"inputs must give a finite array of {n} rows, but gave shape {X.shape[1:]}.")
        return X.reshape(count, n, -1)

    def _at(self, name: str, X: Array) -> Array:
        """The truth or the noise sd at a stack of data sets."""
        function = getattr(self, name)
        if not callable(function):
            return np.full(X.shape[:-1], float(function))
        rows = X.reshape(-1, X.shape[-1]) if callable(self.inputs) else X[0]
        values = np.asarray(function(rows.copy()), dtype=float)
        if values.size != len(rows) or not np.isfinite(values).all():
            raise InputError(f"{name}(X) must give one finite number for each of {len(rows)} rows, not {values.shape}.")
        return np.broadcast_to(values.reshape(-1, X.shape[1]), X.shape[:-1])

    def _rows(self, n: int | None) -> int:
        fixed = None if callable(self.inputs) else len(self.inputs)
        if fixed and n not in (None, fixed):
            raise InputError(
                f"The fixed inputs have {fixed} rows, so n cannot be {n}: leave it out, or draw the inputs."
            )
        n = (fixed or 25) if n is None else n
        require_count("n", n, least=2)
        return n

    def sample(self, n: int | None = None, seed: int = 0) -> tuple[Array, Array]:
        """Draw one data set.

        Args:
            n: Its rows; by default 25, or those of the fixed inputs.
            seed: It is the first of the data sets that `decompose` draws with this seed.

        Returns:
            X and y.

        Example:
            >>> import bayesreg as br
            >>> line = br.Simulation(lambda X: X[:, 0], lambda rng, n: rng.normal(size=(n, 2)), noise=1)
            >>> X, y = line.sample(40)
            >>> X.shape, y.shape
            ((40, 2), (40,))
        """
        batch = next(self.ensemble(n, datasets=1, test_points=2, seed=seed).batches(1))
        return batch.values[0], batch.y[0]

    def ensemble(self, n: int | None, datasets: int, test_points: int, seed: int) -> Ensemble:
        rows = self._rows(n)
        streams = np.random.SeedSequence(seed).spawn(4)
        drawn = callable(self.inputs)
        points = self._draw_inputs(np.random.default_rng(streams[0]), test_points if drawn else rows, count=1)
        if drawn:  # in order, for plotting
            points = points[:, np.argsort(points[0, :, 0], kind="stable")]
        truth = self._at("truth", points)[0]
        sd = self._at("noise", points)[0]

        def batches(size: int) -> Iterator[Batch]:
            inputs, noise, test_noise = map(np.random.default_rng, streams[1:])
            for start in range(0, datasets, size):
                count = min(size, datasets - start)
                X = self._draw_inputs(inputs, rows, count)
                y = self._at("truth", X) + self._at("noise", X) * noise.standard_normal((count, rows))
                targets = test_noise.standard_normal((count, len(truth)))
                targets *= sd
                targets += truth
                yield Batch(X, y, targets)

        columns = tuple(Column(f"x{index + 1}", "number") for index in range(points.shape[-1]))
        return Ensemble(columns, points[0], truth, rows, batches, sd**2, population=np.inf if drawn else rows)


class Resampling:
    """A real table, for `decompose`. Data sets are bootstrap resamples, each scored on the rows that it left out.

    Groups are drawn whole, and a series in blocks of time.

    Args:
        X: The predictors, as for `fit`.
        y: The target, as for `fit`.
        options: How to read the table, as for `fit`: `groups`, `time`, `weights`, `categorical` and the rest.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> result = br.decompose(br.Regression(), br.Resampling(X, y), datasets=10)
        >>> bool(result["variance"] < result["bias2_plus_noise"])
        True
    """

    def __init__(self, X: Any, y: Any = None, **options: Any) -> None:
        self.data = X if isinstance(X, Data) else prepare(X, y, keep_constant=True, **options)

    def ensemble(self, n: int | None, datasets: int, test_points: int, seed: int) -> Ensemble:
        total = len(self.data.y)
        size = total if n is None else n
        require_count("n", size, least=2)
        if size > 2 * total:
            raise InputError(f"Resamples of {size:,} would leave out too few of the {total:,} rows: lower n.")
        bootstrap = Bootstrap(self.data)
        scored = subsample(total, test_points, seed)
        observed = self.data.y[scored]

        def batches(_: int) -> Iterator[Batch]:
            """Groups differ in size, and so do their resamples, which therefore cannot be stacked."""
            rng = np.random.default_rng(seed)
            for _ in range(datasets):
                table, rows = bootstrap.draw(size, rng)
                yield Batch(table.values[None], table.y[None], observed[None], table, rows)

        return Ensemble(
            bootstrap.data.columns,
            bootstrap.strangers(scored),
            observed,
            size,
            batches,
            noise_variance=None,
            population=total,
            table_rows=scored,
            weights=None if self.data.weights is None else self.data.weights[scored],
        )
