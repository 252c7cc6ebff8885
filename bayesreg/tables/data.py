"""A table once it is typed: numbers only, with what is needed to name its rows and columns again."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices
from bayesreg.common.errors import InputError
from bayesreg.tables.inputs import row_name

type Kind = Literal["number", "category", "date"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind  # booleans are numbers 0 and 1; dates are encoded as days since 1970
    levels: tuple[str, ...] = ()  # sorted
    position: int | None = None  # among the training input's columns, of which there were `width`
    width: int | None = None
    predictor: bool = True  # False for a column that only says which rows belong together, or their order in time


@dataclass(frozen=True, eq=False)
class Data:
    columns: tuple[Column, ...]
    values: Array  # (rows, columns); a category is its level's index; NaN is a missing cell
    y: Array  # (rows,), finite
    target: str
    labels: pd.Index  # the input's index labels of the rows kept
    left_out: dict[str, str]  # column name -> reason
    rows_dropped: int  # rows without a target
    notes: tuple[str, ...]
    logged: bool = False  # whether y is the logarithm of the user's target
    weights: Array | None = None  # (rows,), known precisions, all above 0
    groups: int | None = None  # which of `columns` holds each row's group: a category, and no predictor
    time: int | None = None  # which of `columns` holds each row's time. Never set together with `groups`

    @property
    def response(self) -> str:
        """What y holds, as it is to be shown."""
        return f"log({self.target})" if self.logged else self.target

    @property
    def predictors(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.predictor)

    def with_log_target(self) -> "Data":
        if (self.y <= 0).any():
            row = row_name(self.labels, int(np.argmax(self.y <= 0)))
            raise InputError(f'the target "{self.target}" is not above 0 in {row}, so it has no logarithm')
        return replace(self, y=np.log(self.y), logged=True)

    def take(self, rows: Indices) -> "Data":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=self.values[rows], y=self.y[rows], labels=self.labels[rows], weights=weights)
