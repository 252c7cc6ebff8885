"""Rows that are ready to be predicted."""

from dataclasses import dataclass, fields

from bayesreg.common.arrays import Array, Indices, Mask


@dataclass(frozen=True, eq=False)
class Rows:
    """The design matrix, and whatever else a prediction needs to know of each row. `Design.rows` makes them."""

    X: Array
    weights: Array | None = None  # known precisions
    group: Indices | None = None  # the row's place among the fit's groups, or NEW_GROUP
    ahead: Array | None = None  # steps in time since the last training row
    # (rows, table columns), and None where no cell is marked:
    missing: Mask | None = None
    unseen: Mask | None = None  # levels that training never saw

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, chosen: Indices | slice) -> "Rows":
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return Rows(**{name: part[chosen] for name, part in parts.items() if part is not None})
