"""What the user said about the columns: which predict, which are labels, groups, time or weights, what is missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesreg.common.arrays import Array, Mask
from bayesreg.common.errors import InputError
from bayesreg.tables import hints
from bayesreg.tables.cells import Style, clean_name
from bayesreg.tables.data import Column
from bayesreg.tables.inputs import Table, as_target
from bayesreg.tables.names import find_column, find_positions, row_name
from bayesreg.tables.values import read_as

MOST_SPARE_COLUMNS = 12


@dataclass(frozen=True)
class Roles:
    predictors: list[int]  # positions in the table
    others: list[int]  # no predictors, but they are the groups or the time, or may turn out to be
    categorical: set[int]
    groups: str | None  # the column that the user named
    time: str | None
    seek_groups: bool
    seek_time: bool

    @classmethod
    def of(
        cls,
        table: Table,
        features: Sequence[str] | None,
        drop: Sequence[str],
        groups: str | None,
        time: str | None,
        weights: Any,
        categorical: Sequence[str],
    ) -> "Roles":
        names = table.names
        group_column = _named(names, "groups", groups)
        time_column = _named(names, "time", time)
        weight_column = find_positions(names, weights) if isinstance(weights, str) else []
        named = group_column + time_column + weight_column
        if len(set(named)) < len(named):
            raise InputError("one column cannot be two of the groups, the time and the weights: name one for each")

        barred = {*find_positions(names, drop), *group_column, *weight_column}
        wanted = range(table.width) if features is None else find_positions(names, features)
        predictors = [position for position in wanted if position not in barred]
        others = [position for position in group_column + time_column if position not in predictors]
        seek_groups = table.named and groups == "auto"
        seek_time = table.named and time == "auto"
        if (seek_groups or seek_time) and len(predictors) < len(names):
            others += _worth_a_look(table, {*predictors, *named})
        return cls(
            predictors=predictors,
            others=others,
            categorical={*find_positions(names, () if categorical is None else categorical), *group_column},
            groups=names[group_column[0]] if group_column else None,
            time=names[time_column[0]] if time_column else None,
            seek_groups=seek_groups,
            seek_time=seek_time,
        )


@dataclass(frozen=True)
class Missing:
    given: tuple[float | str, ...]  # codes and words that stand for a missing cell in any column
    seek_codes: bool
    seek_typos: bool

    @classmethod
    def of(cls, missing: Any) -> "Missing":
        """From "auto", from None or "none", or from one value or several."""
        if missing is None:
            missing = "none"
        values = [missing] if np.isscalar(missing) else list(missing)
        if values == ["auto"]:
            return cls((), seek_codes=True, seek_typos=True)
        if values in ([], ["none"]):
            return cls((), seek_codes=False, seek_typos=False)
        return cls(tuple(map(_code_or_word, values)), seek_codes=False, seek_typos=True)


def read_weights(weights: Any, table: Table, needed: Mask) -> Array:
    """A precision for each row of the table, from a column's name or a number a row. Rows not `needed` may lack one."""
    if isinstance(weights, str):
        name = find_column(table.names, weights)
        source = table.column(table.names.index(name))
    else:
        name, source = as_target(weights, table, "weights")
    values = read_as(source, Column(name, "number"), Style(), [], role="the weights' column")
    if (faulty := needed & ~(np.isfinite(values) & (values >= 0))).any():
        row = int(faulty.argmax())
        fault = "missing" if np.isnan(values[row]) else f"{values[row]:g}"
        raise InputError(f"the weight of {row_name(table.index, row)} is {fault}: weights are numbers of at least 0")
    if needed.any() and not values[needed].any():
        raise InputError("the weights are all zero: give some rows a weight above 0")
    return values


def weight_column(weights: Any, table: Table) -> Column | None:
    """The column that `weights` names, if it is a name, so that new rows can give theirs in the same way."""
    if not isinstance(weights, str):
        return None
    name = find_column(table.names, weights)
    return Column(name, "number", position=table.names.index(name), width=table.width, predictor=False)


def _worth_a_look(table: Table, taken: set[int]) -> list[int]:
    """Of the columns that are no predictors, a few that may be the groups or the time, or show which column is."""
    spare = {position: name for position, name in enumerate(table.names) if position not in taken}
    hinted = [position for position, name in spare.items() if hints.like_groups(name) or hints.like_time(name)]
    text = [position for position in spare if not table.numeric[position]]
    return list(dict.fromkeys([*hinted, *text, *spare]))[:MOST_SPARE_COLUMNS]


def _named(names: list[str], role: str, given: Any) -> list[int]:
    """The position of the column that `given` names, or nothing."""
    if not (given is None or isinstance(given, str | int)):
        raise InputError(f'{role} must be "auto", None or the name of a column of X: add the column to X and name it')
    if given in (None, "auto") or (given == "none" and given not in names):
        return []
    return find_positions(names, str(given))


def _code_or_word(value: Any) -> float | str:
    try:
        code = float(value)
    except (TypeError, ValueError):
        return clean_name(value)
    return code if not np.isnan(code) else "nan"
