"""A table once it is typed: numbers only, with what is needed to name its rows and columns again."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices, Mask
from bayesreg.common.errors import InputError
from bayesreg.tables.choices import ARGUMENTS, Coded, Suspect, sentences
from bayesreg.tables.names import row_name

type Kind = Literal["number", "category", "date"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind  # booleans are numbers 0 and 1; dates are encoded as days since 1970
    levels: tuple[str, ...] = ()
    position: int | None = None  # among the training input's columns, of which there were `width`
    width: int | None = None
    predictor: bool = True  # False for a column that only says which rows belong together, or their order in time
    missing: tuple[float | str, ...] = ()  # codes and words that stand for a missing cell, in new rows too
    duration: bool = False  # whether the numbers are lengths of time, in seconds


@dataclass(frozen=True, eq=False)
class Data:
    """The table as a fit sees it, which is `fit.data`. `choices` says in plain sentences how it came to be so.

    Attributes:
        columns: The predictors, and the column of the groups or the time.
        values: A number for each row and column. A category is its level's index, and NaN is a missing cell.
        y: The target of each row.
        target: The target's name.
        labels: The input's index labels of the rows that were kept.
        left_out: The reason for each column that is not used, by name.
        rows_dropped: How many rows were left out, for any reason.
        suspects: The cells that look mistyped, whose rows were left out.

    Example:
        >>> import bayesreg as br
        >>> X, y = br.load_example("diabetes")
        >>> br.Regression().fit(X.assign(clinic="north"), y).data.choices
        ['Left out "clinic": it is constant.']
    """

    columns: tuple[Column, ...]
    values: Array
    y: Array
    target: str
    labels: pd.Index
    left_out: dict[str, str]
    rows_dropped: int  # those that `why_dropped` does not account for had no target
    notes: tuple[str, ...]  # how the file and its cells were read
    logged: bool = False  # whether y is the logarithm of the user's target
    weights: Array | None = None  # (rows,), known precisions, all above 0
    groups: int | None = None  # which of `columns` holds each row's group: a category, no predictor, never missing
    time: int | None = None  # which of `columns` holds each row's time, never missing. Not set together with `groups`
    found: bool = False  # whether the groups or the time were found, not named by the user
    numbered: bool = False  # whether `labels` are just the rows' positions in the input
    why_dropped: dict[str, int] = field(default_factory=dict)  # "copy", "suspect", "time" or "weight" -> rows
    coded: tuple[Coded, ...] = ()  # codes that were taken for missing cells
    suspects: tuple[Suspect, ...] = ()
    weight_column: Column | None = None  # where the input held the weights, if it did. It is not among `columns`

    @property
    def size(self) -> int:
        """How many rows it has. A saved fit knows this even where it has not kept them."""
        return len(self.y)

    @property
    def response(self) -> str:
        """What y holds, as it is to be shown."""
        return f"log({self.target})" if self.logged else self.target

    @property
    def predictors(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.predictor)

    @property
    def binary(self) -> bool:
        """Whether the target holds just 0 and 1."""
        return not self.logged and bool(((self.y == 0) | (self.y == 1)).all())

    @property
    def choices(self) -> list[str]:
        """A plain sentence for each choice that was made in reading the table, the most important first."""
        return sentences(self, ARGUMENTS)

    def row_name(self, row: int) -> str:
        """One of these rows as the user knows it, whatever was dropped before it."""
        return row_name(self.labels, row, self.numbered)

    def with_log_target(self) -> "Data":
        if (self.y <= 0).any():
            row = self.row_name(int(np.argmax(self.y <= 0)))
            raise InputError(f'the target "{self.target}" is not above 0 in {row}, so it has no logarithm')
        return replace(self, y=np.log(self.y), logged=True)

    def take(self, rows: Indices) -> "Data":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=self.values[rows], y=self.y[rows], labels=self.labels[rows], weights=weights)

    def without(self, unwanted: Mask, reason: str) -> "Data":
        """The rows that the mask `unwanted` does not mark, with the others counted under `reason`."""
        if not (count := int(unwanted.sum())):
            return self
        counted = replace(self, rows_dropped=self.rows_dropped + count, why_dropped=self.why_dropped | {reason: count})
        return counted.take(np.flatnonzero(~unwanted))
