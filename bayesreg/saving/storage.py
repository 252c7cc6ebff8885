"""The saved format: ArviZ's groups, and a group "bayesreg" with the rest as JSON and plain arrays. No pickle."""

import json
import os
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesreg import __version__
from bayesreg.common.errors import InputError
from bayesreg.common.files import staged

FORMAT_VERSION = 1
GROUP = "bayesreg"


def write(path: str | os.PathLike[str], tree: xr.DataTree, record: dict[str, Any]) -> None:
    arrays: dict[int, Any] = {}
    text = json.dumps(_flatten(record, arrays))
    # The JSON is stored as bytes, so that it too is under a checksum.
    variables = {"record": ("byte", np.frombuffer(text.encode(), dtype=np.uint8))}
    for number, array in enumerate(arrays.values()):
        variables[f"array_{number}"] = ([f"array_{number}_axis_{axis}" for axis in range(array.ndim)], array)  # type: ignore[assignment]
    tree[GROUP] = xr.Dataset(variables)
    tree.attrs = {"bayesreg_format": FORMAT_VERSION, "bayesreg_version": __version__}
    encoding: dict[str, Any] = {
        f"/{group}": {name: {"fletcher32": True} for name, values in node.data_vars.items() if values.size}
        for group, node in tree.children.items()
    }
    if "log_likelihood" in tree.children:  # most of the file; `load` recomputes it in full
        encoding["/log_likelihood"]["y"]["dtype"] = "float32"
    content = bytes(tree.to_netcdf(engine="h5netcdf", encoding=encoding))  # in memory: HDF5 crashes on a full disk
    with staged(Path(path).parent) as scratch:
        (scratch / Path(path).name).write_bytes(content)


def read(path: str | os.PathLike[str], classes: list[type]) -> dict[str, Any]:
    """The record, with the sampled groups under "samples". Only `classes` are ever built from it."""
    if not Path(path).is_file():
        raise InputError(f"There is no saved fit at {path}: check the name.")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as tree:
            if tree.attrs["bayesreg_format"] > FORMAT_VERSION:
                raise InputError(f"{path} was saved by bayesreg {tree.attrs['bayesreg_version']}: upgrade to open it.")
            stored = {str(name): array.values for name, array in tree[GROUP].data_vars.items()}
            samples = {
                group: {name: (array.dims, array.values) for name, array in tree[group].data_vars.items()}
                for group in ("posterior", "sample_stats")
            }
        known = {cls.__name__: cls for cls in classes}
        return _rebuild(json.loads(stored["record"].tobytes()), stored, known) | {"samples": samples}
    except InputError:
        raise
    except Exception as error:  # HDF5 reports damage through nearly every exception class
        raise InputError(f"{path} is damaged or is not a fit saved by bayesreg: fit and save it again.") from error


def _flatten(value: Any, arrays: dict[int, Any]) -> Any:
    """JSON in which every container is a one-key object that names its kind. Arrays go into `arrays`, once each."""
    if is_dataclass(value):
        return {
            "class": [type(value).__name__, {f.name: _flatten(getattr(value, f.name), arrays) for f in fields(value)}]
        }
    if isinstance(value, pd.RangeIndex):
        return {"range": [value.start, value.stop, value.step]}
    if isinstance(value, pd.Index):
        return {"index": _flatten(value.to_numpy() if value.dtype.kind in "iu" else list(map(str, value)), arrays)}
    if isinstance(value, np.ndarray):
        arrays[id(value)] = value
        return {"array": f"array_{list(arrays).index(id(value))}"}
    if isinstance(value, dict):
        return {"dict": [[key, _flatten(item, arrays)] for key, item in value.items()]}
    if isinstance(value, tuple | list):
        return {"tuple": [_flatten(item, arrays) for item in value]}
    return value.item() if isinstance(value, np.generic) else value


def _rebuild(value: Any, stored: dict[str, Any], known: dict[str, type]) -> Any:
    match value:
        case {"class": [name, members]}:
            if name not in known:
                raise InputError(
                    f"The saved fit uses {name}, which is not part of bayesreg: define or import it first."
                )
            return known[name](**{key: _rebuild(item, stored, known) for key, item in members.items()})
        case {"range": ends}:
            return pd.RangeIndex(*ends)
        case {"index": labels}:
            return pd.Index(_rebuild(labels, stored, known))
        case {"array": name}:
            return stored[name]
        case {"dict": pairs}:
            return {key: _rebuild(item, stored, known) for key, item in pairs}
        case {"tuple": items}:
            return tuple(_rebuild(item, stored, known) for item in items)
    return value
