"""The terms that a user asks for, and which of a table's columns they mean."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from bayesreg.common.errors import InputError
from bayesreg.tables.data import Data
from bayesreg.tables.names import find_column
from bayesreg.terms.products import Products
from bayesreg.terms.smooths import FEWEST_VALUES, MOST_CURVES, Smooth

# `smooth=True` gives each column fewer curves once they would add up to more than this.
CURVES_AFFORDED = 240
MOST_SMOOTHS = 120


@dataclass(frozen=True)
class Terms:
    """As `Regression` takes them: columns by name, or True for all that suit."""

    smooth: tuple[str, ...] | bool = ()
    interactions: tuple[tuple[str, str], ...] | bool = ()
    unpenalized: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.smooth or self.interactions or self.unpenalized)


def column_names(option: str, given: object, *, allow_all: bool = False) -> tuple[str, ...] | bool:
    """`given` as a tuple of names, so that a recipe stays a frozen value."""
    if given is True and allow_all:
        return True
    if given is None or given is False:
        return ()
    if isinstance(given, str):
        return (given,)
    if not isinstance(given, Iterable):
        raise InputError(f'{option} must be a list of column names, such as ["age"], not {given!r}.')
    return tuple(dict.fromkeys(map(str, given)))


def column_pairs(given: object) -> tuple[tuple[str, str], ...] | bool:
    """As `column_names`, for pairs."""
    if given is True:
        return True
    if given is None or given is False:
        return ()
    pairs = []
    for pair in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f'interactions must be True or a list of pairs, such as [("a", "b")], not {given!r}.')
        pairs.append((str(pair[0]), str(pair[1])))
    return tuple(pairs)


@dataclass(eq=False)
class Resolved:
    """The terms, learned from one set of training rows. Columns are given by their place in the table."""

    extras: list[Smooth | Products] = field(default_factory=list)
    free: set[int] = field(default_factory=set)
    own_scale: list[int] = field(default_factory=list)  # categories that are blocks
    slopes: list[int] = field(default_factory=list)  # columns whose slope varies by group


def resolve(terms: Terms, data: Data) -> Resolved:
    found = Resolved(free={_predictor(data, name, "unpenalized") for name in terms.unpenalized})
    _add_smooths(found, terms.smooth, data)
    _add_interactions(found, terms.interactions, data)
    return found


def _add_smooths(found: Resolved, smooth: tuple[str, ...] | bool, data: Data) -> None:
    if isinstance(smooth, bool):
        chosen = [index for index, column in enumerate(data.columns) if column.predictor]
        fewest = FEWEST_VALUES
    else:
        chosen = sorted({_predictor(data, name, "smooth") for name in smooth})
        fewest = 3
    curved = {}
    for index in chosen:
        x = data.values[:, index][~np.isnan(data.values[:, index])]
        distinct = len(np.unique(x))
        if data.columns[index].kind != "category":
            if distinct >= fewest:
                curved[index] = x
        elif distinct > 2 and index not in found.free:
            found.own_scale.append(index)
    if smooth is True and len(curved) > MOST_SMOOTHS:
        curved = {index: curved[index] for index in _most_related(list(curved), data)}
    curves = int(np.clip(CURVES_AFFORDED // max(len(curved), 1), 2, MOST_CURVES))
    found.extras += [Smooth.learn(index, x, curves) for index, x in curved.items()]


def _most_related(candidates: list[int], data: Data) -> list[int]:
    """The columns that correlate most with the target, by their value or by their distance from the mean."""
    x = data.values[:, candidates]
    z = np.nan_to_num((x - np.nanmean(x, axis=0)) / np.nanstd(x, axis=0))
    y = data.y - data.y.mean()
    strength = np.hypot(y @ z, y @ np.abs(z) / np.abs(z).std(axis=0))
    return sorted(candidates[place] for place in np.argsort(-strength, kind="stable")[:MOST_SMOOTHS])


def _add_interactions(found: Resolved, interactions: tuple[tuple[str, str], ...] | bool, data: Data) -> None:
    if isinstance(interactions, bool):
        among = [index for index, column in enumerate(data.columns) if column.predictor]
        blocks = [Products.of_all(among, data.columns, data.values, data.y)]
    else:
        blocks = []
        pairs = {frozenset(pair): pair for pair in (_pair(data, *names) for names in interactions)}
        for first, second in pairs.values():
            if data.groups in (first, second):
                found.slopes.append(second if first == data.groups else first)
            else:
                blocks.append(Products.of_pair(first, second, data.columns, data.values))
    found.extras += [block for block in blocks if len(block.pairs)]


def _pair(data: Data, first: str, second: str) -> tuple[int, int]:
    left = _predictor(data, first, "interactions", or_group=True)
    right = _predictor(data, second, "interactions", or_group=True)
    if left == right:
        raise InputError(f'"{first}" cannot interact with itself: for a curve, name it in smooth.')
    return left, right


def _predictor(data: Data, name: str, option: str, *, or_group: bool = False) -> int:
    names = [column.name for column in data.columns]
    try:
        name = find_column([*names, *(other for other in data.left_out if other not in names)], name)
    except InputError as error:
        raise InputError(f"In {option}, {error}") from None
    if name not in names:
        raise InputError(f'"{name}" cannot be in {option}: it was left out, because {data.left_out[name]}.')
    index = names.index(name)
    if not data.columns[index].predictor and not (or_group and index == data.groups):
        role = "the groups" if index == data.groups else "the time"
        raise InputError(f'"{name}" cannot be in {option}: it gives {role}, and is no predictor.')
    return index
