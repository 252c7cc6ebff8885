"""What was decided on the user's behalf: the facts, and a sentence for each."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayesreg.common.words import count, number
from bayesreg.tables.names import listed

if TYPE_CHECKING:
    from bayesreg.tables.data import Data

MOST_OF_A_KIND = 8
# How a choice is overruled, in Python and on the command line.
ARGUMENTS = {"copies": 'copies="weigh"', "missing": "missing=None", "groups": "groups=None", "time": "time=None"}
FLAGS = {"copies": "--copies weigh", "missing": "--missing none", "groups": "--groups none", "time": "--time none"}
DROPPED = {
    "copy": "Left out {rows}: exact copies of other rows, which are no fresh evidence ({copies} keeps them).",
    "target": "Left out {rows} without a target.",
    "time": "Left out {rows} without a time.",
    "weight": "Left out {rows} of weight 0.",
}


@dataclass(frozen=True)
class Coded:
    """The cells of one column that hold a code for "missing", such as -999."""

    column: str
    codes: tuple[float, ...]
    cells: int


@dataclass(frozen=True)
class Suspect:
    """A cell that looks mistyped, and what it does to a least-squares fit."""

    row: str
    column: str
    value: float
    low: float  # the range of the column's other values
    high: float
    with_row: float  # the column's slope or, for a cell of the target, the noise sd
    without_row: float
    date: bool = False  # whether the values are days since 1970


def sentences(data: "Data", options: dict[str, str]) -> list[str]:
    """In the order in which they change how a result is to be read. `options` is `ARGUMENTS` or `FLAGS`."""
    lines = _first_few([_suspect(suspect, data.target, options) for suspect in data.suspects])
    lines += _structure(data, options)
    lines += _codes(data, options)
    dropped = data.why_dropped | {"target": data.rows_dropped - sum(data.why_dropped.values())}
    for why, text in DROPPED.items():
        if dropped.get(why):
            lines.append(text.format(rows=count(dropped[why], "row"), **options))
    lines += _left_out(data)
    lines += _first_few([f"{note[0].upper()}{note[1:]}." for note in data.notes])
    return lines


def _suspect(suspect: Suspect, target: str, options: dict[str, str]) -> str:
    result = "the noise sd" if suspect.column == target else "the column's slope"
    if suspect.date:
        value, low, high = (str(np.datetime64(int(days), "D")) for days in (suspect.value, suspect.low, suspect.high))
    else:
        value = f"{suspect.value:.12g}"
        low, high = (number(bound, trim=True) for bound in (suspect.low, suspect.high))
    return (
        f'{suspect.row[0].upper()}{suspect.row[1:]} holds {value} in "{suspect.column}", which looks mistyped: the '
        f"rest lie from {low} to {high}. The row is left out ({options['missing']} keeps it). By least squares "
        f"{result} is {number(suspect.without_row)} without it, and {number(suspect.with_row)} with it."
    )


def _structure(data: "Data", options: dict[str, str]) -> list[str]:
    if data.groups is not None:
        column = data.columns[data.groups]
        groups = count(len(column.levels), "group")
        why = f": rows of one group are more alike than the predictors explain ({options['groups']} ignores this)"
        return [f'The rows come in {groups}, by "{column.name}"{why if data.found else ""}.']
    if data.time is not None:
        why = f": rows close in time are more alike than the predictors explain ({options['time']} ignores this)"
        return [f'The rows are a series in time, by "{data.columns[data.time].name}"{why if data.found else ""}.']
    return []


def _codes(data: "Data", options: dict[str, str]) -> list[str]:
    by_codes = defaultdict(list)
    for coded in data.coded:
        by_codes[coded.codes].append(coded)
    lines = []
    for codes, found in by_codes.items():
        values = " or ".join(f"{code:.12g}" for code in codes)
        cells = count(sum(coded.cells for coded in found), "cell")
        columns = listed([coded.column for coded in found])
        lines.append(f"The code {values} is taken as missing, in {cells} of {columns} ({options['missing']} keeps it).")
    return _first_few(lines)


def _left_out(data: "Data") -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in data.left_out.items():
        by_reason[reason].append(name)
    lines = []
    for reason, names in by_reason.items():
        why = reason.replace("it ", "each ", 1) if len(names) > 1 and reason.startswith("it ") else reason
        lines.append(f"Left out {listed(names)}: {why}.")
    return _first_few(lines)


def _first_few(lines: list[str]) -> list[str]:
    if len(lines) <= MOST_OF_A_KIND + 1:
        return lines
    return [*lines[:MOST_OF_A_KIND], f"There are {len(lines) - MOST_OF_A_KIND:,} more like these."]
