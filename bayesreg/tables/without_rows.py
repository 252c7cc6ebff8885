"""What can be said of a table without giving away any of its rows."""

import re
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from bayesreg.common.errors import InputError
from bayesreg.common.words import count
from bayesreg.tables.data import Data
from bayesreg.tables.inputs import binary_note

NO_ROWS = (
    "This needs the training rows, and the fit was saved without them: "
    "fit it again, and save it with rows=True (or --keep-rows)."
)


class _Absent:
    """An attribute that says why it is not there, to whatever asks for it."""

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        raise InputError(NO_ROWS)

    def __set__(self, instance: object, value: object) -> None:
        pass


@dataclass(frozen=True, eq=False, repr=False)
class DataWithoutRows(Data):
    """Its `weights` are empty where the table had any."""

    row_count: int = 0
    values = y = labels = _Absent()

    @classmethod
    def of(cls, data: Data) -> "DataWithoutRows":
        if isinstance(data, DataWithoutRows):
            return data
        notes = [note for note in data.notes if not _quotes_a_cell(note, data)]
        if data.suspects:
            notes.insert(0, f"left out {count(len(data.suspects), 'row')} with a cell that looks mistyped")
        reasons = {name: re.sub(r',? (such as|like) ".*', "", reason) for name, reason in data.left_out.items()}
        everything = {field.name: getattr(data, field.name) for field in fields(data)}
        private: dict[str, Any] = {
            "weights": None if data.weights is None else np.empty(0),
            "notes": tuple(notes),
            "left_out": reasons,
            "suspects": (),
        }
        return cls(**everything | private, row_count=len(data.y))

    @property
    def size(self) -> int:
        return self.row_count

    def __repr__(self) -> str:
        return f'A table of {count(self.row_count, "row")} on "{self.target}", without the rows'


def _quotes_a_cell(note: str, data: Data) -> bool:
    """Anything in quotes but a column's name counts. The note on which label is 1 stays: predictions need it."""
    if note.startswith(binary_note(data.target, "\0", "\0").partition("\0")[0]):
        return False
    names = {data.target, *data.left_out, *(column.name for column in data.columns)}
    return not names.issuperset(re.findall(r'"([^"]*)"', note))
