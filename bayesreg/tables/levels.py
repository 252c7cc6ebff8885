"""A column of labels as codes: each row's index among the column's levels, NaN where its cell is empty."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from bayesreg.common.arrays import Array, Indices
from bayesreg.tables import cells
from bayesreg.tables.names import folded, shortened


def learn_levels(source: pd.Series, name: str, notes: list[str]) -> tuple[tuple[str, ...], Array]:
    """The levels, sorted, and the codes. Labels that are the same but for their spelling take the commonest one."""
    indices, labels = _distinct_labels(source)
    keys = [_gist(label) for label in labels]
    if len(set(keys)) == 1 and len(keys[0]) <= 2:  # in AA, Aa and aa the case is all there is
        keys = labels
    counts = np.bincount(indices[indices >= 0], minlength=len(labels))
    spelling: dict[str, str] = {}
    for j in np.argsort(-counts, kind="stable").tolist():
        spelling.setdefault(keys[j], labels[j])
    if respelt := [(label, spelling[key]) for label, key in zip(labels, keys, strict=True) if label != spelling[key]]:
        rare, usual = map(shortened, respelt[0])
        notes.append(
            f'labels of "{name}" that differ only in case or a final stop are one level, such as "{rare}" and "{usual}"'
        )
    levels = sorted(spelling.values())
    with suppress(ValueError):  # if they are all numbers, 2 comes before 10
        levels = sorted(levels, key=float)
    code = {level: j for j, level in enumerate(levels)}
    return tuple(levels), _spread(indices, [code[spelling[key]] for key in keys])


def encode_levels(source: pd.Series, levels: Sequence[str]) -> Array:
    """The codes of new rows. A level that the fit never saw gets the code len(levels)."""
    indices, labels = _distinct_labels(source)
    code = {level: j for j, level in enumerate(levels)}
    if unknown := [label for label in labels if label not in code]:
        plain = [_plain_spelling(level) for level in levels]
        sharing = Counter(plain)
        loosely = {spelling: j for j, spelling in enumerate(plain) if sharing[spelling] == 1}
        code |= {label: loosely.get(_plain_spelling(label), len(levels)) for label in unknown}
    return _spread(indices, [code[label] for label in labels])


def _distinct_labels(source: pd.Series) -> tuple[Indices, list[str]]:
    """Each row's index among the distinct labels, or -1 for an empty cell; and those labels as text."""
    if source.dtype.kind not in "iufM":
        source = pd.Series(cells.as_text(source), dtype="str")
    indices, distinct = source.factorize()
    return indices, [cells.clean_name(cells.cell_text(label)) for label in distinct.tolist()]


def _spread(indices: Indices, codes: list[int]) -> Array:
    return np.array([*codes, np.nan])[indices]  # the index -1 takes the NaN


def _plain_spelling(level: str) -> str | float:
    """Another reader may have turned the level "01" into 1, or "TRUE" into True."""
    try:
        return float(level)
    except ValueError:
        return _gist(level)


def _gist(label: str) -> str:
    """A label without its case, or a stop or comma after its last word. Other signs count, as in C++ and A-."""
    word = label.rstrip(".,;")
    return folded(word if word[-1:].isalpha() else label)
