"""Finding columns by name, and quoting names and cells in messages."""

import difflib
import unicodedata
from collections.abc import Collection, Sequence

import pandas as pd

from bayesreg.common.errors import InputError
from bayesreg.tables.cells import clean_name


def find_column(names: Sequence[str], wanted: str) -> str:
    """The name that `wanted` means: itself, else the one that differs only in letter case or stray spaces."""
    if wanted in names:
        return wanted
    matches = [name for name in names if folded(name) == folded(wanted)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f'column "{wanted}" could be {listed(matches)}: give its exact name')
    by_folded = {folded(name): name for name in names}
    if closest := difflib.get_close_matches(folded(wanted), by_folded, n=1):
        raise InputError(f'there is no column "{wanted}": did you mean "{by_folded[closest[0]]}"?')
    raise InputError(f'there is no column "{wanted}": the columns are {listed(names)}')


def find_positions(names: Sequence[str], wanted: str | Sequence[str]) -> list[int]:
    """Where the wanted columns are, each once, in the order asked for."""
    position = {name: j for j, name in enumerate(names)}
    asked = map(str, wanted) if isinstance(wanted, Collection) and not isinstance(wanted, str) else [str(wanted)]
    return list(dict.fromkeys(position[name if name in position else find_column(names, name)] for name in asked))


def match_names(wanted: Sequence[str], names: Sequence[str], optional: Collection[str]) -> list[int | None]:
    """Where a fit's columns are among the `names` of new rows; None for an optional one that is absent."""
    position = {name: j for j, name in enumerate(names)}
    claimed = set(wanted)
    spare = {folded(name): name for name in names if name not in claimed}
    absent = {name for name in wanted if name not in position and folded(name) not in spare}
    if needed := [name for name in wanted if name in absent and name not in optional]:
        others = f" (their other columns: {listed(list(spare.values()))})" if spare else ""
        raise InputError(f"the new rows have no column {listed(needed)}, which the fit uses: add or rename it{others}")
    return [
        None if name in absent else position[name if name in position else find_column(names, name)] for name in wanted
    ]


def folded(name: str) -> str:
    """What is left of a name or a label once letter case and stray spaces are set aside."""
    return unicodedata.normalize("NFKC", clean_name(name)).casefold()


def row_name(index: pd.Index, position: int, numbered: bool | None = None) -> str:
    """Rows are counted from 1 below the header, unless they have labels of their own."""
    if numbered is None:
        numbered = is_numbered(index)
    return f"data row {index[position] + 1}" if numbered else f"the row labelled {index[position]}"


def is_numbered(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def shortened(text: str) -> str:
    text = clean_name(text)
    return text if len(text) <= 40 else text[:39] + "…"


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f'"{name}"' for name in names[:most]) + more
