"""ArviZ's tree, for a fit that was saved without its rows."""

from typing import Any

import xarray as xr

from bayesreg.common.errors import InputError
from bayesreg.tables.without_rows import NO_ROWS

ABOUT_ROWS = ("observed_data", "constant_data", "log_likelihood")


class AbsentGroup(InputError, KeyError, AttributeError):
    """Also the two errors by which xarray and ArviZ find out that a tree lacks a group."""

    def __str__(self) -> str:
        return NO_ROWS


class TreeWithoutRows(xr.DataTree):
    """It says why a group about the rows is not there."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key in ABOUT_ROWS and key not in self.children:
            raise AbsentGroup
        return super().__getitem__(key)

    def __getattr__(self, name: str) -> Any:
        return self[name] if name in ABOUT_ROWS else super().__getattr__(name)
