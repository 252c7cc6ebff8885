"""What ties rows together: the groups that they come in, or their order in time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array
from bayesreg.common.errors import InputError
from bayesreg.tables.cells import MISSING_WORDS
from bayesreg.tables.data import Data
from bayesreg.tables.groups import find_groups
from bayesreg.tables.levels import learn_levels
from bayesreg.tables.roles import Roles
from bayesreg.tables.series import find_time


def with_structure(data: Data, roles: Roles, low: Array, high: Array) -> Data:
    """The data with its groups or its time set. With both, the groups decide. `low` and `high` bound the columns."""
    names = [column.name for column in data.columns]
    groups = None if roles.groups is None else names.index(roles.groups)
    time = None if roles.time is None else names.index(roles.time)
    if roles.seek_groups:
        declared = {column.name for column in data.columns if column.position in roles.categorical}
        groups = find_groups(data, low, high, barred=declared | {roles.time or ""})
    if groups is not None:
        if time is not None:
            note = f'the groups decide which rows are alike, so "{roles.time}" is not used as the time'
            data = replace(data, notes=(note, *data.notes))
        return replace(_with_groups(data, groups), found=roles.seek_groups)
    if roles.seek_time:
        time = find_time(data)
    if time is not None:
        return replace(_with_time(data, time), found=roles.seek_time)
    return data


def _with_groups(data: Data, j: int) -> Data:
    """Column j as the groups. A row whose group is missing is a group of its own."""
    column = data.columns[j]
    codes = data.values[:, j]
    if column.kind == "category":
        levels = column.levels
    else:
        levels, codes = learn_levels(pd.Series(codes), column.name, [])
    unknown = [code for code, level in enumerate(levels) if level.lower() in MISSING_WORDS]
    alone = np.isnan(codes) | np.isin(codes, unknown)
    used, codes[~alone] = np.unique(codes[~alone], return_inverse=True)
    codes[alone] = len(used) + np.arange(alone.sum())
    data.values[:, j] = codes
    levels = (*(levels[int(code)] for code in used), *(f"(missing {k + 1})" for k in range(alone.sum())))
    if len(levels) < 2:
        raise InputError(f'"{column.name}" puts every row in one group: name a column that has several')
    columns = list(data.columns)
    columns[j] = replace(column, kind="category", levels=levels, predictor=False)
    return replace(data, columns=tuple(columns), groups=j, left_out=_others(data.left_out, column.name))


def _with_time(data: Data, j: int) -> Data:
    column = data.columns[j]
    if column.levels:
        raise InputError(f'the time "{column.name}" must hold dates or numbers, not labels like "{column.levels[0]}"')
    times = data.values[:, j]
    if not np.fmin.reduce(times) < np.fmax.reduce(times):
        raise InputError(f'the time "{column.name}" is empty or the same in every row: name a column that varies')
    data = data.without(np.isnan(times), "time")
    return replace(data, time=j, left_out=_others(data.left_out, column.name))


def _others(left_out: dict[str, str], name: str) -> dict[str, str]:
    return {other: reason for other, reason in left_out.items() if other != name}
